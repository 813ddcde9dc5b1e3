// The report's data, and the small parts that the page is made of.
// The scripts are joined into one module. Text only ever enters the page as text nodes.

const byId = (id) => document.getElementById(id);
const report = JSON.parse(byId("data").textContent);
const cellOf = (row, column) => report.cells[row.cells[column]];

const STATES = {
  regressed: ["▲", "reproduces here, and passed before"],
  reproduces: ["●", "reproduces here, and never passed before"],
  changed: ["◆", "fails in another way than the declared one"],
  refused: ["⊘", "is rejected here with an error, so the code still does not work"],
  fixed: ["✓", "passes here, and reproduced before"],
  unaffected: ["·", "passes here"],
  unproven: ["○", "passes here, but that does not show a fix"],
  flaky: ["≈", "gives different outcomes on one build"],
  error: ["×", "gave no answer"],
  skipped: ["–", "lacks a requirement here"],
  stale: ["↻", "has been edited since, so this result no longer counts"],
  "not run": ["", "has never been run here"],
};
const NEWS_MARKS = { worse: "!", better: "+", missing: "?" };
const OUTCOMES = {
  r: "reproduces",
  f: "refused",
  p: "passes",
  d: "differs",
  s: "skipped",
  e: "error",
};

function element(tag, attributes, ...children) {
  const made = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
  for (const child of children.flat()) if (child) made.append(child);
  return made;
}

function fillSelect(select, choices) {
  select.replaceChildren(...choices.map(([value, label]) => new Option(label, value)));
}

function mark(cell, tag = "span") {
  const classes = `mark ${cell.state.replace(" ", "-")} ${cell.measured ? "measured" : ""}`;
  const badge = NEWS_MARKS[cell.news] && element("span", { class: "badge" }, NEWS_MARKS[cell.news]);
  return element(tag, { class: classes }, STATES[cell.state][0], badge);
}

function inWords(cell) {
  const ledger = cell.stand_in ? `from the ledger's ${cell.stand_in}` : "from the ledger";
  const origin = cell.measured ? "measured in this run" : cell.outcome && ledger;
  return [...new Set([cell.state, cell.news, origin])].filter(Boolean).join(", ");
}

function strip(letters, environment) {
  const counts = new Map();
  const ticks = [...letters].map((letter, index) => {
    const isFlaky = letter !== letter.toLowerCase();
    const word = isFlaky ? "flaky" : (OUTCOMES[letter] ?? "not run");
    counts.set(word, (counts.get(word) ?? 0) + 1);
    const { when, builds } = report.nights[index];
    const build = Object.hasOwn(builds, environment) ? ` on torch ${builds[environment]}` : "";
    return element("i", { class: word.replace(" ", "-"), title: `${when}: ${word}${build}` });
  });
  const tally = [...counts].map(([word, count]) => `${count} ${word}`).join(", ");
  const label = `${environment}, ${report.period}: ${tally}`;
  return element("span", { class: "strip", role: "img", "aria-label": label }, ticks);
}
