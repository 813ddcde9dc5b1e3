"""One environment in which to try scripts, with nothing judged against the ledger or recorded."""

import contextlib
import os
import shlex
import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple, TypeVar

from harness._base.errors import BrokenEnvironment, UsageError
from harness._base.options import Options
from harness._base.terminal import say
from harness._catalogue.fresh_ranks import is_read_at_import
from harness._catalogue.header import Header
from harness._environments.interpreter import Interpreter, with_modules
from harness._environments.matrix import find_matrix
from harness._environments.targets import choose_targets
from harness._launch.job import Job
from harness._launch.launcher import Launcher
from harness._launch.slots import Slots
from harness._rules.attempts import Tally, evidence_of
from harness._rules.observation import Observation
from harness._rules.outcome import Outcome, outcome_of

_MAX_JOBS = 4  # One script, several times over: more would starve its ranks.
_Item = TypeVar("_Item")
_Answer = TypeVar("_Answer")


class Attempt(NamedTuple):
    outcome: Outcome
    observation: Observation
    fresh: bool
    reason: str


def tally(attempts: Iterable[Attempt]) -> Tally:
    return sum((Tally(**{attempt.outcome: 1}) for attempt in attempts), Tally())


class Workbench:
    def __init__(self, name: str, interpreter: Interpreter, cancelled: threading.Event) -> None:
        self.name = name
        self.interpreter = interpreter
        self._cancelled = cancelled
        jobs = min(len(os.sched_getaffinity(0)), _MAX_JOBS)
        self._launcher = Launcher(interpreter.executable, Slots(jobs, cancelled), cancelled)
        self._pool = ThreadPoolExecutor(jobs, "repro")

    def __str__(self) -> str:
        return f"{self.name} (torch {self.interpreter.torch})"

    def unmet_requirement(self, header: Header) -> str | None:
        found = with_modules(self.interpreter, header.needs.modules, self._cancelled)
        return found.unmet_requirement(header)

    def attempt(self, job: Job, header: Header, *, fresh: bool) -> Attempt:
        launched = self._launcher.launch(job, fresh=fresh or is_read_at_import(job.env))
        observation = launched.observation
        outcome = outcome_of(observation, header.symptom)
        no_logs = [""] * len(observation.ranks)
        reason = evidence_of(observation, outcome, no_logs, header.symptom).reason
        return Attempt(outcome, observation, launched.fresh, reason)

    def seek(self, job: Job, header: Header, *, fresh: bool) -> list[Attempt]:
        """Attempts until the symptom shows, as many as the header allows a race."""
        made: list[Attempt] = []
        while len(made) < header.attempts:
            made.append(self.attempt(job, header, fresh=fresh))
            so_far = tally(made)
            keeps_differing = so_far.differs > 1 and not so_far.passes
            if so_far.reproduces or so_far.skipped or so_far.error or keeps_differing:
                break
        return made

    def each(self, work: Callable[[_Item], _Answer], items: Iterable[_Item]) -> list[_Answer]:
        """Side by side, begun in the order given."""
        return list(self._pool.map(work, items))

    @contextlib.contextmanager
    def for_at_most(self, seconds: float) -> Iterator[None]:
        """After that, attempts raise Cancelled, and the workbench is of no more use."""
        timer = threading.Timer(seconds, self._cancelled.set)
        timer.start()
        try:
            yield
        finally:
            timer.cancel()

    def close(self) -> None:
        self._cancelled.set()
        self._pool.shutdown(cancel_futures=True)
        self._launcher.close()


def workbench(options: Options, header: Header) -> contextlib.closing[Workbench]:
    chosen = len(options.pythons) + len(options.torches) + len(options.environments)
    if chosen > 1:
        raise UsageError("this runs in one environment; give one of --python, --torch and --env")
    (target,) = choose_targets(options, find_matrix(options.matrix))
    cancelled = threading.Event()
    try:
        interpreter = target.prepare([header], cancelled, say, temporary=False)
    except BrokenEnvironment as error:
        if chosen:
            raise
        raise UsageError(f"no environment was given, and {error}") from None
    return contextlib.closing(Workbench(target.name, interpreter, cancelled))


def command_line(options: Options, *words: str) -> str:
    """A `repro` command for the environment that the user chose."""
    flags = {
        "--python": options.pythons,
        "--torch": options.torches,
        "--env": options.environments,
        "--matrix": [str(options.matrix)] if options.matrix else [],
    }
    chosen = [word for flag, values in flags.items() for value in values for word in (flag, value)]
    return shlex.join(["repro", *words, *chosen])
