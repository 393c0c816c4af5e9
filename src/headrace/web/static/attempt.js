// An attempt's page. Cells and logs change without the engine, so no event tells of them: they are polled.

import { refresh } from "./live.js";
import { showLog } from "./attempt_log.js";

const POLL_MS = 700;
const log = document.getElementById("log");
const followLog = log && showLog(log);

async function poll() {
  const began = performance.now();
  if (!document.hidden) await (document.querySelector("[data-poll]") ? refresh() : followLog?.());
  setTimeout(poll, POLL_MS + 2 * (performance.now() - began));
}

setTimeout(poll, POLL_MS);
