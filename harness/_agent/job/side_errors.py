"""Exceptions that Python prints and goes on from: those of threads, children and exit handlers."""

from __future__ import annotations

import functools
import multiprocessing.process
import sys
import threading
from typing import Any, Callable

from .. import exceptions
from .exchange import Exchange

_MOST = 20


def report_side_errors(exchange: Exchange, on_childs_end: Callable[[], None]) -> None:
    """Report each such exception. A forked child runs no exit handlers, but `on_childs_end`."""
    count = 0

    def report(where: str, error: BaseException | None) -> None:
        nonlocal count
        if isinstance(error, Exception) and count < _MOST:
            count += 1
            exchange.send("side error", where=where, raised=exceptions.describe_chain(error)[0])

    thread_hook, unraisable_hook = threading.excepthook, sys.unraisablehook
    bootstrap = multiprocessing.process.BaseProcess._bootstrap  # type: ignore[attr-defined]

    def in_thread(failure: Any) -> None:
        report("a thread", failure.exc_value)
        thread_hook(failure)

    def unraisable(failure: Any) -> None:
        if "atexit" in (failure.err_msg or ""):  # When a `__del__` runs is chance.
            report("an exit handler", failure.exc_value)
        unraisable_hook(failure)

    @functools.wraps(bootstrap)
    def in_child(process: Any, *args: Any, **kwargs: Any) -> Any:
        own_run = process.run

        def run() -> None:
            try:
                own_run()
            except Exception as error:
                report("a child process", error)
                raise
            finally:
                on_childs_end()

        process.run = run
        return bootstrap(process, *args, **kwargs)

    threading.excepthook, sys.unraisablehook = in_thread, unraisable
    multiprocessing.process.BaseProcess._bootstrap = in_child  # type: ignore[attr-defined]
