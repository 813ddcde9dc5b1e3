"""The commands that run one repro again. Naming its file selects no job and no other check."""

import os
import shlex
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from harness._base.files import shown
from harness._base.versions import without_label
from harness._catalogue.discovery import as_typed
from harness._environments.builder import Builder, environments_folder
from harness._environments.interpreter import locate
from harness._environments.matrix import Environment
from harness._report.grid import Grid, Row


@dataclass(frozen=True)
class Reruns:
    """A command is `repro run OPTION SIDE END` or `repro upgrade SIDE SIDE END`."""

    listed: Sequence[Environment]  # In matrix.yaml.
    options: Sequence[str]  # The report's own options that a rerun needs too.

    def command(self, grid: Grid, row: Row, name: str, old: str | None = None) -> str | None:
        """Return the command for a row in one column, or for an upgrade from `old` to it."""
        if not (end := self.end(row)):
            return None
        pair = grid.columns[grid.places[name]].handoff or (old in grid.places and (str(old), name))
        if pair:
            sides = (self.side(grid, row, grid.places[each])[1] for each in pair)
            return f"repro upgrade {' '.join(sides)} {end}"
        return f"repro run {' '.join(self.side(grid, row, grid.places[name]))} {end}"

    def side(self, grid: Grid, row: Row, index: int) -> tuple[str, str]:
        """Return the option that chooses a cell's environment, and its value quoted for a shell."""
        column, cell = grid.columns[index], row.cells[index]
        listed = next((each for each in self.listed if each.name == column.name), None)
        torch = cell.torch if cell and not cell.stand_in else column.torch
        return _option_for(listed, column.name, torch, cell.python if cell else None)

    def end(self, row: Row) -> str | None:
        # Without -v, an upgrade leaves out a break of which the team's code shows no sign.
        return shlex.join([*self.options, as_typed(row.repro.file), "-v"]) if row.repro else None


@cache
def _option_for(
    listed: Environment | None, name: str, torch: str | None, python: str | None
) -> tuple[str, str]:
    # The name is not enough: interpreters, and builds with `--with`, are named after their release.
    if torch is None:
        return "--env", shlex.quote(name)
    release = without_label(torch)
    usual = listed or Environment(torch=release)
    folder = Path(python or "").parent.parent
    # By the folder's name, since the run may come from another machine.
    is_built = not usual.interpreter and folder.name == Builder(usual).folder.name
    if python and python != locate(usual.interpreter or "") and not is_built:
        is_gone = not os.path.exists(python)
        if not (is_gone and (usual.interpreter or folder.parent == environments_folder())):
            return "--python", shlex.quote(shown(Path(python)))
    return ("--env", shlex.quote(name)) if listed else ("--torch", release)
