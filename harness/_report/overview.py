"""All that a report says, whatever its format."""

import os
import shlex
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path
from typing import NamedTuple

from harness._base.versions import without_label
from harness._base.words import counted
from harness._environments.builder import Builder, environments_folder
from harness._environments.interpreter import locate
from harness._environments.matrix import Environment
from harness._jobs.rules.result import JobResult
from harness._jobs.wording import job_headline
from harness._pipeline.matrix import Matrix
from harness._report.grid import Grid, Row
from harness._report.news import Kind, News, kind_of, news_of
from harness._report.strips import flips, is_unsteady
from harness._report.text import ALREADY_ON_CURRENT
from harness._rules.outcome import FAILURES, OBSERVED
from harness._rules.result import Result
from harness._store.history import PastRun, is_night, started


class Unsteady(NamedTuple):
    repro: str
    environment: str
    strip: str


@dataclass(frozen=True)
class Overview:
    folder: Path | None  # None if there is no run.
    interrupted: bool
    results: Sequence[Result]
    grids: Sequence[Grid]
    past: Sequence[PastRun]
    matrix: Matrix
    options: Sequence[str]  # That a rerun needs too.
    caveats: Sequence[str]
    jobs: Sequence[JobResult] = ()

    @cached_property
    def news(self) -> dict[Kind, list[News]]:
        return news_of(self.results)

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
    def headline(self) -> str:
        if self.folder is None:
            return "No run: everything is from the ledger"
        counts = {kind: sum(item.count for item in items) for kind, items in self.news.items()}
        jobs = [f"job {job_headline(job)}" for job in self.jobs if job.status or not self.results]
        words = ", ".join([*jobs, *(f"{count} {kind}" for kind, count in counts.items())])
        if self.interrupted:
            return f"Interrupted. So far: {words or 'no news'}"
        if self.jobs and not self.results:
            return words[0].upper() + words[1:]
        if not any(result.outcome in OBSERVED for result in self.results):
            return f"Nothing ran: {words or 'every repro was skipped'}"
        if all(result.change == "new" for result in self.results):
            return words or "First results: nothing to compare them with"
        return words or "No news"

    @property
    def coverage(self) -> str:
        if self.folder is None:
            return "Nothing was measured for this report."
        if not self.results:
            return f"Run {self.folder.name} checked no repros. Their results are from the ledger."
        outcomes = Counter(result.outcome for result in self.results)
        new = sum(r.change == "new" and r.outcome in OBSERVED for r in self.results)
        environments = len({result.environment for result in self.results})
        parts = [f"{sum(outcomes[outcome] for outcome in OBSERVED)} ran"]
        parts += [f"{new} of them with no earlier result"] * bool(new)
        parts += [f"{outcomes['skipped']} skipped"]
        parts += [f"{outcomes['error']} gave no answer"] * bool(outcomes["error"])
        when = started(self.folder.name)
        return (
            f"Run {self.folder.name}{f' of {when:%d %B %Y, %H:%M} UTC' if when else ''}, in "
            f"{counted(environments, 'environment')}: {', '.join(parts)}."
        )

    @property
    def period(self) -> str:
        """Name the period that a strip covers."""
        unit = "night" if all(is_night(each.run) for each in self.past) else "run"
        return f"last {len(self.past)} {unit}s" if len(self.past) > 1 else f"last {unit}"

    def by_urgency(self) -> list[Result]:
        """Return the results in the order in which they get a report's room for logs."""
        return sorted(
            self.results,
            key=lambda r: (r.change != "worse", not kind_of(r), r.outcome == "passes"),
        )

    def is_on_current(self, result: Result) -> bool:
        """Tell whether the team's current release has a failure too, in this run or the ledger."""
        is_elsewhere = result.environment != self.matrix.current and not result.handoff
        failure = result.platform, result.repro, result.outcome
        return is_elsewhere and failure in self._failures_on_current

    @cached_property
    def _failures_on_current(self) -> set[tuple[str | None, str, str]]:
        return {
            (grid.platform, row.name, cell.outcome)
            for grid in self.grids
            for index, column in enumerate(grid.columns)
            if column.name == self.matrix.current
            for row in grid.rows
            if (cell := row.cells[index]) and cell.state != "stale" and cell.outcome in FAILURES
        }

    def details_of(self, news: News) -> list[str]:
        return [*[ALREADY_ON_CURRENT] * self.is_on_current(news.result), *news.details]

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

    The name is not enough: an interpreter takes its release's, and so does a build with `--with`.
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
