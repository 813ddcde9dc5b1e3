"""The runs of one suite. pytest is started again after a crash or a hang, for the other tests."""

import os
import re
import shutil
import signal
from collections.abc import Callable, Collection
from pathlib import Path

from harness._agent.protection import CANNOT_PROTECT
from harness._agent.suite.exchange import EVENTS, WHOLE_TEST, function_of
from harness._base.files import shown
from harness._base.secrets import Secrets
from harness._base.versions import without_label
from harness._calls.recording import Recording
from harness._jobs.rules.trust import Installation
from harness._launch.workspace import open_workspace
from harness._logs.reader import read_report
from harness._report.progress import Progress
from harness._rules.diagnosis import one_line
from harness._suites.command import Command, Ending, run_pytest
from harness._suites.events import Events, Invocation, Process
from harness._suites.rules.causes import Folders
from harness._suites.rules.hangs import Limits, limits_for
from harness._suites.rules.outcomes import EXIT, Failure, Outcome, SuiteRun
from harness._suites.settings import Suite

_MOST_STARTS = 30  # Of pytest, in one run.
_NO_TESTS = 5  # An exit status of pytest.
_KILLED_BY_A_SIGNAL = 128  # A shell adds the signal's number.


class NotComparable(Exception):
    """A run says nothing about its side."""


class SuiteRunner:
    def __init__(self, suite: Suite, folder: Path, progress: Progress) -> None:
        self._suite, self._folder, self._progress = suite, folder, progress
        self._secrets = Secrets(os.environ, suite.run)
        self._starts = 0
        self._recording: Recording | None = None  # Of the run that is being made.
        self._first: SuiteRun | None = None
        self._overhead = 0.0  # The longest that a fixture or a file has taken in the first run.
        self._imported_from: dict[str, None] = {}
        self._seen_on: dict[tuple[str, str | None], Installation] = {}
        self.invocation: Invocation | None = None
        self.refused: dict[str, None] = {}  # The paths that failing tests were not let to write.
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir(parents=True)

    @property
    def folders(self) -> Folders:
        own = [str(self._suite.directory.resolve())]
        own += [self.invocation.root] if self.invocation else []
        standard = self.invocation.standard_library if self.invocation else os.devnull
        return Folders([e for e in own if e != "/"] or own, standard, list(self._imported_from))

    def run(
        self,
        side: Installation,
        purpose: str,
        only: Collection[str] | None = None,
        *,
        collects_all: bool = True,
        recording: Recording | None = None,
    ) -> SuiteRun:
        """Run the suite, or only some of its tests, until each test has an outcome."""
        self._recording = recording
        run = SuiteRun()
        files = None if collects_all else sorted({test.partition("::")[0] for test in only or ()})
        request = {"only": None if only is None else sorted(only), "files": files}
        with self._progress.tests_of(f"tests {self._suite.name} on {side.name}: {purpose}") as show:
            for _ in range(_MOST_STARTS):
                if self._continue(run, side, request, show):
                    break
            else:
                run.why_unfinished = f"pytest crashed or hung {_MOST_STARTS} times on {side.name}"
        self._first = self._first or run
        return run

    def _continue(
        self,
        run: SuiteRun,
        side: Installation,
        request: dict[str, list[str] | None],
        show: Callable[[int, int], None],
    ) -> bool:
        """Start pytest for the tests that have no outcome yet, and tell whether the run is over."""
        failed = {test: each for test, each in run.outcomes.items() if each.failures}
        ended_pytest = (
            t for t, o in failed.items() if any(not f.chain for f in o.failures.values())
        )
        done = len(run.tests)
        rest = {
            "done": list(run.tests),
            "failed_collectors": [test for test, each in failed.items() if each.is_collector],
            "last": list(map(function_of, ended_pytest)),  # Their other cases may well do so too.
            "first_ids": list((self._first or run).collected),
        }

        def show_count(events: Events) -> None:
            tests = events.collected or {}
            show(done + len(tests.keys() & events.outcomes), done + len(tests))

        events, ending, unexplained = self._start(side, {**request, **rest}, show_count)
        news = {t: o for t, o in events.outcomes.items() if t not in run.outcomes or o.failures}
        has_gained = any(
            o.failures or not o.is_collector for t, o in news.items() if t not in failed
        )
        run.outcomes |= news
        run.collected |= events.collected or {}
        has_lost_a_file = any(each.begun[-1].is_collector for each in ending.dead)
        is_whole = events.collected is not None and not has_lost_a_file
        if is_whole and run.outcomes.keys() >= run.collected.keys():
            if not any(each.begun for each in (*ending.dead, *ending.hung)):
                is_fine = _has_ended_well(ending, events)
                run.outcomes[EXIT] = Outcome({} if is_fine else {WHOLE_TEST: unexplained})
        elif ending.has_timed_out:
            limit = f"{self._suite.timeout:g} s on {side.name}"
            run.why_unfinished = f"pytest was stopped after {limit}; raise 'timeout' in matrix.yaml"
        elif has_gained:
            return False
        else:
            run.stopped_by = events.stopped_by or unexplained
        return True

    def _start(
        self, side: Installation, request: dict[str, object], on_tick: Callable[[Events], None]
    ) -> tuple[Events, Ending, Failure]:
        """Start pytest once. The failure describes how it ended, for when no test explains that."""
        suite, recording = self._suite, self._recording
        listed = [*suite.may_write, *([recording.folder] if recording else [])]
        self._starts += 1
        work, log = (
            self._folder.resolve() / "work",
            self._folder / f"{self._starts}-{side.name}.log",
        )
        try:
            with open_workspace(suite.directory, work / "run", listed, ours=self._folder) as w:
                events = Events(
                    work / "run" / EVENTS, w.as_the_team_knows, self._secrets, shown(log)
                )
                places = {"original": str(suite.directory.resolve()), "copy": str(w.directory)}
                recorded = recording and recording.settings(w, by_test=request["only"] is not None)
                text, request = (
                    w.in_the_copy(suite.run),
                    {**request, **places, "recording": recorded},
                )
                command = Command(text, side.python, w, request, suite.timeout, self._limits)
                ending = run_pytest(command, work / "run", events, lambda: on_tick(events))
                failures = (f for each in events.outcomes.values() for f in each.failures.values())
                said = "\n".join(f.summary for f in (*failures, events.stopped_by) if f)
                self.refused |= dict.fromkeys(w.refused(said if events.outcomes else ending.output))
                ending = ending._replace(output=events.cleaned(ending.output))
            unexplained = _explain(events, ending, log)
        finally:
            shutil.rmtree(work, ignore_errors=True)
        self._refuse_if_untrusted(side, events, ending)
        self.invocation = self.invocation or events.invocation
        self._imported_from |= events.imported_from
        if not self._first:
            self._overhead = max(self._overhead, events.longest_setup, events.longest_silence)
        return events, ending, unexplained

    def _limits(self, test: str | None) -> Limits:
        if not self._first:
            return limits_for(None)
        usual = self._first.outcomes.get(test) if test else Outcome()
        # Any test can be the one that sets up a fixture, and any file the one that imports torch.
        has_run = usual is not None and usual.why_not_run is None
        return limits_for(usual.seconds + self._overhead if usual and has_run else None)

    def _refuse_if_untrusted(self, side: Installation, events: Events, ending: Ending) -> None:
        if found := re.search(f"{CANNOT_PROTECT}.*", ending.output):
            raise NotComparable(
                f"{found[0]}. That takes Linux 6.2 with Landlock, or user namespaces; "
                "--may-write / runs the tests unprotected"
            )
        if not events.prefixes and re.search(r"No module named '?pytest\b(?![_-])", ending.output):
            raise NotComparable(f"{side.name} has no pytest; install it in {side.python}")
        advice = "start it with plain `pytest` or `python -m pytest`"
        if events.torch and without_label(events.torch) != without_label(side.torch):
            raise NotComparable(f"for {side.name} the command ran torch {events.torch}; {advice}")
        for prefix in events.prefixes:
            if self._seen_on.setdefault((prefix, events.torch), side) != side:
                raise NotComparable(
                    f"on both sides the command ran the Python of {prefix}; {advice}"
                )


def _has_ended_well(ending: Ending, events: Events) -> bool:
    """Tell whether the exit status is one that the tests' outcomes explain."""
    if ending.status is None or _signal_of(ending.status):
        return False
    has_failures = any(each.failures for each in events.outcomes.values())
    return has_failures or ending.status in (0, _NO_TESTS)


def _explain(events: Events, ending: Ending, log: Path) -> Failure:
    """Write the log, and fail each test that ended pytest. Return how the command itself ended."""
    ended = [(each, _death(each, events, ending, log)) for each in (*ending.dead, *ending.hung)]
    lines = [ending.output]
    for process, failure in ended:
        where = process.begun[-1].test if process.begun else "pytest"
        lines += [f"\n{where} {failure.summary}, at:", *map(str, failure.stack)]
        for test, is_collector, _ in process.begun[-1:]:
            events.outcomes[test] = Outcome({WHOLE_TEST: failure}, is_collector=is_collector)
    log.write_text("\n".join(lines) + "\n", encoding="utf-8", errors="replace")
    crashed = (_death(each, events, ending, log) for each in events.processes)
    if found := next((f for _, f in ended), None) or next((f for f in crashed if f.signal), None):
        return found
    return _last_words(events, ending, log)


def _death(process: Process, events: Events, ending: Ending, log: Path) -> Failure:
    name, stack = events.last_stack(process)
    if process in ending.hung:
        return Failure("hangs", stack, is_hang=True, log=shown(log))
    name = name or _signal_of(ending.status or 0)
    summary = f"dies of {name}" if name else "ends its process, as os._exit or a timeout does"
    return Failure(summary, stack, signal=name, log=shown(log))


def _last_words(events: Events, ending: Ending, log: Path) -> Failure:
    """Return the error with which the command ended outside any test."""
    if ending.status is None:
        return Failure("does not end", is_hang=True, log=shown(log))
    if name := _signal_of(ending.status):
        return Failure(f"dies of {name}", signal=name, log=shown(log))
    is_before_the_tests = not events.outcomes or "INTERNALERROR>" in ending.output
    failures = read_report([log]).failures if is_before_the_tests and ending.output.strip() else ()
    if chain := next((each.chain for each in failures if each.chain), None):
        summary = f"{chain[0].types[0]}: {one_line(chain[0].message)}"
        return Failure(summary, chain[0].stack, chain, log=shown(log))
    lines = [line.strip("= ") for line in ending.output.splitlines() if line.strip()]
    errors = [line for line in lines if re.match(r"(ERROR|FAIL)\b|.*: error:", line)]
    said = "".join(f": {one_line(line)}" for line in (errors or lines)[-1:])
    return Failure(f"exits with status {ending.status}{said}", log=shown(log))


def _signal_of(status: int) -> str | None:
    number = -status if status < 0 else status - _KILLED_BY_A_SIGNAL
    return next((each.name for each in signal.Signals if each == number), None)
