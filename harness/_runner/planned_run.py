"""A run that is planned first, and then made here, as one shard, or on Slurm."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

from harness._base.errors import BrokenEnvironment, UsageError
from harness._base.files import write_output
from harness._base.options import Options
from harness._base.shard import Shard, all_shards
from harness._base.terminal import say
from harness._catalogue.discovery import read_repros
from harness._environments.builder import Builder
from harness._environments.matrix import Environment
from harness._environments.targets import Target, choose_targets
from harness._pipeline.matrix import Matrix
from harness._report.progress import Progress
from harness._rules.measurement import Measurement
from harness._rules.result import Results
from harness._runner.merge import Merger
from harness._runner.pytest_session import Finished, run_repros, select
from harness._runner.run import Setup
from harness._runner.slurm import require_slurm, run_array
from harness._runner.task import Task
from harness._store.part import Plan, as_json
from harness._store.run_folder import RunFolder


class PlannedRun:
    """Checks the options and selects the repros before any folder is made."""

    def __init__(
        self,
        paths: Sequence[Path],
        options: Options,
        matrix: Matrix,
        progress: Progress,
        keyword: str | None,
        targets: Sequence[Target] = (),
    ) -> None:
        _refuse_what_does_not_combine(options)
        shard = (
            Shard(1, matrix.slurm.shards) if options.shard is None else Shard.parse(options.shard)
        )
        if options.slurm:
            require_slurm()
        self._options = options
        self._matrix = matrix
        repros = read_repros(paths)
        targets = targets or choose_targets(options, matrix)
        setup = Setup(targets, options, matrix.policy(nightly=options.nightly), progress)
        self.repros = select(repros, setup, keyword)
        self._setup = replace(setup, all_repros=self.repros)
        self.targets = targets
        environments = [target.environment for target in targets]
        self.plan = Plan.of(paths, self.repros, environments, options, matrix, shard)

    def folder(self) -> RunFolder:
        """Return the folder to resume, or a new one. A shard resumes only its own."""
        last = RunFolder.latest() if self._options.resume else None
        if last and (self._options.slurm or self.plan.is_saved_in(last)):
            return last
        return RunFolder.create()

    def run_here(self, folder: RunFolder) -> Finished:
        return run_repros(self.repros, replace(self._setup, folder=folder))

    def run_shard(self, *, stop_early: bool = False) -> Finished:
        folder = self.folder()
        self.plan.save(folder)
        names = set(self.plan.shard.of(self.plan.repros))
        if own := [repro for repro in self.repros if repro.name in names]:
            setup = replace(self._setup, folder=folder, options=replace(self._options, json=None))
            finished = run_repros(own, setup, stop_early=stop_early)
        else:
            say(f"Shard {self.plan.shard} is empty: there are more shards than repros")
            finished = Finished(folder, Results(current=self._matrix.current, results=()), False)
            folder.save_all(finished.results)
        if self._options.json:
            write_output(self._options.json, as_json(finished.results, self.plan, folder))
        return finished

    def run_on_slurm(self, create_folder: Callable[[], RunFolder]) -> Finished:
        merger = Merger(self.plan, self.repros, self._options, self._matrix, create_folder)

        def perform(tasks: Sequence[Task], folder: Path) -> None:
            ends = run_array(tasks, folder, self._matrix.slurm, merger.folder.path / ".slurm")
            for task, end in zip(tasks, ends, strict=True):
                name, shard = task.environment.name, task.plan.shard
                merger.why_lost.setdefault((name, shard), f"shard {shard} of {name}: {end}")

        def work() -> None:
            built = (self._built(target, merger) for target in self._setup.targets)
            environments = list(filter(None, built))
            if tasks := self._first_tasks(environments, merger):
                merger.gather(tasks, perform)
                merger.confirm(environments, perform)
                merger.hand_over(environments)

        return merger.finish(work)

    def _built(self, target: Target, merger: Merger) -> Environment | None:
        """Build an environment here, since tasks would race to do it and may be offline."""
        environment = target.environment
        if environment.interpreter:
            return environment
        dependencies = target.dependencies_of([repro.header for repro in self.repros])
        try:
            executable = Builder(environment).provide(dependencies).executable
        except BrokenEnvironment as error:
            for shard in all_shards(self.plan.shard.total):
                merger.why_lost[environment.name, shard] = str(error)
            return None
        return Environment(name=environment.name, interpreter=executable)

    def _first_tasks(self, environments: Sequence[Environment], merger: Merger) -> list[Task]:
        """Return a task for each environment and shard, with what a resumed run already has."""
        had: dict[tuple[str, str], list[Measurement]] = defaultdict(list)
        for result, measurement in merger.folder.saved():
            had[result.repro, result.environment].append(measurement)
        return [
            merger.task(environment, shard, {name: had[name, environment.name] for name in names})
            for environment in environments
            for shard in all_shards(self.plan.shard.total)
            if (names := shard.of(self.plan.repros))
        ]


def _refuse_what_does_not_combine(options: Options) -> None:
    if options.shard is not None and options.slurm:
        raise UsageError("--slurm makes its own shards; set 'slurm: {shards: N}' in matrix.yaml")
    if options.shard is not None and options.record:
        raise UsageError("a shard does not record; use 'repro merge --record'")
    if options.slurm and options.free:
        raise UsageError("--slurm needs every environment at once, so it cannot --free them")
