"""Which release to try next, and what the tried ones say. Releases are list positions."""

import itertools
from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import Literal, NamedTuple

from packaging.version import Version

from harness._rules.baseline import baseline_of
from harness._rules.confirmation import is_unconfirmed
from harness._rules.effect import SideOutcome
from harness._rules.from_ledger import recalled
from harness._rules.measurement import Measurement
from harness._rules.outcome import Outcome
from harness._rules.state import ReproState

# `unclear` is whatever says nothing about the failure: skipped, differs, error or flaky.
Seen = Literal["reproduces", "passes", "unclear"]
# A refusal is no pass, but it ends the search for the symptom just as well.
_CLEAR: dict[Outcome, Seen] = {"reproduces": "reproduces", "passes": "passes", "refused": "passes"}


class Edge(NamedTuple):
    """Where the failure starts or stops: somewhere after `passes`, towards `reproduces`."""

    starts: bool
    reproduces: int  # The outermost release that is known to reproduce.
    passes: int | None  # The nearest release on that side that is known to pass, if any.

    def doubtful(self, count: int) -> range:
        """Return the releases on which the failure may or may not be present."""
        if self.starts:
            return range(0 if self.passes is None else self.passes + 1, self.reproduces)
        return range(self.reproduces + 1, count if self.passes is None else self.passes)


class Sightings(NamedTuple):
    seen: dict[int, Seen]
    unconfirmed: set[int]  # Releases that need more attempts before they can end an edge.

    @property
    def confirmed_edges(self) -> list[Edge]:
        seen = dict(self.seen)
        while doubted := {edge.passes for edge in edges(seen)} & self.unconfirmed:
            seen |= {index: "unclear" for index in doubted if index is not None}
        return list(edges(seen))


def sightings_of(measurements: Mapping[int, Measurement], state: ReproState) -> Sightings:
    sightings = Sightings({}, set())
    for index, measurement in measurements.items():
        baseline = baseline_of(measurement, state)
        answer = SideOutcome.after(measurement, baseline)
        seen = _CLEAR.get(answer.outcome, "unclear")
        sightings.seen[index] = "unclear" if answer.is_flaky else seen
        is_unproven = measurement.outcome == "passes" and not answer.is_proven
        if is_unproven or is_unconfirmed(measurement, baseline, state.repro.header):
            sightings.unconfirmed.add(index)
    return sightings


def recalled_releases(
    state: ReproState, platform: str, releases: Sequence[Version]
) -> dict[int, Measurement]:
    """Return what the ledger knows of these releases. A skip is left out: it may run here."""
    records = state.records.valid_on(platform)
    return {
        index: recalled(state, platform, str(release))
        for index, release in enumerate(releases)
        if (record := records.get(str(release)))
        and record.release == release
        and record.outcome != "skipped"
    }


def edges(seen: Mapping[int, Seen]) -> Iterator[Edge]:
    """Yield edges, oldest first. Between two releases with one outcome, all are taken as alike."""
    clear: list[int | None] = [None, *sorted(i for i in seen if seen[i] != "unclear"), None]
    for older, newer in itertools.pairwise(clear):
        before, after = (
            i if i is not None and seen[i] == "reproduces" else None for i in (older, newer)
        )
        if before is None and after is not None:
            yield Edge(starts=True, reproduces=after, passes=older)
        elif before is not None and after is None:
            yield Edge(starts=False, reproduces=before, passes=newer)


def next_release(count: int, seen: Mapping[int, Seen], built: Collection[int]) -> int | None:
    """Return the release to try next, if any. Releases that are `built` already go first."""
    if "reproduces" not in seen.values():
        return _next_before_any_failure(count, seen, built)
    for edge in edges(seen):
        for gap in _gaps(edge.doubtful(count), seen):
            # With no pass known beyond it, the likeliest answer is "as far as there are releases".
            is_open_end = edge.passes is None and (
                gap.start == 0 if edge.starts else gap.stop == count
            )
            aim = (gap[0] if edge.starts else gap[-1]) if is_open_end else gap[len(gap) // 2]
            return min([i for i in gap if i in built] or gap, key=lambda i: abs(i - aim))
    return None


def _gaps(doubtful: range, seen: Mapping[int, Seen]) -> Iterator[range]:
    """Return the untried releases at either end, but none between two unclear releases."""
    unclear = [i for i in doubtful if i in seen]
    if not unclear:
        return filter(None, [doubtful])
    return filter(None, [range(doubtful.start, unclear[0]), range(unclear[-1] + 1, doubtful.stop)])


def _next_before_any_failure(
    count: int, seen: Mapping[int, Seen], built: Collection[int]
) -> int | None:
    """Return the newest release at first, and then the one farthest from all that were tried."""
    untried = [i for i in range(count) if i not in seen]
    return max(
        [i for i in untried if i in built] or untried,
        key=lambda i: (min((abs(i - tried) for tried in seen), default=0), i),
        default=None,
    )
