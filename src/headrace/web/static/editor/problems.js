// Shows each problem beside its field, counts them on the way there, and lists them after a save that was refused.

import { post } from "../requests.js";
import { afterTyping, byId, callout, h } from "./dom.js";
import { draft, get, outgoing, redraw } from "./draft.js";
import { idOf } from "./fields.js";
import { addressOf } from "./tasks.js";

const SECTION_OF = {
  name: "",
  tasks: "tasks",
  parameters: "parameters",
  triggers: "triggers",
  health: "notifications",
  email_notifications: "notifications",
  webhook_notifications: "notifications",
};
const sectionOf = ({ path }) => SECTION_OF[path[0]] ?? "details";
const taskOf = ({ path }) => path[0] === "tasks" && draft.settings.tasks?.[path[1]];
let found = { problems: [], warnings: [] };
// Until a save is tried, a field that is still empty is no mistake.
let insisting = false;

function placeOf(path) {
  for (let length = path.length; length > 0; length--) {
    const notes = byId(`${idOf(path.slice(0, length))}:notes`);
    if (notes) return notes.parentElement;
  }
}

function note(problem, tone) {
  const holder = placeOf(problem.path);
  holder?.lastElementChild.append(h("p", { class: tone }, problem.message));
  if (tone === "error") byId(holder?.dataset.place)?.setAttribute("aria-invalid", "true");
}

export function focusOn(path) {
  const holder = placeOf(path);
  for (let fold = holder?.closest("details"); fold; fold = fold.parentElement.closest("details")) fold.open = true;
  const control = byId(idOf(path)) ?? holder?.querySelector("input, select, textarea") ?? holder?.querySelector("button");
  control?.focus();
  return control;
}

const addressFor = (problem) => (taskOf(problem) ? addressOf(taskOf(problem)) : `#${sectionOf(problem) || "tasks"}`);

function leadTo(problem) {
  history.pushState(null, "", addressFor(problem));
  redraw(problem.path);
  placeOf(problem.path)?.lastElementChild.scrollIntoView({ block: "nearest" });
}

function summary(problems) {
  const items = problems.map((problem) => {
    const section = sectionOf(problem) || "name";
    const where = taskOf(problem) ? `Task ${taskOf(problem).task_key}` : section[0].toUpperCase() + section.slice(1);
    const name = problem.path.slice(1).findLast((step) => typeof step === "string") ?? problem.path[0];
    const label = name === section ? where : `${where}, ${name.replaceAll("_", " ")}`;
    const onclick = (event) => (event.preventDefault(), leadTo(problem));
    return h("li", {}, h("a", { href: addressFor(problem), onclick }, `${label}: ${problem.message}`));
  });
  return callout("failed", `${problems.length} ${problems.length === 1 ? "thing" : "things"} to fix before the job can be saved`, h("ul", {}, items));
}

export function showProblems() {
  const problems = found.problems.filter((each) => insisting || each.own || get(each.path) !== undefined);
  for (const notes of document.querySelectorAll(".notes")) notes.replaceChildren();
  for (const control of document.querySelectorAll("[aria-invalid]")) control.removeAttribute("aria-invalid");
  for (const problem of problems) note(problem, "error");
  for (const warning of found.warnings) note(warning, "warning");
  const counts = Map.groupBy(problems.flatMap((each) => [sectionOf(each), each.path.slice(0, 2).join("/")].slice(0, each.path.length)), String);
  for (const link of document.querySelectorAll("[data-counts]")) {
    const count = counts.get(link.dataset.counts)?.length;
    link.querySelector(".count")?.remove();
    if (count) link.append(h("span", { class: "count" }, String(count), h("span", { class: "unseen" }, " to fix")));
  }
  byId("summary").replaceChildren(...(insisting && problems.length ? [summary(problems)] : []));
}

export function insistOn(problems) {
  review.cancel();
  found = { problems, warnings: [] };
  insisting = true;
  leadTo(problems[0]);
}

export const review = afterTyping(async (isLatest) => {
  const { settings, problems: own } = outgoing();
  // Without the server the fields still work, and a save says what is wrong.
  const reply = await post("/jobs/new/review", { settings }).catch(() => ({ problems: [], warnings: [] }));
  if (!isLatest()) return;
  found = { ...reply, problems: [...own.map((each) => ({ ...each, own: true })), ...reply.problems] };
  insisting &&= found.problems.length > 0;
  showProblems();
});
