"""When a job stops: after the steps that are compared and, if it is to be resumed, a save."""

from __future__ import annotations

import contextlib
import glob
import itertools
import os
import re
import threading
import time

from . import holding, seeds
from .exchange import Exchange

LEAST_STEPS, LEAST_SECONDS = 20, 60
UNLIMITED = 10**9
SECONDS_TO_SAVE = 600
STEPS_TO_SAVE = 5_000
_LOG = re.compile(r"\.(log|txt|out|err|jsonl?|csv|tsv|ya?ml|png|jpg|wandb|lock)$|tfevents")
_MARGIN = 2  # Ranks are at most a step apart, so all hear of a stop this far ahead.
# A save may be written in the background, and be completed from the training loop.
_STEPS_TO_SETTLE, _LEAST_SECONDS_OF_SUCH_A_STEP = 8, 0.2


def is_log(path: str) -> bool:
    return bool(_LOG.search(path))


def holds_a_checkpoint(folder: str, paths: list[str], since: float) -> bool:
    """Tell whether these paths exist in the folder, and a file that is no log is this new."""
    if not all(glob.glob(os.path.join(glob.escape(folder), each)) for each in paths):
        return False
    return any(
        (not is_log(name) or name in paths) and found.st_mtime >= since
        for name, found in _files(folder).items()
    )


def _files(folder: str) -> dict[str, os.stat_result]:
    found = {}
    for below, _, names in os.walk(folder):
        for path in (os.path.join(below, name) for name in names):
            with contextlib.suppress(OSError):
                found[os.path.relpath(path, folder)] = os.stat(path)
    return found


class Stop:
    """Stops one process.

    The setting `steps` is a fixed number, or UNLIMITED. Then `lengths` has the number for each
    program that an earlier run has measured, and any other goes on for `least` steps and
    `least_seconds`.
    """

    def __init__(self, exchange: Exchange) -> None:
        self._exchange = exchange
        self._settings = exchange.settings
        self._began: dict[str, float] = {}  # When the first step, or model call, was made.
        self._names: dict[str, str] = {}  # Such as "step of program 0".
        self._save: _Save | None = None

    def before_step(self, step: int) -> None:
        """Raise SystemExit if this step is not to be made. A save after the last one is made."""
        settings = self._settings
        if step == 1:
            self._begin("step")
        if settings["steps"] == UNLIMITED:
            known = (settings["lengths"] or {}).get(self._names["step"])
            settings["steps"] = known or self._chosen_length("step", step) or UNLIMITED
        if step > settings["steps"] and self._has_saved(step):
            self._leave(step - 1, "step", settings["steps"])

    def before_call(self, call: int) -> None:
        """Do the same before a call of a model, in a process that has no optimizer."""
        if call == 1:
            self._begin("model call")
        if self._settings["lengths"] is None:
            last = self._chosen_length("model call", call)
        else:
            last = self._settings["lengths"].get(self._names["model call"])
        if last and call > last:
            self._leave(call - 1, "model call", last)

    def _begin(self, unit: str) -> None:
        """Note the time, and which of the command's programs this is: its rank's first, or next."""
        self._began[unit] = time.time() - 0.01  # A file's time can lag by a tick.
        names = (f"{unit} of program {number}" for number in itertools.count())
        rank = seeds.current_rank()
        self._names[unit] = next(n for n in names if self._exchange.claim(f"{n}, rank {rank}"))
        self._exchange.send("program", name=self._names[unit])

    def _chosen_length(self, unit: str, count: int) -> int | None:
        """Return the last step to compare, once some rank has gone on for long enough."""
        least = self._settings["least"]
        if count + _MARGIN <= least:
            return None
        is_enough = time.time() > self._began[unit] + self._settings["least_seconds"]
        proposal = count + _MARGIN - 1 if is_enough else None
        return self._exchange.agree(f"last {self._names[unit]}", proposal)

    def _has_saved(self, step: int) -> bool:
        if self._settings["awaited"] is None:
            return True
        self._save = self._save or _Save(self._exchange, self._began["step"])
        # One rank chooses the step for all. One that left earlier could cut another's save short.
        proposal = step + _MARGIN if self._save.is_over() else None
        return step >= (self._exchange.agree(f"saved {self._names['step']}", proposal) or UNLIMITED)

    def _leave(self, count: int, unit: str, length: int) -> None:
        self._exchange.send("stopped", count=count, unit=unit, lengths={self._names[unit]: length})
        if threading.current_thread() is not threading.main_thread():
            holding.hold(self._exchange)  # SystemExit would end this thread as if it were done.
        holding.hold_at_exit(self._exchange)
        # Not os._exit: the job's `finally`, exit handlers and background saves must run.
        raise SystemExit(0)


class _Save:
    """Waits, from step to step, until a checkpoint is there and has stopped growing."""

    def __init__(self, exchange: Exchange, since: float) -> None:
        self._folder, self._awaited = exchange.settings["out"], exchange.settings["awaited"]
        self._since = since
        self._looked_at = time.monotonic()
        self._deadline = self._looked_at + SECONDS_TO_SAVE
        self._steps = self._settled_steps = 0
        self._sizes: dict[str, int] = {}

    def is_over(self) -> bool:
        self._steps += 1
        if time.monotonic() > self._deadline or self._steps > STEPS_TO_SAVE:
            return True
        if not self._sizes and not holds_a_checkpoint(self._folder, self._awaited, self._since):
            return False
        time.sleep(max(0, self._looked_at + _LEAST_SECONDS_OF_SUCH_A_STEP - time.monotonic()))
        self._looked_at = time.monotonic()
        self._settled_steps = 0 if self._has_grown() else self._settled_steps + 1
        return self._settled_steps >= _STEPS_TO_SETTLE

    def _has_grown(self) -> bool:
        """Tell whether a file is of a new kind or size. Another step-N.pt like the last is not."""
        before = dict(self._sizes)
        for name, found in _files(self._folder).items():
            kind, size = re.sub(r"\d+", "0", name), 0 if is_log(name) else found.st_size
            if size > 1.01 * self._sizes.get(kind, -1):
                self._sizes[kind] = size
        return self._sizes != before
