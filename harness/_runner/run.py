"""A run: the selected repros, side by side, in one environment after another."""

import contextlib
import threading
from collections import defaultdict
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from dataclasses import dataclass, field

from harness._base.errors import BrokenEnvironment, Cancelled, UsageError
from harness._base.options import Options
from harness._base.versions import release_of
from harness._catalogue.discovery import is_bundled
from harness._catalogue.repro import Repro
from harness._environments.interpreter import Interpreter
from harness._environments.targets import Target
from harness._report.progress import Progress
from harness._rules.judge import judge
from harness._rules.measurement import Measurement
from harness._rules.outcome import OBSERVED
from harness._rules.policy import Policy
from harness._rules.records import is_stale
from harness._rules.result import Result, Results
from harness._rules.state import ReproState
from harness._runner.executor import Executor
from harness._runner.left_out import LeftOut
from harness._runner.measure import measure, measure_handoffs, new_measurement
from harness._store.earlier_runs import (
    remember_run_by,
    remember_seconds,
    remembered_seconds,
    repros_run_by,
)
from harness._store.records import RecordStore
from harness._store.run_folder import RunFolder

_WAITING_JOBS = 14  # How many more repros may be under way, as long as they only wait.


class RunFailed(Exception):
    """A fault of ours ended the run."""


@dataclass(frozen=True)
class Setup:
    """Everything that a run is given besides its repros."""

    targets: Sequence[Target]
    options: Options
    policy: Policy
    progress: Progress
    # These are for a run that is one part of a larger one.
    folder: RunFolder | None = None
    all_repros: Sequence[Repro] = ()  # So that every part builds the same environment.
    known: Mapping[str, Sequence[Measurement]] = field(default_factory=dict)  # By repro.


class Run:
    """Runs repros in the background after `start`. The caller must call `finish`."""

    def __init__(self, work: Mapping[Target, Sequence[Repro]], setup: Setup) -> None:
        self._work, self._setup = work, setup
        self._options = options = setup.options
        self._thread = threading.Thread(target=self._work_through, name="repro-run")
        self._failure: BaseException | None = None

        repros = {repro.name: repro for selected in work.values() for repro in selected}
        self._executor = Executor(options.jobs, always_fresh=options.fresh, scripts=len(repros))
        self._store = RecordStore(options.ledger, nightly=options.nightly)
        self._states = {
            name: ReproState(repro, self._store.records_for(repro), setup.policy)
            for name, repro in repros.items()
        }
        if options.record and repros:
            self._store.check_writable(repros.values())
        self._results: dict[str, dict[str, Result]] = {name: {} for name in repros}
        self._awaited: dict[str, set[str]] = defaultdict(set)  # Each repro's environments.
        for target, selected in work.items():
            for repro in selected:
                self._awaited[repro.name].add(target.name)
        self._arrival = threading.Condition()
        self._left_out = LeftOut(self._prepare, setup.progress)
        # Earlier measurements to go on from, if the build turns out to be the same.
        self._resumable: dict[tuple[str, str], Measurement] = {}
        self._of_other_steps: list[Result] = []
        given = setup.folder or (options.resume and RunFolder.latest())
        self.folder = given or RunFolder.create(options.step_of)
        self._load_earlier_steps()
        self._load_other_parts()
        self.folder.begin()

    def start(self) -> None:
        self._thread.start()

    def results_of(self, repro: str) -> list[Result]:
        """Wait for a repro's results, in every environment and across them."""
        with self._arrival:
            while not self._arrival.wait_for(lambda: not self._awaited[repro], 0.1):
                self._raise_failure()
        return list(self._results[repro].values())

    def wait(self) -> None:
        """Wait until no repro is running."""
        self._thread.join()
        self._raise_failure()

    def _raise_failure(self) -> None:
        if isinstance(self._failure, UsageError | OSError):
            raise self._failure
        if self._failure:
            raise RunFailed from self._failure

    @property
    def results(self) -> Results:
        arrived = (r for name in sorted(self._results) for r in self._results[name].values())
        return Results(
            current=self._setup.policy.current,
            interrupted=any(self._awaited.values()),
            results=(*self._of_other_steps, *arrived),
            left_out=self._left_out.counts,
        )

    def finish(self) -> None:
        """Stop what still runs, and remember how long each repro took."""
        self._executor.cancelled.set()
        if self._thread.is_alive():
            self._thread.join()
        seconds = self._executor.seconds
        paths = {name: state.repro.file.path for name, state in self._states.items()}
        remember_seconds({name: round(seconds[p], 2) for name, p in paths.items() if p in seconds})
        for target in self._work:
            if target.environment.is_teams_interpreter and target.interpreter:
                own = (r for r in self.results.results if r.environment == target.name)
                ran = (result.repro for result in own if result.outcome in OBSERVED)
                remember_run_by(target.interpreter.executable, ran)
        if self._options.record:
            self.record()

    def record(self) -> None:
        self._store.record(self._states.values())

    def _load_earlier_steps(self) -> None:
        """Take over what an earlier step, or an interrupted try, of this run left in its folder."""
        moving = {target.name for target in self._work if target.environment.moves}
        names = {target.name for target in self._work}
        for result, measurement in self.folder.saved():
            name, environment = result.repro, result.environment
            state = self._states.get(name)
            if state is None or is_stale(measurement.fingerprint, state.repro.fingerprint):
                # Nothing can go on from such a result, but the last step answers for every step.
                if self._options.step_of and result.reader not in names:
                    self._of_other_steps.append(result)
                continue
            is_awaited = environment in self._awaited[name]
            if is_awaited and environment in moving:
                self._resumable[name, environment] = measurement
            elif result.outcome != "error" or not is_awaited:
                self._states[name] = state.plus(measurement)
                self._results[name][environment] = result
                self._awaited[name].discard(environment)

    def _load_other_parts(self) -> None:
        for name in self._states:
            for measurement in self._setup.known.get(name, ()):
                if measurement.environment in self._awaited[name]:
                    self._resumable[name, measurement.environment] = measurement
                else:  # Another task confirms this measurement, so here it gets no interpreter.
                    elsewhere = measurement.model_copy(update={"python": None})
                    self._states[name] = self._states[name].plus(elsewhere)

    def _work_through(self) -> None:
        targets = list(self._work)
        try:
            if self._options.needs_every_environment:
                self._prepare_all()
            for index, target in enumerate(targets):
                if self._options.unrecorded:
                    self._run_unrecorded(target, targets[:index])
                else:
                    self._run_environment(target)
                # Confirming a flip needs both sides. So the previous environment had to stay
                # until now, and `current` must stay to the end.
                for done in targets[:index]:
                    if done.name != self._setup.policy.current:
                        done.free()
            with self._arrival:  # Until now, a flip could have needed what was left out.
                for name, awaited in self._awaited.items():
                    awaited -= {each for each in awaited if self._left_out.has(name, each)}
                self._arrival.notify_all()
        except Cancelled:
            pass
        except BaseException as error:
            self._failure = error
        finally:
            for target in targets:
                target.free()

    def _prepare(self, target: Target) -> Interpreter | BrokenEnvironment:
        # For every selected repro, not only the awaited ones, so a resumed run builds the same.
        headers = [repro.header for repro in self._setup.all_repros or self._work[target]]
        announce, free = self._setup.progress.announce, self._options.free
        return target.prepare(headers, self._executor.cancelled, announce, temporary=free)

    def _prepare_all(self) -> None:
        """Fail early: try what needs no download, and then the newest, which may not exist."""
        targets = reversed(list(self._work))
        for target in sorted(targets, key=lambda each: not each.environment.interpreter):
            if isinstance(error := self._prepare(target), BrokenEnvironment):
                raise UsageError(str(error))

    def _run_unrecorded(self, target: Target, earlier: Sequence[Target]) -> None:
        """Run what the ledger lacks here, and then the recorded side of each flip that needs it."""
        self._left_out.choose(target, [self._states[repro.name] for repro in self._work[target]])
        self._left_out.take_back(target, self._states)
        self._run_environment(target)
        so_far = [target, *reversed(earlier)]
        while needed := next(
            (t for t in so_far if self._left_out.take_back(t, self._states)), None
        ):
            self._run_environment(needed)

    def _run_environment(self, target: Target) -> None:
        awaited = [r for r in self._work[target] if target.name in self._awaited[r.name]]
        repros = [repro for repro in awaited if not self._left_out.has(repro.name, target.name)]
        if not repros:
            return
        interpreter = self._prepare(target)
        seconds = remembered_seconds()
        repros.sort(key=lambda repro: -seconds.get(repro.name, _guess_seconds(repro)))
        jobs = self._executor.jobs
        workers = 1 if jobs == 1 else jobs + _WAITING_JOBS
        with contextlib.ExitStack() as cleanup, ThreadPoolExecutor(workers, "repro") as pool:
            cleanup.callback(self._executor.end_warm_parents)
            futures = [pool.submit(self._run_repro, r.name, target, interpreter) for r in repros]
            for future in as_completed(futures):
                if future.exception():
                    self._executor.cancelled.set()
                    future.result()
        if self._options.record:
            self.record()

    def _run_repro(
        self, name: str, target: Target, interpreter: Interpreter | BrokenEnvironment
    ) -> None:
        if self._executor.cancelled.is_set():
            raise Cancelled
        state, progress = self._states[name], self._setup.progress
        measurement = new_measurement(state, target.name, interpreter)
        if _never_ran_here(state, target, measurement):
            measurement = measurement.model_copy(update={"never_ran_here": True})
        if resumed := _resumed(self._resumable.get((name, target.name)), measurement):
            measurement, progress = resumed, Progress()  # Shown before, so shown no more.
        progress.started(name, target.name)
        state = measure(state, measurement, self._executor, self.folder)
        state = measure_handoffs(state, self._executor, self.folder)
        self._states[name], earlier = state, self._results[name]
        self._results[name] = judge(state)
        for environment, result in self._results[name].items():
            if result != earlier.get(environment):
                self.folder.save(result, state.measurements[environment])
                progress.arrived(result)
        with self._arrival:
            self._awaited[name].discard(target.name)
            self._arrival.notify_all()


def _never_ran_here(state: ReproState, target: Target, new: Measurement) -> bool:
    """Tell whether a team's interpreter skips a repro that only our build of its release has run.

    An unnamed interpreter is named after its release, and so is compared with the bundled records.
    """
    if new.outcome != "skipped" or not (new.build and new.python) or state.policy.mode != "run":
        return False
    has_no_name = target.name == str(release_of(new.build.torch))
    if not (has_no_name and target.environment.is_teams_interpreter):
        return False
    return is_bundled(state.repro.name) and state.repro.name not in repros_run_by(new.python)


def _resumed(earlier: Measurement | None, new: Measurement) -> Measurement | None:
    """Return an earlier measurement of the same build, unless it or the new one is cut short."""
    if earlier is None or earlier.trial.total.is_cut_short or new.trial.total.is_cut_short:
        return None
    return earlier.model_copy(update={"python": new.python}) if earlier.is_alike(new) else None


def _guess_seconds(repro: Repro) -> float:
    """Guess how long a repro takes that has not run here before."""
    header = repro.header
    hangs = any(part.hangs for part in header.symptom_parts)
    each = header.ranks * (2 if repro.needs_fresh else 0.1) + hangs
    return each * header.attempts * (1 + len(header.remedy))
