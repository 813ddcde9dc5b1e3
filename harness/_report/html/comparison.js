// Across releases: the plot, and what changes between two of them.

// Handoffs come after every release, so an index means the same with them and without.
const releasesOf = (grid) => grid.columns.filter((column) => !column.handoff);

function drawPlot(grid) {
  const highest = Math.max(1, ...releasesOf(grid).map((column) => column.reproducing));
  const bars = releasesOf(grid).map((column) => {
    const { regressed = 0 } = column.states;
    const segments = ["regressed", "reproduces"].map((state) => {
      const segment = element("i", { class: `bar ${state}` });
      segment.style.height = `${(8.5 * (column.states[state] ?? 0)) / highest}rem`;
      return column.states[state] && segment;
    });
    const words =
      `${column.name}: ${column.reproducing} of ${column.answered} answers reproduce, ` +
      `${regressed} of them regressed`;
    const figure = element("b", {}, column.answered ? `${column.reproducing}` : "–");
    return element(
      "li",
      { title: words, "aria-label": words, class: column.name === report.current ? "current" : "" },
      element("span", { class: "stack" }, figure, segments),
      element("span", { class: "release" }, column.name),
      element("span", { class: "muted" }, `of ${column.answered}`),
    );
  });
  byId("plot").replaceChildren(...bars);
  byId("plot").scrollLeft = byId("plot").scrollWidth; // Where they do not fit, the newest.
}

// By the letter of an effect. What passes on both releases is not listed.
const GROUPS = {
  b: "Breaks",
  x: "Refused",
  f: "Fixes",
  r: "Remains",
  s: "Not compared",
  m: "Not compared",
};

function whyNotCompared(from, to) {
  const silent = [to, from].find((cell) => !cell.answered);
  if (silent) return silent.state;
  return to.outcome === "passes" ? "passes, but is not confirmed as fixed" : "gave no answer";
}

function drawComparison(grid) {
  const [from, to] = [byId("from").selectedIndex, byId("to").selectedIndex];
  if (from === to) {
    byId("comparison").replaceChildren(element("p", { class: "muted" }, "Choose two releases."));
    return;
  }
  const groups = new Map(Object.values(GROUPS).map((name) => [name, []]));
  for (const row of grid.rows) {
    const name = GROUPS[row.effects[from][to]];
    const why = name === "Not compared" ? whyNotCompared(cellOf(row, from), cellOf(row, to)) : null;
    groups.get(name)?.push([row, why]);
  }
  const sections = [...groups].map(([name, members]) => {
    const isMain = name === "Breaks" || name === "Fixes";
    if (!isMain && !members.length) return null;
    const items = members.map(([row, why]) => {
      const button = element("button", { type: "button", class: "name" }, row.name);
      button.onclick = () => openDrawer(grid, row, to);
      const words = why ?? row.title;
      return element("li", { title: words }, button, element("span", { class: "muted" }, words));
    });
    const count = element("b", {}, `${members.length}`);
    const summary = element("summary", {}, `${name} `, count);
    const section = element("details", { "data-group": name }, summary, element("ul", {}, items));
    section.open = isMain;
    return section;
  });
  byId("comparison").replaceChildren(...sections.filter(Boolean));
}

function setUpComparison(grid) {
  const choices = releasesOf(grid).map(({ name }) => [
    name,
    name === report.current ? `${name} (current)` : name,
  ]);
  const newest = choices.length - 1;
  const current = grid.columns.findIndex(({ name }) => name === report.current);
  const start = current >= 0 && current < newest ? current : Math.max(newest - 1, 0);
  for (const [select, index] of [[byId("from"), start], [byId("to"), newest]]) {
    fillSelect(select, choices);
    select.selectedIndex = index;
    select.onchange = () => drawComparison(grid);
  }
  drawComparison(grid);
}
