// Changes to one task that reach into others.

import { OWN, TYPED_KEY, changed, copy, draft, isRecord } from "./draft.js";
import { TYPES, typeOf } from "./task-types.js";

const KEY = /^[\p{L}\p{N}_-]{1,100}$/u;
const EARLIER_TYPES = `${OWN}types`;
const EARLIER_OUTCOMES = `${OWN}outcomes`;
const ADDED = `${OWN}added`;
const RETRIES = ["max_retries", "min_retry_interval_millis", "retry_on_timeout"];
const CLUSTERS = ["job_cluster_key", "existing_cluster_id", "new_cluster"];
const ENVIRONMENT = { environment_key: "default", spec: { environment_version: "4" } };
const CLUSTER = { spark_version: "15.4.x-scala2.12", node_type_id: "i3.xlarge", num_workers: 1 };

export const topTasks = () => draft.settings.tasks ?? [];
export const allTasks = () => topTasks().flatMap((task) => (task.for_each_task?.task ? [task, task.for_each_task.task] : task));
export const edgeName = ({ task_key, outcome }) => (outcome ? `${task_key} (${outcome})` : task_key);

function freeKey(stem) {
  const taken = new Set(allTasks().map((task) => task.task_key));
  let number = 1;
  while (taken.has(`${stem}_${number}`)) number++;
  return `${stem}_${number}`;
}

/** Each edge to `key` gives way to the edges that `replace` makes of it. */
function rewire(key, replace) {
  for (const task of topTasks().filter((each) => each.depends_on?.some((edge) => edge.task_key === key))) {
    const edges = task.depends_on.flatMap((edge) => (edge.task_key === key ? replace(edge) : edge));
    task.depends_on = [...new Map(edges.map((edge) => [edgeName(edge), edge])).values()];
    if (!task.depends_on.length) delete task.depends_on;
  }
}

function replaceText(owner, pattern, replacement) {
  for (const [name, value] of Object.entries(owner)) {
    if (typeof value === "string") owner[name] = value.replace(pattern, replacement);
    else if (Array.isArray(value) || isRecord(value)) replaceText(value, pattern, replacement);
  }
}

export function addTask(after) {
  const task = { task_key: freeKey("task"), notebook_task: {} };
  if (after) task.depends_on = [{ task_key: after.task_key, ...(after.condition_task && { outcome: "true" }) }];
  (draft.settings.tasks ??= []).push(task);
  changed();
  return task;
}

/** The key changes only to a name that is valid and free, so that a name on the way cannot capture another task's edges. */
export function rename(task, text) {
  const [old, key] = [task.task_key, text.trim()];
  if (KEY.test(key) && !allTasks().some((other) => other !== task && other.task_key === key)) {
    delete task[TYPED_KEY];
    task.task_key = key;
    rewire(old, (edge) => ({ ...edge, task_key: key }));
    replaceText(topTasks(), new RegExp(`(?<=\\{\\{ *tasks\\.[\`[]?)${old}(?=[\`\\]]?\\.)`, "g"), key);
  } else task[TYPED_KEY] = text;
  changed();
}

/** What waited for it now waits for what it waited for. */
export function removeTask(task) {
  topTasks().splice(topTasks().indexOf(task), 1);
  rewire(task.task_key, () => copy(task.depends_on ?? []));
  changed();
}

/** The old type's settings are put aside, and come back if it is chosen again. */
export function changeType(task, label) {
  const [old, type] = [typeOf(task), TYPES.find((each) => each.label === label)];
  const earlier = (task[EARLIER_TYPES] ??= {});
  const ofType = [old.field, "environment_key", "libraries", ...CLUSTERS, ...RETRIES].filter((name) => name in task);
  const aside = (earlier[old.label] = Object.fromEntries(ofType.map((name) => [name, task[name]])));
  const carried = [...(type.neverRetried ? [] : RETRIES), ...(type.compute ? ["environment_key", "libraries", ...CLUSTERS] : [])];
  for (const name of ofType) if (!carried.includes(name)) delete task[name];
  Object.assign(task, earlier[label] ?? { [type.field]: copy(type.start ?? {}) });
  if (task.for_each_task && !task.for_each_task.task) {
    const nested = old.field === "condition_task" ? { notebook_task: {} } : copy(aside);
    task.for_each_task.task = { task_key: freeKey(`${task.task_key.slice(0, 80)}_each`), ...nested };
  }
  giveCompute(task, type);
  dropUnusedEnvironment();
  for (const below of topTasks()) followBranches(below, task);
  changed();
}

/** An edge has a branch only from an If/else. It gets its own back if `above` becomes one again. */
function followBranches(task, above) {
  const edges = task.depends_on?.filter((edge) => edge.task_key === above.task_key) ?? [];
  if (!edges.length) return;
  const known = edges.map((edge) => edge.outcome).filter(Boolean);
  const outcomes = known.length ? known : (edges[0][EARLIER_OUTCOMES] ?? ["true"]);
  const { task_key } = above;
  const fresh = above.condition_task ? outcomes.map((outcome) => ({ task_key, outcome })) : [{ task_key, [EARLIER_OUTCOMES]: outcomes }];
  task.depends_on = task.depends_on.flatMap((edge) => (edge === edges[0] ? fresh : edges.includes(edge) ? [] : edge));
}

function dropUnusedEnvironment() {
  const [only] = draft.settings.environments ?? [];
  if (only?.[ADDED] && !only.spec.dependencies && !allTasks().some((task) => task.environment_key === only.environment_key)) delete draft.settings.environments;
}

export const hasCompute = (task) => ["environment_key", ...CLUSTERS].some((name) => name in task);

export function giveCompute(task, { compute }) {
  if (task.environment_key === ENVIRONMENT.environment_key) draft.settings.environments ??= [{ ...copy(ENVIRONMENT), [ADDED]: true }];
  if (compute === "cluster") delete task.environment_key;
  if (hasCompute(task)) return;
  if (compute === "cluster") task.new_cluster = copy(CLUSTER);
  if (compute !== "environment") return;
  if (!draft.settings.environments?.length) draft.settings.environments = [{ ...copy(ENVIRONMENT), [ADDED]: true }];
  task.environment_key = draft.settings.environments[0].environment_key;
}

/** The edges that `task` can have without closing a circle. */
export function possibleEdges(task) {
  const children = Map.groupBy(topTasks().flatMap((each) => (each.depends_on ?? []).map((edge) => [edge.task_key, each])), ([key]) => key);
  const below = new Set([task]);
  for (const each of below) for (const [, child] of children.get(each.task_key) ?? []) below.add(child);
  return topTasks()
    .filter((each) => !below.has(each))
    .flatMap(({ task_key, condition_task }) => (condition_task ? ["true", "false"].map((outcome) => ({ task_key, outcome })) : { task_key }));
}
