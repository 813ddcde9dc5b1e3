"""All that a report says, whatever its format."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from harness._base.words import counted
from harness._report.grid import Grid
from harness._report.outline import Outline
from harness._report.rerun import Reruns
from harness._report.sections import outline
from harness._report.strips import flips, is_unsteady
from harness._rules.answer import Answer
from harness._rules.finding import Item, Section, Side
from harness._rules.result import Result, by_environment
from harness._store.history import PastRun, is_night, started

_LETTERS = "Oldest first: r reproduces, p passes, f refused, d differs, s skipped, e error"


@dataclass(frozen=True)
class Overview:
    folder: Path | None  # None if there is no run.
    answer: Answer | None
    results: Sequence[Result]
    grids: Sequence[Grid]
    past: Sequence[PastRun]
    current: str | None
    reruns: Reruns
    caveats: Sequence[str]
    verbose: bool = False

    def outline(self, *, verbose: bool) -> Outline:
        """Return the run's answer, with the commands that rerun it and what nights add."""
        page = Outline("No run: everything is from the ledger", None, [], [])
        if self.answer:
            page = outline(self.answer, verbose=verbose)
        rows = {
            (r.name, name): (grid, r) for grid in self.grids for r in grid.rows for name in r.ran
        }
        compared = {(r.repro, r.environment) for r in self.results if r.is_held_to_current}

        def with_rerun(item: Item) -> Item:
            if not item.cell or item.cell not in rows:
                return item
            old = self.current if item.cell in compared else None
            return item._replace(rerun=self.reruns.command(*rows[item.cell], item.cell[1], old))

        sections = [each._replace(items=[*map(with_rerun, each.items)]) for each in page.sections]
        lead = [*page.lead, *self._what_ran(), *self.caveats]
        return page._replace(lead=lead, sections=[*sections, *self._unsteady()])

    def _what_ran(self) -> Iterator[str]:
        if self.folder is None:
            return
        when = started(self.folder.name)
        line = f"Run {self.folder.name}" + (f" of {when:%d %B %Y, %H:%M} UTC" if when else "")
        sides = [
            str(Side(name=name, torch=next((r.torch for r in results if r.torch), None)))
            for name, results in by_environment(self.results).items()
            if not results[0].handoff
        ]
        yield f"{line}, on {', '.join(sides)}." if sides else f"{line}."
        repros = {row.name for grid in self.grids for row in grid.rows}
        if left_out := repros - {result.repro for result in self.results}:
            yield (
                f"This run left out {len(left_out)} of {counted(len(repros), 'repro')}. Those are "
                "not in this answer, and the grid has only the ledger's records of them."
            )

    def _unsteady(self) -> Iterator[Section]:
        found = [
            (strip, row.name, column.name)
            for grid in self.grids
            for row in grid.rows
            for column, strip in zip(grid.columns, row.strips, strict=True)
            if is_unsteady(strip)
        ]
        items = [
            Item(f"{repro} in {name}: {counted(flips(strip), 'flip')}", [strip], (repro, name))
            for strip, repro, name in sorted(found, key=lambda each: -flips(each[0]))
        ]
        if items:
            key = Item(f"{_LETTERS}; a capital is flaky")
            yield Section(f"Unsteady in the {self.period} ({len(items)})", [key, *items], "yellow")

    @property
    def period(self) -> str:
        """Name the period that a strip covers."""
        unit = "night" if all(is_night(each.run) for each in self.past) else "run"
        return f"last {len(self.past)} {unit}s" if len(self.past) > 1 else f"last {unit}"

    def by_urgency(self) -> list[Result]:
        """Return the results in the order in which they get a report's room for logs."""
        return sorted(
            self.results,
            key=lambda r: (r.change != "worse", not r.news, r.outcome == "passes"),
        )
