"""Parts into one run: one measurement for each cell, judged as a plain run would judge it."""

import tempfile
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from itertools import product
from pathlib import Path
from typing import NoReturn

from harness._base.errors import UsageError
from harness._base.options import Options
from harness._base.shard import Shard, all_shards
from harness._base.terminal import say
from harness._environments.matrix import Environment, Matrix
from harness._rules.attempts import Trial
from harness._rules.measurement import Measurement
from harness._rules.result import Results
from harness._runner.measure import Bench, Repro, Row
from harness._runner.task import Task
from harness._store.ledger import Ledgers
from harness._store.part import Part, Plan, read_parts
from harness._store.part_logs import with_logs_in
from harness._store.run_folder import STATE_FOLDER, RunFolder

_TASKS = STATE_FOLDER / "tasks"
_MAX_ROUNDS = 4  # Confirming one side of a flip can put the other in debt again.

Perform = Callable[[Sequence[Task], Path], None]  # It leaves parts in the folder.


class Merger:
    """It expects each of the plan's repros in each of its environments."""

    def __init__(
        self,
        plan: Plan,
        repros: Sequence[Repro],
        options: Options,
        matrix: Matrix,
        create_folder: Callable[[], RunFolder],
    ) -> None:
        self._plan = plan
        self._repros = repros
        self._options = options
        self._matrix = matrix
        self._ledgers = Ledgers(repros, options)
        self.folder = create_folder()
        self.folder.begin()
        bench = Bench(matrix, self.folder, options.fresh, _no_launcher, options.nightly)
        self._rows = {repro.name: Row(repro, self._ledgers.of(repro), bench) for repro in repros}
        self._shards: dict[str, int] = {}  # How many each environment was split into.
        self.troubles: dict[tuple[str, Shard], str] = {}  # Why an environment's shard gave nothing.

    def add(self, parts: Iterable[Part]) -> bool:
        """Whether they brought anything. Later parts go on from earlier ones, so replace them."""
        offered: dict[tuple[str, str], list[tuple[Measurement, Path]]] = defaultdict(list)
        for part in parts:
            for each in part.plan.environments:
                self._shards.setdefault(each.name, part.plan.shard.total)
            for name, here in part.answers():
                offered[name, here.environment].append((here, part.source))
        added = False
        for (name, environment), offers in offered.items():
            row = self._rows[name]
            here, source = _reconciled(name, offers)
            earlier = row.measurements.get(environment)
            if earlier is None or earlier.is_alike(here):
                here = with_logs_in(self.folder.path, name, here, source)
                row.measurements[environment] = row.placed(here)
                added = True
        return added

    def task(
        self, environment: Environment, shard: Shard, known: Mapping[str, Sequence[Measurement]]
    ) -> Task:
        plan = self._plan.model_copy(update={"environments": (environment,), "shard": shard})
        return Task(plan, self._matrix, self._options.jobs, self._repros, known)

    def gather(self, tasks: Sequence[Task], perform: Perform) -> bool:
        # Where other machines see it, but not among the runs: nothing in it is final.
        _TASKS.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=_TASKS, ignore_cleanup_errors=True) as name:
            folder = Path(name).absolute()
            try:
                perform(tasks, folder)
            finally:  # What arrived before Ctrl-C is kept.
                added = self.add(read_parts(folder))
        return added

    def confirm(self, environments: Sequence[Environment], perform: Perform) -> None:
        """Have the attempts made that no part could know to be owed."""
        try:
            for _ in range(_MAX_ROUNDS):
                tasks = list(self._confirming_tasks(environments))
                if not tasks or not self.gather(tasks, perform):
                    return
        except UsageError as error:  # It must cost only the flips.
            say(f"warning: {error}", err=True)

    def finish(self, *, interrupted: bool) -> Results:
        for place, name in enumerate(sorted(self._rows)):
            row = self._rows[name]
            _withdraw_unconfirmed(row)
            for environment in () if interrupted else self._plan.environments:
                if environment.name not in row.measurements:
                    row.measurements[environment.name] = self._lost(environment.name, place)
            row.judge_all()
        order = [environment.name for environment in self._plan.environments]
        arrived = [result for row in self._rows.values() for result in row.results.values()]
        arrived.sort(key=lambda result: (result.repro, order.index(result.environment)))
        results = Results(
            current=self._matrix.current, interrupted=interrupted, results=tuple(arrived)
        )
        self.folder.save_all(results)
        return results

    def record(self) -> None:
        self._ledgers.record(self._rows.values())

    def _confirming_tasks(self, environments: Sequence[Environment]) -> Iterator[Task]:
        owing = {name: _owing(row) for name, row in self._rows.items()}
        for environment, shard in product(environments, all_shards(self._plan.shard.total)):
            names = (name for name in shard.of(owing) if environment.name in owing[name])
            if known := {name: list(self._rows[name].measurements.values()) for name in names}:
                yield self.task(environment, shard, known)

    def _lost(self, environment: str, place: int) -> Measurement:
        shard = Shard.holding(place, self._shards.get(environment, self._plan.shard.total))
        why = self.troubles.get(
            (environment, shard),
            f"shard {shard} of {environment} was lost, cancelled or interrupted",
        )
        return Measurement(environment=environment, trial=Trial.without_running("error", why))


def _reconciled(name: str, offers: Sequence[tuple[Measurement, Path]]) -> tuple[Measurement, Path]:
    """A part that was run twice. Where the environment was broken, it has said nothing."""
    offers = [offer for offer in offers if offer[0].build] or offers
    here, source = max(offers, key=lambda o: (o[0].trial.fresh.attempts, o[0].trial.total.attempts))
    if all(here.is_alike(other) and _said(here) == _said(other) for other, _ in offers):
        return here, source
    outcomes = " and ".join(sorted({f"'{other.outcome}'" for other, _ in offers}))
    why = f"{name} ran more than once in {here.environment}, and the runs disagree ({outcomes})"
    return _without_answer(here, why), source


def _said(here: Measurement) -> object:
    remedies = {key: trial.confirmed_outcome for key, trial in here.remedies.items()}
    return here.outcome, here.trial.ranks_disagree, remedies


def _owing(row: Row) -> list[str]:
    return [name for name, here in row.measurements.items() if row.owed(here, row.measurements)]


def _withdraw_unconfirmed(row: Row) -> None:
    while owing := _owing(row):
        for environment in owing:
            here = row.measurements[environment]
            row.measurements[environment] = _without_answer(
                here,
                f"{row.repro.name} was '{here.outcome}' in {environment}, but that flip could not "
                "be confirmed on the same build; run its environments together",
            )


def _without_answer(here: Measurement, why: str) -> Measurement:
    return here.model_copy(update={"trial": Trial.without_running("error", why), "remedies": {}})


def _no_launcher(python: str) -> NoReturn:
    raise AssertionError("only tasks make attempts")
