"""A run: the selected repros, side by side, in one environment after another."""

import contextlib
import os
import threading
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from dataclasses import dataclass, field
from functools import partial
from typing import Protocol

from harness._base.errors import BrokenEnvironment, Cancelled, UsageError
from harness._base.options import Options
from harness._environments.interpreter import Interpreter
from harness._environments.matrix import Matrix
from harness._environments.targets import Crossing, Target
from harness._launch.launcher import Launcher
from harness._launch.slots import Slots
from harness._report.progress import Silence
from harness._rules.measurement import Measurement
from harness._rules.result import Result, Results
from harness._runner.handoff import measure_handoff
from harness._runner.measure import Bench, Repro, Row
from harness._store.ledger import Ledgers
from harness._store.run_folder import RunFolder, remember_seconds, remembered_seconds

_MAX_DEFAULT_JOBS = 8  # Each fresh rank holds its own torch in memory.
_WAITING_JOBS = 14  # How many more may be under way, as long as they only wait.

_Measure = Callable[[Row], list[Result]]


class RunFailed(Exception):
    """A fault of ours ended the run."""


class Listener(Protocol):
    """Called from worker threads."""

    def announce(self, text: str) -> None: ...
    def started(self, repro: str, environment: str) -> None: ...
    def arrived(self, result: Result) -> None: ...


@dataclass(frozen=True)
class Briefing:
    """What a run is told when it is one part of a larger one."""

    folder: RunFolder | None = None
    repros: Sequence[Repro] = ()  # Of the whole, so that every part builds the same environment.
    known: Mapping[str, Sequence[Measurement]] = field(default_factory=dict)  # By repro.


class Run:
    """Works in the background from `start`, and must be given `finish`."""

    def __init__(
        self,
        work: Mapping[Target, Sequence[Repro]],
        options: Options,
        matrix: Matrix,
        listener: Listener,
        briefing: Briefing | None = None,
    ) -> None:
        self._briefing = briefing or Briefing()
        self._work = work
        self._options = options
        self._listener = listener
        self._cancelled = threading.Event()
        self._jobs = options.jobs or min(len(os.sched_getaffinity(0)), _MAX_DEFAULT_JOBS)
        self._slots = Slots(self._jobs, self._cancelled)
        self._launchers: dict[str, Launcher] = {}
        self._thread = threading.Thread(target=self._work_through, name="repro-run")
        self._failure: BaseException | None = None
        self._seconds: dict[str, float] = {}
        self._current = matrix.current

        repros = {repro.name: repro for selected in work.values() for repro in selected}
        self._ledgers = Ledgers(repros.values(), options)
        self.folder = (
            self._briefing.folder
            or (options.resume and RunFolder.latest())
            or RunFolder.create(options.step_of)
        )
        bench = Bench(matrix, self.folder, options.fresh, self._launcher_for, options.nightly)
        self._rows = {
            name: Row(repro, self._ledgers.of(repro), bench) for name, repro in repros.items()
        }
        self._awaited: dict[str, set[str]] = defaultdict(set)
        for target, selected in work.items():
            for repro in selected:
                self._awaited[repro.name].add(target.name)
        self._carry_on()
        self._take_up(self._briefing.known)
        self.folder.begin()

    def start(self) -> None:
        self._thread.start()

    def result(self, repro: str, environment: str) -> Result:
        """Wait until no other environment can change this result."""
        row = self._rows[repro]
        while not row.complete.wait(0.1):
            if isinstance(self._failure, UsageError | OSError):
                raise self._failure
            if self._failure:
                raise RunFailed from self._failure
        return row.results[environment]

    @property
    def results(self) -> Results:
        arrived = sorted(
            (result for row in self._rows.values() for result in row.results.values()),
            key=lambda result: result.repro,
        )
        return Results(
            current=self._current, interrupted=any(self._awaited.values()), results=tuple(arrived)
        )

    def finish(self) -> None:
        """Stop what still runs, and keep what has arrived."""
        self._cancelled.set()
        if self._thread.is_alive():
            self._thread.join()
        self.folder.save_all(self.results)
        remember_seconds(self._seconds)
        if self._options.record:
            self.record()

    def record(self) -> None:
        self._ledgers.record(self._rows.values())

    def _carry_on(self) -> None:
        """Take over what earlier steps of this run left in its folder."""
        moving = {target.name for target in self._work if target.environment.moves}
        for result, measurement in self.folder.saved():
            row, environment = self._rows.get(result.repro), result.environment
            if row is None or measurement.fingerprint != row.repro.fingerprint:
                continue
            is_awaited = environment in self._awaited[result.repro]
            if is_awaited and environment in moving:
                row.drafts[environment] = measurement
            elif result.outcome != "error" or not is_awaited:
                row.measurements[environment], row.results[environment] = measurement, result
                self._note_arrival(row, environment)

    def _take_up(self, known: Mapping[str, Sequence[Measurement]]) -> None:
        for name, row in self._rows.items():
            for seen in known.get(name, ()):
                if seen.environment in self._awaited[name]:
                    row.drafts[seen.environment] = seen
                else:  # Only a witness: what it owes is for another task.
                    row.measurements[seen.environment] = seen.model_copy(update={"python": None})

    def _note_arrival(self, row: Row, environment: str) -> None:
        self._awaited[row.repro.name].discard(environment)
        if not self._awaited[row.repro.name]:
            row.complete.set()

    def _launcher_for(self, python: str) -> Launcher:
        return self._launchers.setdefault(python, Launcher(python, self._slots, self._cancelled))

    def _work_through(self) -> None:
        targets = list(self._work)
        try:
            if self._options.needs_every_environment:
                self._prepare_all()
            for index, target in enumerate(targets):
                self._run_environment(target)
                # The one before stays until now, to confirm its side of a flip.
                for done in targets[:index]:
                    done.free()
        except Cancelled:
            pass
        except BaseException as error:
            self._failure = error
        finally:
            for target in targets:
                target.free()

    def _prepare(self, target: Target) -> Interpreter | BrokenEnvironment:
        # For every selected repro, not only the awaited ones, so a resumed run builds the same.
        headers = [r.header for r in self._briefing.repros or self._work[target] if r.header]
        try:
            return target.prepare(
                headers, self._cancelled, self._listener.announce, temporary=self._options.free
            )
        except BrokenEnvironment as error:
            return error

    def _prepare_all(self) -> None:
        """What needs no download comes first, and then the newest, which may not exist."""
        targets = [target for target in reversed(list(self._work)) if type(target) is Target]
        for target in sorted(targets, key=lambda each: not each.environment.interpreter):
            if isinstance(error := self._prepare(target), BrokenEnvironment):
                raise UsageError(str(error))

    def _run_environment(self, target: Target) -> None:
        rows = [
            self._rows[r.name] for r in self._work[target] if target.name in self._awaited[r.name]
        ]
        if not rows:
            return
        measure: _Measure
        resumed: set[Row] = set()
        if isinstance(target, Crossing):
            measure = partial(measure_handoff, old=target.ends[0].name, new=target.ends[1].name)
        else:
            interpreter = self._prepare(target)
            measure = partial(Row.measure, environment=target.name, interpreter=interpreter)
            resumed = {row for row in rows if row.resumed(target.name, interpreter)}
        seconds = remembered_seconds()
        rows.sort(key=lambda row: -seconds.get(row.repro.name, _guess_seconds(row.repro)))
        with contextlib.ExitStack() as cleanup:
            cleanup.callback(self._close_launchers)
            workers = 1 if self._jobs == 1 else self._jobs + _WAITING_JOBS
            pool = cleanup.enter_context(ThreadPoolExecutor(workers, "repro"))
            futures = [
                pool.submit(
                    self._measure,
                    row,
                    target.name,
                    measure,
                    Silence() if row in resumed else self._listener,
                )
                for row in rows
            ]
            for future in as_completed(futures):
                if future.exception():
                    self._cancelled.set()
                    future.result()
        if self._options.record:
            self.record()

    def _close_launchers(self) -> None:
        while self._launchers:
            self._launchers.popitem()[1].close()

    def _measure(self, row: Row, environment: str, measure: _Measure, listener: Listener) -> None:
        if self._cancelled.is_set():
            raise Cancelled
        listener.started(row.repro.name, environment)
        before = row.seconds
        for result in measure(row):
            listener.arrived(result)
        if took := row.seconds - before:
            self._seconds[row.repro.name] = round(took, 2)
        self._note_arrival(row, environment)


def _guess_seconds(repro: Repro) -> float:
    """For a repro that has not run here before."""
    header = repro.header
    if header is None:
        return 0
    hangs = any(part.hangs for part in header.symptom_parts)
    each = header.ranks * (2 if repro.needs_fresh else 0.1) + hangs
    return each * header.attempts * (1 + len(header.remedy))
