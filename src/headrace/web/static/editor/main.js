// The editor's frame. The address's fragment names the section, and the task: `#tasks/load`.

import { codePanel } from "./code.js";
import { byId, h } from "./dom.js";
import { given } from "./draft.js";
import { field, fields } from "./fields.js";
import { DETAILS, NAME, NOTIFICATIONS, PARAMETERS } from "./job-fields.js";
import { focusOn, review, showProblems } from "./problems.js";
import { startSaving } from "./saving.js";
import { drawGraph, markChosen, scrollTaskList, tasksPanel } from "./tasks.js";
import { triggersPanel } from "./triggers.js";

const form = (...children) => h("fieldset", { class: "form", disabled: !given.editable }, children);
const card = (descriptions) => () => form(h("div", { class: "card" }, fields(descriptions, [])));
const SECTIONS = new Map([
  ["tasks", ["Tasks", tasksPanel]],
  ["parameters", ["Parameters", card(PARAMETERS)]],
  ["triggers", ["Triggers", () => form(triggersPanel())]],
  ["notifications", ["Notifications", card(NOTIFICATIONS)]],
  ["details", ["Details", card(DETAILS)]],
  ["code", ["YAML and JSON", codePanel]],
]);

function draw(focusPath) {
  const named = location.hash.slice(1).split("/")[0];
  const section = SECTIONS.has(named) ? named : "tasks";
  const focused = document.activeElement.id;
  const listTop = document.querySelector(".task-list")?.scrollTop ?? 0;
  const links = [...SECTIONS].map(([key, [label]]) =>
    h("a", { href: `#${key}`, id: `section-${key}`, "data-counts": key, "aria-current": key === section && "page" }, label),
  );
  byId("name").replaceChildren(form(field(NAME, [])));
  byId("sections").replaceChildren(...links);
  byId("panel").replaceChildren(SECTIONS.get(section)[1]());
  byId("picture").hidden = section !== "tasks";
  scrollTaskList(listTop);
  showProblems();
  markChosen();
  drawGraph();
  if (!focusPath || !focusOn(focusPath)) byId(focused)?.focus({ preventScroll: true });
}

// Following a link to a fragment that is no element would take the focus away.
byId("editor").addEventListener("click", (event) => {
  const address = event.target.closest("a[href^='#']")?.getAttribute("href");
  if (!address || event.defaultPrevented || event.ctrlKey || event.metaKey) return;
  event.preventDefault();
  history.pushState(null, "", address);
  draw();
});
addEventListener("popstate", () => location.hash === "#main" || draw());
addEventListener("redraw", (event) => draw(event.detail));
addEventListener("edited", () => (review(), drawGraph()));

draw();
review();
if (given.editable) startSaving();
