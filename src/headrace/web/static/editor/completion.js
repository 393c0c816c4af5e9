// Offers references once `{{` is typed. Arrows choose, Enter or Tab takes, and Escape closes.

import { h } from "./dom.js";
import { draft, given } from "./draft.js";
import { allTasks } from "./task-edits.js";

const MOST = 60;
const BEGUN = /\{\{ *([^{}\s]*)$/;
const list = h("ul", { id: "completions", role: "listbox", "aria-label": "References", onmousedown: (event) => event.preventDefault() });

function references(scope, path) {
  const { parameters = [], triggers = [], tasks = [] } = draft.settings;
  const others = allTasks().filter((task) => task !== tasks[path[1]] && task !== tasks[path[1]]?.for_each_task?.task);
  return given.references.flatMap((form) => {
    const trigger = form.match(/^job\.trigger\.(file_arrival|table_update|model)\./)?.[1];
    if (trigger && !triggers.some((entry) => entry[trigger])) return [];
    if (scope === "job") return /^(job|workspace)\.(?!parameters)/.test(form) ? form : [];
    if (form.startsWith("input")) return path[3] === "task" ? form : [];
    if (form.includes("<name>")) {
      return parameters.filter(({ name }) => name).map(({ name }) => `job.parameters.${name.includes(".") ? `\`${name}\`` : name}`);
    }
    if (!form.includes("<task>")) return form;
    return others.filter((task) => task.sql_task || !form.includes(".output.")).map((task) => form.replace("<task>", task.task_key));
  });
}

export function completing(box, scope, path) {
  const frame = h("div", { class: "completing" }, box);
  const isOpen = () => list.parentNode === frame;
  let active = 0;

  function close() {
    if (isOpen()) list.remove();
    if (box.role) box.ariaExpanded = "false";
    for (const name of ["aria-activedescendant", "aria-controls"]) box.removeAttribute(name);
  }

  function move(index) {
    active = (index + list.children.length) % list.children.length;
    for (const [position, item] of [...list.children].entries()) item.ariaSelected = position === active;
    box.setAttribute("aria-activedescendant", list.children[active].id);
    list.children[active].scrollIntoView({ block: "nearest" });
  }

  function take(reference) {
    const start = box.value.slice(0, box.selectionStart).search(BEGUN);
    const rest = box.value.slice(box.selectionStart).match(/^[^{}\s]* *\}\}/)?.[0] ?? "";
    box.setRangeText(`{{${reference}}}`, start, box.selectionStart + rest.length, "end");
    box.dispatchEvent(new Event("input"));
    // What the user still has to name is selected, so that typing replaces it.
    const gap = reference.match(/<\w+>/);
    if (gap) box.setSelectionRange(start + 2 + gap.index, start + 2 + gap.index + gap[0].length);
    close();
  }

  function offer() {
    const begun = box.value.slice(0, box.selectionStart).match(BEGUN)?.[1].toLowerCase();
    const found = begun === undefined ? [] : references(scope, path).filter((each) => each.toLowerCase().includes(begun));
    if (!found.length) return close();
    const item = (each, index) => h("li", { id: `completion-${index}`, role: "option", onclick: () => take(each) }, each);
    list.replaceChildren(...found.slice(0, MOST).map(item));
    frame.append(list);
    if (box.role) box.ariaExpanded = "true";
    box.setAttribute("aria-controls", list.id);
    move(0);
  }

  const accept = () => take(list.children[active].textContent);
  const keys = { ArrowDown: () => move(active + 1), ArrowUp: () => move(active - 1), Enter: accept, Tab: accept, Escape: close };
  box.addEventListener("keydown", (event) => {
    if (!isOpen() || event.isComposing) return;
    if (["ArrowLeft", "ArrowRight", "Home", "End"].includes(event.key)) close();
    if (!keys[event.key] || event.shiftKey) return;
    event.preventDefault();
    keys[event.key]();
  });
  box.addEventListener("input", offer);
  for (const name of ["blur", "click"]) box.addEventListener(name, close);
  if (box.matches("input")) Object.assign(box, { role: "combobox", ariaAutoComplete: "list", ariaExpanded: "false" });
  return frame;
}
