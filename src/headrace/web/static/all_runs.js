// The time range is typed in the viewer's zone, and stands in the address as instants.

const MINUTE_MS = 60_000;

for (const field of document.querySelectorAll("[data-moment]")) {
  const instant = field.form.elements[field.dataset.moment];
  // A range includes all of its last minute.
  const rest = instant.name === "until" ? MINUTE_MS - 1 : 0;
  if (instant.value) {
    const minute = Math.floor(instant.value / MINUTE_MS) * MINUTE_MS;
    field.valueAsNumber = minute - new Date(minute).getTimezoneOffset() * MINUTE_MS;
  }
  field.addEventListener("input", () => (instant.value = field.value && new Date(field.value).getTime() + rest));
}
