"""One rank: it runs the script as `python file.py` would, and reports how that ended."""

from __future__ import annotations

import _thread
import atexit
import builtins
import contextlib
import faulthandler
import importlib.machinery
import importlib.util
import os
import signal
import sys
import threading
import time
import types
from typing import Any, NoReturn

from . import exceptions, flight_recorder, linux, position, torch_hooks
from .channel import Channel
from .script_end import EndWatcher

# A forked rank exits far sooner than a real one, which would reset peers that are still
# connecting. Lingering without limit would turn a real peer error into a hang.
_LINGER_SECONDS = 0.3
# How Python says where it has ignored an exception.
_SOURCES = {"in atexit callback": "handler", "in thread started by": "daemon"}


def main(descriptor: int) -> NoReturn:
    """Run in a new interpreter, which then shuts down in the ordinary way."""
    channel = Channel(descriptor)
    request = channel.receive()
    sys.exit(1 if request is None else _RankScript(channel, request).run())


def run_warm(channel: Channel, request: dict[str, Any]) -> NoReturn:
    """Run in a fork. Of Python's shutdown, do only the part that runs the script's code."""
    rank = _RankScript(channel, request)
    status = rank.run()
    threading._shutdown()  # type: ignore[attr-defined]
    atexit._run_exitfuncs()
    for stream in (sys.stdout, sys.stderr):
        with contextlib.suppress(Exception):
            stream.flush()
    linux.flush_c_streams()
    if rank.is_this_process():
        rank.report("lingering")
        time.sleep(_LINGER_SECONDS)
    os._exit(status)


def _spec_to_run(name: str) -> importlib.machinery.ModuleSpec:
    """Find what `python -m` runs, which for a package is its `__main__`."""
    spec = importlib.util.find_spec(name)
    if spec is None:
        raise ModuleNotFoundError(f"No module named {name!r}")
    return spec if spec.submodule_search_locations is None else _spec_to_run(f"{name}.__main__")


class _RankScript:
    def __init__(self, channel: Channel, request: dict[str, Any]) -> None:
        self._channel = channel
        self._request = request
        self._script: str = request["script"]
        self._pid = os.getpid()
        self._end_watcher = EndWatcher(self._script)
        self._first_seen: tuple[BaseException, dict[str, Any]] | None = None

    def is_this_process(self) -> bool:
        """Tell the rank from a child that the script forked, which must report nothing."""
        return os.getpid() == self._pid

    def report(self, event: str, **fields: Any) -> None:
        if self.is_this_process():
            with contextlib.suppress(OSError, MemoryError):  # The script may have used all up.
                fields["resident"], fields["peak"] = linux.memory_bytes()
            self._channel.send(event, **fields)

    def run(self) -> int:
        """Run the script and return the exit status that Python would give."""
        self._prepare_stack_dumps()
        self._start_helper_thread()
        self._report_background_errors()
        torch_hooks.install(self._request["port"], self.report, self._note_exception_time)
        atexit.register(self.report, "cleaned_up")  # The first registered, so the last to run.
        self.report("started")
        try:
            self._execute()
        except SystemExit as ending:
            return self._exit(ending)
        except BaseException as error:
            when = self._when(error)
            self.report("raised", chain=exceptions.describe_chain(error), **when)
            error.__traceback__ = exceptions.without_agent_frames(error.__traceback__)
            with contextlib.suppress(Exception):
                sys.excepthook(type(error), error, error.__traceback__)
            return 1
        else:
            self._report_end_with_status_0([], self._now())
            return 0
        finally:
            if self.is_this_process():
                flight_recorder.send(self._channel.send)

    def _execute(self) -> None:
        # Not runpy, which drops the script's globals early and so provokes teardown deadlocks.
        module = types.ModuleType("__main__")
        if name := self._request["module"]:
            sys.argv[:] = ["-m", *self._request["args"]]
            sys.path.insert(0, os.getcwd())
            module.__spec__ = spec = _spec_to_run(name)
            module.__package__ = spec.parent
            self._script = self._end_watcher.script = str(spec.origin)
            self.report("module", script=self._script)
        else:
            sys.path.insert(0, os.path.dirname(os.path.realpath(self._script)))
        loader = importlib.machinery.SourceFileLoader("__main__", self._script)
        vars(module).update(
            __file__=self._script,
            __loader__=loader,
            __builtins__=builtins,
            __cached__=None,
            __annotations__={},
        )
        sys.modules["__main__"] = module
        sys.argv[:] = [self._script, *self._request["args"]]
        source = loader.get_data(self._script)
        exec(compile(source, self._script, "exec", dont_inherit=True, optimize=0), vars(module))

    def _exit(self, ending: SystemExit) -> int:
        when = self._when(ending)
        if ending.code is None or isinstance(ending.code, int):
            status = (ending.code or 0) & 0xFF
        else:
            print(ending.code, file=sys.stderr)
            status = 1
        stack = exceptions.stack_of(ending)
        if status == 0:
            self._report_end_with_status_0(stack, when)
        else:
            self.report("exited", status=status, stack=stack, **when)
        return status

    def _report_end_with_status_0(self, stack: list[Any], when: dict[str, Any]) -> None:
        end = self._end_watcher.judge(stack)
        if end.is_early:
            self.report("exited", status=0, stack=stack, skip_reason=end.skip_reason, **when)
        else:
            self.report("finished", note=end.note)

    def _now(self) -> dict[str, Any]:
        # A crash reaches the controller later than it reaches the peers, so look for ourselves.
        now = time.monotonic()
        peers = enumerate(self._request["pids"])
        return {"time": now, "dead_peers": [rank for rank, pid in peers if linux.is_dying(pid)]}

    def _note_exception_time(self) -> None:
        """Note the time now: destroying the group in a `finally` makes the peers fail sooner."""
        error = sys.exc_info()[1]
        if error is not None and (self._first_seen is None or self._first_seen[0] is not error):
            self._first_seen = (error, self._now())

    def _when(self, error: BaseException) -> dict[str, Any]:
        seen = self._first_seen
        if seen and any(link is seen[0] for link in exceptions.chain_of(error)):
            return seen[1]
        return self._now()

    def _prepare_stack_dumps(self) -> None:
        # faulthandler needs no GIL, and SIGURG is harmless once Python has dropped its handlers.
        flags = os.O_WRONLY | os.O_CREAT | os.O_APPEND
        faulthandler.enable(os.open(self._request["crash_file"], flags), all_threads=True)
        faulthandler.register(signal.SIGURG, os.open(self._request["stack_file"], flags))

    def _start_helper_thread(self) -> None:
        """Start a thread that answers the controller, since the main one may be blocked.

        It also takes the signal for a stack dump, which would cut short a system call in the main
        thread: torch's store reports that as a timeout.
        """

        started = threading.Event()
        reader = position.Reader()

        def answer() -> None:
            self.report("helper", thread=threading.get_native_id())
            started.set()
            while not self._channel.ended:
                for request in self._channel.read():
                    if request["event"] == "position":
                        self._channel.send("position", **reader.read())
                    else:
                        flight_recorder.send(self._channel.send)

        # The thread inherits the mask, so that other signals go where they would without it.
        # `_thread` keeps it out of `threading.enumerate()` and of shutdown.
        mask = signal.pthread_sigmask(signal.SIG_BLOCK, signal.valid_signals() - {signal.SIGURG})
        _thread.start_new_thread(answer, ())
        signal.pthread_sigmask(signal.SIG_SETMASK, mask)
        started.wait()

    def _report_background_errors(self) -> None:
        """Report exceptions that end a thread, an exit handler or a destructor."""
        make_hook, unraisable_hook = threading._make_invoke_excepthook, sys.unraisablehook  # type: ignore[attr-defined]

        def report(error: BaseException | None, source: str) -> None:
            if error is not None and not isinstance(error, SystemExit):
                chain = exceptions.describe_chain(error)
                self.report("background_error", chain=chain, source=source, **self._now())

        def make_reporting_hook() -> Any:
            hook = make_hook()

            def report_then_hook(thread: threading.Thread) -> None:
                report(sys.exc_info()[1], "daemon" if thread.daemon else "thread")
                hook(thread)

            return report_then_hook

        def report_unraisable(details: Any) -> None:
            what = details.err_msg or ""
            sources = (source for words, source in _SOURCES.items() if words in what)
            report(details.exc_value, next(sources, "destructor"))
            unraisable_hook(details)

        # Not `threading.excepthook`, which logging libraries replace.
        threading._make_invoke_excepthook = make_reporting_hook  # type: ignore[attr-defined]
        sys.unraisablehook = report_unraisable
