// Searches, filters and sorts the front page's table, which is whole without this script.
const form = /** @type {HTMLFormElement} */ (document.querySelector(".finder"));
const [search, label, order] = /** @type {HTMLInputElement[]} */ ([...form.querySelectorAll("input, select")]);
const body = /** @type {HTMLTableSectionElement} */ (document.querySelector(".skills tbody"));
const rows = [...body.rows];
const names = new Intl.Collator(undefined, { numeric: true });

/** @type {(row: HTMLElement, key: string) => number} */
const number = (row, key) => Number(row.dataset[key] || -1e300);

/** @type {(a: HTMLElement, b: HTMLElement) => number} */
function compare(a, b) {
  if (order.value === "name") return names.compare(a.dataset.name ?? "", b.dataset.name ?? "");
  return (number(b, order.value) - number(a, order.value)) * (order.value === "place" ? -1 : 1);
}

function filter() {
  const wanted = search.value.toLowerCase().split(/\s+/);
  for (const row of rows) {
    const words = (row.dataset.words ?? "").toLowerCase();
    const hasLabel = ["", row.dataset.standing].includes(label.value);
    row.hidden = !hasLabel || !wanted.every((word) => words.includes(word));
  }
  const shown = rows.filter((row) => !row.hidden).length;
  const count = shown === rows.length ? "" : `${shown} of ${rows.length}`;
  /** @type {HTMLElement} */ (form.querySelector("output")).textContent = count;
}

function sort() {
  const sorted = rows.toSorted(compare);
  if (sorted.some((row, place) => row !== body.rows[place])) body.append(...sorted);
}

form.addEventListener("input", filter);
order.addEventListener("change", sort);
form.addEventListener("submit", (event) => event.preventDefault());
// After Back, the browser fills the form in again later than this script runs, and fires no event.
window.addEventListener("pageshow", () => {
  filter();
  sort();
});
form.hidden = false;
