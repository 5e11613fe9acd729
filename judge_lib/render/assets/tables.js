// A table that is too wide becomes a list of cards on a screen, and shrinks on paper.

function fitTable(frame) {
  if (!frame.checkVisibility()) return;
  const table = frame.firstElementChild;
  frame.classList.remove("cards");
  table.style.width = "min-content";
  const needed = table.offsetWidth;
  table.style.width = "";
  frame.style.setProperty("--ems", needed / parseFloat(getComputedStyle(table).fontSize));
  if (needed <= frame.clientWidth) return;
  frame.classList.add("cards");
  const headings = all("th", table).map((heading) => heading.textContent);
  for (const cell of all("td", table)) cell.dataset.heading = headings[cell.cellIndex];
}

const fitTables = () => all(".table-frame").forEach(fitTable);

let fittedWidth = innerWidth;
addEventListener("resize", () => {
  if (innerWidth !== fittedWidth) fitTables();
  fittedWidth = innerWidth;
});

for (const fold of all(".fold")) fold.addEventListener("toggle", fitTables);
addEventListener("beforeprint", fitTables);
