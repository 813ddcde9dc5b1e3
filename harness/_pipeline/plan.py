"""What a command is to check. Commands differ only in their plans."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from harness._base.options import Options
from harness._catalogue.discovery import read_repros
from harness._catalogue.repro import Repro
from harness._code.check import CodeCheck
from harness._environments.targets import Target, choose_targets
from harness._jobs.findings import JobsCheck
from harness._pipeline.matrix import Matrix
from harness._pipeline.told import read_told
from harness._report.progress import Progress
from harness._rules.gate import Told
from harness._rules.result import Result
from harness._runner.check import Check
from harness._runner.run import Setup
from harness._suites.check import SuitesCheck


@dataclass(frozen=True)
class Plan:
    setup: Setup
    repros: Sequence[Repro]
    checks: Sequence[Check] = ()
    matrix: Matrix = field(default_factory=Matrix)
    paths: Sequence[Path] = ()  # As typed.
    keyword: str | None = None
    asked_for: Collection[str] = ()  # Subjects from the command line, which are always selected.
    only: Collection[str] | None = None  # The repros and subjects of one part of a run.
    from_ledger: Sequence[Result] = ()  # The results of repros that need not run.

    def __post_init__(self) -> None:
        # Now, since the repros may be the first to have an environment built.
        if any(isinstance(check, SuitesCheck) for check in self.subjects.values()):
            for target in filter(None, (*self.setup.targets, self.current)):
                target.more_dependencies = {*target.more_dependencies, "pytest"}

    @classmethod
    def of(
        cls,
        paths: Sequence[Path],
        options: Options,
        matrix: Matrix,
        progress: Progress,
        keyword: str | None = None,
        targets: Sequence[Target] = (),
    ) -> "Plan":
        """Plan a run or a night of the repros in some paths, and of matrix.yaml's checks."""
        repros, checks = read_repros(paths), checks_of(matrix, nightly=options.nightly)
        policy = matrix.policy(options)
        setup = Setup(targets or choose_targets(options, matrix), options, policy, progress)
        return cls(setup, repros, checks, matrix, paths, keyword)

    @property
    def options(self) -> Options:
        return self.setup.options

    @cached_property
    def subjects(self) -> dict[str, Check]:
        return {subject: check for check in self.checks for subject in check.subjects()}

    @property
    def offered_subjects(self) -> list[str]:
        """Return the subjects that become items. As in pytest, naming files selects only those."""
        names_files = bool(self.paths) and all(path.suffix == ".py" for path in self.paths)
        offered = self.asked_for if names_files or self.options.unrecorded else self.subjects
        return [each for each in offered if self.only is None or each in self.only]

    @cached_property
    def current(self) -> Target | None:
        """Return the environment that upgrades start from, even if it runs no repros here."""
        name = self.setup.policy.current
        chosen = next((target for target in self.setup.targets if target.name == name), None)
        listed = self.matrix.find(name) if name else None
        return chosen or (Target(listed) if listed else None)

    @cached_property
    def told(self) -> Told:
        return read_told() if self.options.nightly else {}


def checks_of(matrix: Matrix, *, nightly: bool = False) -> list[Check]:
    """Return the checks that matrix.yaml asks for. A search takes too long for other runs."""
    checks: list[Check] = [CodeCheck(matrix.code)] if matrix.code else []
    checks += [SuitesCheck(matrix.tests), JobsCheck(matrix.jobs)]
    if nightly and matrix.explore:
        # Only here, since Hypothesis takes a fifth of a quick answer's time to import.
        from harness._explore.check import ExploreCheck
        from harness._explore.family import choose_families

        checks.append(ExploreCheck(choose_families(matrix.explore.families), matrix.explore.budget))
    return checks
