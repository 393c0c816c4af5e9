// Making elements. Children that are strings stay text.

const TYPING_MS = 200;

export function h(tag, attributes = {}, ...children) {
  const element = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) element[name] = value;
    else if (value !== undefined && value !== false) element.setAttribute(name, value === true ? "" : value);
  }
  element.append(...children.flat(Infinity).filter(Boolean));
  return element;
}

export function icon(name) {
  const picture = document.querySelector(".brand .icon").cloneNode(true);
  picture.firstElementChild.setAttribute("href", `#i-${name}`);
  return picture;
}

export const button = (label, onclick, attributes = {}) => h("button", { type: "button", onclick, ...attributes }, label);
export const callout = (tone, title, ...rest) => h("div", { class: `callout is-${tone}` }, h("strong", {}, title), rest);
export const empty = (title, ...rest) => h("div", { class: "card empty" }, h("strong", {}, title), rest);
export const byId = (id) => document.getElementById(id);

/** Calls `work` once typing pauses. Its argument tells whether no later call has begun. */
export function afterTyping(work) {
  let timer;
  const cancel = () => (timer = clearTimeout(timer));
  const call = () => {
    cancel();
    const own = (timer = setTimeout(() => work(() => own === timer), TYPING_MS));
  };
  return Object.assign(call, { cancel });
}
