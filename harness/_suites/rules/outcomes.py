"""What became of each test in one run of a suite, and how two runs differ."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from harness._agent.suite.exchange import EVERYTHING, WHOLE_TEST
from harness._rules.observation import Raised, Stack

EXIT = "pytest's exit"  # Stands for a test that fails if the command does after its last test.
Change = Literal["broken", "fixed", "no longer run"]


class Failure(NamedTuple):
    summary: str  # Such as "KeyError: 'step'", "died of SIGSEGV" or "hangs".
    stack: Stack = ()
    chain: tuple[Raised, ...] = ()  # Empty unless an exception was raised.
    signal: str | None = None
    is_hang: bool = False
    log: str = ""

    @property
    def kind(self) -> str:
        return self.chain[0].types[0] if self.chain else self.summary


@dataclass(frozen=True)
class Outcome:
    failures: Mapping[str, Failure] = field(default_factory=dict)  # By the subtest's number.
    why_not_run: str | None = None
    seconds: float = 0
    is_collector: bool = False  # A file, a folder or a class.

    @property
    def has_passed(self) -> bool:
        return not self.failures and self.why_not_run is None

    def repeats(self, first: "Outcome") -> bool:
        return (self.has_passed, self.failures.keys()) == (first.has_passed, first.failures.keys())


@dataclass
class SuiteRun:
    """All the starts of pytest that it took to give each test an outcome."""

    outcomes: dict[str, Outcome] = field(default_factory=dict)  # In the order in which they ran.
    collected: dict[str, None] = field(default_factory=dict)
    stopped_by: Failure | None = None  # What kept pytest from running the other tests.
    why_unfinished: str | None = None  # Set if we gave up before the last test.

    @property
    def tests(self) -> dict[str, Outcome]:
        return {t: o for t, o in self.outcomes.items() if not o.is_collector and t != EXIT}

    def replace_by(self, other: "SuiteRun") -> None:
        vars(self).update(vars(other))

    def update_from(self, again: "SuiteRun", tests: Sequence[str]) -> None:
        """Take the outcomes of some tests or files and of those files' tests, from a later run."""
        self.outcomes |= {t: o for t, o in again.outcomes.items() if t in tests} | again.tests
        self.collected |= again.collected

    def outcome_of(self, test: str) -> Outcome | None:
        """Return a test's outcome, or that of its file. Return None if it was never reached."""
        if test in self.outcomes:
            return self.outcomes[test]
        if collector := self.collector_that_lost(test):
            return self.outcomes[collector]
        if self.stopped_by and test != EXIT:
            return Outcome({WHOLE_TEST: self.stopped_by})
        return None if self.why_unfinished else Outcome(why_not_run="not collected")

    def collector_that_lost(self, test: str) -> str | None:
        """Return the file, folder or class around a test that failed or was skipped as a whole."""
        around = (each for each in _collectors_of(test) if each in self.outcomes)
        return next((each for each in around if not self.outcomes[each].has_passed), None)


class Difference(NamedTuple):
    test: str
    change: Change
    old: Outcome
    new: Outcome

    def is_repeated_by(self, again: Outcome, *, on_old: bool) -> bool:
        """Tell whether a rerun bears the difference out.

        A test whose assertion fails at times on the old side is still broken by a new TypeError.
        """
        if again.repeats(self.old if on_old else self.new):
            return True
        kinds = {each.kind for each in again.failures.values()}
        failure = self.failure if on_old and self.change == "broken" else None
        return bool(failure and kinds and failure.kind not in kinds)

    @property
    def failure(self) -> Failure | None:
        """Return the failure that only one side has."""
        bad, good = (self.old, self.new) if self.change == "fixed" else (self.new, self.old)
        return next((f for key, f in bad.failures.items() if key not in good.failures), None)


@dataclass
class Comparison:
    passed_on_both: int = 0
    run_on_neither: int = 0
    failed_on_both: list[str] = field(default_factory=list)
    not_reached: list[str] = field(default_factory=list)
    differences: list[Difference] = field(default_factory=list)


def compare(old_run: SuiteRun, new_run: SuiteRun) -> Comparison:
    """Compare two runs test by test. A file that fails to collect stands for its tests."""
    found = Comparison()
    for test in {**old_run.outcomes, **old_run.collected, **new_run.outcomes, **new_run.collected}:
        old, new = old_run.outcome_of(test), new_run.outcome_of(test)
        own = old_run.outcomes.get(test) or new_run.outcomes.get(test) or Outcome()
        is_test = not own.is_collector and test != EXIT
        if old is None or new is None:
            found.not_reached += [test] if is_test else []
        elif test not in new_run.outcomes and new.failures and (new.is_collector or not is_test):
            continue
        elif new.failures.keys() - old.failures.keys() and WHOLE_TEST not in old.failures:
            found.differences.append(Difference(test, "broken", old, new))
        elif test == EXIT:
            continue
        elif old.failures and not new.has_passed:
            found.failed_on_both.append(test)
        elif old.failures and test in old_run.outcomes:
            found.differences.append(Difference(test, "fixed", old, new))
        elif is_test and old.has_passed and not new.has_passed:
            found.differences.append(Difference(test, "no longer run", old, new))
        elif is_test:
            found.passed_on_both += old.has_passed
            found.run_on_neither += not new.has_passed
    return found


def _collectors_of(test: str) -> Iterator[str]:
    """Yield the ids of the folders, the file and the classes around a test, outermost first."""
    file, *names = test.split("::")
    folders = file.split("/")
    yield EVERYTHING
    yield from ("/".join(folders[:end]) for end in range(1, len(folders)))
    yield from ("::".join([file, *names[:end]]) for end in range(len(names)))
