// Draws fields from their descriptions. A description has:
//
//   at       the value's path below its owner, with dots
//   type     one of WIDGETS (`text` if absent), or a function of the description and the path
//   label, hint, placeholder, width ("half" or "third")
//   refers   "job" or "task", to complete the references that such a value can hold
//   when     a function of the owner, which says if the field is shown

import { completing } from "./completion.js";
import { button, h, icon } from "./dom.js";
import { ROWS, copy, get, given, redraw, set } from "./draft.js";
import { fileButtons } from "./files.js";

const TICKS_IN_SIGHT = 8;
const openFolds = new Set();
const shown = (value) => String(value?.rawJSON ?? value ?? "");
const wholeNumber = (text) => (/^-?\d{1,15}$/.test(text) ? Number(text) : text);
export const idOf = (path) => `at:${path.map(encodeURIComponent).join("/")}`;

/** Problems at or below `path` are written into `.notes`, unless a place nearer to them is on the screen. */
export function place(tag, path, attributes, ...children) {
  return h(tag, { "data-place": idOf(path), ...attributes }, children, h("div", { class: "notes", id: `${idOf(path)}:notes` }));
}

export function fields(descriptions, owner) {
  const drawn = descriptions.filter((each) => each.when?.(get(owner) ?? {}) ?? true).map((each) => field(each, owner));
  return h("div", { class: "fields" }, drawn);
}

export function field(description, owner) {
  const { type = "text", at } = description;
  return (WIDGETS[type] ?? type)(description, [...owner, ...(at?.split(".") ?? [])]);
}

/** `bare` leaves the label to screen readers. */
export function labelled({ label, hint, width = "", bare }, path, control, around = control) {
  control.id = idOf(path);
  control.setAttribute("aria-describedby", `${control.id}:notes ${control.id}:hint`);
  const caption = h("label", { for: control.id, class: bare && "unseen" }, label);
  return place("div", path, { class: `field ${width}` }, caption, around, hint && h("span", { class: "hint", id: `${control.id}:hint` }, hint));
}

function group({ label, hint, width = "" }, path, ...children) {
  return place("fieldset", path, { class: `field ${width}` }, h("legend", {}, label), hint && h("span", { class: "hint" }, hint), children);
}

function textBox({ placeholder, long, suggestions }, value, write) {
  const oninput = () => write(box.value);
  const box = h(long || value.includes("\n") ? "textarea" : "input", { placeholder, oninput, list: suggestions, autocomplete: "off", spellcheck: "false" });
  box.value = value;
  return box;
}

export function typed(description, path, value, write) {
  const box = textBox(description, value, write);
  return labelled(description, path, box, description.refers ? completing(box, description.refers, path) : box);
}

/** `options` are pairs of a value and its label. A value that is none of them is offered too. */
export function selectBox(options, value, choose) {
  const all = options.some(([each]) => each === value) ? options : [[value, value || "Choose…"], ...options];
  const box = h("select", { onchange: () => choose(box.value) }, all.map(([each, label]) => h("option", { value: each }, label)));
  box.value = value;
  return box;
}

function tick(label, id, checked, write) {
  return h("label", { class: "check" }, h("input", { type: "checkbox", id, checked, onchange: (event) => write(event.target.checked) }), label);
}

/** `cells` draws the entry at a position. `store` puts `entries` into the settings, and `focus` is where typing starts. */
function rows(description, path, { entries, cells, blank, store, focus }) {
  const change = (edit, then) => () => (edit(), store(), redraw(then));
  const remove = (index) => change(() => entries.splice(index, 1), [...path, "add"]);
  const drawn = entries.map((_, index) => {
    const name = `${description.noun} ${index + 1}`;
    return h("div", { class: "entry" }, cells(index, name), button(icon("close"), remove(index), { class: "quiet", "aria-label": `Remove ${name}` }));
  });
  const add = change(() => entries.push(copy(blank)), [...path, entries.length, ...focus]);
  const none = !entries.length && !given.editable && h("span", { class: "hint" }, "None");
  return group(description, path, drawn, none, button([icon("plus"), `Add ${description.noun}`], add, { id: idOf([...path, "add"]) }));
}

const WIDGETS = {
  heading: ({ label }) => h("h3", {}, label),

  fold({ label, of }, path) {
    const id = `${idOf(path)}:${label}`;
    const ontoggle = ({ target }) => (target.open ? openFolds.add(id) : openFolds.delete(id));
    return h("details", { open: openFolds.has(id), ontoggle }, h("summary", {}, label), fields(of, path));
  },

  /** A name or path loses the spaces around it; a `verbatim` value keeps them, and may be empty. */
  text(description, path) {
    const write = (text) => set(path, description.verbatim ? text : text.trim() || undefined);
    return typed(description, path, shown(get(path)), write);
  },

  /** Shown divided by `scale`. What is no number is kept as typed, for the server to name. */
  number({ scale = 1, zeroIsNone, ...description }, path) {
    const value = get(path);
    const read = (text) => (scale > 1 && /^\d{1,9}(\.\d+)?$/.test(text) ? Math.round(text * scale) : wholeNumber(text));
    const text = value === 0 && zeroIsNone ? "" : shown(typeof value === "number" ? value / scale : value);
    return typed(description, path, text, (entered) => set(path, entered.trim() ? read(entered.trim()) : undefined));
  },

  commas(description, path) {
    const write = (text) => {
      const parts = text.split(/[,;]/).map((part) => part.trim()).filter(Boolean);
      set(path, parts.length ? parts : undefined);
    };
    return typed(description, path, (get(path) ?? []).join(", "), write);
  },

  file(description, path) {
    const box = textBox({ placeholder: "/Workspace/…" }, shown(get(path)), (text) => set(path, text.trim() || undefined));
    return labelled(description, path, box, h("div", { class: "entry file" }, box, fileButtons(description, path)));
  },

  select({ options, usual = "", numeric, after, ...description }, path) {
    const choose = (value) => {
      set(path, value === "" ? undefined : numeric ? wholeNumber(value) : value);
      after?.(path);
      redraw();
    };
    return labelled(description, path, selectBox(options, shown(get(path) ?? usual), choose));
  },

  /** With `on`, the value is that or `off` instead of a boolean. */
  flag({ label, on = true, off = false, width = "" }, path) {
    const isOn = typeof on === "string" ? get(path) === on : !!get(path);
    const write = (checked) => (set(path, checked ? copy(on) : (off ?? undefined)), redraw());
    return place("div", path, { class: `field ${width}` }, tick(label, idOf(path), isOn, write));
  },

  /** A list of records, each ticked or not. `options` gives pairs of a record and its label, and `name` tells them apart. */
  picks({ options, name, ...description }, path) {
    const chosen = new Map((get(path) ?? []).map((each) => [name(each), each]));
    const offered = new Map(options(path).map(([each, label]) => [name(each), [each, label ?? name(each)]]));
    for (const [key, each] of chosen) offered.set(key, [each, offered.get(key)?.[1] ?? key]);
    const chosenFirst = ([one], [other]) => (offered.size > TICKS_IN_SIGHT ? chosen.has(other) - chosen.has(one) : 0);
    const ticks = [...offered].sort(chosenFirst).map(([key, [each, label]]) =>
      tick(label, idOf([...path, key]), chosen.has(key), (checked) => {
        if (checked) chosen.set(key, each);
        else chosen.delete(key);
        set(path, chosen.size ? [...chosen.values()] : undefined);
      }),
    );
    return ticks.length > 0 && group(description, path, h("div", { class: "choices", tabindex: !given.editable && 0 }, ticks));
  },

  /** Of strings, or with `of`, of records. */
  list({ of, blank = "", refers, ...description }, path) {
    const entries = get(path) ?? [];
    const columns = of ?? [{ label: "Text", verbatim: true, refers }];
    const cells = (index, name) =>
      columns.map((each) => field({ placeholder: of && each.label, ...each, label: `${each.label} of ${name}`, bare: true }, [...path, index]));
    const store = () => set(path, entries.length ? entries : undefined);
    return rows(description, path, { entries, cells, blank, store, focus: of ? [of[0].at] : [] });
  },

  map({ refers, ...description }, path) {
    const entries = get(path)?.[ROWS] ?? Object.entries(get(path) ?? {}).map(([name, value]) => [name, shown(value)]);
    const store = () => set(path, entries.length ? { [ROWS]: entries } : undefined);
    const cells = (index, name) =>
      ["Name", "Value"].map((label, column) => {
        const cell = { label: `${label} of ${name}`, placeholder: label, bare: true, refers: column && refers };
        return typed(cell, [...path, index, label], entries[index][column], (text) => ((entries[index][column] = text), store()));
      });
    return rows(description, path, { entries, cells, blank: ["", ""], store, focus: ["Name"] });
  },
};
