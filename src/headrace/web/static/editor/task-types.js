// The types of task. Each has the `field` that holds its settings, what those start as, and their fields (see fields.js).
// `has` tells apart the types that share a field, and `compute` says what Databricks needs to run one.

import { given } from "./draft.js";

export const WAREHOUSE = { warehouse_id: "headrace" };
export const REFERENCE_HINT = "Type {{ to insert a reference.";
const warehouse = { at: "warehouse_id", label: "Warehouse id", hint: "Any id works here. Databricks needs one of its own.", width: "half" };
const named = (at, label = "Task parameters", noun = "task parameter") => ({ at, type: "map", label, noun, refers: "task", hint: REFERENCE_HINT });
const listed = (at, label = "Arguments", noun = "argument") => ({ at, type: "list", label, noun, refers: "task", hint: REFERENCE_HINT });
const operand = (at, label) => ({ at, label, verbatim: true, refers: "task", width: "third" });
const OPERATORS = { EQUAL_TO: "==", NOT_EQUAL: "!=", GREATER_THAN: ">", GREATER_THAN_OR_EQUAL: ">=", LESS_THAN: "<", LESS_THAN_OR_EQUAL: "<=" };

export const TYPES = [
  {
    label: "Notebook", field: "notebook_task", compute: "any",
    fields: [{ at: "notebook_path", type: "file", label: "Notebook", notebook: true, accept: ".ipynb,.py,.sql" }, named("base_parameters")],
  },
  {
    label: "Python script", field: "spark_python_task", compute: "environment",
    fields: [{ at: "python_file", type: "file", label: "Script", accept: ".py" }, listed("parameters")],
  },
  {
    label: "SQL file", field: "sql_task", has: "file", start: { ...WAREHOUSE, file: { source: "WORKSPACE" } },
    fields: [{ at: "file.path", type: "file", label: "SQL file", accept: ".sql" }, named("parameters"), warehouse],
  },
  {
    label: "Saved query", field: "sql_task", has: "query", start: { ...WAREHOUSE, query: {} },
    fields: [{ at: "query.query_id", type: "select", label: "Query", options: given.choices.queries }, named("parameters"), warehouse],
  },
  {
    label: "If/else", field: "condition_task", start: { op: "EQUAL_TO" }, neverRetried: true,
    fields: [
      { ...operand("left", "Left side"), hint: REFERENCE_HINT },
      { at: "op", type: "select", label: "Comparison", options: Object.entries(OPERATORS), width: "third" },
      operand("right", "Right side"),
    ],
  },
  {
    label: "For each", field: "for_each_task", neverRetried: true,
    fields: [
      { at: "inputs", label: "Inputs", placeholder: '["north", "south"]', refers: "task", hint: "A JSON list, or a reference to one. The nested task reads each as {{input}}." },
      { at: "concurrency", type: "number", label: "Iterations at once", placeholder: "1", width: "third" },
    ],
  },
  {
    label: "Run Job", field: "run_job_task",
    fields: [
      { at: "job_id", type: "select", numeric: true, label: "Job to run", options: given.choices.jobs },
      named("job_parameters", "Parameters of that job"),
    ],
  },
  {
    label: "Python wheel", field: "python_wheel_task", compute: "environment",
    fields: [
      { at: "package_name", label: "Package", width: "half" },
      { at: "entry_point", label: "Entry point", width: "half" },
      listed("parameters"),
      named("named_parameters", "Or named arguments", "named argument"),
    ],
  },
  {
    label: "dbt", field: "dbt_task", compute: "environment", start: { commands: ["dbt run"], source: "WORKSPACE", ...WAREHOUSE },
    fields: [
      { at: "project_directory", label: "Project folder", placeholder: "/Workspace/…" },
      listed("commands", "Commands", "command"),
      { at: "catalog", label: "Catalog", width: "half" },
      { at: "schema", label: "Schema", width: "half" },
      { at: "profiles_directory", label: "Profiles folder", width: "half" },
      warehouse,
    ],
  },
  { label: "JAR", field: "spark_jar_task", compute: "environment", fields: [{ at: "main_class_name", label: "Main class" }, listed("parameters")] },
  { label: "spark-submit", field: "spark_submit_task", compute: "cluster", fields: [listed("parameters")] },
  {
    label: "Pipeline", field: "pipeline_task",
    fields: [{ at: "pipeline_id", label: "Pipeline id" }, { at: "full_refresh", type: "flag", label: "Full refresh" }],
  },
  { label: "Dashboard", field: "dashboard_task", fields: [{ at: "dashboard_id", label: "Dashboard id", width: "half" }, warehouse] },
  { label: "Alert", field: "alert_task", fields: [{ at: "alert_id", label: "Alert id", width: "half" }, warehouse] },
  {
    label: "Power BI", field: "power_bi_task", start: WAREHOUSE,
    fields: [
      { at: "connection_resource_name", label: "Connection", width: "half" },
      warehouse,
      { at: "power_bi_model.workspace_name", label: "Power BI workspace", width: "half" },
      { at: "power_bi_model.model_name", label: "Semantic model", width: "half" },
      { at: "refresh_after_update", type: "flag", label: "Refresh after the update" },
    ],
  },
];

/** A type that is not listed has no fields, and its settings stay as they are. */
export function typeOf(task) {
  const field = Object.keys(task).find((name) => name.endsWith("_task"));
  const known = TYPES.find((type) => type.field === field && (!type.has || type.has in task[field]));
  return known ?? { label: field, field, fields: [], unknown: true };
}
