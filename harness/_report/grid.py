"""Repros by environment, on one platform: what a run measured, and the ledger for the rest."""

import itertools
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

from harness._environments.targets import crossing_name
from harness._report.entries import Entry
from harness._report.strips import Strips
from harness._rules.baseline import history_of
from harness._rules.measurement import Measurement
from harness._rules.outcome import Outcome
from harness._rules.result import Result
from harness._rules.verdict import Verdict, verdict_of
from harness._store.history import PastRun
from harness._store.ledger_file import Record, release_of
from harness._store.run_folder import Origin

State = Verdict | Literal["stale"]
Answer = tuple[Result, Origin]
_UNKNOWN_PLATFORM = "unknown platform"


class Cell(NamedTuple):
    state: State
    outcome: Outcome
    torch: str | None
    hits: int
    attempts: int
    remedies: Mapping[str, Outcome]  # By `Remedy.key`.
    result: Result | None = None  # None if it is from the ledger.
    python: str | None = None  # The interpreter that measured it.


@dataclass(frozen=True)
class Row:
    entry: Entry
    cells: tuple[Cell | None, ...]  # None if it was never run.
    strips: tuple[str, ...]


@dataclass(frozen=True)
class Column:
    name: str
    torch: str | None
    states: Counter[State]
    measured: int
    crossing: (
        tuple[str, ...] | None
    )  # The writer and the reader, if it is a handoff and no release.

    @property
    def reproducing(self) -> int:
        return self.states["reproduces"] + self.states["regressed"]

    @property
    def answered(self) -> int:
        unanswered: tuple[State, ...] = ("skipped", "error", "stale")
        return self.states.total() - sum(self.states[state] for state in unanswered)


@dataclass(frozen=True)
class Grid:
    platform: str
    columns: tuple[Column, ...]  # From the oldest release.
    rows: tuple[Row, ...]


def grids_of(
    entries: Sequence[Entry], answers: Sequence[Answer], past: Sequence[PastRun]
) -> list[Grid]:
    """The fullest platform comes first."""
    sizes = Counter(result.platform for result, _ in answers if result.platform)
    for entry in entries:
        sizes.update({platform: len(records) for platform, records in entry.records.items()})
    platforms = [platform for platform, _ in sizes.most_common()] or [_UNKNOWN_PLATFORM]
    # A broken environment does not say what its platform is.
    fallback = next((result.platform for result, _ in answers if _is_cpu(result.platform)), None)
    fallback = fallback or platforms[0]
    measured: dict[tuple[str, str], list[Answer]] = defaultdict(list)
    for result, here in answers:
        measured[result.platform or fallback, result.repro].append((result, here))

    grids = []
    for platform in platforms:
        rows = [(e, _cells(e, platform, measured.get((platform, e.name), ()))) for e in entries]
        if platform != platforms[0] and not _is_cpu(platform):
            rows = [(e, cells) for e, cells in rows if cells or (e.header and e.header.needs.gpus)]
        columns = _columns([cells for _, cells in rows])
        repros, names = [entry.name for entry, _ in rows], [column.name for column in columns]
        strips = Strips(past, repros, {platform, None} if platform == fallback else {platform})
        by_column = [strips.of(name) for name in names]
        finished = (
            Row(entry, tuple(map(cells.get, names)), tuple(each[index] for each in by_column))
            for index, (entry, cells) in enumerate(rows)
        )
        grids.append(Grid(platform, columns, tuple(finished)))
    return grids


def _is_cpu(platform: str | None) -> bool:
    return bool(platform and platform.endswith("-cpu"))


def _cells(entry: Entry, platform: str, answers: Sequence[Answer]) -> dict[str, Cell]:
    cells = {result.environment: _measured(entry, result, here) for result, here in answers}
    records = entry.records.get(platform, {})
    unmeasured = records.keys() - cells.keys()
    return cells | {name: _recorded(entry, name, platform, records) for name in unmeasured}


def _measured(entry: Entry, result: Result, here: Origin) -> Cell:
    edited = entry.fingerprint and here.fingerprint and entry.fingerprint != here.fingerprint
    return Cell(
        "stale" if edited else result.verdict,
        result.outcome,
        result.torch,
        result.hits,
        result.attempts,
        {key: trial.confirmed_outcome for key, trial in here.remedies.items()},
        result,
        here.python,
    )


def _recorded(entry: Entry, environment: str, platform: str, records: Mapping[str, Record]) -> Cell:
    """Judged among the other records alone, whatever the run saw."""
    record, header = records[environment], entry.header
    state: State = "stale"
    if header and record.fingerprint == entry.fingerprint:
        here = Measurement.recalled(environment, platform, record)
        history = history_of(here, run={}, ledger=records, current=None, is_candidate=False)
        state = verdict_of(here, history, is_canary=header.is_canary)
    torch = record.build.torch
    return Cell(state, record.outcome, torch, record.hits, record.attempts, record.remedies)


def _columns(rows: Sequence[Mapping[str, Cell]]) -> tuple[Column, ...]:
    by_name: dict[str, list[Cell]] = defaultdict(list)
    for cells in rows:
        for name, cell in cells.items():
            by_name[name].append(cell)
    crossings = {crossing_name(*pair): pair for pair in itertools.permutations(by_name, 2)}
    columns = []
    for name, members in by_name.items():
        # Under a moving name, the ledger can hold several builds.
        builds = {cell.torch for cell in members if cell.result and cell.torch}
        builds = builds or {cell.torch for cell in members if cell.torch}
        torch = max(sorted(builds), key=release_of, default=None)
        measured = sum(cell.result is not None for cell in members)
        states = Counter(cell.state for cell in members)
        columns.append(Column(name, torch, states, measured, crossings.get(name)))
    return tuple(sorted(columns, key=_age))


def _age(column: Column) -> tuple[object, ...]:
    return bool(column.crossing), not column.torch, release_of(column.torch or "0"), column.name
