// Searches and sorts the front page's table, which is whole without this script.
const form = /** @type {HTMLFormElement} */ (document.querySelector(".finder"));
const [search, order] = /** @type {HTMLInputElement[]} */ ([...form.querySelectorAll("input, select")]);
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
    const text = `${row.textContent} ${row.dataset.words}`.toLowerCase();
    row.hidden = !wanted.every((word) => text.includes(word));
  }
  const shown = rows.filter((row) => !row.hidden).length;
  /** @type {HTMLElement} */ (form.querySelector("output")).textContent = `${shown} of ${rows.length}`;
}

search.addEventListener("input", filter);
order.addEventListener("change", () => body.append(...rows.toSorted(compare)));
form.addEventListener("submit", (event) => event.preventDefault());
form.hidden = false;
filter();
