"""A run's own folder under `.repro/runs/`: results and logs, written as they arrive."""

import contextlib
import json
import os
import secrets
import time
import weakref
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, TypeVar

from harness._base.errors import UsageError
from harness._base.files import locked, write_atomically
from harness._base.schema import Frozen
from harness._base.terminal import say
from harness._rules.answer import Answer
from harness._rules.finding import Checked
from harness._rules.measurement import Measurement
from harness._rules.observation import Observation
from harness._rules.result import FORMAT, Result, Results
from harness._store.history import History, PastRun, beyond_the_limit, is_night, is_unused, remove

STATE_FOLDER = Path(".repro")
NIGHTLY_FOLDER = STATE_FOLDER / "nightly"
_RUNS = STATE_FOLDER / "runs"
_RESULT = "result.json"
_RESULTS = "results.json"
_ANSWER = "answer.json"
_JOBS, _CHECKS = "_jobs", "_checks"  # No environment's name begins with an underscore.
_JOB = "job.json"
_Stored = TypeVar("_Stored", bound=Frozen)
HISTORY = History(STATE_FOLDER / "history")


class _Saved(Frozen):
    format: int = FORMAT
    result: Result
    measurement: Measurement  # No public format. A later step of the run carries on from it.


class RunFolder:
    def __init__(self, path: Path) -> None:
        self.path = path.absolute()

    @classmethod
    def create(cls, name: str | None = None) -> "RunFolder":
        """Create a new folder, or open the one that the steps of the run `name` share."""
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
        """Return the folder of this name, which need not exist."""
        return cls(_RUNS / name)

    @classmethod
    def latest(cls, runs: Path = _RUNS) -> "RunFolder | None":
        """Return the newest folder that holds results. Some commands leave only logs."""
        changed = {}
        for path in runs.glob("*/"):
            with contextlib.suppress(FileNotFoundError):  # Just pruned by another run.
                changed[path] = path.stat().st_mtime
        folders = map(cls, sorted(changed, key=changed.__getitem__, reverse=True))
        return next((folder for folder in folders if folder._has_results()), None)

    @classmethod
    def nights(cls) -> list["RunFolder"]:
        """Return the folders of the nights, the oldest first."""
        return [cls(path) for path in sorted(_RUNS.glob("*/")) if is_night(path.name)]

    @property
    def history(self) -> History:
        """Return the history beside this run's `runs` folder, or else the one in ./.repro."""
        if self.path.parent.name != _RUNS.name:
            return HISTORY
        return History(self.path.parent.with_name(HISTORY.folder.name))

    @property
    def is_whole(self) -> bool:
        """Tell whether the run ended, and was neither interrupted nor killed."""
        results = self.results()
        return results is not None and not results.interrupted

    def results(self) -> Results | None:
        """Return the results that the run ended with, unless it was killed."""
        with contextlib.suppress(OSError, ValueError):
            return Results.model_validate_json((self.path / _RESULTS).read_bytes())
        return None

    def answer(self) -> Answer | None:
        """Return the answer of the run, or of its last step that ended."""
        path = self.path / _ANSWER
        return _read(Answer, path, "delete it") if path.exists() else None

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

    def job_folder(self, environment: str, job: str) -> Path:
        return self.path / _JOBS / environment / job

    def job_files(self) -> list[Path]:
        return sorted(self.path.glob(f"{_JOBS}/*/*/{_JOB}"))

    def save_checked(self, checked: Checked) -> None:
        name = (checked.subject or checked.check).replace(":", "-")  # CI artifacts take no colon.
        path = self.path / _CHECKS / checked.environment / f"{name}.json"
        write_atomically(path, checked.model_dump_json())

    def checked(self) -> list[Checked]:
        """Return the answers of the checks besides the repros, as they were before the gate."""
        paths = sorted(self.path.glob(f"{_CHECKS}/*/*.json"))
        return [_read(Checked, path, "delete it, and run that check again") for path in paths]

    def save_all(self, answer: Answer, document: Mapping[str, Any]) -> None:
        """End the run with its answer, and with the document that `--json` writes."""
        for job in document["jobs"]:
            path = self.job_folder(job["environment"], job["name"]) / _JOB
            write_atomically(path, json.dumps(job))
        write_atomically(self.path / _ANSWER, answer.model_dump_json())
        write_atomically(self.path / _RESULTS, json.dumps(document, indent=1))
        if self.path.parent.parts[-2:] != _RUNS.parts:
            return
        try:
            self._add_to_history()
            if not answer.interrupted:  # After Ctrl-C there is no time.
                self._prune_old_runs()
        except (OSError, UsageError) as error:  # Not worth losing the run's answers for.
            say(f"warning: the history is not up to date: {error}", err=True)

    def saved(self) -> list[tuple[Result, Measurement]]:
        """Return this run's results, without those of any task or run in a folder below it."""
        own = []
        for path in self._result_files():
            saved = _read(_Saved, path, "delete it to have that repro run again")
            place = f"{self.path}/{saved.result.environment}/{saved.result.repro}/{_RESULT}"
            if path.count("/") == place.count("/"):
                own.append((saved.result, saved.measurement))
        return sorted(own, key=lambda pair: (pair[0].repro, pair[0].environment))

    def _has_results(self) -> bool:
        return any(self._result_files()) or any(self.job_files()) or (self.path / _CHECKS).exists()

    def _result_files(self) -> Iterator[str]:
        for folder, below, names in os.walk(self.path):
            if folder == str(self.path) and _JOBS in below:
                below.remove(_JOBS)  # A job may write files of any name.
            if _RESULT in names:
                yield os.path.join(folder, _RESULT)

    def _hold(self) -> None:
        """Keep the folder from being pruned while this object lives."""
        held = contextlib.ExitStack()
        weakref.finalize(self, held.close)
        with contextlib.suppress(OSError):  # Where there are no locks, nothing is pruned.
            held.enter_context(locked(self.path, shared=True))

    def _add_to_history(self) -> None:
        history = self.history
        history.folder.mkdir(exist_ok=True)
        with locked(history.folder):  # Steps of one run may end together.
            if results := [result for result, _ in self.saved()]:
                history.keep(PastRun.of(self.path.name, results, interrupted=not self.is_whole))

    def _prune_old_runs(self) -> None:
        runs = self.path.parent
        others = [path for path in runs.glob("*/") if not path.is_symlink()]
        unwanted = beyond_the_limit([path.name for path in others])
        resumable = RunFolder.latest(runs)
        for path in others:
            # A folder that is in use, is damaged or has just gone is left alone.
            with contextlib.suppress(OSError, UsageError), locked(path, wait=False):
                is_resumable = resumable is not None and path == resumable.path
                goes = path.name in unwanted and not is_resumable and is_unused(path)
                # A killed run, or one of an earlier version, is not in the history yet.
                if goes or not self.history.path_of(path.name).exists():
                    RunFolder(path)._add_to_history()
                if goes:
                    remove(path, runs.with_name("trash"))


def _read(kind: type[_Stored], path: str | Path, cure: str) -> _Stored:
    try:
        with open(path, "rb") as file:
            return kind.model_validate_json(file.read())
    except (OSError, ValueError):
        raise UsageError(f"{path}: damaged; {cure}") from None
