"""A run that is planned first, and then made here, as one shard, or on Slurm."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

from harness._base.errors import BrokenEnvironment
from harness._base.shard import Shard, all_shards
from harness._base.terminal import say
from harness._environments.builder import Builder
from harness._environments.matrix import BuiltForTasks, Environment
from harness._environments.targets import Target
from harness._pipeline.checker import Checker, upgrades_of
from harness._pipeline.conclusion import Finished
from harness._pipeline.merge import Merger
from harness._pipeline.plan import Plan
from harness._pipeline.pytest_session import perform, select
from harness._pipeline.slurm import require_slurm, run_array
from harness._pipeline.task import Task
from harness._rules.measurement import Measurement
from harness._rules.result import Results
from harness._store.part import PartPlan, as_json
from harness._store.run_folder import RunFolder


class PlannedRun:
    """Selects the repros and subjects before any folder is made."""

    def __init__(self, plan: Plan) -> None:
        options, matrix = plan.options, plan.matrix
        shard = (
            Shard(1, matrix.slurm.shards) if options.shard is None else Shard.parse(options.shard)
        )
        if options.slurm:
            require_slurm()
        selected = select(plan)
        self._repros = [repro for repro in plan.repros if repro.name in selected]
        self._plan = replace(plan, setup=replace(plan.setup, all_repros=self._repros))
        environments = [target.environment for target in plan.setup.targets]
        # An environment that is no upgrade has no items of checks, but another part's may.
        subjects = [s for s in plan.offered_subjects if s in selected or not plan.keyword]
        self.whole = PartPlan.of(
            plan.paths, self._repros, environments, options, matrix, shard, subjects
        )

    def folder(self) -> RunFolder:
        """Return the folder to resume, or a new one. A shard resumes only its own."""
        options = self._plan.options
        last = RunFolder.latest() if options.resume else None
        if last and (options.slurm or self.whole.is_saved_in(last)):
            return last
        return RunFolder.create()

    def _in_folder(self, folder: RunFolder) -> Plan:
        return replace(self._plan, setup=replace(self._plan.setup, folder=folder))

    def run_here(self, folder: RunFolder) -> Finished:
        return perform(self._in_folder(folder))

    def run_shard(self, *, stop_early: bool = False) -> Finished:
        folder, whole = self.folder(), self.whole
        whole.save(folder)
        # A check compares two environments. Where a part lacks one, the merge makes the check.
        has_both = self._plan.current in self._plan.setup.targets and any(upgrades_of(self._plan))
        own = {*whole.shard.of(whole.repros), *whole.shard.of(whole.subjects if has_both else ())}
        plan = replace(self._in_folder(folder), keyword=None, only=own)
        if own:
            finished = perform(plan, stop_early=stop_early)
        else:
            say(f"Shard {whole.shard} is empty: there are more shards than repros")
            results = Results(current=whole.current, results=())
            finished = Finished(folder, results, Checker(plan, folder))
        return replace(finished, more_json=as_json(whole, folder) if plan.options.json else {})

    def run_on_slurm(self, create_folder: Callable[[], RunFolder]) -> Finished:
        merger = Merger(self._plan, self.whole, create_folder)

        def on_slurm(tasks: Sequence[Task], folder: Path) -> None:
            ends = run_array(tasks, folder, self._plan.matrix.slurm, merger.folder.path / ".slurm")
            for task, end in zip(tasks, ends, strict=True):
                name, shard = task.environment.name, task.plan.shard
                merger.why_lost.setdefault((name, shard), f"shard {shard} of {name}: {end}")

        def work() -> None:
            built = (self._built(target, merger) for target in self._plan.setup.targets)
            environments = list(filter(None, built))
            if tasks := self._first_tasks(environments, merger):
                merger.gather(tasks, on_slurm)
                merger.confirm(environments, on_slurm)
                merger.hand_over(environments)

        return merger.finish(work)

    def _built(self, target: Target, merger: Merger) -> Environment | None:
        """Build an environment here, since tasks would race to do it and may be offline."""
        environment = target.environment
        if environment.interpreter:
            return environment
        dependencies = target.dependencies_of([repro.header for repro in self._repros])
        try:
            executable = Builder(environment).provide(dependencies).executable
        except BrokenEnvironment as error:
            for shard in all_shards(self.whole.shard.total):
                merger.why_lost[environment.name, shard] = str(error)
            return None
        return BuiltForTasks(name=environment.name, interpreter=executable)

    def _first_tasks(self, environments: Sequence[Environment], merger: Merger) -> list[Task]:
        """Return a task for each environment and shard, with what a resumed run already has."""
        had: dict[tuple[str, str], list[Measurement]] = defaultdict(list)
        for result, measurement in merger.folder.saved():
            had[result.repro, result.environment].append(measurement)
        return [
            merger.task(environment, shard, {name: had[name, environment.name] for name in names})
            for environment in environments
            for shard in all_shards(self.whole.shard.total)
            if (names := shard.of(self.whole.repros))
        ]
