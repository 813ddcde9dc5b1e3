"""What a suite did on two releases. These fields are those of `tests` in the JSON."""

from harness._base.schema import Frozen
from harness._jobs.rules.result import Place


class Broken(Frozen):
    """The tests that newly fail of one cause."""

    cause: str
    tests: tuple[str, ...]
    site: Place | None  # The innermost line of the team's own code.
    package: str | None  # The library in which it fails.
    repro: str | None
    other_sites: tuple[Place, ...] = ()
    details: tuple[str, ...] = ()
    rerun: str
    log: str
    lost: int = 0  # The tests in the files that no longer collect.
    key: str  # Equal on two nights if the cause is.


class SuiteResult(Frozen):
    name: str
    command: str
    current: str
    environment: str
    passed_on_both: int = 0
    run_on_neither: int = 0
    failed_on_both: tuple[str, ...] = ()
    fixed: tuple[str, ...] = ()
    flaky: tuple[str, ...] = ()
    no_longer_run: tuple[str, ...] = ()
    why_no_longer_run: dict[str, tuple[str, ...]] = {}  # noqa: RUF012
    broken: tuple[Broken, ...] = ()
    unanswered: tuple[str, ...] = ()  # Why some tests, or all of them, were not compared.
    logs: str | None = None
