"""Calling pytest from a command, with our own choice of files and our own display."""

import contextlib
import os
from dataclasses import replace
from pathlib import Path
from unittest import mock

import pytest

from harness._base.errors import UsageError
from harness._pipeline.conclusion import Finished
from harness._pipeline.engine import Engine, Work
from harness._pipeline.matrix import MATRIX_FILE
from harness._pipeline.plan import Plan
from harness._pipeline.pytest_items import ChecksCollector, ReproCollector


def perform(plan: Plan, *, stop_early: bool = False) -> Finished:
    """Run a plan through pytest. A signal that comes before the run begins is raised again."""
    session = _Session(plan)
    session.call_pytest(*(["-x"] if stop_early else []))
    if session.engine.finished is None:
        raise session.why_nothing_began()
    return replace(session.engine.finished, signalled=session.interrupted)


def select(plan: Plan) -> set[str]:
    """Return the repros and subjects that `perform` would run in some environment."""
    session = _Session(plan)
    session.call_pytest("--collect-only")
    if session.interrupted or not session.selected:
        raise session.why_nothing_began()
    return session.selected


class _Session:
    """A plugin that hands pytest exactly our items, and hands back what pytest would print."""

    def __init__(self, plan: Plan) -> None:
        self.failure: BaseException | None = None
        self.interrupted = False
        self.selected: set[str] = set()
        self._plan = plan
        self._isolation = contextlib.ExitStack()
        self.engine = Engine(plan)

    def call_pytest(self, *flags: str) -> None:
        # The user's pytest settings and plugins are for their tests.
        arguments = ["-c", os.devnull, f"--rootdir={Path.cwd()}", "--noconftest", "--assert=plain"]
        arguments += ["--capture=no", f"-k={self._plan.keyword or ''}", *flags]
        arguments += [f"-pno:{name}" for name in ("terminal", "cacheprovider", "faulthandler")]
        isolated = {
            "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1",
            "PYTEST_ADDOPTS": "",
            "PYTEST_PLUGINS": "",
        }
        with self._isolation:
            self._isolation.enter_context(mock.patch.dict(os.environ, isolated))
            pytest.main(arguments, plugins=[self.engine, self])
        if self.failure:
            raise self.failure

    def why_nothing_began(self) -> BaseException:
        if self.interrupted:
            return KeyboardInterrupt()
        return UsageError(
            f"-k '{self._plan.keyword}' selects no repro; 'repro list' shows their names and tags"
        )

    def pytest_sessionstart(self) -> None:
        self._isolation.close()  # The team's own pytest needs its settings and its plugins.

    def pytest_collection(self, session: pytest.Session) -> bool:
        plan, engine = self._plan, self.engine
        items: list[Work] = []
        # pytest's own walk would pass over folders such as `build`, and misread `[` in a path.
        for repro in (each for each in plan.repros if plan.only is None or each.name in plan.only):
            items += ReproCollector.from_parent(
                session, path=repro.file.path, name=repro.name, repro=repro, engine=engine
            ).collect()
        # With no name, since -k would match a collector's name too.
        items += ChecksCollector.from_parent(
            session, path=MATRIX_FILE.absolute(), name="", engine=engine
        ).collect()
        session.items = list(items)
        try:
            session.config.hook.pytest_collection_modifyitems(
                session=session, config=session.config, items=session.items
            )
        except pytest.UsageError as error:
            self.failure = UsageError(error)
            session.items.clear()
        kept = set(session.items)
        # A mistyped -k is refused, even beside a check that is always selected.
        asked = plan.asked_for if kept or not (plan.keyword or self.failure) else ()
        items = [i for i in items if i in kept or (isinstance(i.what, str) and i.what in asked)]
        self.selected = {i.what if isinstance(i.what, str) else i.what.name for i in items}
        session.items, session.testscollected = list(items), len(items)
        return True

    def pytest_keyboard_interrupt(self, excinfo: pytest.ExceptionInfo[BaseException]) -> None:
        if isinstance(excinfo.value, pytest.exit.Exception):
            self.failure = UsageError(excinfo.value.msg)
        else:
            self.interrupted = True

    def pytest_internalerror(self, excinfo: pytest.ExceptionInfo[BaseException]) -> bool:
        self.failure = excinfo.value
        return True
