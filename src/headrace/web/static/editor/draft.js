// The settings being edited. Fields change them in place, by path, so whatever no field shows stays as it was.

import { byId } from "./dom.js";

/** A key that starts with this holds something typed that the settings have no room for. It is never sent. */
export const OWN = "\0";
/** In place of a map's entries, whose names may be empty or doubled while they are typed. */
export const ROWS = `${OWN}rows`;
/** A task's name as typed, while that cannot be its key. */
export const TYPED_KEY = `${OWN}key`;

/** Keeps the spelling of a number that a double would change. */
export function parse(text) {
  const changes = (value, context) => typeof value === "number" && context && String(value) !== context.source;
  return JSON.parse(text, (_, value, context) => (changes(value, context) ? JSON.rawJSON(context.source) : value));
}

export const copy = (value) => parse(JSON.stringify(value));
export const isRecord = (value) => typeof value === "object" && !!value && !Array.isArray(value) && !JSON.isRawJSON?.(value);
export const given = parse(byId("editor").dataset.given);

const KEY = `headrace draft ${given.workspaceId} ${given.viewer} ${given.jobId}`;
// The first keeps two tabs apart, and the second outlasts the tab.
const STORES = [sessionStorage, localStorage];
const kept = given.editable && STORES.map((store) => store.getItem(KEY)).find(Boolean);
let atRisk = false;

/** `base` is the saved job that `settings` began from. */
export const draft = kept ? parse(kept) : { base: given.saved, settings: copy(given.saved.settings) };

export const get = (path) => path.reduce((value, step) => value?.[step], draft.settings);

/** `undefined` removes the value. */
export function set(path, value) {
  if (value === undefined) delete get(path.slice(0, -1))?.[path.at(-1)];
  else path.slice(0, -1).reduce((owner, step) => (owner[step] ??= {}), draft.settings)[path.at(-1)] = value;
  changed();
}

export const isDirty = () => JSON.stringify(draft.settings) !== JSON.stringify(draft.base.settings);

export function changed() {
  try {
    if (isDirty()) for (const store of STORES) store.setItem(KEY, JSON.stringify(draft));
    else forget();
    atRisk = false;
  } catch {
    atRisk = true;
  }
  dispatchEvent(new Event("edited"));
}

export function forget() {
  for (const store of STORES) store.removeItem(KEY);
  atRisk = false;
}

/** Draws the fields again, after a change to which of them there are. */
export const redraw = (focusPath) => dispatchEvent(new CustomEvent("redraw", { detail: focusPath }));

/** The settings to send, and the problems that they cannot show. */
export function outgoing() {
  const problems = [];
  function plain(value, path) {
    if (Array.isArray(value)) return value.map((each, index) => plain(each, [...path, index]));
    if (!isRecord(value)) return value;
    if (TYPED_KEY in value) {
      problems.push({ path: [...path, "task_key"], message: "Use a name that no other task has, of up to 100 letters, digits, _ and -." });
    }
    if (ROWS in value) {
      const rows = value[ROWS].filter(([name, text]) => name || text).map(([name, text]) => [name.trim(), text]);
      const names = rows.map(([name]) => name);
      const doubled = names.find((name, index) => names.indexOf(name) < index);
      if (names.includes("")) problems.push({ path, message: "Each value needs a name." });
      else if (doubled) problems.push({ path, message: `'${doubled}' is given twice.` });
      return Object.fromEntries(rows);
    }
    const entries = Object.entries(value).filter(([name]) => !name.startsWith(OWN));
    return Object.fromEntries(entries.map(([name, each]) => [name, plain(each, [...path, name])]));
  }
  return { settings: plain(draft.settings, []), problems };
}

// A draft too large for the browser's storage would be lost with the page.
addEventListener("beforeunload", (event) => atRisk && event.preventDefault());
