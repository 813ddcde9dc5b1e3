// One cell in full.

const FAILS = new Set(["reproduces", "differs", "refused"]);
let allEvidence, allScripts; // Parsed on first use: they are most of the file.

function evidenceOf(repro) {
  allEvidence ??= JSON.parse(byId("evidence").textContent);
  return allEvidence.filter((each) => each.repro === repro);
}

function script(row) {
  allScripts ??= new Map(JSON.parse(byId("scripts").textContent));
  const text = allScripts.get(row.name);
  return text && element("pre", { tabindex: 0, class: "script" }, text);
}

const paragraph = (text, kind = "") => element("p", { class: kind }, text);

function part(title, ...children) {
  const content = children.flat().filter(Boolean);
  return content.length ? element("section", {}, element("h3", {}, title), content) : null;
}

function facts(cell) {
  if (!cell.outcome) return null;
  const hits = cell.outcome === "reproduces" ? `${cell.hits} of ` : "";
  const attempts = cell.attempts ? ` in ${hits}${cell.attempts} attempt` : "";
  const build = cell.torch ? ` on torch ${cell.torch}` : "";
  return paragraph(`'${cell.outcome}'${build}${attempts}${cell.attempts > 1 ? "s" : ""}`, "muted");
}

function whySkipped(row, cell) {
  const needs = row.needs.length ? `It needs ${row.needs.join(", ")}.` : "The script skipped itself.";
  return paragraph(cell.lacks ?? needs, "reason");
}

function acrossReleases(grid, row, column) {
  const own = row.handoffs.filter(([writer, reader]) => writer === column || reader === column);
  return own.map(([writer, reader, outcome]) => {
    const [from, to] = [grid.columns[writer].name, grid.columns[reader].name];
    const words = `Written on ${from} and read on ${to}: ${outcome}`;
    return paragraph(words, outcome === "passes" ? "muted" : "reason");
  });
}

function diagnosis(cell, evidence) {
  if (evidence) {
    const lines = [evidence.change, ...evidence.details].filter(Boolean);
    return [paragraph(evidence.reason, "reason"), ...lines.map((line) => paragraph(line, "muted"))];
  }
  const why = cell.measured
    ? `Left out, for size. It is in the folder of run ${report.run}.`
    : "The ledger keeps outcomes only. Rerun it for a diagnosis and logs.";
  return cell.outcome && paragraph(why, "muted");
}

function remedies(row, cell, evidence) {
  if (!row.remedies.length) return evidence?.remedies.map((line) => paragraph(line));
  return row.remedies.map(({ summary, how }, index) => {
    const outcome = cell.state !== "stale" && cell.remedies?.[index];
    const failed = outcome ? `does not pass here: ${outcome}` : "not tried here";
    const status = outcome === "passes" ? "seen to pass here" : failed;
    const second = element("span", { class: "muted" }, element("code", {}, how), ` ${status}`);
    return element("p", {}, summary, element("br", {}), second);
  });
}

// A handoff fails only across two releases, so its command runs both.
function rerun(grid, row, column) {
  if (!row.rerun) return paragraph("Its file was not found.", "muted");
  const side = (index) => cellOf(row, index).side;
  const upgrade = ([writer, reader]) => `upgrade ${side(writer)[1]} ${side(reader)[1]}`;
  const failing = row.handoffs.filter(([, reader, outcome]) => reader === column && FAILS.has(outcome));
  const from = byId("from").selectedIndex;
  const across = grid.columns[column].handoff ?? failing.find(([writer]) => writer === from) ?? failing[0];
  const isAlone = !across || (cellOf(row, column).fails && !grid.columns[column].handoff);
  const start = isAlone ? `run ${side(column).join(" ")}` : upgrade(across);
  return element("pre", { tabindex: 0, class: "command" }, `repro ${start} ${row.rerun}`);
}

function rankDetails(rank, index) {
  const title = `Rank ${rank.rank}: ${rank.end}${rank.suspect ? " (start here)" : ""}`;
  const block = (label, kind, lines) => {
    const spans = lines.filter(Boolean).map((line) => element("span", {}, line));
    const text = element("pre", { tabindex: 0, class: kind }, spans);
    return spans.length ? [element("h4", {}, label), text] : [];
  };
  const noLog = rank.log === null ? "Its log is not in the run's folder." : "It printed nothing.";
  const content = rank.stack
    ? [
        ...block("Raised", "frames", rank.raised),
        ...block("Stack, innermost last", "frames", rank.stack),
        ...(rank.log ? block("Log", "log", [rank.log]) : [paragraph(noLog, "muted")]),
      ]
    : paragraph("Left out, for size. It is in the run's folder.", "muted");
  const details = element("details", {}, element("summary", {}, title), content);
  details.open = index === 0;
  return details;
}

function source(text) {
  if (!/^https?:\/\/\S+$/.test(text ?? "")) return text && paragraph(`Source: ${text}`, "muted");
  return element("p", {}, "Upstream source: ", element("a", { href: text, rel: "noreferrer" }, text));
}

function openDrawer(grid, row, column) {
  const cell = cellOf(row, column);
  const environment = grid.columns[column].name;
  const isHere = (each) => each.environment === environment;
  const evidence = cell.measured ? evidenceOf(row.name).find(isHere) : null;
  const drawer = byId("drawer");
  const close = element("button", { type: "button", class: "close" }, "Close");
  close.onclick = closeCell;
  const prose = row.cause.split("\n\n").filter(Boolean);
  const content = element(
    "div",
    {},
    close,
    paragraph(`${environment} · ${grid.platform}`, "muted"),
    element("h2", { id: "drawer-title" }, row.name),
    paragraph(row.title),
    element("p", { class: "verdict" }, mark(cell), element("strong", {}, inWords(cell))),
    paragraph(`It ${STATES[cell.state][1]}.`, "muted"),
    facts(cell),
    cell.state === "skipped"
      ? part("Why it is skipped", whySkipped(row, cell))
      : part("Diagnosis", diagnosis(cell, evidence)),
    part("Symptom", row.symptoms.map((symptom) => paragraph(symptom))),
    part("Across releases", acrossReleases(grid, row, column)),
    part("Remedy", remedies(row, cell, evidence)),
    part("Rerun", rerun(grid, row, column)),
    part(report.period, row.strips[column] && strip(row.strips[column], environment)),
    part("Ranks", evidence?.ranks.map(rankDetails)),
    part(
      "Cause",
      prose.map((text) => paragraph(text)),
      row.labels.length && paragraph(row.labels.join(", "), "muted"),
      source(row.source),
    ),
    part("Script", script(row)),
  );
  drawer.replaceChildren(content);
  if (!drawer.open) drawer.showModal();
  drawer.scrollTop = 0;
}
