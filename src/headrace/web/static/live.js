// Keeps a page current. The server only says that something changed; the page then fetches itself again.

import { morph } from "./morph.js";
import { request } from "./requests.js";
import { localize } from "./times.js";

const RECONNECT_MS = 2000;
const POLL_MS = 1000;
const main = document.querySelector("main");
const stale = document.getElementById("stale");
let stream, running, waiting;
let restUntil = 0;

function showStale(reason) {
  stale.hidden = !reason;
  stale.textContent = reason && `This page may be out of date. ${reason}`;
}

async function fetchAndShow() {
  const began = performance.now();
  try {
    const html = await (await request(location.href)).text();
    const fresh = new DOMParser().parseFromString(html, "text/html");
    localize(fresh);
    morph(main, fresh.querySelector("main"));
    document.title = fresh.title;
    showStale("");
    dispatchEvent(new Event("refreshed"));
  } catch (error) {
    showStale(error.message);
  }
  // A page that is slow to make is asked for less often, so that watching a run cannot starve it.
  restUntil = 2 * performance.now() - began;
}

/** One fetch at a time. Those asked for meanwhile become one more, and each sees what came before its call. */
export function refresh() {
  if (!running) return (running = fetchAndShow().finally(() => (running = null)));
  return (waiting ??= running.then(async () => {
    await new Promise((resume) => setTimeout(resume, restUntil - performance.now()));
    waiting = null;
    await refresh();
  }));
}

// A browser allows six connections to a host, so only a tab that is in view holds one.
function follow() {
  stream?.close();
  if (document.hidden || !main.dataset.live) return;
  stream = new EventSource(`/events?${new URLSearchParams({ topic: main.dataset.live, seen: main.dataset.seen })}`);
  stream.onmessage = refresh;
  stream.onerror = () => {
    refresh();
    // After an error status the browser does not try again by itself.
    if (stream.readyState === EventSource.CLOSED) setTimeout(follow, RECONNECT_MS);
  };
}

document.addEventListener("visibilitychange", () => {
  follow();
  if (stream && !document.hidden) refresh();
});
// For what changes with no event, such as a bar that grows.
setInterval(() => document.hidden || (main.querySelector("[data-poll]") && refresh()), POLL_MS);
addEventListener("pagehide", () => stream?.close());
follow();
