// A click on a heading sorts its table: numbers from the highest, text from A, and back again.
const byText = new Intl.Collator(undefined, { numeric: true }).compare;

for (const button of document.querySelectorAll("th button")) {
  button.addEventListener("click", () => {
    const heading = button.parentElement;
    const body = heading.closest("table").tBodies[0];
    const cells = [...body.rows].map((row) => row.cells[heading.cellIndex]);
    const numeric = cells.some((cell) => cell.dataset.order);
    const down = heading.ariaSort ? heading.ariaSort === "ascending" : numeric;
    const sign = down ? -1 : 1;
    const missing = (cell) => cell.dataset.order === undefined;
    cells.sort((a, b) =>
      numeric
        ? missing(a) - missing(b) || sign * (a.dataset.order - b.dataset.order)
        : sign * byText(a.textContent, b.textContent),
    );
    for (const other of heading.parentElement.cells) other.ariaSort = null;
    heading.ariaSort = down ? "descending" : "ascending";
    body.append(...cells.map((cell) => cell.parentElement));
  });
}
