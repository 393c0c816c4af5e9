// The job's triggers. Each kind has what it starts as, and its fields (see fields.js).

import { zone } from "../times.js";
import { button, empty, h, icon } from "./dom.js";
import { changed, copy, draft, get, given, redraw, set } from "./draft.js";
import { fields, idOf, place } from "./fields.js";
import { scheduleFields } from "./schedule.js";
import { WAREHOUSE } from "./task-types.js";

const select = (at, label, options, rest) => ({ at, type: "select", label, options: Object.entries(options), width: "half", ...rest });
const WAITS = [
  { at: "wait_after_last_change_seconds", type: "number", label: "Seconds to wait after the last change", placeholder: "None", width: "half" },
  { at: "min_time_between_triggers_seconds", type: "number", label: "Least seconds between runs", placeholder: "None", width: "half" },
];

const KINDS = {
  schedule: { label: "Schedule", start: { quartz_cron_expression: "0 0 2 * * ?", timezone_id: zone }, fields: [{ type: scheduleFields }] },
  periodic: {
    label: "Interval", start: { interval: 1, unit: "DAYS" },
    fields: [{ at: "interval", type: "number", label: "Every", width: "half" }, select("unit", "Unit", { MINUTES: "Minutes", HOURS: "Hours", DAYS: "Days", WEEKS: "Weeks" })],
  },
  file_arrival: {
    label: "File arrival",
    fields: [{ at: "url", label: "Folder to watch", placeholder: "/Volumes/catalog/schema/volume/", hint: "A volume, or a folder in one. Volumes are under Catalog." }, ...WAITS],
  },
  table_update: {
    label: "Table update",
    fields: [
      { at: "table_names", type: "commas", label: "Tables", placeholder: "catalog.schema.table", hint: "With commas between.", width: "half" },
      select("condition", "Start when", { ANY_UPDATED: "Any of them has changed", ALL_UPDATED: "All of them have changed" }, { usual: "ANY_UPDATED" }),
      ...WAITS,
    ],
  },
  job_completion: {
    label: "Job completion", start: { jobs: [{ workspace_id: given.workspaceId }] },
    fields: [
      {
        at: "jobs", type: "list", label: "Jobs to watch", noun: "job", blank: { workspace_id: given.workspaceId },
        of: [{ at: "job_id", type: "select", label: "Name", options: given.choices.jobs.filter(([id]) => id !== String(given.jobId)) }],
      },
      select("if_status", "Start when they have", { SUCCESS: "Succeeded", FAILED: "Failed", DONE: "Ended in any way" }, { usual: "SUCCESS" }),
    ],
  },
  model: {
    label: "Model update", start: { condition: "MODEL_VERSION_READY" },
    fields: [
      { at: "securable_name", label: "Model or schema", placeholder: "Every model", width: "half" },
      select("condition", "Start when", { MODEL_CREATED: "A model is created", MODEL_VERSION_READY: "A version is ready", MODEL_ALIAS_SET: "An alias is set" }),
      { at: "aliases", type: "commas", label: "Aliases", hint: "With commas between.", when: (body) => body.condition === "MODEL_ALIAS_SET" || !!body.aliases },
      ...WAITS,
    ],
  },
  continuous: {
    label: "Continuous",
    fields: [select("task_retry_mode", "Retry a task that fails", { NEVER: "Never", ON_FAILURE: "Always" }, { usual: "NEVER", hint: "A new run starts whenever the last one ends." })],
  },
};

const CONDITION = [
  { at: "file.path", type: "file", label: "SQL file of the condition", accept: ".sql", when: (condition) => !condition.sql_query_id },
  select("sql_query_id", "Or a saved query", { "": "None", ...Object.fromEntries(given.choices.queries) }, { after: (path) => set([...path.slice(0, -1), "file"], undefined) }),
  select("trigger_mode", "Start if", { QUERY_RETURNS_ROWS: "It returns rows", RESULT_VALUE_CHANGES: "Its value has changed" }, { usual: "QUERY_RETURNS_ROWS" }),
];
const COMMON = [
  { at: "pause_status", type: "flag", label: "Paused", on: "PAUSED", off: "UNPAUSED" },
  {
    type: "fold", label: "Parameters and condition",
    of: [
      { at: "overrides.job_parameters", type: "map", label: "Other values of job parameters", noun: "value", refers: "job" },
      { at: "sql_condition", type: "flag", label: "Ask a SQL query before starting", on: WAREHOUSE, off: null, when: (entry) => !entry.continuous },
      { at: "sql_condition", type: (_, path) => fields(CONDITION, path), when: (entry) => !!entry.sql_condition },
    ],
  },
];

function add(kind) {
  const position = draft.settings.triggers.push({ pause_status: "UNPAUSED", [kind]: copy(KINDS[kind].start ?? {}) }) - 1;
  changed();
  redraw(["triggers", position]);
}

function remove(position) {
  get(["triggers"]).splice(position, 1);
  changed();
  redraw(["triggers", "schedule"]);
}

function card(entry, position) {
  const path = ["triggers", position];
  const kind = Object.keys(KINDS).find((name) => name in entry);
  const { label } = KINDS[kind];
  const heading = h("div", { class: "heading" }, h("h2", {}, label), h("div", { class: "buttons" }, button("Remove", () => remove(position), { class: "quiet" })));
  const own = place("div", [...path, kind], { class: "stack" }, fields(KINDS[kind].fields, [...path, kind]));
  return place("fieldset", path, { class: "card", "aria-label": `${label} trigger` }, heading, own, fields(COMMON, path));
}

export function triggersPanel() {
  const cards = draft.settings.triggers.map(card);
  const buttons = Object.entries(KINDS).map(([kind, { label }]) => button([icon("plus"), label], () => add(kind), { id: idOf(["triggers", kind]) }));
  return [
    cards.length ? cards : empty("No trigger", h("p", {}, "The job runs only when someone starts it.")),
    given.editable && place("fieldset", ["triggers"], {}, h("legend", {}, "Add a trigger"), h("div", { class: "row" }, buttons)),
  ];
}
