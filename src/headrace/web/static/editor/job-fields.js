// The fields of the job itself, and the notifications that a job and a task have alike (see fields.js).

import { given } from "./draft.js";
import { REFERENCE_HINT } from "./task-types.js";

export const NAME = { at: "name", label: "Job name", placeholder: "Untitled" };
export const TIMEOUT = { at: "timeout_seconds", type: "number", label: "Timeout in seconds", placeholder: "None", zeroIsNone: true, width: "third" };

export const DETAILS = [
  { at: "description", label: "Description", long: true, verbatim: true },
  { at: "tags", type: "map", label: "Tags", noun: "tag" },
  { type: "heading", label: "Runs" },
  { at: "max_concurrent_runs", type: "number", label: "Runs at once", placeholder: "1", width: "third" },
  { ...TIMEOUT, hint: "For a whole run." },
  { at: "queue.enabled", type: "flag", label: "Queue a run that cannot start yet, instead of skipping it" },
  { at: "run_as.user_name", label: "Run as", placeholder: "The job's owner", hint: "A user's name, or a service principal's id." },
];

export const PARAMETERS = [
  {
    at: "parameters", type: "list", label: "Job parameters", noun: "parameter", blank: { default: "" },
    hint: `Tasks receive these, and a run can be given other values. ${REFERENCE_HINT}`,
    of: [{ at: "name", label: "Name" }, { at: "default", label: "Default", verbatim: true, refers: "job" }],
  },
];

const EVENTS = {
  on_failure: "on failure",
  on_success: "on success",
  on_start: "on start",
  on_duration_warning_threshold_exceeded: "past the duration threshold",
  on_streaming_backlog_exceeded: "past a backlog threshold",
};
const METRICS = {
  RUN_DURATION_SECONDS: "Duration in seconds is over",
  STREAMING_BACKLOG_SECONDS: "Backlog in seconds is over",
  STREAMING_BACKLOG_RECORDS: "Backlog in records is over",
  STREAMING_BACKLOG_FILES: "Backlog in files is over",
  STREAMING_BACKLOG_BYTES: "Backlog in bytes is over",
};
const { destinations } = given.choices;

export const NOTIFICATIONS = [
  ...Object.entries(EVENTS).flatMap(([event, words], index) => [
    {
      at: `email_notifications.${event}`, type: "commas", label: `Mail ${words}`, width: destinations.length ? "half" : "",
      hint: !index && `Addresses, with commas between.${destinations.length ? "" : " For Slack, Teams or a webhook, an admin adds a destination under Admin."}`,
    },
    {
      at: `webhook_notifications.${event}`, type: "picks", label: `Destinations ${words}`, width: "half",
      name: ({ id }) => id, options: () => destinations.map(([id, name]) => [{ id }, name]),
    },
  ]),
  {
    at: "health.rules", type: "list", label: "Thresholds", noun: "threshold", blank: { metric: "RUN_DURATION_SECONDS", op: "GREATER_THAN" },
    hint: "Passing one notifies, and stops nothing.",
    of: [{ at: "metric", type: "select", label: "Measure", options: Object.entries(METRICS) }, { at: "value", type: "number", label: "Limit" }],
  },
  { at: "notification_settings.no_alert_for_skipped_runs", type: "flag", label: "Say nothing of skipped runs" },
  { at: "notification_settings.no_alert_for_canceled_runs", type: "flag", label: "Say nothing of canceled runs" },
];
