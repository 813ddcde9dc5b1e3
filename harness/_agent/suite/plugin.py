"""The pytest plugin that reports each test to the controller. $PYTEST_PLUGINS names it.

Its wrappers are of the old style, which every pytest since 6 understands.
"""

from __future__ import annotations

import faulthandler
import json
import os
import sys
import sysconfig
from pathlib import Path
from time import monotonic  # By name, since tests replace the attributes of `time`.
from typing import Any, Generator

import pytest

from ..exceptions import describe_chain, stack_of
from ..imports import when_imported
from ..linux import machine_name
from ..protection import protect_or_exit
from .exchange import EVENTS, EVERYTHING, PLUGIN, REQUEST, WHOLE_TEST
from .selection import Selection

Wrapper = Generator[None, Any, None]

_FOLDER = Path(__file__).parents[3]  # The agent's copy is site/_repro_agent in the run's folder.
_WRAPPED_BY_PYTEST = ("CollectError", "ConftestImportFailure")
_MAX_TEXT = 4000
# These options would leave tests out after a failure, or wait for a person.
_OVERRIDDEN = {
    "maxfail": 0,
    "continue_on_collection_errors": True,
    **dict.fromkeys(("lf", "stepwise", "stepwise_skip", "stepwise_reset", "usepdb"), False),
}


def pytest_addoption(pluginmanager: Any) -> None:
    """Begin to report. This is the only hook that pytest calls before it loads a conftest."""
    pluginmanager.register(Reporter())


class Reporter:
    def __init__(self) -> None:
        request = json.loads((_FOLDER / REQUEST).read_text())
        protect_or_exit(request["protection"])  # On this host the keeper has done it already.
        self._selection = Selection(request)
        _import_from_the_copy(request["original"], request["copy"])
        own = f"{_FOLDER / EVENTS}/{os.getpid()}-{os.urandom(4).hex()}"
        self._events = os.open(f"{own}.jsonl", os.O_WRONLY | os.O_CREAT | os.O_APPEND)
        self._stacks = os.open(f"{own}.stack", os.O_WRONLY | os.O_CREAT | os.O_APPEND)
        self._write, self._encode = os.write, json.JSONEncoder().encode
        faulthandler.enable(self._stacks)
        self._names: dict[str, str] | None = None
        self._test: _Test | None = None
        self._error: list[dict[str, Any]] | None = None  # Of the report that is logged next.
        self._recorder: Any = None
        self._running = ""  # The test or the collector.
        if request["recording"]:
            when_imported("torch", lambda _: self._record(request["recording"]))
        self._send("process", pid=os.getpid(), machine=machine_name(), prefix=sys.prefix)

    def _record(self, settings: dict[str, Any]) -> None:
        from ..calls.recorder import Recorder

        self._recorder = Recorder(settings)
        self._recorder.begin_test(self._running)
        self._recorder.start()

    def _begin(self, name: str, *, is_collector: bool) -> None:
        self._running = name
        if self._recorder:
            self._recorder.begin_test(name)
        self._send("begin", test=name, is_collector=is_collector)

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_load_initial_conftests(self) -> Wrapper:
        outcome = yield
        if outcome.excinfo:
            self._send("stopped", chain=_described(outcome.excinfo[1]))

    @pytest.hookimpl(tryfirst=True)
    def pytest_configure(self, config: Any) -> None:
        arguments = map(str, config.invocation_params.args)
        self._send(
            "configured",
            root=str(config.rootpath),
            directory=str(config.invocation_params.dir),
            arguments=list(arguments),
            paths=list(map(str, config.option.file_or_dir)),
            standard_library=sysconfig.get_path("stdlib"),
            path=list(map(str, sys.path)),
        )
        vars(config.option).update(_OVERRIDDEN)
        failed = [config.rootpath / each for each in self._selection.failed_collectors]
        config.option.ignore = [*(config.option.ignore or ()), *map(str, failed)]
        # pytest runs nothing at all if a test that is given by name cannot be collected.
        config.args[:] = [each for each in config.args if not _lies_in(each, failed)]

    @pytest.hookimpl(trylast=True)
    def pytest_sessionstart(self, session: Any) -> None:
        faulthandler.enable(self._stacks)  # pytest has just pointed it at the terminal.
        if not session.config.pluginmanager.has_plugin("dsession"):  # xdist's workers need it.
            # A pytest that a test starts is not one of the team's suites.
            others = os.environ.pop("PYTEST_PLUGINS", "").replace(PLUGIN, "").strip(",")
            os.environ.update({"PYTEST_PLUGINS": others} if others else {})

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_make_collect_report(self, collector: Any) -> Wrapper:
        name = collector.nodeid or EVERYTHING
        is_file = isinstance(collector, pytest.File) and not isinstance(collector, pytest.Package)
        names_tests = any("::" in each for each in collector.config.args)
        if is_file and not names_tests and not self._selection.needs_file(name):
            collector.collect = list
        self._begin(name, is_collector=True)
        began = monotonic()
        outcome = yield
        test = _Test()
        if outcome.excinfo:  # Such as SystemExit, which ends pytest.
            test.failures[WHOLE_TEST] = _described(outcome.excinfo[1])
        else:
            report = outcome.get_result()
            raised = getattr(getattr(report, "call", None), "excinfo", None)
            test.add(report, _described(raised.value) if raised and report.failed else None)
        self._send("end", test=name, seconds=monotonic() - began, **test.as_json())

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_collection_modifyitems(self, items: list[Any]) -> Wrapper:
        yield
        chosen = self._selection.chosen([item.nodeid for item in items])
        self._names = {items[position].nodeid: name for position, name in chosen}
        items[:] = [items[position] for position, _ in chosen]

    def pytest_collection_finish(self, session: Any) -> None:
        if self._names is not None:  # pytest calls this hook after a failed collection too.
            tests = [self._name_of(item) for item in session.items]
            self._send("collected", tests=tests, path=list(map(str, sys.path)))

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_runtest_protocol(self, item: Any) -> Wrapper:
        name, began = self._name_of(item), monotonic()
        self._begin(name, is_collector=False)
        self._test = test = _Test()
        outcome = yield
        self._test = None
        if outcome.excinfo:  # Such as pytest.exit().
            test.failures[WHOLE_TEST] = _described(outcome.excinfo[1])
        seconds = monotonic() - began
        self._send("end", test=name, seconds=seconds, setup=test.setup_seconds, **test.as_json())

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_runtest_makereport(self, call: Any) -> Wrapper:
        outcome = yield
        has_failed = not outcome.excinfo and outcome.get_result().failed
        self._error = _described(call.excinfo.value) if has_failed and call.excinfo else None

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_logreport(self, report: Any) -> None:
        if self._test:  # xdist's controller only hears of the workers' tests.
            self._test.add(report, self._error)
        self._error = None

    def _name_of(self, item: Any) -> str:
        return (self._names or {}).get(item.nodeid, str(item.nodeid))

    def _send(self, event: str, **fields: object) -> None:
        # Through the module's dictionary, since a test may have put a mock in torch's place.
        torch = getattr(sys.modules.get("torch.version"), "__dict__", {}).get("__version__")
        line = {"event": event, "torch": torch if isinstance(torch, str) else None, **fields}
        self._write(self._events, f"{self._encode(line)}\n".encode())


class _Test:
    """What the reports of one test, or the report of one collector, add up to."""

    def __init__(self) -> None:
        self.failures: dict[str, list[dict[str, Any]]] = {}
        self.setup_seconds = 0.0
        self._why_not_run: str | None = None
        self._subtests = 0

    def add(self, report: Any, error: list[dict[str, Any]] | None) -> None:
        is_subtest = type(report).__name__.lower() == "subtestreport"
        self._subtests += is_subtest
        if report.when == "setup":
            self.setup_seconds = report.duration
        if hasattr(report, "wasxfail"):
            if not is_subtest:
                self._why_not_run = f"expected to fail: {report.wasxfail}".rstrip(": ")
        elif report.failed:
            said = [
                {"types": ["Failed"], "message": str(report.longrepr)[-_MAX_TEXT:], "stack": []}
            ]
            key = str(self._subtests) if is_subtest else WHOLE_TEST
            self.failures.setdefault(key, error or said)
        elif report.skipped and not is_subtest:
            said = report.longrepr[-1] if isinstance(report.longrepr, tuple) else report.longrepr
            self._why_not_run = str(said)[:_MAX_TEXT].replace("Skipped", "skipped", 1)

    def as_json(self) -> dict[str, object]:
        return {"failures": self.failures, "why_not_run": self._why_not_run}


def _lies_in(argument: str, paths: list[Path]) -> bool:
    path = Path(os.path.abspath(argument.partition("::")[0]))
    return any(each in paths for each in (path, *path.parents))


def _described(error: BaseException) -> list[dict[str, Any]]:
    """Describe an error without the errors that only say that an import has failed."""
    outer: list[tuple[str, int, str]] = []
    seen = {id(error)}
    while isinstance(error, ImportError) or type(error).__name__ in _WRAPPED_BY_PYTEST:
        if error.__cause__ is None or id(error.__cause__) in seen:
            break
        outer += stack_of(error)
        seen.add(id(error := error.__cause__))
    first, *rest = describe_chain(error)
    return [{**first, "stack": outer + first["stack"]}, *rest]


def _import_from_the_copy(original: str, copy: str) -> None:
    """Have an editable install import the copy, or pytest would meet each module twice."""
    for index, entry in enumerate(sys.path):
        is_inside = f"{entry}/".startswith(f"{original}/")
        if is_inside and not entry.startswith((copy, str(_FOLDER), sys.prefix, sys.base_prefix)):
            sys.path[index] = copy + entry[len(original) :]
