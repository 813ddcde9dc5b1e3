"""Repros by environment, on one platform: what a run measured, and the ledger for the rest."""

import itertools
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

from harness._base.versions import release_of
from harness._catalogue.repro import Repro
from harness._report.strips import Strips
from harness._rules.cells import NO_ANSWER_STATES, Cell, State, cells_of, handoffs_of
from harness._rules.measurement import Measurement
from harness._rules.outcome import Outcome
from harness._rules.policy import Pair
from harness._rules.result import Result
from harness._rules.state import ReproState
from harness._store.history import PastRun

_UNKNOWN_PLATFORM = "unknown platform"


@dataclass(frozen=True)
class Row:
    name: str
    title: str
    repro: Repro | None  # None if the repro's file is gone.
    cells: tuple[Cell | None, ...]  # None where the repro was never run.
    strips: tuple[str, ...]
    handoffs: Mapping[Pair, Outcome]
    ran: tuple[str, ...]  # The environments in which this run has a result.


@dataclass(frozen=True)
class Column:
    name: str
    torch: str | None
    states: Counter[State]
    measured: int
    handoff: tuple[str, ...] | None  # The writer and the reader, for a column of handoffs.

    @property
    def reproducing(self) -> int:
        return self.states["reproduces"] + self.states["regressed"]

    @property
    def answered(self) -> int:
        return self.states.total() - sum(self.states[state] for state in NO_ANSWER_STATES)


@dataclass(frozen=True)
class Grid:
    platform: str
    columns: tuple[Column, ...]  # From the oldest release.
    rows: tuple[Row, ...]

    @cached_property
    def places(self) -> dict[str, int]:
        return {column.name: index for index, column in enumerate(self.columns)}

    def is_charted(self, column: Column) -> bool:
        """Tell whether a column's count is worth showing. A count of few repros says little."""
        fullest = max(each.answered for each in self.columns)
        return not column.handoff and bool(column.measured or 10 * column.answered >= fullest)


def grids_of(
    states: Mapping[str, ReproState],
    saved: Sequence[tuple[Result, Measurement]],
    past: Sequence[PastRun],
    torches: Mapping[str, str],
) -> list[Grid]:
    """Return a grid for each platform, the fullest first. `torches` is by environment."""
    repros = {name: state.repro for name, state in states.items()}
    titles = {result.repro: result.title or "" for result, _ in saved}
    titles |= {name: repro.invalid or repro.header.title for name, repro in repros.items()}
    sizes = Counter(result.platform for result, _ in saved if result.platform)
    for state in states.values():
        sizes.update({name: len(records) for name, records in state.records.platforms.items()})
    platforms = [platform for platform, _ in sizes.most_common()] or [_UNKNOWN_PLATFORM]
    # A broken environment does not say what its platform is.
    fallback = next((result.platform for result, _ in saved if _is_cpu(result.platform)), None)
    fallback = fallback or platforms[0]
    measured = defaultdict(list)
    for result, measurement in saved:
        measured[result.platform or fallback, result.repro].append((result, measurement))

    grids = []
    for platform in platforms:
        rows = {
            n: cells_of(states.get(n), platform, measured[platform, n], torches)
            for n in sorted(titles)
        }
        if platform != platforms[0] and not _is_cpu(platform):
            for_gpus = {name for name, repro in repros.items() if repro.header.needs.gpus}
            rows = {name: cells for name, cells in rows.items() if cells or name in for_gpus}
        columns = _columns(rows.values(), torches)
        names = [column.name for column in columns]
        strips = Strips(past, list(rows), {platform, None} if platform == fallback else {platform})
        by_column = [strips.of(name) for name in names]
        finished = (
            Row(
                name,
                titles[name],
                repros.get(name),
                tuple(map(cells.get, names)),
                tuple(each[index] for each in by_column),
                handoffs_of(states.get(name), platform, measured[platform, name], cells),
                tuple(result.environment for result, _ in measured[platform, name]),
            )
            for index, (name, cells) in enumerate(rows.items())
        )
        grids.append(Grid(platform, columns, tuple(finished)))
    return grids


def _is_cpu(platform: str | None) -> bool:
    return bool(platform and platform.endswith("-cpu"))


def _columns(rows: Iterable[Mapping[str, Cell]], torches: Mapping[str, str]) -> tuple[Column, ...]:
    by_name: dict[str, list[Cell]] = defaultdict(list)
    for cells in rows:
        for name, cell in cells.items():
            by_name[name].append(cell)
    handoffs = {Pair(*pair).name: pair for pair in itertools.permutations(by_name, 2)}
    columns = []
    for name, members in by_name.items():
        # Under a moving name, the ledger can hold several builds.
        builds = sorted({cell.torch for cell in members if cell.torch})
        torch = torches.get(name) or max(builds, key=release_of, default=None)
        measured = sum(cell.result is not None for cell in members)
        states = Counter(cell.state for cell in members)
        columns.append(Column(name, torch, states, measured, handoffs.get(name)))
    return tuple(sorted(columns, key=_age))


def _age(column: Column) -> tuple[object, ...]:
    return bool(column.handoff), not column.torch, release_of(column.torch or "0"), column.name
