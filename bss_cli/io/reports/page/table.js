/** Items wait in templates, and only the one in the address is built, so a thousand cost little. */
function showItem() {
  const items = all("template");
  const asked = items.find((each) => each.dataset.anchor === location.hash);
  const template = asked ?? items.find((each) => each.content.querySelector("audio")) ?? items[0];
  current?.audio?.pause();
  document.getElementById("detail").replaceChildren(document.importNode(template.content, true));
  for (const link of all("#items a")) link.closest("tr").classList.toggle("shown", link.hash === template.dataset.anchor);
  startPlayer();
}

function followAddress() {
  if (!all("template").some((each) => each.dataset.anchor === location.hash)) return;
  showItem();
  document.getElementById("detail").scrollIntoView();
}

/** The table's sort and filter last as long as the tab does. A browser may refuse storage to a page. */
function remembered(change = {}) {
  const page = location.pathname.replace(/index\.html$/, ""); // a server gives an index under both addresses
  try {
    const state = { ...JSON.parse(sessionStorage.getItem(page)), ...change };
    sessionStorage.setItem(page, JSON.stringify(state));
    return state;
  } catch {
    return {};
  }
}

function startTable(table) {
  const rows = all("tbody tr", table);
  const names = new Intl.Collator(undefined, { numeric: true });
  const heads = all("th", table);
  const filter = document.getElementById("filter");

  function sort(column, sign) {
    const text = (row) => row.cells[column].firstChild?.textContent ?? "";
    const value = (row) => (text(row) === "-" ? -1e9 : Number(text(row))); // no score is the worst
    const numeric = column > 0 && !rows.some((row) => Number.isNaN(value(row)));
    rows.sort((a, b) => sign * (numeric ? value(a) - value(b) : names.compare(text(a), text(b))));
    table.tBodies[0].append(...rows);
    for (const head of heads) head.removeAttribute("aria-sort");
    heads[column].setAttribute("aria-sort", sign > 0 ? "ascending" : "descending");
    document.getElementById("order").textContent = `by ${heads[column].textContent}`;
    remembered({ by: heads[column].textContent, sign });
  }

  heads.forEach((head, column) => {
    head.onclick = () => sort(column, head.getAttribute("aria-sort") === "ascending" ? -1 : 1);
  });
  filter.oninput = () => {
    for (const row of rows) row.hidden = !row.cells[0].textContent.toLowerCase().includes(filter.value.toLowerCase());
    remembered({ filter: filter.value });
  };
  table.tBodies[0].onclick = (event) => {
    const link = event.target.closest("tr").querySelector("a");
    if (link.href === location.href) followAddress();
    else if (event.target !== link) link.click();
  };

  const state = remembered();
  const column = heads.findIndex((head) => head.textContent === state.by);
  if (column >= 0) sort(column, state.sign);
  filter.value = state.filter ?? "";
  filter.oninput();
}
