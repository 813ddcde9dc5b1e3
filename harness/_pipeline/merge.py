"""Joining parts into one run, which is judged as a plain run would be."""

import contextlib
import tempfile
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import product
from pathlib import Path

from harness._base.errors import BrokenEnvironment, UsageError
from harness._base.shard import Shard, all_shards
from harness._base.terminal import say
from harness._environments.interpreter import Interpreter
from harness._environments.matrix import Environment
from harness._environments.targets import Target
from harness._pipeline.checker import Checker
from harness._pipeline.conclusion import Finished
from harness._pipeline.plan import Plan
from harness._pipeline.task import Task
from harness._rules.handoffs import handoffs_to_make
from harness._rules.judge import judge
from harness._rules.measurement import Measurement
from harness._rules.result import Results
from harness._rules.state import ReproState
from harness._rules.steps import next_step
from harness._runner.executor import Executor
from harness._runner.measure import measure_handoffs, new_measurement
from harness._store.part import Part, PartPlan, read_parts, with_logs_in
from harness._store.records import RecordStore
from harness._store.run_folder import STATE_FOLDER, RunFolder

_TASKS = STATE_FOLDER / "tasks"
_MAX_ROUNDS = 4  # Confirming one side of a flip can put the other side in doubt again.

Perform = Callable[[Sequence[Task], Path], None]  # Runs tasks, and leaves parts in the folder.


class Merger:
    """Collects parts, and expects each of the plan's repros in each of its environments."""

    def __init__(self, plan: Plan, whole: PartPlan, create_folder: Callable[[], RunFolder]) -> None:
        self._plan, self._whole = plan, whole
        self._repros = repros = [repro for repro in plan.repros if repro.name in whole.repros]
        self._options = options = plan.options
        self._store = RecordStore(options.ledger, nightly=options.nightly)
        # The parts have not measured hit rates for a record, so the merge cannot ask for them.
        policy = replace(plan.setup.policy, is_recorded=options.nightly)
        self._states = {r.name: ReproState(r, self._store.records_for(r), policy) for r in repros}
        if options.record and repros:
            self._store.check_writable(repros)
        self.folder = create_folder()
        self.folder.begin()
        self._shards: dict[str, int] = {}  # How many shards each environment has.
        self.why_lost: dict[tuple[str, Shard], str] = {}  # By environment and shard.

    def add(self, parts: Iterable[Part]) -> bool:
        """Add parts, and tell whether they brought anything. Later ones replace earlier ones."""
        offered: dict[tuple[str, str], list[tuple[Measurement, Path]]] = defaultdict(list)
        for part in parts:
            for each in part.plan.environments:
                self._shards.setdefault(each.name, part.plan.shard.total)
            for checked in (each for each in part.checked if each.subject):
                self.folder.save_checked(checked)
            for name, measurement in part.answers():
                offered[name, measurement.environment].append((measurement, part.source))
        added = False
        for (name, environment), offers in offered.items():
            state = self._states[name]
            measurement, source = _reconciled(name, offers)
            earlier = state.measurements.get(environment)
            if earlier is None or earlier.is_alike(measurement):
                measurement = with_logs_in(self.folder.path, name, measurement, source)
                self._states[name] = state.plus(measurement.with_prior(state.records))
                added = True
        return added

    def task(
        self, environment: Environment, shard: Shard, known: Mapping[str, Sequence[Measurement]]
    ) -> Task:
        plan = self._whole.model_copy(update={"environments": (environment,), "shard": shard})
        return Task(plan, self._plan.matrix, self._options.jobs, self._repros, known)

    def gather(self, tasks: Sequence[Task], perform: Perform) -> bool:
        """Have tasks performed, add their parts, and tell whether those brought anything."""
        # A folder that other machines can see. It is kept out of the runs, since nothing is final.
        _TASKS.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=_TASKS, ignore_cleanup_errors=True) as name:
            folder = Path(name).absolute()
            try:
                perform(tasks, folder)
            finally:  # What arrived before Ctrl-C is kept.
                added = self.add(read_parts(folder))
        return added

    def confirm(self, environments: Sequence[Environment], perform: Perform) -> None:
        """Confirm the flips between environments that ran in different parts."""
        try:
            for _ in range(_MAX_ROUNDS):
                tasks = list(self._confirming_tasks(environments))
                if not tasks or not self.gather(tasks, perform):
                    return
        except UsageError as error:  # The flips are then missing, and the rest stands.
            say(f"warning: {error}", err=True)

    def hand_over(self, environments: Sequence[Environment]) -> None:
        """Run here the handoffs whose two sides ran in different parts."""
        targets = {each.name: Target(each) for each in environments}
        headers = [repro.header for repro in self._repros]
        with contextlib.closing(Executor(always_fresh=self._options.fresh)) as executor:
            for name, state in self._states.items():
                wanted = handoffs_to_make(state)
                for side in {side for each in wanted for side in each.handoff or ()}:
                    found = targets[side].prepare(headers, executor.cancelled)
                    state = state.plus(_placed_here(state, side, found))
                state = measure_handoffs(state, executor, self.folder)
                why = "this machine lacks the build of one side; run its environments together"
                unmade = (each for each in wanted if each.environment not in state.measurements)
                self._states[name] = state.plus(*(each.without_answer(why) for each in unmade))

    def finish(self, work: Callable[[], None] = lambda: None) -> Finished:
        """Do the remaining work and checks. What has arrived is judged even after a signal."""
        signalled = False
        try:
            work()
        except KeyboardInterrupt:
            signalled = True
        order = [environment.name for environment in self._whole.environments]
        arrived = []
        for place, name in enumerate(sorted(self._states)):
            state = self._states[name]
            lost = [] if signalled else [each for each in order if each not in state.measurements]
            state = state.plus(*(self._lost(environment, place) for environment in lost))
            results_of_repro = judge(state)
            for result in (results_of_repro[e] for e in _in_order(results_of_repro, order)):
                self.folder.save(result, state.measurements[result.environment])
                arrived.append(result)
        checker = Checker(self._plan, self.folder)
        try:
            checker.check_the_rest(() if signalled else self._whole.subjects, arrived)
        except KeyboardInterrupt:
            signalled = True
        finally:
            checker.close()
        results = Results(
            current=self._whole.current, interrupted=signalled, results=tuple(arrived)
        )
        return Finished(self.folder, results, checker, signalled, self._record)

    def _record(self) -> None:
        self._store.record(self._states.values())

    def _confirming_tasks(self, environments: Sequence[Environment]) -> Iterator[Task]:
        for environment, shard in product(environments, all_shards(self._whole.shard.total)):
            states = (self._states[name] for name in shard.of(self._states))
            known = {
                state.repro.name: list(state.measurements.values())
                for state in states
                if environment.name in state.measurements and next_step(state, [environment.name])
            }
            if known:
                yield self.task(environment, shard, known)

    def _lost(self, environment: str, place: int) -> Measurement:
        shard = Shard.holding(place, self._shards.get(environment, self._whole.shard.total))
        why = self.why_lost.get(
            (environment, shard),
            f"shard {shard} of {environment} was lost, cancelled or interrupted",
        )
        return Measurement.unanswered(environment, why)


def _in_order(environments: Collection[str], order: Sequence[str]) -> list[str]:
    """Put environments in the plan's order, and the handoffs after them."""
    return [each for each in order if each in environments] + sorted(set(environments) - {*order})


def _placed_here(
    state: ReproState, environment: str, found: Interpreter | BrokenEnvironment
) -> Measurement:
    """Give a part's measurement this machine's interpreter, or none if that is another build."""
    theirs, ours = state.measurements[environment], new_measurement(state, environment, found)
    can_run = theirs.is_alike(ours) and not ours.trial.total.is_cut_short
    return theirs.model_copy(update={"python": ours.python if can_run else None})


def _reconciled(name: str, offers: Sequence[tuple[Measurement, Path]]) -> tuple[Measurement, Path]:
    """Make one measurement of a part that ran twice. A broken environment is no disagreement."""
    offers = [offer for offer in offers if offer[0].build] or offers
    best, source = max(offers, key=lambda o: (o[0].trial.fresh.attempts, o[0].trial.total.attempts))
    if all(best.is_alike(other) and _summary(best) == _summary(other) for other, _ in offers):
        return best, source
    outcomes = " and ".join(sorted({f"'{other.outcome}'" for other, _ in offers}))
    why = f"{name} ran more than once in {best.environment}, and the runs disagree ({outcomes})"
    return best.without_answer(why), source


def _summary(measurement: Measurement) -> object:
    return measurement.outcome, measurement.trial.ranks_disagree, measurement.remedy_outcomes
