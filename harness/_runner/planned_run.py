"""Carrying out a run: in this process, as one shard of it, or on Slurm."""

import threading
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from harness._base.errors import INTERRUPTED, BrokenEnvironment, UsageError
from harness._base.options import Options
from harness._base.shard import Shard, all_shards
from harness._base.terminal import say
from harness._environments.builder import Builder
from harness._environments.matrix import Environment, Matrix
from harness._environments.targets import Target
from harness._report.progress import Display
from harness._rules.measurement import Measurement
from harness._rules.result import Results
from harness._rules.verdict import exit_status
from harness._runner.measure import Repro
from harness._runner.merge import Merger
from harness._runner.pytest_items import Engine
from harness._runner.pytest_session import drive, read_repros, select
from harness._runner.run import Briefing
from harness._runner.slurm import require_slurm, run_array
from harness._runner.task import Task
from harness._store.part import Plan, as_json
from harness._store.run_folder import RunFolder


@dataclass(frozen=True)
class Finished:
    folder: RunFolder
    results: Results
    signalled: bool
    record: Callable[[], None] = lambda: None

    def status(self, options: Options) -> int:
        if self.signalled:
            return INTERRUPTED
        answers = [(result.outcome, result.change) for result in self.results.results]
        if options.shard:  # Only the whole can tell that everything was skipped.
            answers.append(("passes", "same"))
        return exit_status(answers, strict=options.strict, is_whole=not self.results.interrupted)


class Spread:
    """It checks the options and selects the repros before anything is made."""

    def __init__(
        self,
        paths: Sequence[Path],
        options: Options,
        matrix: Matrix,
        display: Display,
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
        self._display = display
        repros = read_repros(paths)
        engine = Engine(options, matrix, display, targets)
        self._targets = engine.targets
        self._repros = select(repros, engine, keyword)
        environments = [target.environment for target in self._targets]
        self.plan = Plan.of(paths, self._repros, environments, options, matrix, shard)

    def folder(self) -> RunFolder:
        """A shard resumes only itself."""
        last = RunFolder.latest() if self._options.resume else None
        if last and (self._options.slurm or self.plan.is_saved_in(last)):
            return last
        return RunFolder.create()

    def run_here(self, folder: RunFolder) -> Finished:
        return self._drive(self._repros, folder, self._options)

    def run_shard(self, *, stop_early: bool = False) -> Finished:
        folder = self.folder()
        self.plan.save(folder)
        names = set(self.plan.shard.of(self.plan.repros))
        if own := [repro for repro in self._repros if repro.name in names]:
            finished = self._drive(own, folder, replace(self._options, json=None), stop_early)
        else:
            say(f"Shard {self.plan.shard} is empty: there are more shards than repros")
            finished = Finished(folder, Results(current=self._matrix.current, results=()), False)
            folder.save_all(finished.results)
        if self._options.json:
            self._options.json.write_text(as_json(finished.results, self.plan, folder), "utf-8")
        return finished

    def run_on_slurm(self, create_folder: Callable[[], RunFolder]) -> Finished:
        merger = Merger(self.plan, self._repros, self._options, self._matrix, create_folder)

        def perform(tasks: Sequence[Task], folder: Path) -> None:
            ends = run_array(tasks, folder, self._matrix.slurm, merger.folder.path / ".slurm")
            for task, end in zip(tasks, ends, strict=True):
                name, shard = task.environment.name, task.plan.shard
                merger.troubles.setdefault((name, shard), f"shard {shard} of {name}: {end}")

        def work() -> None:
            environments = list(filter(None, (self._built(t, merger) for t in self._targets)))
            if tasks := self._first_tasks(environments, merger):
                merger.gather(tasks, perform)
                merger.confirm(environments, perform)

        return conclude(merger, work, self._options)

    def _drive(
        self, repros: Sequence[Repro], folder: RunFolder, options: Options, stop_early: bool = False
    ) -> Finished:
        briefing = Briefing(folder, self._repros)
        engine = Engine(options, self._matrix, self._display, self._targets, briefing)
        run, signalled = drive(repros, engine, self._display, stop_early=stop_early)
        return Finished(folder, run.results, signalled, run.record)

    def _built(self, target: Target, merger: Merger) -> Environment | None:
        """Here and once: tasks would race, could get different builds, and may be offline."""
        environment = target.environment
        if environment.interpreter:
            return environment
        dependencies = {each for r in self._repros if r.header for each in r.header.dependencies}
        try:
            builder = Builder(environment, cancelled=threading.Event(), announce=say)
            executable = builder.provide(dependencies).executable
        except BrokenEnvironment as error:
            for shard in all_shards(self.plan.shard.total):
                merger.troubles[environment.name, shard] = str(error)
            return None
        return Environment(name=environment.name, interpreter=executable)

    def _first_tasks(self, environments: Sequence[Environment], merger: Merger) -> list[Task]:
        """One for each environment and shard. In a resumed run, each goes on from what it had."""
        had: dict[tuple[str, str], list[Measurement]] = defaultdict(list)
        for result, here in merger.folder.saved():
            had[result.repro, result.environment].append(here)
        return [
            merger.task(environment, shard, {name: had[name, environment.name] for name in names})
            for environment in environments
            for shard in all_shards(self.plan.shard.total)
            if (names := shard.of(self.plan.repros))
        ]


def conclude(merger: Merger, work: Callable[[], None], options: Options) -> Finished:
    """Do the work, and keep what has arrived even if a signal ends it."""
    signalled = False
    try:
        work()
    except KeyboardInterrupt:
        signalled = True
    results = merger.finish(interrupted=signalled)
    if options.json:
        options.json.write_text(results.model_dump_json(indent=1), "utf-8")
    return Finished(merger.folder, results, signalled, merger.record)


def _refuse_what_does_not_combine(options: Options) -> None:
    if options.shard is not None and options.slurm:
        raise UsageError("--slurm makes its own shards; set 'slurm: {shards: N}' in matrix.yaml")
    if options.shard is not None and options.record:
        raise UsageError("a shard does not record; use 'repro merge --record'")
    if options.slurm and options.free:
        raise UsageError("--slurm needs every environment at once, so it cannot --free them")
