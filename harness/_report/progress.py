"""What is shown while a run goes on: a live bar on a terminal, and else a line now and then."""

import contextlib
import threading
import time
from collections.abc import Callable, Iterator

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, TextColumn, TimeElapsedColumn
from rich.progress import Progress as Bar
from rich.table import Column
from rich.text import Text

from harness._base.terminal import printable
from harness._base.words import first_few
from harness._report.text import COLOURS, headline, what_happened
from harness._rules.outcome import FAILURES
from harness._rules.result import Result

_SECONDS_TO_FIRST_LINE, _SECONDS_BETWEEN_LINES = 15, 30


class Progress:
    """Hears from the worker threads how a run goes on, and shows nothing."""

    def begin(self, total: int) -> None: ...
    def expect(self, more: int) -> None: ...
    def end(self) -> None: ...
    def announce(self, text: str) -> None: ...
    def started(self, repro: str, environment: str) -> None: ...
    def arrived(self, result: Result) -> None: ...

    @contextlib.contextmanager
    def steps_of(self, label: str, total: int) -> Iterator[Callable[[int], None]]:
        """Follow one run of a job. Yields a function to call with the number of steps so far."""
        yield lambda steps: None

    @contextlib.contextmanager
    def tests_of(self, label: str) -> Iterator[Callable[[int, int], None]]:
        """Follow one run of a suite. Yields a function that takes the tests done, and of all."""
        yield lambda done, total: None


class ProgressBar(Progress):
    """Shows only the bar, where a line for each result would bury the answer."""

    def __init__(self, console: Console | None = None) -> None:
        self._console = console or Console(soft_wrap=True, stderr=True)
        self._ended = threading.Event()
        self._lock = threading.Lock()
        self._running: dict[tuple[str, str], None] = {}
        self._said: set[str] = set()
        one_line = Column(no_wrap=True, overflow="ellipsis", ratio=1)
        self._bar = Bar(
            BarColumn(20),
            MofNCompleteColumn(),
            TimeElapsedColumn(),
            TextColumn("{task.description}", markup=False, table_column=one_line),
            console=self._console,
            transient=True,
            expand=True,
            refresh_per_second=4,
            disable=not self._console.is_interactive,
        )
        self._task = self._bar.add_task("", total=None)

    def begin(self, total: int) -> None:
        self._bar.update(self._task, total=total or None)
        self._start()

    def expect(self, more: int) -> None:
        self._bar.update(self._task, total=(self._bar.tasks[0].total or 0) + more)

    def end(self) -> None:
        self._ended.set()
        if self._console.is_interactive:
            self._bar.stop()

    def announce(self, text: str) -> None:
        self._console.print(Text(printable(text)))

    def started(self, repro: str, environment: str) -> None:
        with self._lock:
            self._running[repro, environment] = None
            self._show_running()

    def arrived(self, result: Result) -> None:
        with self._lock:
            if (key := (result.repro, result.environment)) in self._running:
                del self._running[key]
                self._bar.advance(self._task)
                self._show_running()
            self._tell(result)

    @contextlib.contextmanager
    def steps_of(self, label: str, total: int) -> Iterator[Callable[[int], None]]:
        def show(steps: int) -> None:
            waiting = "going on until it saves" if steps > total > 0 else ""
            self._bar.update(self._task, completed=min(steps, total or steps), description=waiting)

        with self._new_bar(label, total):
            yield show

    @contextlib.contextmanager
    def tests_of(self, label: str) -> Iterator[Callable[[int, int], None]]:
        with self._new_bar(label, 0):
            yield lambda done, total: self._bar.update(
                self._task, completed=done, total=total or None
            )

    @contextlib.contextmanager
    def _new_bar(self, label: str, total: int) -> Iterator[None]:
        self.announce(label)
        self._bar.remove_task(self._task)
        self._task = self._bar.add_task("", total=total or None)
        self._start()
        try:
            yield
        finally:
            self.end()

    def _tell(self, result: Result) -> None: ...

    def _start(self) -> None:
        self._bar.start()
        self._ended = threading.Event()
        if not self._console.is_interactive:
            threading.Thread(target=self._write_lines, args=[self._ended], daemon=True).start()

    def _write_lines(self, ended: threading.Event) -> None:
        """Stand in for the bar where the output is a file."""
        began, wait = time.monotonic(), _SECONDS_TO_FIRST_LINE
        while not ended.wait(wait):
            with self._lock:
                task, running = self._bar.tasks[0], [repro for repro, _ in self._running]
            minutes, seconds = divmod(round(time.monotonic() - began), 60)
            done = f"{task.completed:.0f} of {task.total:.0f} done" if task.total else "working"
            line = f"[{minutes}:{seconds:02}] {done}"
            self.announce(f"{line}; running {first_few(running, 2)}" if running else line)
            wait = _SECONDS_BETWEEN_LINES

    def _show_running(self) -> None:
        names = ", ".join(repro for repro, _ in self._running)
        self._bar.update(self._task, description=printable(names))


class FullProgress(ProgressBar):
    """Also shows news and first failures as they arrive or, if verbose, every result."""

    def __init__(self, *, verbose: bool = False) -> None:
        super().__init__(Console(soft_wrap=True))
        self._verbose = verbose

    def _tell(self, result: Result) -> None:
        if result.never_started:  # The summary gives the shared error once.
            return
        has_details = self._verbose or (result.change == "new" and result.outcome in FAILURES)
        if not has_details and not result.news:  # The summary has the details of news.
            return
        line = printable(headline(result))
        if line not in self._said:
            self._said.add(line)
            text = Text(line, style=COLOURS[result.verdict] or "")
            for detail in what_happened(result) if has_details else ():
                text.append(f"\n    {printable(detail)}", style="default dim")
            self._console.print(text)
