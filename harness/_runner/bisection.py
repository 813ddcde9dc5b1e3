"""One repro on release after release, measured and confirmed as in any other run."""

import contextlib
import os
import threading
from collections.abc import Callable, Mapping, Sequence

from packaging.version import Version

from harness._base.errors import BrokenEnvironment
from harness._environments.builder import Builder
from harness._environments.interpreter import Interpreter
from harness._environments.matrix import Matrix
from harness._environments.targets import Target, with_torch
from harness._launch.launcher import Launcher
from harness._launch.slots import Slots
from harness._rules.bisect_search import Edge, Seen, edges, next_release
from harness._rules.result import Result
from harness._rules.verdict import attempts_to_catch
from harness._runner.measure import Bench, Repro, Row
from harness._store.ledger_file import Record, Records
from harness._store.run_folder import RunFolder

_MAX_BROKEN = 3  # A release may not install. Several in one search mean the disk or the network.


class Bisection:
    def __init__(
        self,
        repro: Repro,
        releases: Sequence[Version],
        ledger: Mapping[str, Mapping[str, Records]],
        recorded: Mapping[Version, Record],
        matrix: Matrix,
        announce: Callable[[str], None],
    ) -> None:
        self.releases = releases
        self.installs = 0
        self.gave_up: str | None = None
        self._announce = announce
        self._cancelled = threading.Event()
        self._slots = Slots(len(os.sched_getaffinity(0)), self._cancelled)
        self._launchers: dict[str, Launcher] = {}
        self._targets = [Target(with_torch(str(release), matrix)) for release in releases]
        self._recorded = {i: recorded[each] for i, each in enumerate(releases) if each in recorded}
        # No `current`: a release is compared with its neighbours only.
        self._row = Row(repro, ledger, Bench(Matrix(), RunFolder.create(), False, self._launcher))

    @property
    def folder(self) -> RunFolder:
        return self._row.bench.folder

    @property
    def results(self) -> dict[int, Result]:
        found = self._row.results
        return {i: found[each.name] for i, each in enumerate(self._targets) if each.name in found}

    @property
    def seen(self) -> dict[int, Seen]:
        words: dict[int, str] = {i: record.outcome for i, record in self._recorded.items()}
        words |= {
            i: "flaky" if r.verdict == "flaky" else r.outcome for i, r in self.results.items()
        }
        clear: dict[str, Seen] = {"reproduces": "reproduces", "passes": "passes"}
        return {i: clear.get(word, "unclear") for i, word in words.items()}

    @property
    def edges(self) -> list[Edge]:
        """A pass that is not confirmed proves nothing, and so is not one of their ends."""
        seen = self.seen
        while doubted := [e.passes for e in edges(seen) if e.passes in self._unconfirmed]:
            seen |= {i: "unclear" for i in doubted if i is not None}
        return list(edges(seen))

    def search(self, first: int | None, max_installs: int, *, keep: bool) -> None:
        try:
            index = first if first is not None and first not in self.seen else self._next()
            while index is not None and not self.gave_up:
                if self.installs >= max_installs and index not in self._at_hand:
                    self.gave_up = f"it made {max_installs} installs; raise --max-installs to go on"
                else:
                    self._try(index, keep)
                    index = self._next()
        finally:
            self._cancelled.set()
            self._close_launchers()
            for target in self._targets:
                target.free()

    def _next(self) -> int | None:
        index = next_release(len(self.releases), self.seen, self._at_hand)
        if index is not None:
            return index
        ends = (i for edge in edges(self.seen) for i in (edge.passes, edge.reproduces))
        return next((i for i in ends if i in self._unconfirmed), None)

    @property
    def _at_hand(self) -> set[int]:
        return {
            i
            for i, each in enumerate(self._targets)
            if Builder(each.environment, cancelled=self._cancelled, announce=print).is_built
        }

    @property
    def _unconfirmed(self) -> set[int]:
        """Releases that were freed, or recorded, before it was known how rare the failure is."""
        row, results = self._row.measurements, self.results
        measured = filter(None, (here.as_record() for here in row.values()))
        needed = attempts_to_catch([*self._recorded.values(), *measured])
        return {
            i for i, result in results.items() if self._row.owed(row[result.environment], row)
        } | {
            i
            for i, record in self._recorded.items()
            if i not in results and record.outcome == "passes" and record.attempts < needed
        }

    def _try(self, index: int, keep: bool) -> None:
        target, header = self._targets[index], self._row.repro.header
        assert header
        self.installs += index not in self._at_hand
        interpreter: Interpreter | BrokenEnvironment
        try:
            interpreter = target.prepare(
                [header], self._cancelled, self._announce, temporary=not keep
            )
        except BrokenEnvironment as error:
            interpreter = error
        self._row.measure(target.name, interpreter)
        self._close_launchers()
        result = self.results[index]
        self._announce(f"{target.name:<8} {describe(result)}")
        if sum(r.outcome == "error" and not r.ranks for r in self.results.values()) >= _MAX_BROKEN:
            self.gave_up = f"{_MAX_BROKEN} releases would not install"
        self._free_all_but_neighbours()

    def _free_all_but_neighbours(self) -> None:
        """Those on either side of the next release may yet have a flip to confirm."""
        upcoming, tried = self._next() or 0, sorted(self.results)
        kept = [i for i in tried if i <= upcoming][-1:] + [i for i in tried if i > upcoming][:1]
        for index in set(tried).difference(kept):
            self._targets[index].free()

    def _launcher(self, python: str) -> Launcher:
        return self._launchers.setdefault(python, Launcher(python, self._slots, self._cancelled))

    def _close_launchers(self) -> None:
        with contextlib.ExitStack() as cleanup:
            while self._launchers:
                cleanup.callback(self._launchers.popitem()[1].close)


def describe(result: Result) -> str:
    if result.verdict == "flaky":
        return f"flaky: {'; '.join(result.notes)}"
    if result.outcome in ("passes", "reproduces"):
        count = result.hits or result.attempts
        return f"{result.outcome} in {count} of {result.attempts} attempts"
    return f"{result.outcome}: {result.reason}"
