// Across releases: the plot, and what changes between two of them.

// Handoffs come after every release, so an index means the same with them and without.
const releasesOf = (grid) => grid.columns.filter((column) => !column.handoff);

function drawPlot(grid) {
  const columns = grid.columns.filter((column) => column.is_charted);
  const highest = Math.max(1, ...columns.map((column) => column.reproducing));
  const bars = columns.map((column) => {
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

function whyNotCompared(grid, row, from, to) {
  const [before, after] = [cellOf(row, from), cellOf(row, to)];
  if (before.answered && after.answered) {
    return after.outcome === "passes" ? "passes, but is not confirmed as fixed" : "gave no answer";
  }
  const word = (cell) => (cell.fails ? "fails" : cell.answered ? "passes" : cell.state);
  if (word(before) === word(after)) return `${word(after)} on both`;
  return `${word(after)} on ${grid.columns[to].name}, ${word(before)} on ${grid.columns[from].name}`;
}

function inComparison(grid, row, from, to) {
  const isAcross = row.handoffs.some(
    ([writer, reader, outcome]) => writer === from && reader === to && outcome !== "passes",
  );
  const [writer, reader] = [grid.columns[from].name, grid.columns[to].name];
  if (isAcross) return `${row.title} (written on ${writer}, read on ${reader})`;
  const isNewer = cellOf(row, from).state === "skipped";
  return isNewer ? `${row.title} (cannot run on ${writer}, and passed on a later one)` : row.title;
}

function drawComparison(grid) {
  const [from, to] = [byId("from").selectedIndex, byId("to").selectedIndex];
  if (from === to) {
    byId("comparison").replaceChildren(element("p", { class: "muted" }, "Choose two releases."));
    return;
  }
  const groups = new Map(Object.values(GROUPS).map((name) => [name, []]));
  const failsFirst = (one, other) => !cellOf(one, to).fails - !cellOf(other, to).fails;
  for (const row of [...grid.rows].sort((one, other) => one.reach - other.reach)) {
    const name = GROUPS[row.effects[from][to]];
    const describe = name === "Not compared" ? whyNotCompared : inComparison;
    groups.get(name)?.push([row, describe(grid, row, from, to)]);
  }
  groups.get("Not compared").sort(([one], [other]) => failsFirst(one, other));
  const sections = [...groups].map(([name, members]) => {
    const isMain = name === "Breaks" || name === "Fixes";
    if (!isMain && !members.length) return null;
    const items = members.map(([row, words]) => {
      const button = element("button", { type: "button", class: "name" }, row.name);
      button.onclick = () => openCell(grid, row, to);
      return element("li", {}, button, element("span", { class: "muted" }, words));
    });
    const count = element("b", {}, `${members.length}`);
    const failing = name === "Not compared" && members.filter(([r]) => cellOf(r, to).fails).length;
    const remark = failing && `, of which ${failing} fail on ${grid.columns[to].name}`;
    const summary = element("summary", {}, `${name} `, count, remark);
    const section = element("details", { "data-group": name }, summary, element("ul", {}, items));
    section.open = name === "Breaks" || (isMain && members.length <= 10);
    return section;
  });
  const handoffs = grid.rows.filter((row) => row.is_handoff);
  const isTried = handoffs.some((row) => row.handoffs.some(([w, r]) => w === from && r === to));
  const untried = handoffs.length && !isTried && "Checkpoints were never run across these two.";
  sections.push(untried && element("p", { class: "caveat" }, untried));
  byId("comparison").replaceChildren(...sections.filter(Boolean));
}

function remarksOn({ name, torch, handoff }) {
  const release = !handoff && torch?.split("+")[0];
  const isNamed = release && !name.startsWith(release);
  return [name === report.current && "current", isNamed && release].filter(Boolean);
}

const releaseChoices = (grid) =>
  releasesOf(grid).map((column) => {
    const remarks = remarksOn(column).join(", ");
    return [column.name, remarks ? `${column.name} (${remarks})` : column.name];
  });

function fillComparison(grid) {
  for (const id of ["from", "to"]) fillSelect(byId(id), releaseChoices(grid));
}

function showComparison(grid) {
  const names = releasesOf(grid).map(({ name }) => name);
  const end = names.includes(report.target) ? report.target : names.at(-1);
  const others = names.filter((name) => name !== end);
  const start = others.includes(report.current) ? report.current : (others.at(-1) ?? end);
  return [showChoice("from", view.from, start), showChoice("to", view.to, end)];
}
