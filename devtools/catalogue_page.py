"""Write docs/catalogue.md from the headers and the ledger or, with --check, compare it."""

import itertools
import re
import sys
from collections.abc import Iterator

from devtools.environments import PROJECT
from harness._catalogue.discovery import find_repros
from harness._catalogue.repro import ReproFile
from harness._report.catalogue import describe_symptom, outcome_spans
from harness._report.markup import markdown_text as text
from harness._store.records import RecordStore

PAGE = PROJECT / "docs" / "catalogue.md"
INTRODUCTION = """\
# The catalogue

Generated from the headers and the ledger by `nox -s docs`. `repro show NAME` also gives the cause.
Only recorded releases are listed, and a range covers the recorded releases within it.
"""


def entry(file: ReproFile, store: RecordStore) -> Iterator[str]:
    repro = file.read()
    header, records = repro.header, store.records_for(repro)
    yield f"\n### [{text(file.name)}](../repros/{file.name}.py)\n"
    yield f"{text(header.title)} ({header.kind}, {header.fidelity}).\n"
    yield from (f"- Symptom: {text(describe_symptom(symptom))}" for symptom in header.symptom)
    yield from (f"- Refused when {text(describe_symptom(each))}" for each in header.refusal)
    outcomes = [
        f"- On {platform}: "
        + "; ".join(
            f"{'**reproduces**' if outcome == 'reproduces' else outcome} on "
            + (f"{names[0]} to {names[-1]}" if len(names) > 2 else " and ".join(names))
            for outcome, names in outcome_spans(records, platform)
        )
        for platform in records.platforms
        if any(record.outcome != "skipped" for record in records.on(platform).values())
    ]
    needs = ", ".join(["a GPU"] * bool(header.needs.gpus) + list(header.needs.modules))
    yield from outcomes or [f"- Not run{f': needs {text(needs)}' if needs else ''}"]
    yield from (f"- Remedy: {text(remedy.summary)}" for remedy in header.remedy)
    if header.source:
        is_link = re.fullmatch(r"https://[\w./#?=-]+", header.source)
        yield f"- Source: {f'<{header.source}>' if is_link else text(header.source)}"


def page() -> str:
    store = RecordStore()
    lines = [INTRODUCTION.rstrip()]
    files = find_repros([PROJECT / "repros"])
    for area, members in itertools.groupby(files, lambda file: file.name.partition("/")[0]):
        lines.append(f"\n## {text(area)}")
        lines += [line for file in members for line in entry(file, store)]
    return "\n".join(lines) + "\n"


if __name__ == "__main__":
    if "--check" not in sys.argv:
        PAGE.write_text(page(), encoding="utf-8")
    elif PAGE.read_text(encoding="utf-8") != page():
        sys.exit("docs/catalogue.md is out of date; run 'nox -s docs'")
