"""All that a report says, whatever its format."""

import os
import shlex
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path
from typing import NamedTuple

from harness._base.versions import without_label
from harness._environments.builder import Builder, environments_folder
from harness._environments.interpreter import locate
from harness._environments.matrix import Environment, Environments
from harness._report.grid import Grid, Row
from harness._report.outline import Outline
from harness._report.sections import outline
from harness._report.strips import flips, is_unsteady
from harness._rules.answer import Answer
from harness._rules.finding import Item
from harness._rules.result import Result
from harness._store.history import PastRun, is_night, started


class Unsteady(NamedTuple):
    repro: str
    environment: str
    strip: str


@dataclass(frozen=True)
class Overview:
    folder: Path | None  # None if there is no run.
    answer: Answer | None
    results: Sequence[Result]
    grids: Sequence[Grid]
    past: Sequence[PastRun]
    matrix: Environments
    options: Sequence[str]  # The command-line options that a rerun needs too.
    caveats: Sequence[str]
    verbose: bool = False

    def outline(self, *, verbose: bool) -> Outline:
        """Return the run's answer, with the command that reruns each repro's result."""
        if self.answer is None or self.folder is None:
            lead = ["Nothing was measured for this report."]
            return Outline("No run: everything is from the ledger", None, lead, [])
        commands = {
            (row.name, column.name): f"{self.rerun_start(grid, row, index)} {end}"
            for grid in self.grids
            for row in grid.rows
            for index, (column, cell) in enumerate(zip(grid.columns, row.cells, strict=True))
            if cell and cell.result and (cell.result.news or cell.result.effect != "passes")
            if (end := self.rerun_end(row))
        }

        def with_rerun(item: Item) -> Item:
            return item._replace(rerun=commands.get(item.cell)) if item.cell else item

        page, when = outline(self.answer, verbose=verbose), started(self.folder.name)
        run = f"Run {self.folder.name}{f' of {when:%d %B %Y, %H:%M} UTC' if when else ''}."
        sections = [each._replace(items=[*map(with_rerun, each.items)]) for each in page.sections]
        return page._replace(lead=[*page.lead, run], sections=sections)

    @cached_property
    def unsteady(self) -> list[Unsteady]:
        found = [
            Unsteady(row.name, column.name, strip)
            for grid in self.grids
            for row in grid.rows
            for column, strip in zip(grid.columns, row.strips, strict=True)
            if is_unsteady(strip)
        ]
        return sorted(found, key=lambda each: -flips(each.strip))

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

    def rerun_start(self, grid: Grid, row: Row, index: int) -> str:
        """Return the start of the command that reruns a cell. `rerun_end` gives the rest."""

        def chosen(index: int) -> tuple[str, str]:
            column, cell = grid.columns[index], row.cells[index]
            torch, python = (cell.torch, cell.python) if cell else (column.torch, None)
            return _option_for(self._listed.get(column.name), column.name, torch, python)

        if pair := grid.columns[index].handoff:
            names = [column.name for column in grid.columns]
            return shlex.join(["repro", "upgrade", *(chosen(names.index(e))[1] for e in pair)])
        return shlex.join(["repro", "run", *chosen(index)])

    def rerun_end(self, row: Row) -> str | None:
        if row.repro is None:
            return None
        path = row.repro.shown_path
        return shlex.join([*self.options, f"./{path}" if path[0] == "-" else path])

    @cached_property
    def _listed(self) -> dict[str, Environment]:
        return {environment.name: environment for environment in self.matrix.environments}


@cache
def _option_for(
    listed: Environment | None, name: str, torch: str | None, python: str | None
) -> tuple[str, str]:
    """Return the option that chooses the same environment again.

    The name is not enough: interpreters, and builds with `--with`, are named after their release.
    """
    if torch is None:
        return "--env", name
    release = without_label(torch)
    usual = listed or Environment(torch=release)
    folder = Path(python or "").parent.parent
    # By the folder's name, since the run may come from another machine.
    is_built = not usual.interpreter and folder.name == Builder(usual).folder.name
    if python and python != locate(usual.interpreter or "") and not is_built:
        is_gone = not os.path.exists(python)
        if not (is_gone and (usual.interpreter or folder.parent == environments_folder())):
            return "--python", python
    return ("--env", name) if listed else ("--torch", release)
