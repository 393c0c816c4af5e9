// Moving about in a task graph: zoom, drag, and find a task. The server has laid it out.

const STEP = 1.25;
const SMALLEST = 0.05;
// Below this, names cannot be read, so a large graph starts with scroll bars instead.
const SMALLEST_AT_FIRST = 0.7;

const partsOf = (graph) => [graph.querySelector(".graph-view"), graph.querySelector(".graph-view > svg")];

function fittingScale(graph) {
  const [view, picture] = partsOf(graph);
  const { width, height } = picture.viewBox.baseVal;
  return Math.min(1, (view.clientWidth - 2) / width, (parseFloat(getComputedStyle(view).maxHeight) - 2) / height);
}

function zoomTo(graph, wanted) {
  const [view, picture] = partsOf(graph);
  const scale = Math.min(2, Math.max(SMALLEST, wanted));
  const x = (view.scrollLeft + view.clientWidth / 2) / view.scrollWidth;
  const y = (view.scrollTop + view.clientHeight / 2) / view.scrollHeight;
  graph.scale = scale;
  picture.style.width = `${picture.viewBox.baseVal.width * scale}px`;
  picture.style.height = "auto";
  view.scrollTo(x * view.scrollWidth - view.clientWidth / 2, y * view.scrollHeight - view.clientHeight / 2);
  drawWhatIsNear(graph);
}

/** Of a large graph. Half a window more is drawn on each side, for scrolling and for the Tab key. */
function drawWhatIsNear(graph) {
  const [view] = partsOf(graph);
  const [x, y, width, height] = [view.scrollLeft, view.scrollTop, view.clientWidth, view.clientHeight];
  for (const tile of graph.querySelectorAll("[data-box]")) {
    const [left, top, right, bottom] = tile.dataset.box.split(" ").map((edge) => edge * graph.scale);
    const near = right > x - width / 2 && left < x + width * 1.5 && bottom > y - height / 2 && top < y + height * 1.5;
    if (near !== Boolean(tile.style.display)) tile.style.display = near ? "inline" : "";
  }
}

function centre(graph, task) {
  const [view] = partsOf(graph);
  const { e: left, f: top } = task.transform.baseVal[0].matrix;
  const { width, height } = task.querySelector("rect");
  view.scrollTo(
    (left + width.baseVal.value / 2) * graph.scale - view.clientWidth / 2,
    (top + height.baseVal.value / 2) * graph.scale - view.clientHeight / 2,
  );
  drawWhatIsNear(graph);
}

/** Gives each graph that is new its first view. */
export function settleGraphs() {
  for (const graph of document.querySelectorAll(".graph")) {
    if (graph.scale) {
      drawWhatIsNear(graph);
      continue;
    }
    const fitting = fittingScale(graph);
    zoomTo(graph, fitting >= SMALLEST_AT_FIRST ? fitting : 0.9);
    const tasks = [...graph.querySelectorAll("[data-task]")];
    const first = tasks.find((task) => task.dataset.task === graph.dataset.focus) ?? tasks[0];
    if (first) centre(graph, first);
  }
}

addEventListener("click", (event) => {
  const button = event.target.closest("[data-zoom]");
  const graph = button?.closest(".graph");
  if (!graph) return;
  zoomTo(graph, { in: graph.scale * STEP, out: graph.scale / STEP, fit: fittingScale(graph) }[button.dataset.zoom]);
});

addEventListener("input", (event) => {
  if (!event.target.matches("[data-find]")) return;
  const graph = event.target.closest(".graph");
  const text = event.target.value.trim().toLowerCase();
  const named = [...graph.querySelectorAll("[data-task]")].filter((task) => task.dataset.task.toLowerCase().includes(text));
  const found = text && (named.find((task) => task.dataset.task.length === text.length) ?? named[0]);
  graph.querySelector(".found")?.classList.remove("found");
  if (!found) return;
  found.classList.add("found");
  if (graph.scale < SMALLEST_AT_FIRST) zoomTo(graph, 1);
  centre(graph, found);
});

addEventListener("keydown", (event) => {
  if (event.key !== "Enter" || !event.target.matches("[data-find]")) return;
  event.preventDefault();
  event.target.closest(".graph").querySelector(".found a")?.focus();
});

addEventListener("pointerdown", (event) => {
  const view = event.target.closest(".graph-view");
  const onScrollBar = event.target === view && (event.offsetX > view.clientWidth || event.offsetY > view.clientHeight);
  if (!view || onScrollBar || event.pointerType !== "mouse" || event.button || event.target.closest("a")) return;
  view.setPointerCapture(event.pointerId);
  view.onpointermove = (move) => view.scrollBy(-move.movementX, -move.movementY);
  view.onlostpointercapture = () => (view.onpointermove = null);
});

addEventListener("scroll", ({ target }) => target.matches?.(".graph-view") && drawWhatIsNear(target.parentElement), true);
addEventListener("resize", settleGraphs);
addEventListener("refreshed", settleGraphs);
settleGraphs();
