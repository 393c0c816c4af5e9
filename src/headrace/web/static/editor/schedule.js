// A schedule: simple choices that write its cron expression, and the expression in words with its next fires.

import { post } from "../requests.js";
import { afterTyping, h } from "./dom.js";
import { get, set } from "./draft.js";
import { field, labelled, selectBox, typed } from "./fields.js";

const DAYS = ["Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday"];
// Each is a whole expression, or the part after the time of day.
const WHOLE = { "0 0/15 * * * ?": "Every 15 minutes", "0 0 * * * ?": "Every hour" };
const DAILY = {
  "* * ?": "Every day",
  "? * MON-FRI": "Every weekday",
  ...Object.fromEntries(DAYS.map((day) => [`? * ${day.slice(0, 3).toUpperCase()}`, `Every ${day}`])),
  "1 * ?": "On the first day of the month",
  "L * ?": "On the last day of the month",
};
const OPTIONS = [...Object.entries({ ...WHOLE, ...DAILY }), ["cron", "As the cron expression says"]];

function simplified(expression = "") {
  const [, minute, hour, days] = expression.match(/^0 ([0-5]?\d) ([01]?\d|2[0-3]) (.*)$/) ?? [];
  if (Object.hasOwn(DAILY, days)) return [days, `${hour.padStart(2, "0")}:${minute.padStart(2, "0")}`];
  return [Object.hasOwn(WHOLE, expression) ? expression : "cron", "02:00"];
}

export function scheduleFields(_, path) {
  const cronPath = [...path, "quartz_cron_expression"];
  const preview = h("div", { class: "code", role: "status" }, "…");
  const repeat = selectBox(OPTIONS, "cron", compose);
  const time = h("input", { type: "time", oninput: compose });
  const timeField = labelled({ label: "At", width: "third" }, [...path, "time"], time);
  const cronField = typed({ label: "Cron expression", hint: "Quartz: second, minute, hour, day, month, weekday." }, cronPath, get(cronPath) ?? "", (text) => {
    set(cronPath, text.trim() || undefined);
    follow();
  });

  function follow() {
    [repeat.value, time.value] = simplified(get(cronPath));
    time.disabled = !(repeat.value in DAILY);
  }

  function compose() {
    time.disabled = !(repeat.value in DAILY);
    if (repeat.value === "cron" || (!time.value && !time.disabled)) return;
    const [hour, minute] = time.value.split(":").map(Number);
    set(cronPath, time.disabled ? repeat.value : `0 ${minute} ${hour} ${repeat.value}`);
    cronField.querySelector("input, textarea").value = get(cronPath);
  }

  const describe = afterTyping(async (isLatest) => {
    const { words, fires, error } = await post("/jobs/new/schedule", get(path)).catch(({ message }) => ({ error: message }));
    if (!isLatest()) return;
    const next = fires?.length ? `Next: ${fires.join(" · ")}` : "It never fires again.";
    preview.replaceChildren(...(error ? [error] : [h("strong", {}, words), h("p", { class: "muted" }, next)]));
  });

  follow();
  describe();
  const zones = h("datalist", { id: `zones-${path[1]}` }, ["UTC", ...Intl.supportedValuesOf("timeZone")].map((value) => h("option", { value })));
  const zone = field({ at: "timezone_id", label: "Time zone", placeholder: "UTC", suggestions: zones.id, width: "third" }, path);
  const repeatField = labelled({ label: "Repeat", width: "third" }, [...path, "repeat"], repeat);
  return h("div", { class: "fields", oninput: describe, onchange: describe }, repeatField, timeField, zone, cronField, preview, zones);
}
