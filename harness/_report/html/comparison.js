// Across releases: the plot, and what changes between two of them.

// Handoffs come after every release, so an index means the same with them and without.
const releasesOf = (grid) => grid.columns.filter((column) => !column.crossing);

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

const WITHOUT_ANSWER = ["skipped", "error", "flaky", "stale", "not run"];

// The group that a repro belongs to and, if it cannot be compared, why.
function compare(from, to, isForward) {
  const silent = [to, from].find((cell) => WITHOUT_ANSWER.includes(cell.state));
  if (silent) return ["Not compared", silent.state];
  if (from.outcome === to.outcome) return [to.outcome === "passes" ? "Passes on both" : "Remains"];
  if (from.outcome === "passes") return ["Breaks"];
  if (to.outcome !== "passes") return ["Fails differently"];
  // A pass can be luck. Only the verdict says that it had the attempts that a fix needs.
  const isOwedProof = isForward && from.outcome === "reproduces" && to.state !== "fixed";
  return isOwedProof ? ["Not compared", "passes, but is not confirmed as fixed"] : ["Fixes"];
}

function drawComparison(grid) {
  const [from, to] = [byId("from").selectedIndex, byId("to").selectedIndex];
  if (from === to) {
    byId("comparison").replaceChildren(element("p", { class: "muted" }, "Choose two releases."));
    return;
  }
  const names = ["Breaks", "Fixes", "Fails differently", "Remains", "Not compared"];
  const groups = new Map(names.map((name) => [name, []]));
  const isForward = grid.columns[to].order >= grid.columns[from].order;
  for (const row of grid.rows) {
    const [name, why] = compare(cellOf(row, from), cellOf(row, to), isForward);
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
