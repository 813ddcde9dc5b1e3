"""Write docs/catalogue.md from the headers and the ledger or, with --check, compare it."""

import itertools
import re
import sys
from collections.abc import Iterator, Mapping

from devtools.environments import PROJECT
from harness._catalogue.discovery import LEDGER_FOLDER, ReproFile, find_repros
from harness._report.catalogue import describe_symptom, outcome_spans, records_of
from harness._report.markup import markdown_text as text
from harness._store.ledger_file import Ledger, Records

PAGE = PROJECT / "docs" / "catalogue.md"
INTRODUCTION = """\
# The catalogue

Generated from the headers and the ledger by `nox -s docs`. `repro show NAME` also gives the cause.
Only recorded releases are listed, and a range covers the recorded releases within it.
"""


def entry(file: ReproFile, ledger: Mapping[str, Mapping[str, Records]]) -> Iterator[str]:
    script = file.read()
    header = script.header
    yield f"\n### [{text(file.name)}](../repros/{file.name}.py)\n"
    yield f"{text(header.title)} ({header.kind}, {header.fidelity}).\n"
    yield from (f"- Symptom: {text(describe_symptom(symptom))}" for symptom in header.symptom)
    outcomes = [
        f"- On {platform}: "
        + "; ".join(
            f"{'**reproduces**' if outcome == 'reproduces' else outcome} on "
            + (f"{names[0]} to {names[-1]}" if len(names) > 2 else " and ".join(names))
            for outcome, names in outcome_spans(records, script.fingerprint)
        )
        for platform, records in records_of(file.name, ledger).items()
        if any(record.outcome != "skipped" for record in records.values())
    ]
    needs = ", ".join(["a GPU"] * bool(header.needs.gpus) + list(header.needs.modules))
    yield from outcomes or [f"- Not run{f': needs {text(needs)}' if needs else ''}"]
    yield from (f"- Remedy: {text(remedy.summary)}" for remedy in header.remedy)
    if header.source:
        is_link = re.fullmatch(r"https://[\w./#?=-]+", header.source)
        yield f"- Source: {f'<{header.source}>' if is_link else text(header.source)}"


def page() -> str:
    ledger = Ledger(PROJECT / "repros" / LEDGER_FOLDER).read()
    lines = [INTRODUCTION.rstrip()]
    files = find_repros([PROJECT / "repros"])
    for area, members in itertools.groupby(files, lambda file: file.name.partition("/")[0]):
        lines.append(f"\n## {text(area)}")
        lines += [line for file in members for line in entry(file, ledger)]
    return "\n".join(lines) + "\n"


if __name__ == "__main__":
    if "--check" not in sys.argv:
        PAGE.write_text(page(), encoding="utf-8")
    elif PAGE.read_text(encoding="utf-8") != page():
        sys.exit("docs/catalogue.md is out of date; run 'nox -s docs'")
