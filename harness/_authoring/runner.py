"""Running scripts in one environment, without reading or writing the ledger."""

import contextlib
import os
import shlex
import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

from harness._base.errors import BrokenEnvironment, UsageError
from harness._base.options import Options
from harness._catalogue.header import Header
from harness._environments.interpreter import Interpreter, with_modules
from harness._environments.matrix import Environments
from harness._environments.targets import choose_targets
from harness._launch.job import Job
from harness._rules.attempts import Attempt, Tally
from harness._runner.executor import Executor

STALL_SECONDS = 10  # With no symptom to wait for, ranks blocked for this long count as hung.
_MAX_JOBS = 4  # More copies of one script would starve its ranks.
_Item = TypeVar("_Item")
_Result = TypeVar("_Result")


def tally(attempts: Iterable[Attempt]) -> Tally:
    return Tally.of(attempt.outcome for attempt in attempts)


class ScriptRunner:
    def __init__(self, name: str, interpreter: Interpreter) -> None:
        self.name = name
        self.interpreter = interpreter
        self._executor = Executor(min(len(os.sched_getaffinity(0)), _MAX_JOBS))
        self._pool = ThreadPoolExecutor(self._executor.jobs, "repro")

    def __str__(self) -> str:
        return f"{self.name} (torch {self.interpreter.torch})"

    def unmet_requirement(self, header: Header) -> str | None:
        found = with_modules(self.interpreter, header.needs.modules, self._executor.cancelled)
        return found.unmet_requirement(header)

    def attempt(self, job: Job, header: Header, *, fresh: bool) -> Attempt:
        python = self.interpreter.executable
        return self._executor.attempt_until_clear(python, job, header, fresh=fresh)

    def reproduce(self, job: Job, header: Header, *, fresh: bool) -> list[Attempt]:
        """Make attempts until the symptom shows, at most the header's `attempts`."""
        made: list[Attempt] = []
        while len(made) < header.attempts:
            made.append(self.attempt(job, header, fresh=fresh))
            so_far = tally(made)
            if so_far.reproduces or so_far.refused or so_far.is_cut_short or so_far.keeps_differing:
                break
        return made

    def map(self, work: Callable[[_Item], _Result], items: Iterable[_Item]) -> list[_Result]:
        """Do the work on several items at once, starting them in order."""
        return list(self._pool.map(work, items))

    @contextlib.contextmanager
    def for_at_most(self, seconds: float) -> Iterator[None]:
        """Cancel the work after `seconds`. From then on, every attempt raises Cancelled."""
        timer = threading.Timer(seconds, self._executor.cancelled.set)
        timer.start()
        try:
            yield
        finally:
            timer.cancel()

    def close(self) -> None:
        self._executor.cancelled.set()
        self._pool.shutdown(cancel_futures=True)
        self._executor.close()


def runner_for(
    options: Options, matrix: Environments, header: Header
) -> contextlib.closing[ScriptRunner]:
    chosen = options.environments_given
    if chosen > 1:
        raise UsageError("this runs in one environment; give one of --python, --torch and --env")
    (target,) = choose_targets(options, matrix)
    found = target.prepare([header])
    if isinstance(found, BrokenEnvironment):
        raise found if chosen else UsageError(f"no environment was given, and {found}")
    return contextlib.closing(ScriptRunner(target.name, found))


def command_line(options: Options, *words: str) -> str:
    """Return a `repro` command for the user's chosen environment."""
    flags = {
        "--python": options.pythons,
        "--torch": options.torches,
        "--env": options.environments,
        "--matrix": [str(options.matrix)] if options.matrix else [],
        "--ledger": [str(options.ledger)] if options.ledger else [],
    }
    chosen = [word for flag, values in flags.items() for value in values for word in (flag, value)]
    return shlex.join(["repro", *words, *chosen])
