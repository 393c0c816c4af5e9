// The list of tasks, the form of the chosen one, and their graph.

import { settleGraphs } from "../graph.js";
import { post } from "../requests.js";
import { afterTyping, button, byId, callout, empty, h, icon } from "./dom.js";
import { TYPED_KEY, changed, draft, get, given, redraw } from "./draft.js";
import { field, fields, idOf, labelled, place, selectBox, typed } from "./fields.js";
import { NOTIFICATIONS, TIMEOUT } from "./job-fields.js";
import { addTask, changeType, edgeName, giveCompute, hasCompute, possibleEdges, removeTask, rename, topTasks } from "./task-edits.js";
import { TYPES, typeOf } from "./task-types.js";

const RUN_IF = {
  ALL_SUCCESS: "All succeeded",
  AT_LEAST_ONE_SUCCESS: "At least one succeeded",
  NONE_FAILED: "None failed",
  ALL_DONE: "All are done",
  AT_LEAST_ONE_FAILED: "At least one failed",
  ALL_FAILED: "All failed",
};
const isNested = (path) => path.length > 2;
const retried = (task) => !typeOf(task).neverRetried || !!task.max_retries;
const picture = byId("picture");
let drawn;

export const addressOf = (task) => `#tasks/${encodeURIComponent(task.task_key)}`;
const chosenTask = () => topTasks().find((task) => addressOf(task) === location.hash) ?? topTasks()[0];

function nameField(description, path) {
  const task = get(path.slice(0, -1));
  return typed(description, path, task[TYPED_KEY] ?? task.task_key, (text) => {
    rename(task, text);
    if (isNested(path.slice(0, -1))) return;
    history.replaceState(null, "", addressOf(task));
    const link = document.querySelector(".task-list [aria-current]");
    link.href = addressOf(task);
    link.firstChild.textContent = task.task_key;
  });
}

function typeField(description, path) {
  const owner = path.slice(0, -1);
  const offered = TYPES.filter((type) => !isNested(owner) || type.field !== "for_each_task");
  const choose = (label) => (changeType(get(owner), label), redraw());
  return labelled(description, path, selectBox(offered.map(({ label }) => [label, label]), typeOf(get(owner)).label, choose));
}

function typeFields(_, path) {
  const type = typeOf(get(path));
  const stored = type.unknown || !given.runnable.includes(type.field);
  const remark = "It is saved and exported with the job, and a run fails at it and says why.";
  return h("div", { class: "form" }, stored && callout("warning", "Headrace does not run this type of task", h("p", {}, remark)), fields(type.fields, [...path, type.field]));
}

/** They belong to the task's environment, which a notebook gets only when it needs one. */
function libraries(_, path) {
  const task = get(path);
  const index = draft.settings.environments?.findIndex((each) => each.environment_key === task.environment_key) ?? -1;
  if (index >= 0) {
    const hint = `As in a requirements file. Every task of the environment “${task.environment_key}” gets them.`;
    return field({ at: "spec.dependencies", type: "list", label: "Libraries", noun: "library", hint }, ["environments", index]);
  }
  const add = () => (giveCompute(task, { compute: "environment" }), changed(), redraw());
  return given.editable && !hasCompute(task) && h("div", { class: "field" }, button([icon("plus"), "Use libraries"], add));
}

function nestedTask(_, path) {
  return place("fieldset", path, { class: "nested" }, h("legend", {}, "Nested task"), fields(taskFields(path), path));
}

function taskFields(path) {
  const onTop = () => !isNested(path);
  return [
    { at: "task_key", type: nameField, label: "Task name", width: "half" },
    { at: "type", type: typeField, label: "Type", width: "half" },
    { type: typeFields },
    { type: libraries, when: (task) => ["any", "environment"].includes(typeOf(task).compute) && !task.spark_jar_task },
    { at: "for_each_task.task", type: nestedTask, when: (task) => !!task.for_each_task?.task },
    { at: "depends_on", type: "picks", label: "Depends on", width: "half", when: onTop, name: edgeName, options: () => possibleEdges(get(path)).map((edge) => [edge]) },
    {
      at: "run_if", type: "select", label: "Run if", hint: "Of the tasks that it depends on.", options: Object.entries(RUN_IF), usual: "ALL_SUCCESS", width: "half",
      when: (task) => onTop() && (!!task.depends_on || possibleEdges(task).length > 0),
    },
    { type: "heading", label: retried(get(path)) ? "Retries and timeout" : "Timeout" },
    { at: "max_retries", type: "number", label: "Retries", placeholder: "0", hint: "-1 retries without end.", width: "third", when: retried },
    { at: "min_retry_interval_millis", type: "number", scale: 1000, label: "Seconds between tries", placeholder: "0", hint: "From the start of the failed try.", width: "third", when: retried },
    TIMEOUT,
    { at: "retry_on_timeout", type: "flag", label: "Retry after a timeout too", when: retried },
    {
      type: "fold", label: "Notifications of this task",
      of: [...NOTIFICATIONS, { at: "notification_settings.alert_on_last_attempt", type: "flag", label: "Say nothing until the last try" }],
    },
    {
      type: "fold", label: "More",
      of: [
        { at: "description", label: "Description", long: true, verbatim: true },
        { at: "new_cluster.spark_version", label: "Databricks runtime", width: "half", when: (task) => !!task.new_cluster },
        { at: "new_cluster.node_type_id", label: "Databricks node type", width: "half", when: (task) => !!task.new_cluster },
        { at: "disabled", type: "flag", label: "Disabled: leave it out of runs", when: onTop },
      ],
    },
  ];
}

function add() {
  history.pushState(null, "", addressOf(addTask(chosenTask())));
  const path = ["tasks", topTasks().length - 1, "task_key"];
  redraw(path);
  byId(idOf(path)).select();
}

function remove(task) {
  if (!confirm(`Remove ${task.task_key}? Tasks that depend on it will depend on what it depends on.`)) return;
  removeTask(task);
  redraw(["tasks", "add"]);
}

export function tasksPanel() {
  const chosen = chosenTask();
  const adding = given.editable && button([icon("plus"), "Add task"], add, { id: idOf(["tasks", "add"]) });
  if (!chosen) return empty("No tasks yet", h("p", {}, "A task runs a notebook, a script, SQL or another job."), adding);
  const links = topTasks().map((task, index) =>
    h("a", { href: addressOf(task), id: `task-link-${index}`, "data-counts": `tasks/${index}`, "aria-current": task === chosen && "true" }, task.task_key),
  );
  const path = ["tasks", topTasks().indexOf(chosen)];
  const removing = h("div", { class: "buttons" }, button("Remove task", () => remove(chosen), { class: "danger" }));
  const form = place("fieldset", path, { class: "card", disabled: !given.editable, "aria-label": "Task" }, fields(taskFields(path), path), removing);
  return h("div", { class: "tasks" }, h("div", { class: "stack" }, h("nav", { class: "task-list", "aria-label": "Tasks" }, links), adding), form);
}

/** To `top`, unless the chosen task would be out of sight there. */
export function scrollTaskList(top) {
  const link = document.querySelector(".task-list [aria-current]");
  if (!link) return;
  const list = link.parentElement;
  list.scrollTop = Math.min(link.offsetTop, Math.max(top, link.offsetTop + link.offsetHeight - list.clientHeight));
}

export function markChosen() {
  for (const node of picture.querySelectorAll("[data-task]")) node.classList.toggle("chosen", node.dataset.task === chosenTask()?.task_key);
}

export const drawGraph = afterTyping(async (isLatest) => {
  const tasks = topTasks().map((task) => ({ task_key: task.task_key, depends_on: task.depends_on, run_if: task.run_if, detail: typeOf(task).label }));
  const outline = JSON.stringify(tasks);
  if (outline === drawn || picture.hidden) return;
  const reply = await post("/jobs/new/graph", { tasks }).catch(() => null);
  if (!reply || !isLatest() || picture.hidden) return;
  drawn = outline;
  picture.innerHTML = reply.html.trim();
  picture.querySelector(".graph")?.setAttribute("data-focus", chosenTask().task_key);
  settleGraphs();
  markChosen();
});
