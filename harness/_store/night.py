"""The night that is under way, so that an interrupted one goes on where it stopped."""

import contextlib
import time
from collections.abc import Iterator

import filelock

from harness._base.errors import UsageError
from harness._base.files import write_atomically
from harness._base.schema import Frozen
from harness._base.terminal import say
from harness._rules.result import Result, Results
from harness._store.part import PartPlan
from harness._store.run_folder import NIGHTLY_FOLDER, RunFolder

_UNFINISHED = NIGHTLY_FOLDER / "unfinished.json"


class Night(Frozen):
    run: str
    cells: tuple[tuple[str, ...], tuple[str, ...]]  # The environments and the repros.
    news: tuple[Result, ...] = ()  # From before an interruption, kept since a new build hides it.

    @classmethod
    def begin(cls, plan: PartPlan) -> "Night":
        """Resume the unfinished night if it has the same environments and repros, or start one."""
        cells = tuple(each.name for each in plan.environments), tuple(plan.repros)
        last = cls._unfinished()
        found = [*last.news, *last._saved_news()] if last else []
        tonight = [r for r in found if r.environment in cells[0] and r.repro in plan.repros]
        news = tuple({(r.repro, r.environment, r.change): r for r in tonight}.values())
        if last and last.cells == cells:
            say(f"Resuming {last.run}")
            night = cls(run=last.run, cells=cells, news=news)
        else:
            night = cls(run=new_night_folder().path.name, cells=cells, news=news)
        write_atomically(_UNFINISHED, night.model_dump_json())
        return night

    def folder(self) -> RunFolder:
        return RunFolder.create(self.run)

    def earlier_news(self, results: Results) -> list[Result]:
        """Return the news from before the interruption that these results do not repeat."""
        told = {(r.repro, r.environment, r.change) for r in results.results}
        return [r for r in self.news if (r.repro, r.environment, r.change) not in told]

    def end(self) -> None:
        _UNFINISHED.unlink()

    @classmethod
    def _unfinished(cls) -> "Night | None":
        """Read the unfinished night. If that fails, a new night finds the same news again."""
        with contextlib.suppress(OSError, ValueError):
            return cls.model_validate_json(_UNFINISHED.read_bytes())
        return None

    def _saved_news(self) -> list[Result]:
        return [r for r, _ in self.folder().saved() if r.change_reason and r.change != "missing"]


def new_night_folder() -> RunFolder:
    while True:
        folder = RunFolder.create(time.strftime("nightly-%Y%m%d-%H%M%S", time.gmtime()))
        if not any(folder.path.iterdir()):
            return folder
        time.sleep(0.2)


@contextlib.contextmanager
def one_night_at_a_time() -> Iterator[None]:
    lock = filelock.FileLock(NIGHTLY_FOLDER / "lock")
    try:
        held = lock.acquire(blocking=False)
    except filelock.Timeout:
        raise UsageError("another nightly run is going on in this folder; let it end") from None
    with held:
        yield
