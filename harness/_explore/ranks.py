"""Running a case on both releases, on ranks that stay up until a crash or a hang."""

import contextlib
import json
import os
import re
import selectors
import shutil
import socket
import tempfile
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from functools import partial
from pathlib import Path

from harness._authoring.patterns import main_line, message_pattern
from harness._authoring.redaction import Redactor
from harness._base.errors import BrokenEnvironment, Cancelled
from harness._explore.rules import USUAL_RANKS, Case, Ending, answer_of_ranks
from harness._explore.script import READ, WRITE, Parts, parts_of
from harness._launch.job import Job
from harness._launch.kept import AGENT, TICK_SECONDS
from harness._launch.scratch import scratch_folder
from harness._rules.attempts import Attempt
from harness._rules.observation import Observation
from harness._runner.executor import Executor

_SCRIPT = AGENT.parent / "explore" / "run_cases.py"
HANG_SECONDS = 3  # Of ranks that are all blocked.
_SECONDS_TO_IMPORT = 60  # Fresh ranks import much of torch only when a case needs it.
_SECONDS_FOR_PEERS = 0.05  # After one rank has raised, as its peers may wait for ever.
_LIFETIME = 7 * 86_400
_REDACTOR = Redactor()


def raised(name: str, message: str) -> Ending:
    """Return the answer for an exception. One error in several operators counts as the same."""
    words = message_pattern(re.sub(r"\baten\.[\w.]+", "OPERATOR", message), _REDACTOR)
    error = f"{name}: {words or ''}"
    return Ending(outcome="raises", error=error, reason=f"{name}: {main_line(message)}")


class Ranks:
    """One process group in one environment. Raises BrokenEnvironment if it cannot start."""

    def __init__(self, executor: Executor, python: str, count: int, *, fresh: bool) -> None:
        self.count = count
        self._executor = executor
        self._python = python
        self._fresh = fresh
        self._owned = contextlib.ExitStack()
        self._connections: list[socket.socket] = []
        self._attempt: Future[Attempt] = Future()
        self._sent_at: float | None = None
        self._has_hung = False

    def start(self) -> None:
        if self._connections:
            return
        owned, stop = self._owned, threading.Event()
        folder = owned.enter_context(scratch_folder())
        listener = owned.enter_context(socket.socket(socket.AF_UNIX))
        # A socket's path has at most 107 bytes, and TMPDIR may have more.
        owned.callback(os.close, descriptor := os.open(folder, os.O_RDONLY))
        listener.bind(f"/proc/self/fd/{descriptor}/socket")
        listener.listen(self.count)
        listener.settimeout(TICK_SECONDS)
        is_decided = self._give_up_if_overdue
        job = Job(_SCRIPT, self.count, _LIFETIME, is_decided, directory=folder, stop=stop)
        thread = owned.enter_context(ThreadPoolExecutor(1))
        owned.callback(stop.set)
        self._attempt = thread.submit(self._executor.attempt, self._python, job, fresh=self._fresh)
        self._sent_at = time.monotonic() + _SECONDS_TO_IMPORT  # A rendezvous can hang too.
        while len(self._connections) < self.count:
            if self._attempt.done():
                raise BrokenEnvironment(f"{self._python}: {self._attempt.result().reason}")
            with contextlib.suppress(TimeoutError):
                self._connections.append(owned.enter_context(listener.accept()[0]))
        self._sent_at = None

    def close(self) -> None:
        self._connections, self._sent_at = [], None
        self._owned.close()
        self._has_hung = False

    def run(self, parts: Parts, folder: Path, args: Sequence[str] = ()) -> Ending:
        if self._has_hung or self._attempt.done():  # The ranks ended between two cases.
            self.close()
        self.start()
        request = json.dumps({**parts._asdict(), "folder": str(folder), "args": args})
        self._sent_at = time.monotonic()
        for connection in self._connections:
            with contextlib.suppress(ConnectionError):  # `_read` takes this for a crash.
                connection.sendall(f"{request}\n".encode())
        answers = self._collect(self._sent_at + parts.timeout + _SECONDS_TO_IMPORT * self._fresh)
        self._sent_at = None
        answer = answer_of_ranks(answers)
        all_raised = answer.outcome == "raises" and all(map(answer.is_like, answers))
        if answer.outcome not in ("right", "wrong") and not all_raised:
            self.close()  # The ranks may be at different collectives.
        return answer

    def _give_up_if_overdue(self, blocked: Observation) -> bool:
        """Tell the launcher whether blocked ranks hang. Between two cases they only wait."""
        sent_at = self._sent_at
        self._has_hung = sent_at is not None and time.monotonic() - sent_at > HANG_SECONDS
        return self._has_hung

    def _collect(self, deadline: float) -> list[Ending]:
        """Return an answer for each rank, in the order of their arrival."""
        answers: list[Ending] = []
        with selectors.DefaultSelector() as waiting:
            for connection in self._connections:
                waiting.register(connection, selectors.EVENT_READ)
            while waiting.get_map() and time.monotonic() < deadline:
                for key, _ in waiting.select(_SECONDS_FOR_PEERS):
                    waiting.unregister(key.fileobj)
                    answers.append(self._read(key.fd))
                    if answers[-1].outcome in ("raises", "crashes"):
                        deadline = min(deadline, time.monotonic() + _SECONDS_FOR_PEERS)
        if self._executor.cancelled.is_set():
            raise Cancelled
        hangs = Ending(outcome="hangs", reason="a rank never finishes")
        if self._has_hung:  # The launcher ended the ranks, which looks like a crash.
            return [hangs]
        return answers + [hangs] * (self.count - len(answers))

    def _read(self, descriptor: int) -> Ending:
        line = b""
        with open(descriptor, "rb", closefd=False) as stream, contextlib.suppress(ConnectionError):
            line = stream.readline()
        if not line.endswith(b"\n"):
            return Ending(outcome="crashes", reason="a rank dies")
        reply = json.loads(line)
        if reply["outcome"] == "raises":
            return raised(reply["type"], reply["message"])
        return Ending(outcome=reply["outcome"], reason=" ".join(reply.get("message", "").split()))


class Sides:
    """The ranks of FROM and TO. Warm ones are kept for every number of ranks that was needed."""

    def __init__(self, executor: Executor, pythons: Sequence[str], *, fresh: bool) -> None:
        self._executor = executor
        self._pythons = pythons
        self._fresh = fresh
        self._ranks: dict[int, list[Ranks]] = {}
        self._owned = contextlib.ExitStack()
        self._folder = self._owned.enter_context(scratch_folder())
        self._pool = ThreadPoolExecutor(len(pythons))

    def start(self, count: int) -> None:
        list(self._pool.map(Ranks.start, self._of(count)))

    def run(self, call: str, case: Case) -> tuple[Ending, Ending]:
        """Return how a case ends on FROM and on TO."""
        with self._prepared(call, case) as runs:
            before, after = [self._pool.submit(run) for run in runs]
            return before.result(), after.result()

    def run_unless_right(self, call: str, case: Case) -> tuple[Ending, Ending] | None:
        """Return how a case ends on FROM and on TO. If TO is right, skip FROM and return None."""
        with self._prepared(call, case) as (on_old, on_new):
            after = on_new()
            return None if after.outcome == "right" else (on_old(), after)

    def restart(self, count: int) -> None:
        """End the ranks, so that the next case sees nothing that earlier ones left behind."""
        list(self._pool.map(Ranks.close, self._ranks.pop(count, [])))

    def close(self) -> None:
        """End everything. If a case may be running, cancel the executor first."""
        self._pool.shutdown()
        for both in self._ranks.values():
            for ranks in both:
                ranks.close()
        self._owned.close()

    def _of(self, count: int) -> list[Ranks]:
        if count not in self._ranks:
            if self._fresh:  # Each rank holds its own torch, so only the usual number stays up.
                for other in self._ranks.keys() - {USUAL_RANKS}:
                    self.restart(other)
            self._ranks[count] = [
                Ranks(self._executor, python, count, fresh=self._fresh) for python in self._pythons
            ]
        return self._ranks[count]

    @contextlib.contextmanager
    def _prepared(self, call: str, case: Case) -> Iterator[list[Callable[[], Ending]]]:
        """Yield a function for each side that runs a case. FROM writes a handoff for both."""
        parts, both = parts_of(call, case), self._of(case.ranks)
        with tempfile.TemporaryDirectory(dir=self._folder, ignore_cleanup_errors=True) as name:
            old, new = Path(name, "old"), Path(name, "new")
            old.mkdir()
            if case.handoff and (written := both[0].run(parts, old, [WRITE])).outcome != "right":
                yield [lambda: written] * 2
                return
            shutil.copytree(old, new)
            args = [READ] if case.handoff else []
            pairs = zip(both, (old, new), strict=True)
            yield [partial(ranks.run, parts, folder, args) for ranks, folder in pairs]
