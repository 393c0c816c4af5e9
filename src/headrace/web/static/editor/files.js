// Browsing the workspace for a task's file, and uploading one.

import { busyWith, notify } from "../actions.js";
import { post } from "../requests.js";
import { button, byId, h, icon } from "./dom.js";
import { get, redraw, set } from "./draft.js";

const ADDRESS = "/jobs/new/files";
const dialog = byId("dialog");
let pick;

async function upload(file, notebook) {
  const send = (overwrite) => post(`${ADDRESS}?${new URLSearchParams({ name: file.name, notebook, overwrite })}`, file);
  try {
    return await send(false);
  } catch (error) {
    if (error.status !== 409) throw error;
    return confirm(`${error.message} Replace it? Every job that uses it will run the new one.`) ? send(true) : {};
  }
}

export function fileButtons({ label, notebook = false, accept }, path) {
  function take(chosen) {
    const sourcePath = [...path.slice(0, -1), "source"];
    // In a job with a Git source, a path is otherwise taken to be in the repository.
    if (get(["git_source"]) || get(sourcePath)) set(sourcePath, "WORKSPACE");
    set(path, chosen);
    redraw(path);
  }
  const onchange = () =>
    busyWith(uploadButton, async () => {
      const [file] = chooser.files;
      const owner = get(path.slice(0, -1));
      const reply = await upload(file, notebook).finally(() => (chooser.value = ""));
      if (!reply.path) return;
      notify(`Uploaded to ${reply.path}`);
      // The task may have been removed meanwhile, and another have taken its place.
      if (owner === get(path.slice(0, -1))) take(reply.path);
    });
  const chooser = h("input", { type: "file", hidden: true, accept, onchange });
  const uploadButton = button([icon("upload"), "Upload"], () => chooser.click(), { title: `${label}: upload into your folder` });
  const browse = button([icon("folder"), "Browse"], () => (pick = take), { "data-dialog": `${ADDRESS}?notebook=${notebook}` });
  return [browse, uploadButton, chooser];
}

dialog.addEventListener("click", (event) => {
  const path = event.target.closest("[data-pick]")?.dataset.pick;
  if (!path) return;
  dialog.close();
  pick(path);
});

// Opening a folder replaces the button that had the focus.
new MutationObserver(() => (dialog.querySelector(".file-list button") ?? dialog.querySelector("button"))?.focus()).observe(dialog, { childList: true });
