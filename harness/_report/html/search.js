// Finding repros by words, by a quoted phrase, by an issue or by a pasted error line.

const searchTexts = new Map();

function searchText(row) {
  if (!searchTexts.has(row)) {
    const remedies = row.remedies.map(({ summary }) => summary);
    const symptoms = row.symptoms.map((symptom) => symptom.replaceAll("\\", "")); // Of a regex.
    const seen = evidenceOf(row.name).map(({ reason }) => reason);
    const parts = [row.name, row.title, row.source, row.cause, row.labels, symptoms, remedies, seen];
    searchTexts.set(row, parts.flat().join(" ").replace(/\s+/g, " ").toLowerCase());
  }
  return searchTexts.get(row);
}

// Test a text against a regular expression of Python's. One that JavaScript lacks fits nothing.
function fitsPattern(pattern, text) {
  const translated = pattern.replace(/^\(\?[ims]+\)/, "").replaceAll("(?P<", "(?<");
  try {
    return new RegExp(translated.replaceAll("\\A", "^").replaceAll("\\Z", "$"), "is").test(text);
  } catch {
    return false;
  }
}

function searchFor(typed) {
  const line = typed.trim();
  const message = line.replace(/^.*?\w(Error|Exception|Warning): /, "");
  // In an issue's address, owner/repo#N is two words.
  const terms = line.toLowerCase().replace(/#(?=\d)/g, " ").match(/["“][^"”]+["”]|\S+/g) ?? [];
  const words = terms.map((term) => term.replace(/^["'`“‘]+|["'`”’:,.]+$/g, ""));
  return (row) =>
    words.every((word) => searchText(row).includes(word)) ||
    row.patterns.some((pattern) => fitsPattern(pattern, line) || fitsPattern(pattern, message));
}
