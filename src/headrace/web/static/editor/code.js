// The job as bundle YAML and as JSON.

import { notify } from "../actions.js";
import { post } from "../requests.js";
import { button, empty, h } from "./dom.js";
import { given, outgoing } from "./draft.js";
import { insistOn } from "./problems.js";

function source(title, hint, text) {
  const block = h("pre", { class: "code" }, text);
  async function copyText() {
    getSelection().selectAllChildren(block);
    // A page that is not on HTTPS has no clipboard.
    const copied = await navigator.clipboard?.writeText(text).then(() => true, () => false);
    notify(copied ? "Copied." : "Selected. Copy it with the keyboard.");
  }
  const heading = h("div", { class: "heading" }, h("h2", {}, title), h("div", { class: "buttons" }, button("Copy", copyText)));
  return h("section", { class: "card", "aria-label": title }, heading, h("p", { class: "hint" }, hint), block);
}

async function contents() {
  const { settings, problems: own } = outgoing();
  const { yaml, json, problems } = own.length ? { problems: own } : await post("/jobs/new/code", { settings, job_id: given.jobId });
  if (problems) return empty("The job is not complete yet", button("Show what to fix", () => insistOn(problems)));
  const caveat = yaml.includes("${") ? " A bundle reads ${…} as one of its variables, and this job has such text." : "";
  return h("div", { class: "sources" }, source("Bundle YAML", `Save it as databricks.yml.${caveat}`, yaml), source("JSON", "The body of jobs/create.", json));
}

export function codePanel() {
  const panel = h("div");
  contents().then((element) => panel.append(element), (error) => panel.append(h("p", { class: "error" }, error.message)));
  return panel;
}
