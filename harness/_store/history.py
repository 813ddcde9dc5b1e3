"""Past runs: which folders may go, and the outcomes that outlast them in `.repro/history/`."""

import os
import re
import shutil
import time
from collections import defaultdict
from collections.abc import Sequence
from datetime import UTC, datetime
from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from harness._base.files import write_atomically
from harness._base.schema import Frozen
from harness._rules.result import Result

NOT_RUN = "-"
_STAMP = re.compile(r"\d{8}-\d{6}")
KEPT_NIGHTS = 14
KEPT_OTHER_RUNS = 20
# No lock is held between the steps of a run, nor for a task on another host.
_UNUSED_SECONDS = 24 * 3600


class PastEnvironment(Frozen):
    name: str
    platform: str | None
    torch: str | None
    # For each of the run's repros, the letter of its outcome: a capital for a flaky one.
    outcomes: Annotated[str, Field(pattern="^[rfpdseRFPD-]*$")]


class PastRun(Frozen):
    format: Literal[1] = 1
    run: str
    interrupted: bool
    repros: tuple[str, ...]
    environments: tuple[PastEnvironment, ...]

    @model_validator(mode="after")
    def _has_a_letter_for_each_repro(self) -> Self:
        if any(len(each.outcomes) != len(self.repros) for each in self.environments):
            raise ValueError("the outcomes do not match the repros")
        return self

    @classmethod
    def of(cls, run: str, results: Sequence[Result], *, interrupted: bool) -> Self:
        repros = tuple(sorted({result.repro for result in results}))
        letters: dict[tuple[str, str | None, str | None], dict[str, str]] = defaultdict(dict)
        for r in results:
            letter = "f" if r.outcome == "refused" else r.outcome[0]
            letter = letter.upper() if r.verdict == "flaky" else letter
            letters[r.environment, r.platform, r.torch][r.repro] = letter
        environments = tuple(
            PastEnvironment(
                name=name,
                platform=platform,
                torch=torch,
                outcomes="".join(seen.get(repro, NOT_RUN) for repro in repros),
            )
            for (name, platform, torch), seen in letters.items()
        )
        return cls(run=run, interrupted=interrupted, repros=repros, environments=environments)


def is_night(run: str) -> bool:
    return run.startswith("nightly-")


def started(run: str) -> datetime | None:
    """Read the time stamp in a run's name, which unlike a file's time survives being copied."""
    stamp = _STAMP.search(run)
    try:
        return stamp and datetime.strptime(stamp[0], "%Y%m%d-%H%M%S").replace(tzinfo=UTC)
    except ValueError:
        return None


def by_start_time(runs: Sequence[str]) -> list[str]:
    """Sort the runs that have a time stamp, and drop the rest."""
    return sorted(filter(started, runs), key=lambda run: (started(run), run))


class History:
    """A file for each run, so that runs side by side, and merged copies, lose nothing."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def path_of(self, run: str) -> Path:
        return self.folder / f"{run}.json"

    def keep(self, past: PastRun) -> None:
        write_atomically(self.path_of(past.run), past.model_dump_json(), durable=True)

    def recent(self, count: int) -> tuple[list[PastRun], list[Path]]:
        """Return the last nights (else runs), oldest first, and the files that are unreadable."""
        runs = by_start_time([path.stem for path in self.folder.glob("*.json")])
        readable, unreadable = [], []
        for path in map(self.path_of, (list(filter(is_night, runs)) or runs)[-count:]):
            try:
                readable.append(PastRun.model_validate_json(path.read_bytes()))
            except (OSError, ValueError):
                unreadable.append(path)
        return readable, unreadable


def beyond_the_limit(runs: Sequence[str]) -> set[str]:
    """Return the runs that are too old. Nights have their own limit, so other runs spare them."""
    dated = by_start_time(runs)
    nights = [run for run in dated if is_night(run)]
    others = [run for run in dated if not is_night(run)]
    return {*nights[:-KEPT_NIGHTS], *others[:-KEPT_OTHER_RUNS]}


def is_unused(folder: Path) -> bool:
    since = time.time() - _UNUSED_SECONDS
    return all(
        os.lstat(os.path.join(parent, name)).st_mtime < since
        for parent, _, names in os.walk(folder)
        for name in (".", *names)
    )


def remove(folder: Path, trash: Path) -> None:
    """Move a folder away before deleting it, so that a half-deleted run is never read."""
    trash.mkdir(exist_ok=True)
    folder.rename(trash / folder.name)
    for moved in trash.iterdir():  # Also what an interrupted removal left.
        shutil.rmtree(moved, ignore_errors=True)
