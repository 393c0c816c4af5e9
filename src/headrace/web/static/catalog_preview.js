// Fills in a table's first rows once the page is there.

import { fill } from "./actions.js";
import { post, request } from "./requests.js";

const FIRST_LOOK_MS = 100;
const SLOWEST_LOOK_MS = 1000;
const preview = document.getElementById("preview");
const columns = document.getElementById("columns");

async function read() {
  const { url } = await post("/catalog/previews", { name: preview.dataset.table });
  // A slow view would otherwise hold one of the server's places for statements, with nobody waiting for it.
  const cancel = () => request(`${url}/cancel`, { method: "POST", keepalive: true }).catch(() => {});
  addEventListener("pagehide", cancel);
  for (let pause = FIRST_LOOK_MS; ; pause = Math.min(pause * 1.2, SLOWEST_LOOK_MS)) {
    await new Promise((resume) => setTimeout(resume, pause));
    const reply = await post(url);
    if (!reply.rows) continue;
    removeEventListener("pagehide", cancel);
    return reply;
  }
}

try {
  const reply = await read();
  fill(preview, reply.rows);
  if (columns) fill(columns, reply.columns);
} catch (error) {
  Object.assign(preview.firstElementChild, { className: "error", textContent: error.message });
  columns?.replaceChildren();
}
