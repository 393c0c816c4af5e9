// The matrix has too many cells for the Tab key, so the arrow keys move between them.

const MOVES = { ArrowUp: [-1, 0], ArrowDown: [1, 0], ArrowLeft: [0, -1], ArrowRight: [0, 1] };

addEventListener("keydown", (event) => {
  let cell = event.target.closest(".matrix :is(td, th)");
  if (!cell || !(event.key in MOVES) || event.altKey || event.metaKey) return;
  event.preventDefault();
  const [down, right] = MOVES[event.key];
  const { rows } = cell.closest("table");
  do cell = rows[cell.parentElement.rowIndex + down]?.cells[cell.cellIndex + right];
  while (cell && !cell.querySelector("a"));
  cell?.querySelector("a").focus();
});
