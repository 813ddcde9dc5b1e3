"""What a check is, and what it is given. The repros themselves are run by `run.py`."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Protocol

from harness._base.errors import BrokenEnvironment
from harness._base.options import Options
from harness._catalogue.repro import Repro
from harness._environments.interpreter import Interpreter
from harness._environments.targets import Target
from harness._report.progress import ProgressBar
from harness._rules.finding import Checked, Finding, Side, Touch
from harness._rules.result import Result
from harness._store.run_folder import RunFolder


@dataclass(frozen=True)
class Upgrade:
    """Two environments to compare, and what the run knows so far."""

    old: Target
    new: Target
    repros: Sequence[Repro]
    results: Sequence[Result]
    options: Options
    folder: RunFolder | None = None  # None if only the code is read.
    told: Sequence[Finding] = ()  # Of this subject, on earlier nights.
    doubts: Mapping[str, Touch] = field(default_factory=dict)  # In the team's code, by repro.
    may_install: bool = True  # Only for reading the code. What runs needs its interpreters.

    def interpreter(self, target: Target) -> Interpreter:
        """Build or probe one side. Raises BrokenEnvironment, which says why it cannot be used."""
        headers = [] if self.options.offline else [repro.header for repro in self.repros]
        found = target.prepare(
            headers, announce=ProgressBar().announce, temporary=self.options.free
        )
        if isinstance(found, BrokenEnvironment):
            raise found
        return found

    def side(self, target: Target) -> Side:
        """Return a side with its torch, as far as that is known without building anything."""
        torches = (r.torch for r in self.results if r.environment == target.name and r.torch)
        return Side(name=target.name, torch=next(torches, None) or target.torch)

    @property
    def drafts(self) -> Path:
        assert self.folder
        return self.options.drafts or self.folder.path / "drafts" / self.new.name

    def checked(self, subject: str, **fields: object) -> Checked:
        """Return a subject's answer for this upgrade, with no findings yet."""
        sides = {"old": self.side(self.old), "new": self.side(self.new)}
        check = subject.partition(":")[0]
        return Checked.model_validate({"check": check, "subject": subject, **sides, **fields})


class Check(Protocol):
    """Compares two environments in some way. Each subject is a pytest item for each upgrade."""

    def subjects(self) -> Sequence[str]:
        """Return names such as `jobs:pretrain`, which begin with the check's key in matrix.yaml."""

    def run(self, subject: str, upgrade: Upgrade) -> Checked: ...
