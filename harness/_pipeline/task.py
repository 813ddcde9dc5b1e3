"""One environment's share of a larger run, to be done here or on another machine."""

import secrets
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from harness._base.options import Options
from harness._catalogue.repro import Repro
from harness._environments.matrix import Environment
from harness._environments.targets import Target
from harness._pipeline.conclusion import conclude
from harness._pipeline.matrix import Matrix
from harness._pipeline.plan import Plan
from harness._pipeline.pytest_session import perform
from harness._report.progress import Progress
from harness._rules.measurement import Measurement
from harness._runner.run import Setup
from harness._store.part import PartPlan
from harness._store.run_folder import RunFolder


@dataclass(frozen=True)
class Task:
    plan: PartPlan
    matrix: Matrix
    jobs: int | None
    repros: Sequence[Repro]  # Of the whole run.
    # The task's own repros, each with what has been measured of it so far in any environment.
    known: Mapping[str, Sequence[Measurement]]

    @property
    def environment(self) -> Environment:
        return self.plan.environments[0]

    def perform(self, below: Path, progress: Progress) -> None:
        """Run the repros, and leave a part in a new folder. No ledger is written."""
        plan = self.plan
        as_they_are_now = [repro.file.read_even_if_invalid() for repro in self.repros]
        plan.check(as_they_are_now, self.matrix, "this task")
        folder = RunFolder(below / secrets.token_hex(4))
        plan.save(folder)
        options = Options(
            ledger=plan.ledger, jobs=self.jobs, fresh=plan.fresh, nightly=plan.nightly
        )
        targets, policy = [Target(self.environment)], self.matrix.policy(options)
        setup = Setup(targets, options, policy, progress, folder, self.repros, self.known)
        own = Plan(setup, self.repros, only=self.known)
        finished = perform(own)
        conclude(own, finished)
        if finished.signalled:
            raise KeyboardInterrupt
