// Shows a few neighbouring windows of a log, and fetches others as the reader scrolls, searches or follows.

import { request } from "./requests.js";

const MOST_WINDOWS = 5;
const NEAR_PX = 600;

/** Gives the function that looks for new text. */
export function showLog(section) {
  const [view, search, status, place] = ["pre", "input", "[role=status]", "[data-place]"].map((each) => section.querySelector(each));
  let windows = [];
  let size = 0;
  let final = false;
  let match, failed;
  // The window that showed the end. A log that grows fast has passed it before it is drawn.
  let tail;
  let queue = Promise.resolve();

  const below = () => view.scrollHeight - view.scrollTop - view.clientHeight;
  const toBottom = () => (view.scrollTop = view.scrollHeight);

  // One step at a time, since each starts from the windows that the last has left.
  function inTurn(step) {
    return (queue = queue.then(step).then(describe, (error) => (failed = status.textContent = error.message)));
  }

  async function load(query, path = "") {
    const reply = await (await request(`${section.dataset.url}${path}?${new URLSearchParams(query)}`)).json();
    if (failed) failed = status.textContent = "";
    if (!reply.texts) return null;
    size = reply.size;
    final ||= reply.final;
    const [before, found, after] = reply.texts;
    const element = document.createElement("div");
    element.append(size ? before : final ? "The task printed nothing." : "Nothing is printed yet.");
    if (found !== undefined) element.append(Object.assign(document.createElement("mark"), { textContent: found }), after);
    return { ...reply, element };
  }

  function describe() {
    const [first, last] = [windows[0], windows.at(-1)];
    const percent = (offset) => Math.round((100 * offset) / size);
    const total = size < 1e6 ? `${Math.ceil(size / 1e3)} KB` : `${(size / 1e6).toFixed(1)} MB`;
    place.textContent = first && (first.start > 0 || last.end < size) ? `At ${percent(last.end)}% of ${total}` : "";
  }

  function showOnly(only) {
    windows = [only];
    view.replaceChildren(only.element);
  }

  function append(next) {
    windows.push(next);
    view.append(next.element);
    if (windows.length <= MOST_WINDOWS) return;
    const { element } = windows.shift();
    const top = view.scrollTop - element.offsetHeight;
    element.remove();
    view.scrollTop = top;
  }

  function prepend(previous) {
    windows.unshift(previous);
    view.prepend(previous.element);
    view.scrollTop += previous.element.offsetHeight;
    if (windows.length > MOST_WINDOWS) windows.pop().element.remove();
  }

  async function extend() {
    if (!windows.length) return;
    // Carriage returns can leave a window so short that there is nothing to scroll.
    for (let room = MOST_WINDOWS - windows.length; room > 0 && view.scrollHeight <= view.clientHeight && windows[0].start > 0; room--) {
      prepend(await load({ end: windows[0].start }));
    }
    if (view.scrollHeight <= view.clientHeight) return;
    if (view.scrollTop < NEAR_PX && windows[0].start > 0) prepend(await load({ end: windows[0].start }));
    else if (below() < NEAR_PX && windows.at(-1).end < size && windows.at(-1) !== tail) append(await load({ start: windows.at(-1).end }));
  }

  async function showFrom(start) {
    match = undefined;
    showOnly(await load({ start }));
    view.scrollTop = 0;
  }

  async function showEnd() {
    match = undefined;
    showOnly((tail = await load({})));
    await extend();
    toBottom();
  }

  async function follow() {
    const last = windows.at(-1);
    if (!last) return showEnd();
    if ((last.end < size ? last !== tail : final) || below() > 4) return;
    // From the window's own start, since its last line may have been unfinished.
    const again = await load({ start: last.start });
    if (again.size === last.end && again.size > 0) return;
    if (below() > 4) return;
    if (again.end < size) return showEnd();
    last.element.replaceWith(again.element);
    windows[windows.length - 1] = tail = again;
    toBottom();
  }

  async function find(backwards) {
    if (!search.value) return;
    const position = match === undefined ? 0 : match + (backwards ? 0 : 1);
    const found = await load({ text: search.value, position, backwards }, "/match");
    const wrapped = found && match !== undefined && (backwards ? found.match >= match : found.match <= match);
    status.textContent = !found ? "No match" : !wrapped ? "" : found.match === match ? "The only match" : `Went on from the ${backwards ? "end" : "start"}`;
    if (!found) return;
    match = found.match;
    showOnly(found);
    view.scrollTop = view.querySelector("mark").offsetTop - view.clientHeight / 2;
  }

  let extending = false;
  view.addEventListener("scroll", () => {
    if (extending) return;
    extending = true;
    inTurn(() => ((extending = false), extend()));
  });
  search.addEventListener("input", () => inTurn(() => (match = undefined)));
  search.form.addEventListener("submit", (event) => {
    event.preventDefault();
    inTurn(() => find(false));
  });
  const steps = { previous: () => find(true), start: () => showFrom(0), end: showEnd };
  for (const [name, step] of Object.entries(steps)) {
    section.querySelector(`[data-${name}]`).addEventListener("click", () => inTurn(step));
  }

  const at = Number.parseInt(new URLSearchParams(location.search).get("at"));
  inTurn(at >= 0 ? () => showFrom(at) : showEnd);
  return () => inTurn(follow);
}
