"""Write docs/catalogue.md and a page for each area or, with --check, compare them."""

import itertools
import re
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from devtools.environments import PROJECT
from harness._catalogue.discovery import find_repros
from harness._catalogue.repro import Repro
from harness._report.catalogue import describe_symptom, never_reproduced, outcome_spans, was_run
from harness._report.markup import markdown_text as text
from harness._report.triggers import describe_trigger
from harness._rules.outcome import OBSERVED
from harness._rules.records import Records
from harness._store.records import RecordStore

INDEX = Path("docs", "catalogue.md")
AREAS = Path("docs", "catalogue")
_GENERATED = "Generated from the headers and the ledger by `nox -s docs`."
_COLUMNS = ("area", "repros", "tell releases apart", "two or more ranks", "never run")


class Entry(NamedTuple):
    repro: Repro
    records: Records

    @property
    def area(self) -> str:
        return self.repro.name.partition("/")[0]

    @property
    def tells_releases_apart(self) -> bool:
        valid = map(self.records.valid_on, self.records.platforms)
        outcomes = ({record.outcome for record in each.values()} for each in valid)
        return any(len(each.intersection(OBSERVED)) > 1 for each in outcomes)


def pages(project: Path) -> dict[Path, str]:
    """Return the text of every page, by its path."""
    store = RecordStore()
    repros = [file.read() for file in find_repros([project / "repros"])]
    entries = sorted((Entry(r, store.records_for(r)) for r in repros), key=lambda e: e.area)
    areas = {area: list(members) for area, members in itertools.groupby(entries, lambda e: e.area)}
    lines = {AREAS / f"{area}.md": _area_page(area, members) for area, members in areas.items()}
    lines[INDEX] = _index(areas, entries)
    return {project / path: "\n".join(each) + "\n" for path, each in lines.items()}


def write(project: Path) -> None:
    """Write the pages, and remove those of areas that no longer exist."""
    wanted = pages(project)
    (project / AREAS).mkdir(parents=True, exist_ok=True)
    for path in set((project / AREAS).glob("*.md")) - wanted.keys():
        path.unlink()
    for path, page in wanted.items():
        path.write_text(page, encoding="utf-8")


def problems(project: Path) -> Iterator[str]:
    """Yield a line for each page that is missing, out of date or left over."""
    wanted = pages(project)
    for path in sorted({*wanted, *(project / AREAS).glob("*.md")}):
        name = path.relative_to(project)
        if path not in wanted:
            yield f"{name} is left over"
        elif not path.exists():
            yield f"{name} is missing"
        elif path.read_text(encoding="utf-8") != wanted[path]:
            yield f"{name} is out of date"


def _index(areas: dict[str, list[Entry]], entries: Sequence[Entry]) -> Iterator[str]:
    yield "# The catalogue\n"
    yield f"{_GENERATED} Each area's page has its repros, with"
    yield "their symptoms, outcomes by release and remedies.\n"
    yield f"| {' | '.join(_COLUMNS)} |\n|---|{'--:|' * (len(_COLUMNS) - 1)}"
    for area, members in areas.items():
        yield _row(f"[{text(area)}](catalogue/{area}.md)", members)
    yield _row("**all**", entries)
    yield "\nA repro tells releases apart if two of them have different outcomes on one platform."
    yield "Ranks are those of the header, and not processes that a script starts for itself."
    if unseen := [each for each in entries if _is_unseen(each)]:
        links = (f"[{text(each.repro.name)}](catalogue/{each.area}.md)" for each in unseen)
        yield f"\nRun, but never reproduced: {', '.join(links)}."


def _is_unseen(entry: Entry) -> bool:
    return bool(never_reproduced(*entry)) and not entry.repro.header.handoff


def _row(label: str, entries: Sequence[Entry]) -> str:
    counts = (
        len(entries),
        sum(each.tells_releases_apart for each in entries),
        sum(each.repro.header.ranks > 1 for each in entries),
        sum(not was_run(each.records) for each in entries),
    )
    return f"| {label} | {' | '.join(map(str, counts))} |"


def _area_page(area: str, entries: Sequence[Entry]) -> Iterator[str]:
    yield f"# [The catalogue](../catalogue.md): {text(area)}\n"
    yield f"{_GENERATED} `repro show NAME` also gives the cause."
    yield "Only recorded releases are listed, and a range covers the recorded releases within it."
    for entry in entries:
        yield from _described(*entry)


def _described(repro: Repro, records: Records) -> Iterator[str]:
    header = repro.header
    yield f"\n## [{text(repro.name)}](../../repros/{repro.name}.py)\n"
    yield f"{text(header.title)} ({header.kind}, {header.fidelity}).\n"
    if remark := never_reproduced(repro, records):
        yield f"- **{text(remark)}**"
    yield from (f"- Affects you if {text(describe_trigger(each))}" for each in header.trigger)
    yield from (f"- Symptom: {text(describe_symptom(symptom))}" for symptom in header.symptom)
    yield from (f"- Refused when {text(describe_symptom(each))}" for each in header.refusal)
    yield from (
        f"- On {platform}: "
        + "; ".join(
            f"{'**reproduces**' if outcome == 'reproduces' else outcome} on "
            + (f"{names[0]} to {names[-1]}" if len(names) > 2 else " and ".join(names))
            for outcome, names in outcome_spans(records, platform)
        )
        for platform in records.platforms
        if any(record.outcome != "skipped" for record in records.on(platform).values())
    )
    if not was_run(records):
        gpu = ["a GPU"] if header.needs.gpus else []
        needs = ", ".join([*gpu, *header.needs.modules])
        yield f"- Not run{f': needs {text(needs)}' if needs else ''}"
    yield from (f"- Remedy: {text(remedy.summary)}" for remedy in header.remedy)
    if header.source:
        is_link = re.fullmatch(r"https://[\w./#?=-]+", header.source)
        yield f"- Source: {f'<{header.source}>' if is_link else text(header.source)}"


if __name__ == "__main__":
    if "--check" not in sys.argv:
        write(PROJECT)
    elif found := list(problems(PROJECT)):
        sys.exit("\n".join([*found, "run 'nox -s docs'"]))
