"""Repros as pytest items: one for each repro and environment."""

import contextlib
import os
import traceback
from collections import defaultdict
from collections.abc import Generator, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, NoReturn

import pytest

from harness._base.errors import UsageError
from harness._base.files import check_writable, write_output
from harness._base.options import Options
from harness._base.terminal import printable
from harness._catalogue.discovery import refuse_shared_names, root_of
from harness._catalogue.repro import Repro, ReproFile
from harness._environments.targets import Target, choose_targets
from harness._pipeline.matrix import find_matrix
from harness._report.progress import Progress
from harness._report.text import explain, notes_of
from harness._rules.result import Result
from harness._runner.run import Run, RunFailed, Setup

_PLUGIN_NAME = "repro-engine"
_URGENCY = {"worse": 0, "missing": 1}
_SECONDS_TO_INSTALL = 3600
_MOST_ATTEMPTS_TO_CONFIRM = 100
_LONGEST_BACKSTOP = 30 * 86_400


class Engine:
    """A plugin that starts the selected items together, and lets each wait for its result."""

    def __init__(self, setup: Setup) -> None:
        if setup.options.jobs is not None and setup.options.jobs < 1:
            raise UsageError("the number of jobs must be at least 1")
        check_writable(setup.options.json)
        self.setup = setup
        self.run: Run | None = None

    @contextlib.contextmanager
    def _running(self, items: Sequence["ReproItem"]) -> Iterator[None]:
        refuse_shared_names(item.repro.file for item in items)
        work: dict[Target, list[Repro]] = defaultdict(list)
        order = {target: index for index, target in enumerate(self.setup.targets)}
        for item in sorted(items, key=lambda item: order[item.target]):
            work[item.target].append(item.repro)
        if items[0].config.pluginmanager.hasplugin("timeout"):
            backstop = pytest.mark.timeout(_backstop_seconds(work))
            for item in items:
                item.add_marker(backstop)
        self.run = Run(work, self.setup)
        try:
            self.run.start()
            yield
        finally:
            self.run.finish()
            write_output(self.setup.options.json, self.run.results.model_dump_json(indent=1))

    @pytest.hookimpl(wrapper=True)
    def pytest_runtestloop(self, session: pytest.Session) -> Generator[None, object, object]:
        items = [item for item in session.items if isinstance(item, ReproItem)]
        if not items or session.config.option.collectonly or hasattr(session.config, "workerinput"):
            return (yield)
        try:
            with self._running(items):
                return (yield)
        except (UsageError, OSError) as error:
            _exit_pytest(error)

    def pytest_terminal_summary(self, terminalreporter: Any) -> None:
        if self.run:
            for note in notes_of(self.run.results.results):
                terminalreporter.write_line(printable(f"note: {note}"))
            terminalreporter.write_line(f"repro results and logs: {self.run.folder.path}")


class ReproCollector(pytest.File):
    def __init__(self, *, repro: Repro, engine: Engine, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.repro = repro
        self.engine = engine

    def collect(self) -> Iterator["ReproItem"]:
        for target in self.engine.setup.targets:
            name = f"{self.repro.name}[{target.name}]"
            # Spelt out, or pytest 9.2 would not find the id again in its cache of failures.
            nodeid = f"{self.nodeid}::{name}"
            yield ReproItem.from_parent(
                self, name=name, nodeid=nodeid, collector=self, target=target
            )


class ReproItem(pytest.Item):
    def __init__(self, *, collector: ReproCollector, target: Target, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.repro = collector.repro
        self.target = target
        self._engine = collector.engine
        self.extra_keyword_matches.update(self.repro.header.tags)

    @property
    def _result(self) -> Result:
        if self._engine.run is None:
            pytest.fail("repros already run side by side; turn xdist off with -n 0", pytrace=False)
        try:
            results = self._engine.run.results_of(self.repro.name, self.target.name)
        except (UsageError, OSError) as error:
            _exit_pytest(error)
        except RunFailed as error:
            # Not this item's failure: going on would report the rest of the run as fine.
            trace = "".join(traceback.format_exception(error.__cause__))
            pytest.exit(trace, returncode=pytest.ExitCode.INTERNAL_ERROR)
        if not results:
            pytest.skip("already recorded")
        # A handoff that is read here fails this item too.
        return min(results, key=lambda result: _URGENCY.get(result.change, len(_URGENCY)))

    def setup(self) -> None:
        # pytest calls it an error only if it happens here.
        result = self._result
        self.user_properties += [(k, getattr(result, k)) for k in ("outcome", "verdict", "change")]
        if result.change == "missing":
            pytest.fail(explain(result), pytrace=False)

    def runtest(self) -> None:
        result = self._result
        if result.fails_the_run(strict=self._engine.setup.options.strict):
            pytest.fail(explain(result), pytrace=False)
        if result.outcome == "skipped":
            raise pytest.skip.Exception(printable(result.reason), _use_item_location=True)
        if result.outcome != "passes":
            pytest.xfail(printable(f"{result.verdict}: {result.reason}"))

    def reportinfo(self) -> tuple[Path, int, str]:
        return self.path, 0, self.name


def _backstop_seconds(work: Mapping[Target, Sequence[Repro]]) -> float:
    """Return a limit for pytest-timeout that is above the repros' own deadlines.

    The repros run side by side, so any item may have to wait for all of them.
    """
    own = sum(
        header.timeout * (header.attempts + _MOST_ATTEMPTS_TO_CONFIRM) * (1 + len(header.remedy))
        for repros in work.values()
        for header in (repro.header for repro in repros)
    )
    return min(own + _SECONDS_TO_INSTALL * len(work), _LONGEST_BACKSTOP)


def collector_for(path: Path, parent: pytest.Collector) -> ReproCollector:
    """Return the collector of a repro file that pytest came across by itself."""
    config = parent.config
    engine = config.pluginmanager.get_plugin(_PLUGIN_NAME)
    if engine is None:
        options, matrix = _options_of(config), find_matrix(None, config.rootpath)
        engine = Engine(
            Setup(
                choose_targets(options, matrix),
                options,
                matrix.policy(record=options.record),
                Progress(),
            )
        )
        config.pluginmanager.register(engine, _PLUGIN_NAME)
    arguments = (Path(os.path.abspath(argument.partition("::")[0])) for argument in config.args)
    given = next((each for each in arguments if path.is_relative_to(each)), path)
    repro = ReproFile(path, root_of(path.parent, given)).read_even_if_invalid()
    return ReproCollector.from_parent(parent, path=path, repro=repro, engine=engine)


def _options_of(config: pytest.Config) -> Options:
    given = config.option
    return Options(
        pythons=given.repro_python,
        torches=given.repro_torch,
        environments=given.repro_env,
        ledger=given.repro_ledger,
        json=given.repro_json,
        jobs=given.repro_jobs,
        fresh=given.repro_fresh,
        record=given.repro_record,
        strict=given.repro_strict,
    )


def _exit_pytest(error: Exception) -> NoReturn:
    pytest.exit(printable(str(error)), returncode=pytest.ExitCode.USAGE_ERROR)
