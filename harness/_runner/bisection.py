"""One repro on release after release, measured and confirmed as in any other run."""

from collections.abc import Sequence

from packaging.version import Version

from harness._base.terminal import say
from harness._catalogue.repro import Repro
from harness._environments.builder import Builder
from harness._environments.interpreter import cpu_platform
from harness._environments.matrix import Environments
from harness._environments.targets import Target, with_torch
from harness._report.text import attempts_in_words
from harness._rules import bisect_search
from harness._rules.judge import judge
from harness._rules.outcome import Outcome
from harness._rules.policy import Policy
from harness._rules.records import Records
from harness._rules.result import Result
from harness._rules.state import ReproState
from harness._runner.executor import Executor
from harness._runner.measure import measure, new_measurement
from harness._store.run_folder import RunFolder

_MAX_BROKEN = 3  # One release may fail to install. Several mean a bad disk or network.


class Bisection:
    """Releases are named by their positions in `releases`."""

    def __init__(
        self, repro: Repro, records: Records, releases: Sequence[Version], matrix: Environments
    ) -> None:
        self.releases = releases
        self.installs = 0
        self.gave_up: str | None = None
        self.folder = RunFolder.create()
        self.results: dict[int, Result] = {}
        self._executor = Executor()
        self._targets = [Target(with_torch(str(release), matrix)) for release in releases]
        self._state = ReproState(repro, records, Policy("bisect"))
        # Which GPU this machine has is not known yet, so only the CPU's records are used.
        recorded = bisect_search.recalled_releases(self._state, cpu_platform(), releases)
        self.recorded = {} if repro.header.needs.gpus else recorded

    @property
    def sightings(self) -> bisect_search.Sightings:
        run = self._state.measurements
        measured = {i: run[each.name] for i, each in enumerate(self._targets) if each.name in run}
        return bisect_search.sightings_of(self.recorded | measured, self._state)

    def outcome_on(self, index: int) -> Outcome:
        return (self.results.get(index) or self.recorded[index]).outcome

    def search(self, first: int | None, max_installs: int, *, keep: bool) -> None:
        try:
            index = first if first is not None and first not in self.recorded else self._next()
            while index is not None and not self.gave_up:
                if self.installs >= max_installs and index not in self._built:
                    self.gave_up = f"it made {max_installs} installs; raise --max-installs to go on"
                else:
                    self._try(index, keep)
                    index = self._next()
        finally:
            self._executor.close()
            for target in self._targets:
                target.free()

    def _next(self) -> int | None:
        seen, unconfirmed = self.sightings
        index = bisect_search.next_release(len(self.releases), seen, self._built)
        if index is not None:
            return index
        ends = (i for edge in bisect_search.edges(seen) for i in (edge.passes, edge.reproduces))
        return next((i for i in ends if i in unconfirmed), None)

    @property
    def _built(self) -> set[int]:
        return {i for i, each in enumerate(self._targets) if Builder(each.environment).is_built}

    def _try(self, index: int, keep: bool) -> None:
        target, state, executor = self._targets[index], self._state, self._executor
        if index not in self._built:
            self.installs += 1
        found = target.prepare([state.repro.header], executor.cancelled, temporary=not keep)
        state = measure(state, new_measurement(state, target.name, found), executor, self.folder)
        executor.end_warm_parents()
        self._state, judged = state, judge(state)
        for name, result in judged.items():
            self.folder.save(result, state.measurements[name])
        self.results = {i: judged[t.name] for i, t in enumerate(self._targets) if t.name in judged}
        say(f"{target.name:<8} {attempts_in_words(self.results[index])}")
        if sum(each.build is None for each in state.measurements.values()) >= _MAX_BROKEN:
            self.gave_up = f"{_MAX_BROKEN} releases would not install"
        self._free_all_but_neighbours()

    def _free_all_but_neighbours(self) -> None:
        """Keep only the next release's two neighbours, which may yet have a flip to confirm."""
        upcoming, tried = self._next() or 0, sorted(self.results)
        kept = [i for i in tried if i <= upcoming][-1:] + [i for i in tried if i > upcoming][:1]
        for index in set(tried).difference(kept):
            self._targets[index].free()
