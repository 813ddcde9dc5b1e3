"""Whether a script that ends with status 0 has really done its work."""

from __future__ import annotations

import ast
import functools
import os
import unittest
from typing import Any, NamedTuple, Sequence

from .imports import when_imported

_FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef)


class ScriptEnd(NamedTuple):
    is_early: bool = False
    skip_reason: str | None = None
    note: str | None = None  # Set if we cannot tell whether the script did its work.


class EndWatcher:
    """Judges how a script ends. Create one before the script runs, to see its tests' results."""

    def __init__(self, script: str) -> None:
        self.script = script
        self._results: list[unittest.TestResult] = []
        self._pytest_reports: list[Any] = []
        run = unittest.TextTestRunner.run

        @functools.wraps(run)
        def run_and_keep(runner: Any, tests: Any) -> Any:
            self._results.append(run(runner, tests))
            return self._results[-1]

        unittest.TextTestRunner.run = run_and_keep  # type: ignore[assignment]
        when_imported("_pytest.main", self._watch_pytest)

    def _watch_pytest(self, main: Any) -> None:
        # The session is a plugin, so pytest calls it with the report of every test.
        log = main.Session.pytest_runtest_logreport

        @functools.wraps(log)
        def keep_and_log(session: Any, report: Any) -> Any:
            self._pytest_reports.append(report)
            return log(session, report)

        main.Session.pytest_runtest_logreport = main.Session.pytest_collectreport = keep_and_log

    def judge(self, stack: Sequence[tuple[str, int, str]] = ()) -> ScriptEnd:
        """Judge the end of the script. `stack` is that of its `SystemExit`, if it had one."""
        stack = [frame for frame in stack if "_sitebuiltins" not in frame[0]]
        skipped = [why for result in self._results for _, why in result.skipped]
        started = sum(result.testsRun for result in self._results)
        # A class or module that is skipped whole is listed as skipped, but never started.
        not_run = sum(
            isinstance(test, unittest.TestCase) for r in self._results for test, _ in r.skipped
        )
        if self._results and started <= not_run:
            reason = f"unittest skipped every test: {skipped[0]}" if skipped else None
            return ScriptEnd(is_early=True, skip_reason=reason)
        reports = self._pytest_reports
        # A skip's report holds its file, line and reason. That of an expected failure does not.
        skips = [each for each in reports if each.skipped and isinstance(each.longrepr, tuple)]
        skipped += [report.longrepr[2] for report in skips]
        if skips and not any(each.when == "call" and each not in skips for each in reports):
            return ScriptEnd(is_early=True, skip_reason=f"pytest skipped every test: {skipped[-1]}")
        ended = self._judge_exit(stack) if stack else ScriptEnd()
        if skipped:
            return ended._replace(note=f"skipped {len(skipped)} of the tests: {skipped[0]}")
        return ended

    def _judge_exit(self, stack: Sequence[tuple[str, int, str]]) -> ScriptEnd:
        file, line, _ = stack[-1]
        place = f"{os.path.basename(file)}:{line}"
        from_unittest = os.path.dirname(file) == os.path.dirname(unittest.__file__)
        frames = [frame for frame in stack if frame[0] == self.script] if from_unittest else stack
        paths = [_statements_around(name, number) for name, number, _ in frames]
        nothing_follows = all(path and _is_last(path) for path in paths)
        if from_unittest:
            return ScriptEnd(is_early=not (nothing_follows and self._results))
        is_closing = nothing_follows and not _is_conditional_bare_exit(paths[-1])
        if file != self.script:
            note = f"exited in a library, at {place}; whether all the work was done is not known"
            return ScriptEnd(note=note) if is_closing else ScriptEnd(is_early=True)
        if not is_closing:
            return ScriptEnd(
                note=f"exited with status 0 at {place}, so later code may not have run"
            )
        return ScriptEnd()


def _statements_around(file: str, line: int) -> list[ast.AST]:
    """Return the function or module that holds a line, then each statement around the line."""
    try:
        with open(file, "rb") as source:
            path: list[ast.AST] = [ast.parse(source.read())]
    except (OSError, SyntaxError, ValueError):
        return []
    while inner := [
        child
        for child in ast.iter_child_nodes(path[-1])
        if isinstance(child, (ast.stmt, ast.ExceptHandler))
        and child.lineno <= line <= (child.end_lineno or line)
    ]:
        path = [inner[-1]] if isinstance(inner[-1], _FUNCTIONS) else [*path, inner[-1]]
    return path


def _is_last(path: list[ast.AST]) -> bool:
    """Tell whether nothing would have run after the innermost statement."""
    for outer, inner in zip(path, path[1:]):
        ends = [block[-1] for name in ("body", "orelse") if (block := getattr(outer, name, None))]
        ends = ends[-1:] if isinstance(outer, ast.Try) else ends  # `else` follows the body.
        ends += [*getattr(outer, "handlers", ()), *getattr(outer, "finalbody", ())[-1:]]
        if inner not in ends or isinstance(outer, (ast.For, ast.While)):
            return isinstance(path[-1], ast.Return)
    return True


def _is_conditional_bare_exit(path: list[ast.AST]) -> bool:
    """Tell whether an exit is like `except ImportError: sys.exit(0)`, which skips the work."""
    calls = [node for node in ast.walk(path[-1]) if isinstance(node, ast.Call)]
    is_bare = all(isinstance(argument, ast.Constant) for call in calls for argument in call.args)
    return is_bare and any(
        isinstance(node, ast.ExceptHandler)
        or (isinstance(node, ast.If) and "__name__" not in ast.dump(node.test))
        for node in path[:-1]
    )
