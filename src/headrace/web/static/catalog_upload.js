// Uploads the chosen files one after another. Each that is not uploaded leaves a line that says why.

import { refresh } from "./live.js";
import { post } from "./requests.js";

const input = document.getElementById("upload");
const log = document.getElementById("uploads");
let underWay = 0;

function say(text, className = "") {
  return log.appendChild(Object.assign(document.createElement("p"), { textContent: text, className }));
}

async function upload(file) {
  const path = `${input.dataset.folder}/${file.name}`;
  try {
    const { exists } = await post("/catalog/files/offer", { path, size: file.size });
    if (exists && !confirm(`${file.name} is already here. Replace it?`)) {
      say(`Kept the ${file.name} that was here.`);
      return false;
    }
    await post(`/catalog/files/upload?${new URLSearchParams({ path, overwrite: exists })}`, file);
    return true;
  } catch (error) {
    say(`${file.name} was not uploaded. ${error.message}`, "error");
    return false;
  }
}

async function uploadChosen() {
  const files = [...input.files];
  if (!files.length) return;
  // So that choosing the same file again is a change.
  input.value = "";
  if (!underWay++) log.replaceChildren();
  const progress = say("");
  let uploaded = 0;
  for (const [index, file] of files.entries()) {
    progress.textContent = `Uploading ${file.name} (${index + 1} of ${files.length})…`;
    if (await upload(file)) uploaded++;
  }
  underWay--;
  await refresh();
  progress.textContent = `Uploaded ${uploaded} of ${files.length} ${files.length === 1 ? "file" : "files"}.`;
}

input.addEventListener("change", uploadChosen);
// Some may have been chosen before this script arrived.
uploadChosen();

addEventListener("beforeunload", (event) => {
  if (underWay) event.preventDefault();
});
