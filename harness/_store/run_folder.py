"""A run's own folder under `.repro/runs/`: results and logs, written as they arrive."""

import contextlib
import fcntl
import json
import os
import secrets
import time
import weakref
from collections.abc import Iterator
from pathlib import Path
from typing import TypeVar

from harness._base.errors import UsageError
from harness._base.files import write_atomically
from harness._base.schema import Frozen
from harness._base.terminal import say
from harness._rules.attempts import Trial
from harness._rules.measurement import Measurement
from harness._rules.observation import Observation
from harness._rules.result import FORMAT, Result, Results
from harness._store.history import OutcomeHistory, PastRun
from harness._store.pruning import is_quiet, locked, remove, surplus

STATE_FOLDER = Path(".repro")
_RUNS = STATE_FOLDER / "runs"
_SECONDS = STATE_FOLDER / "seconds.json"
_RESULT = "result.json"
_RESULTS = "results.json"
HISTORY = OutcomeHistory(STATE_FOLDER / "history")


class _Saved(Frozen):
    format: int = FORMAT
    result: Result
    measurement: Measurement  # Private: it lets a later step of the run carry on.


class Origin(Frozen):
    """What a report needs of a measurement. The rest would double the time to read a run."""

    fingerprint: str | None = None
    python: str | None = None
    remedies: dict[str, Trial]


class _Answer(Frozen):
    result: Result
    measurement: Origin


_Model = TypeVar("_Model", bound=Frozen)


class RunFolder:
    def __init__(self, path: Path) -> None:
        self.path = path.absolute()

    @classmethod
    def create(cls, name: str | None = None) -> "RunFolder":
        """A new folder, or the one that the steps of run `name` share."""
        stamp = time.strftime("%Y%m%d-%H%M%S", time.gmtime())
        path = _RUNS / (name or f"{stamp}-{secrets.token_hex(2)}")
        try:
            path.mkdir(parents=True, exist_ok=True)
            (STATE_FOLDER / ".gitignore").write_text("*\n")
        except OSError as error:
            raise UsageError(
                f"{path}: {error.strerror}; run from a folder that you can write to"
            ) from None
        folder = cls(path)
        folder._hold()
        return folder

    @classmethod
    def named(cls, name: str) -> "RunFolder":
        """It need not exist."""
        return cls(_RUNS / name)

    @classmethod
    def latest(cls, runs: Path = _RUNS) -> "RunFolder | None":
        """The last run of repros. `repro diagnose` leaves only logs."""
        changed = {}
        for path in runs.glob("*/"):
            with contextlib.suppress(FileNotFoundError):  # Another run has just pruned it.
                changed[path] = path.stat().st_mtime
        folders = map(cls, sorted(changed, key=changed.__getitem__, reverse=True))
        return next((folder for folder in folders if any(folder._result_files())), None)

    @property
    def history(self) -> OutcomeHistory:
        """The one beside its `runs` folder, wherever that was copied to, else the one here."""
        if self.path.parent.name != _RUNS.name:
            return HISTORY
        return OutcomeHistory(self.path.parent.with_name(HISTORY.folder.name))

    @property
    def is_whole(self) -> bool:
        """False if the run was interrupted, was killed or is still going on."""
        with contextlib.suppress(OSError, ValueError):
            return not Results.model_validate_json((self.path / _RESULTS).read_bytes()).interrupted
        return False

    def begin(self) -> None:
        self._hold()
        (self.path / _RESULTS).unlink(missing_ok=True)

    def save_logs(self, below: Path, observation: Observation) -> list[str]:
        (self.path / below).mkdir(parents=True, exist_ok=True)
        logs = [self.path / below / f"rank-{rank.rank}.log" for rank in observation.ranks]
        for rank, log in zip(observation.ranks, logs, strict=True):
            text = rank.output
            if rank.end in ("hung", "stopped"):
                text += "\n".join(["\nStopped by the harness at:", *map(str, rank.stack), ""])
            log.write_text(text, encoding="utf-8", errors="replace")
        return list(map(str, logs))

    def save(self, result: Result, measurement: Measurement) -> None:
        write_atomically(
            self.path / result.environment / result.repro / _RESULT,
            _Saved(result=result, measurement=measurement).model_dump_json(),
        )

    def save_all(self, results: Results) -> None:
        write_atomically(self.path / _RESULTS, results.model_dump_json(indent=1))
        if self.path.parent.parts[-2:] != _RUNS.parts:
            return
        try:
            self._keep_outcomes()
            if not results.interrupted:  # After Ctrl-C there is no time.
                self._tidy_the_others()
        except (OSError, UsageError) as error:  # The run has its answers all the same.
            say(f"warning: the history is not up to date: {error}", err=True)

    def saved(self) -> Iterator[tuple[Result, Measurement]]:
        for path in sorted(self._result_files(), key=Path):
            saved = _read(path, _Saved)
            yield saved.result, saved.measurement

    def answers(self) -> list[tuple[Result, Origin]]:
        """Like `saved`, but its own: none from the folder of a task, or of a run, further down."""
        own = []
        for path in self._result_files():
            saved = _read(path, _Answer)
            result = saved.result
            place = f"{self.path}/{result.environment}/{result.repro}/{_RESULT}"
            if path.count("/") == place.count("/"):
                own.append((result, saved.measurement))
        return sorted(own, key=lambda answer: (answer[0].repro, answer[0].environment))

    def _result_files(self) -> Iterator[str]:
        for folder, _, names in os.walk(self.path):
            if _RESULT in names:
                yield os.path.join(folder, _RESULT)

    def _hold(self) -> None:
        """Keep it from being pruned while this object lives."""
        held = contextlib.ExitStack()
        weakref.finalize(self, held.close)
        with contextlib.suppress(OSError):  # Where there are no locks, nothing is pruned.
            held.enter_context(locked(self.path, fcntl.LOCK_SH))

    def _keep_outcomes(self) -> None:
        history = self.history
        history.folder.mkdir(exist_ok=True)
        with locked(history.folder, fcntl.LOCK_EX):  # Steps of one run may end together.
            if results := [result for result, _ in self.answers()]:
                history.keep(PastRun.of(self.path.name, results, interrupted=not self.is_whole))

    def _tidy_the_others(self) -> None:
        runs = self.path.parent
        others = [path for path in runs.glob("*/") if not path.is_symlink()]
        unwanted = surplus([path.name for path in others])
        resumable = RunFolder.latest(runs)
        for path in others:
            # One that is in use, is damaged or has just gone is left alone.
            with (
                contextlib.suppress(OSError, UsageError),
                locked(path, fcntl.LOCK_EX | fcntl.LOCK_NB),
            ):
                is_resumable = resumable is not None and path == resumable.path
                goes = path.name in unwanted and not is_resumable and is_quiet(path)
                # A killed run, or one of an earlier version, has not kept its own.
                if goes or not self.history.path_of(path.name).exists():
                    RunFolder(path)._keep_outcomes()
                if goes:
                    remove(path, runs.with_name("trash"))


def _read(path: str, model: type[_Model]) -> _Model:
    try:
        with open(path, "rb") as file:
            return model.model_validate_json(file.read())
    except (OSError, ValueError):
        raise UsageError(f"{path}: damaged; delete it to have that repro run again") from None


def remembered_seconds() -> dict[str, float]:
    """How long each repro took last time. It only orders the work, so losing it costs nothing."""
    with contextlib.suppress(OSError, ValueError, TypeError, AttributeError):
        return {name: float(took) for name, took in json.loads(_SECONDS.read_bytes()).items()}
    return {}


def remember_seconds(seconds: dict[str, float]) -> None:
    with contextlib.suppress(OSError):
        write_atomically(_SECONDS, json.dumps({**remembered_seconds(), **seconds}))
