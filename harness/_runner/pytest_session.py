"""pytest, with our own choice of files and our own display."""

import os
from collections.abc import Generator, Sequence
from pathlib import Path
from unittest import mock

import pytest

from harness._base.errors import UsageError
from harness._catalogue.discovery import default_catalogue, find_repros
from harness._report.progress import Display
from harness._runner.measure import Repro
from harness._runner.pytest_items import Engine, ReproCollector, ReproItem
from harness._runner.run import Run


def read_repros(paths: Sequence[Path]) -> list[Repro]:
    repros = [Repro.read(file) for file in find_repros(paths)]
    if not repros:
        where = ", ".join(map(str, paths or [default_catalogue()]))
        raise UsageError(f"no repro in {where}; a repro is a .py file with a '# /// script' header")
    return repros


def drive(
    repros: Sequence[Repro],
    engine: Engine,
    display: Display,
    *,
    keyword: str | None = None,
    stop_early: bool = False,
) -> tuple[Run, bool]:
    """The finished run, and whether a signal ended it. One that came earlier is raised again."""
    driver = _Driver(repros, engine, display)
    _call_pytest(driver, engine, keyword, *["-x"] * stop_early)
    if engine.run is None:
        raise _why_nothing_began(driver, keyword)
    return engine.run, driver.interrupted


def select(repros: Sequence[Repro], engine: Engine, keyword: str | None) -> list[Repro]:
    """Those that `drive` would run in some environment."""
    driver = _Driver(repros, engine, Display())
    _call_pytest(driver, engine, keyword, "--collect-only")
    if driver.interrupted or not driver.selected:
        raise _why_nothing_began(driver, keyword)
    return [repro for repro in repros if repro.name in driver.selected]


def _call_pytest(driver: "_Driver", engine: Engine, keyword: str | None, *flags: str) -> None:
    # The user's pytest settings and plugins are for their tests.
    arguments = ["-c", os.devnull, f"--rootdir={Path.cwd()}", "--noconftest", "--assert=plain"]
    arguments += ["--capture=no", f"-k={keyword or ''}", *flags]
    arguments += [f"-pno:{name}" for name in ("terminal", "cacheprovider", "faulthandler")]
    isolated = {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1", "PYTEST_ADDOPTS": "", "PYTEST_PLUGINS": ""}
    with mock.patch.dict(os.environ, isolated):
        pytest.main(arguments, plugins=[engine, driver])
    if driver.failure:
        raise driver.failure


def _why_nothing_began(driver: "_Driver", keyword: str | None) -> BaseException:
    if driver.interrupted:
        return KeyboardInterrupt()
    return UsageError(f"-k '{keyword}' selects no repro; 'repro list' shows their names and tags")


class _Driver:
    """A plugin that hands pytest exactly our files, and hands back what pytest would print."""

    def __init__(self, repros: Sequence[Repro], engine: Engine, display: Display) -> None:
        self.failure: BaseException | None = None
        self.interrupted = False
        self.selected: set[str] = set()
        self._repros = repros
        self._engine = engine
        self._display = display

    def pytest_collection(self, session: pytest.Session) -> bool:
        # pytest's own walk would pass over folders such as `build`, and misread `[` in a path.
        for repro in self._repros:
            collector = ReproCollector.from_parent(
                session, path=repro.file.path, name=repro.name, repro=repro, engine=self._engine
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
        self._display.begin(len(session.items))
        try:
            return (yield)
        finally:
            self._display.end()

    def pytest_keyboard_interrupt(self, excinfo: pytest.ExceptionInfo[BaseException]) -> None:
        if isinstance(excinfo.value, pytest.exit.Exception):
            self.failure = UsageError(excinfo.value.msg)
        else:
            self.interrupted = True

    def pytest_internalerror(self, excinfo: pytest.ExceptionInfo[BaseException]) -> bool:
        self.failure = excinfo.value
        return True
