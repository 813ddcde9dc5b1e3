"""Calling pytest from a command, with our own choice of files and our own display."""

import os
from collections.abc import Callable, Generator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from unittest import mock

import pytest

from harness._base.errors import INTERRUPTED, UsageError
from harness._base.options import Options
from harness._catalogue.repro import Repro
from harness._code.touches import Findings, status_of_run
from harness._jobs.rules.result import with_jobs
from harness._report.progress import Progress
from harness._rules.result import Result, Results
from harness._runner.pytest_items import Engine, ReproCollector, ReproItem
from harness._runner.run import Setup
from harness._store.run_folder import RunFolder


@dataclass(frozen=True)
class Finished:
    """A run that has ended, whether it was made here, in shards or on Slurm."""

    folder: RunFolder
    results: Results
    signalled: bool
    record: Callable[[], None] = lambda: None

    def status(
        self,
        options: Options,
        results: Sequence[Result] | None = None,
        findings: Mapping[str, Findings] | None = None,
    ) -> int:
        """Return the exit status for its own results, or for those given."""
        if self.signalled:
            return INTERRUPTED
        status = status_of_run(
            self.results.results if results is None else results,
            findings or {},
            strict=options.strict,
            is_whole=not self.results.interrupted,
            is_part=bool(options.shard or self.results.left_out),
        )
        # Each step of a run answers for its own environments.
        ours = {result.environment for result in results or self.results.results}
        return with_jobs(status, (job for job in self.results.jobs if job.environment in ours))


def run_repros(
    repros: Sequence[Repro], setup: Setup, keyword: str | None = None, *, stop_early: bool = False
) -> Finished:
    """Run repros through pytest. A signal that comes before the run begins is raised again."""
    session = _Session(repros, setup)
    session.call_pytest(keyword, *["-x"] * stop_early)
    if (run := session.engine.run) is None:
        raise session.why_nothing_began(keyword)
    return Finished(run.folder, run.results, session.interrupted, run.record)


def select(repros: Sequence[Repro], setup: Setup, keyword: str | None) -> list[Repro]:
    """Return the repros that `run_repros` would run in some environment."""
    session = _Session(repros, replace(setup, progress=Progress()))
    session.call_pytest(keyword, "--collect-only")
    if session.interrupted or not session.selected:
        raise session.why_nothing_began(keyword)
    return [repro for repro in repros if repro.name in session.selected]


class _Session:
    """A plugin that hands pytest exactly our files, and hands back what pytest would print."""

    def __init__(self, repros: Sequence[Repro], setup: Setup) -> None:
        self.failure: BaseException | None = None
        self.interrupted = False
        self.selected: set[str] = set()
        self._repros = repros
        self.engine = Engine(setup)

    def call_pytest(self, keyword: str | None, *flags: str) -> None:
        # The user's pytest settings and plugins are for their tests.
        arguments = ["-c", os.devnull, f"--rootdir={Path.cwd()}", "--noconftest", "--assert=plain"]
        arguments += ["--capture=no", f"-k={keyword or ''}", *flags]
        arguments += [f"-pno:{name}" for name in ("terminal", "cacheprovider", "faulthandler")]
        isolated = {
            "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1",
            "PYTEST_ADDOPTS": "",
            "PYTEST_PLUGINS": "",
        }
        with mock.patch.dict(os.environ, isolated):
            pytest.main(arguments, plugins=[self.engine, self])
        if self.failure:
            raise self.failure

    def why_nothing_began(self, keyword: str | None) -> BaseException:
        if self.interrupted:
            return KeyboardInterrupt()
        return UsageError(
            f"-k '{keyword}' selects no repro; 'repro list' shows their names and tags"
        )

    def pytest_collection(self, session: pytest.Session) -> bool:
        # pytest's own walk would pass over folders such as `build`, and misread `[` in a path.
        for repro in self._repros:
            collector = ReproCollector.from_parent(
                session, path=repro.file.path, name=repro.name, repro=repro, engine=self.engine
            )
            session.items += collector.collect()
        try:
            session.config.hook.pytest_collection_modifyitems(
                session=session, config=session.config, items=session.items
            )
        except pytest.UsageError as error:
            self.failure = UsageError(error)
            session.items.clear()
        self.selected = {item.repro.name for item in session.items if isinstance(item, ReproItem)}
        session.testscollected = len(session.items)
        return True

    @pytest.hookimpl(wrapper=True)
    def pytest_runtestloop(self, session: pytest.Session) -> Generator[None, object, object]:
        self.engine.setup.progress.begin(len(session.items))
        try:
            return (yield)
        finally:
            self.engine.setup.progress.end()

    def pytest_keyboard_interrupt(self, excinfo: pytest.ExceptionInfo[BaseException]) -> None:
        if isinstance(excinfo.value, pytest.exit.Exception):
            self.failure = UsageError(excinfo.value.msg)
        else:
            self.interrupted = True

    def pytest_internalerror(self, excinfo: pytest.ExceptionInfo[BaseException]) -> bool:
        self.failure = excinfo.value
        return True
