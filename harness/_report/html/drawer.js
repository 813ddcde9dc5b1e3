// One cell in full.

let allEvidence; // Parsed on first use: it is most of the file.

function evidenceFor(repro, environment) {
  allEvidence ??= JSON.parse(byId("evidence").textContent);
  return allEvidence.find((each) => each.repro === repro && each.environment === environment);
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

function rerun(row, cell) {
  if (!row.rerun) return paragraph("Its file was not found.", "muted");
  return element("pre", { tabindex: 0, class: "command" }, `${cell.rerun} ${row.rerun}`);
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
  if (!/^https?:\/\/\S+$/.test(text ?? "")) return text && paragraph(text, "muted");
  return element("p", {}, element("a", { href: text, rel: "noreferrer" }, text));
}

function openDrawer(grid, row, column) {
  const cell = cellOf(row, column);
  const environment = grid.columns[column].name;
  const evidence = cell.measured ? evidenceFor(row.name, environment) : null;
  const drawer = byId("drawer");
  const close = element("button", { type: "button", class: "close" }, "Close");
  close.onclick = () => drawer.close();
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
    part("Diagnosis", diagnosis(cell, evidence)),
    part("Remedy", remedies(row, cell, evidence)),
    part("Rerun", rerun(row, cell)),
    part(report.period, row.strips[column] && strip(row.strips[column], environment)),
    part("Ranks", evidence?.ranks.map(rankDetails)),
    part(
      "Cause",
      prose.map((text) => paragraph(text)),
      row.labels.length && paragraph(row.labels.join(", "), "muted"),
      source(row.source),
    ),
  );
  drawer.replaceChildren(content);
  drawer.showModal();
  drawer.scrollTop = 0;
}
