// Saving, discarding, and what to do when someone else has saved first.

import { busyWith } from "../actions.js";
import { post, request } from "../requests.js";
import { button, byId, callout, h } from "./dom.js";
import { changed, copy, draft, forget, given, isDirty, outgoing, parse, redraw } from "./draft.js";
import { merge } from "./merge.js";
import { insistOn } from "./problems.js";

const news = byId("news");

function tell(tone, title, ...rest) {
  news.replaceChildren(callout(tone, title, rest));
  news.focus();
}

function startFrom(saved, settings) {
  Object.assign(draft, { base: saved, settings: copy(settings) });
  news.replaceChildren();
  changed();
  redraw();
}

function offerMerge(latest) {
  const merged = () => {
    const { settings, problems } = outgoing();
    return { problems, ...merge(draft.base.settings, settings, latest.settings) };
  };
  function combine() {
    const { settings, problems } = merged();
    if (problems.length) return insistOn(problems);
    startFrom(latest, settings);
    tell("plain", "Their changes are now in your draft", h("p", {}, "Look it over, then save."));
  }
  const clashes = merged().clashes.map(({ path, theirs }) =>
    h("li", {}, `${path.join(" › ")}: they ${theirs === undefined ? "removed it" : `saved ${JSON.stringify(theirs).slice(0, 300)}`}`),
  );
  tell(
    "warning",
    "Someone else has saved this job since you opened it",
    h("p", {}, clashes.length ? "Yours is not saved yet. You both changed these, and combining keeps yours:" : "Yours is not saved yet. You changed different things, so both can be kept."),
    clashes.length > 0 && h("ul", { tabindex: 0 }, clashes),
    h("div", { class: "row" }, button("Combine with mine", combine), button("Discard mine", () => startFrom(latest, latest.settings))),
  );
}

async function save() {
  const { settings, problems } = outgoing();
  news.replaceChildren();
  if (problems.length) return insistOn(problems);
  // What is typed while the answer is on its way would be lost with the page.
  byId("panel").inert = byId("name").inert = true;
  const reply = await post(location.pathname, { settings, version: draft.base.version }).catch((error) => ({ error }));
  if (reply.go) {
    forget();
    location.assign(reply.go);
    return true;
  }
  byId("panel").inert = byId("name").inert = false;
  if (reply.problems) insistOn(reply.problems);
  else if (reply.error.status === 409) offerMerge(parse(await (await request(`${location.pathname}/saved`)).text()));
  else tell("failed", "The job was not saved", h("p", {}, `${reply.error.message} Your changes are kept.`));
}

export function startSaving() {
  const showState = () => (byId("unsaved").hidden = byId("discard").hidden = !isDirty());
  addEventListener("edited", showState);
  showState();
  byId("save").onclick = () => busyWith(byId("save"), save);
  byId("discard").onclick = () => {
    if (!confirm("Discard all that you have changed?")) return;
    forget();
    location.reload();
  };
  // Going back must not show the page as it was while it saved.
  addEventListener("pageshow", (event) => event.persisted && byId("panel").inert && location.reload());
  if (draft.base.version !== given.saved.version) offerMerge(given.saved);
  else if (isDirty()) news.append(callout("plain", "Your unsaved changes are back"));
}
