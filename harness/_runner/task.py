"""One environment's share of a larger run, to be done here or on another machine."""

import secrets
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from harness._base.options import Options
from harness._environments.matrix import Environment, Matrix
from harness._environments.targets import Target
from harness._report.progress import Display
from harness._rules.measurement import Measurement
from harness._runner.measure import Repro
from harness._runner.pytest_items import Engine
from harness._runner.pytest_session import drive
from harness._runner.run import Briefing
from harness._store.part import Plan
from harness._store.run_folder import RunFolder


@dataclass(frozen=True)
class Task:
    plan: Plan
    matrix: Matrix
    jobs: int | None
    repros: Sequence[Repro]  # Of the whole run.
    # Its own repros, each with what has been measured of it so far in any environment.
    known: Mapping[str, Sequence[Measurement]]

    @property
    def environment(self) -> Environment:
        return self.plan.environments[0]

    def perform(self, below: Path, display: Display) -> None:
        """It leaves a part, in a new folder each time, and writes to no ledger."""
        plan = self.plan
        plan.check([Repro.read(repro.file) for repro in self.repros], self.matrix, "this task")
        folder = RunFolder(below / secrets.token_hex(4))
        plan.save(folder)
        options = Options(
            ledger=plan.ledger, jobs=self.jobs, fresh=plan.fresh, nightly=plan.nightly
        )
        briefing = Briefing(folder, self.repros, self.known)
        engine = Engine(options, self.matrix, display, [Target(self.environment)], briefing)
        _, signalled = drive([r for r in self.repros if r.name in self.known], engine, display)
        if signalled:
            raise KeyboardInterrupt
