// The grid, its filters and its keys.

const ROWS_AT_A_TIME = 50; // A browser takes seconds to lay out 20,000 cells.
const NEWS_FILTERS = ["worse", "better", "missing", "accepted"];
const areaOf = (row) => (row.name.includes("/") ? row.name.split("/")[0] : "");

const ANY_RELEASE = "*";

function hasVerdict(cell, verdict) {
  if (verdict === "fails") return cell.fails;
  // What regressed also reproduces.
  return [cell.state, cell.news, cell.fails && cell.outcome].includes(verdict);
}

function matchingRows(grid) {
  const fitsText = searchFor(byId("text").value);
  const [area, release, verdict] = ["area", "release", "verdict"].map((id) => byId(id).value);
  const columns = grid.columns.flatMap(({ name }, index) =>
    [name, ANY_RELEASE].includes(release) ? [index] : [],
  );
  const fitsVerdict = (row) =>
    verdict === "unsteady"
      ? columns.some((column) => row.unsteady.includes(column))
      : columns.some((column) => hasVerdict(cellOf(row, column), verdict));
  return grid.rows.filter(
    (row) => (!area || areaOf(row) === area) && (!verdict || fitsVerdict(row)) && fitsText(row),
  );
}

function headRow(grid) {
  const titles = grid.columns.map((column) => {
    const above = remarksOn(column).map((remark) => element("small", {}, remark));
    return element("th", { scope: "col" }, above, column.name);
  });
  const title = (text) => element("th", { scope: "col", class: "side" }, text);
  return element("tr", {}, title("repro"), titles, report.nights.length && title(report.period));
}

function bodyRow(grid, row) {
  const cells = grid.columns.map(({ name }, column) => {
    const cell = cellOf(row, column);
    const button = mark(cell, "button");
    button.title = `${name}: ${inWords(cell)}`;
    button.setAttribute("aria-label", `${row.name} in ${button.title}`);
    button.tabIndex = -1;
    button.onclick = () => openCell(grid, row, column);
    return element("td", {}, button);
  });
  const subtitle = element("small", {}, row.title);
  const title = element("th", { scope: "row", title: row.title }, row.name, subtitle);
  const environment = grid.columns[row.least_steady]?.name;
  const recent = environment && [
    strip(row.strips[row.least_steady], environment),
    element("small", {}, row.unsteady.length && element("b", {}, "unsteady in "), environment),
  ];
  const last = report.nights.length && element("td", { class: "side" }, recent);
  return element("tr", {}, title, cells, last);
}

function drawGrid(grid) {
  const rows = matchingRows(grid);
  const body = element("tbody", {});
  const addRows = () => {
    const shown = body.rows.length;
    body.append(...rows.slice(shown, shown + ROWS_AT_A_TIME).map((row) => bodyRow(grid, row)));
    byId("more").hidden = body.rows.length === rows.length;
    byId("more").textContent = `Show more (${rows.length - body.rows.length} left)`;
    return body.rows[shown]?.querySelector("button");
  };
  addRows()?.setAttribute("tabindex", 0);
  byId("more").onclick = () => addRows()?.focus();
  byId("grid").parentElement.onscroll = ({ target }) => {
    if (target.scrollTop + 1.5 * target.clientHeight > target.scrollHeight) addRows();
  };
  byId("count").textContent = `${rows.length} of ${grid.rows.length}`;
  byId("grid").replaceChildren(element("thead", {}, headRow(grid)), body);
  byId("nothing").hidden = rows.length > 0;
  byId("nothing").textContent =
    "No repro fits these filters. The text is looked for in names, titles, tags, symptoms, " +
    "causes, remedies and sources. For a log, try 'repro match'.";
  const scroller = byId("grid").parentElement;
  scroller.scrollTo(scroller.scrollWidth, 0); // Where they do not fit, the newest and the nights.
}

function fillFilters(grid) {
  const areas = [...new Set(grid.rows.map(areaOf))].filter(Boolean);
  const verdicts = ["fails", ...Object.keys(STATES), ...NEWS_FILTERS, "unsteady"];
  for (const [id, words] of [["area", areas], ["verdict", verdicts]]) {
    fillSelect(byId(id), [["", "all"], ...words.map((word) => [word, word])]);
  }
  fillSelect(byId("release"), [[ANY_RELEASE, "any"], ...releaseChoices(grid)]);
}

// Until a release is chosen, a verdict is that of the upgrade's target, and news is of any.
function showFilters(grid) {
  const text = view.text ?? "";
  if (byId("text").value !== text) byId("text").value = text;
  const verdict = showChoice("verdict", view.verdict);
  const isOfTarget = verdict && ![...NEWS_FILTERS, "unsteady"].includes(verdict);
  const usual = (isOfTarget && byId("to").value) || ANY_RELEASE;
  return [text, verdict, showChoice("area", view.area), showChoice("release", view.release, usual)];
}

function drawLegend() {
  const entry = (cell, words) => element("span", {}, mark(cell), words);
  byId("legend").append(
    ...Object.keys(STATES).map((state) => entry({ state }, state)),
    element("span", { class: "break" }),
    entry({ state: "reproduces", measured: true }, "solid or outlined: measured in this run"),
    entry({ state: "reproduces" }, "pale: from the ledger"),
    ...Object.entries(NEWS_MARKS).map(([word, sign]) =>
      element("span", {}, element("span", { class: "badge" }, sign), word),
    ),
  );
  if (!report.nights.length) return;
  for (const word of ["reproduces", "refused", "differs", "flaky", "passes", "error"]) {
    const tick = element("span", { class: "strip" }, element("i", { class: word }));
    byId("legend").append(element("span", {}, tick, word === "error" ? "no answer" : word));
  }
}

// The grid is one stop for Tab, and the arrow keys move within it.
function listenToKeys(table) {
  table.addEventListener("focusin", ({ target }) => {
    table.querySelector("button[tabindex='0']")?.setAttribute("tabindex", -1);
    target.tabIndex = 0;
  });
  table.addEventListener("keydown", (event) => {
    const cell = event.target.closest("td");
    const [row, column] = [cell.parentElement.rowIndex, cell.cellIndex];
    const last = cell.parentElement.querySelectorAll("button").length;
    const place = {
      ArrowUp: [row - 1, column],
      ArrowDown: [row + 1, column],
      ArrowLeft: [row, column - 1],
      ArrowRight: [row, column + 1],
      Home: [row, 1],
      End: [row, last],
    }[event.key];
    if (!place || event.altKey) return;
    event.preventDefault();
    if (place[0] === table.rows.length) byId("more").click();
    table.rows[place[0]]?.cells[place[1]]?.querySelector("button")?.focus();
  });
}
