// An attempt's log grows without the engine, so no event tells of that: it is polled.

import { showLog } from "./attempt_log.js";

const POLL_MS = 700;
const log = document.getElementById("log");
const followLog = log && showLog(log);

async function poll() {
  const began = performance.now();
  if (!document.hidden) await followLog();
  setTimeout(poll, POLL_MS + 2 * (performance.now() - began));
}

if (followLog) setTimeout(poll, POLL_MS);
