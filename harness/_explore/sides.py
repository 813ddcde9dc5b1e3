"""Running one case on both releases."""

import contextlib
import shutil
import tempfile
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from harness._explore.ranks import Ranks
from harness._explore.rules import Case, Ending
from harness._explore.script import READ, WRITE, parts_of
from harness._launch.scratch import scratch_folder
from harness._runner.executor import Executor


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
        """Return how a case ends on FROM and on TO. Both read what a handoff writes on FROM."""
        parts, both = parts_of(call, case), self._of(case.ranks)
        args = [READ] if case.handoff else []
        with self._folders() as folders:
            if case.handoff:
                written = both[0].run(parts, folders[0], [WRITE])
                if written.outcome != "right":
                    return written, written
                shutil.copytree(*folders, dirs_exist_ok=True)
            pairs = zip(both, folders, strict=True)
            running = [self._pool.submit(ranks.run, parts, folder, args) for ranks, folder in pairs]
            return running[0].result(), running[1].result()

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
            for other in list(self._ranks) if self._fresh else ():  # Each holds its own torch.
                self.restart(other)
            self._ranks[count] = [
                Ranks(self._executor, python, count, fresh=self._fresh) for python in self._pythons
            ]
        return self._ranks[count]

    @contextlib.contextmanager
    def _folders(self) -> Iterator[tuple[Path, Path]]:
        with tempfile.TemporaryDirectory(dir=self._folder, ignore_cleanup_errors=True) as name:
            old, new = Path(name, "old"), Path(name, "new")
            old.mkdir()
            new.mkdir()
            yield old, new
