"""Which release to try next, and what those tried so far say. Releases are list positions."""

import itertools
from collections.abc import Collection, Iterator, Mapping
from typing import Literal, NamedTuple

# `unclear` is whatever says nothing about the failure: skipped, differs, error or flaky.
Seen = Literal["reproduces", "passes", "unclear"]


class Edge(NamedTuple):
    """Where the failure starts or stops: somewhere after `passes`, towards `reproduces`."""

    starts: bool
    reproduces: int  # The outermost release that is known to reproduce.
    passes: int | None  # The nearest that is known to pass. None if there is none on that side.

    def doubtful(self, count: int) -> range:
        """The releases on which it may or may not be present."""
        if self.starts:
            return range(0 if self.passes is None else self.passes + 1, self.reproduces)
        return range(self.reproduces + 1, count if self.passes is None else self.passes)


def edges(seen: Mapping[int, Seen]) -> Iterator[Edge]:
    """Oldest first. Between two releases with one outcome, the rest are taken to have it too."""
    clear: list[int | None] = [None, *sorted(i for i in seen if seen[i] != "unclear"), None]
    for older, newer in itertools.pairwise(clear):
        before, after = (
            i if i is not None and seen[i] == "reproduces" else None for i in (older, newer)
        )
        if before is None and after is not None:
            yield Edge(starts=True, reproduces=after, passes=older)
        elif before is not None and after is None:
            yield Edge(starts=False, reproduces=before, passes=newer)


def next_release(count: int, seen: Mapping[int, Seen], at_hand: Collection[int]) -> int | None:
    """None when there is nothing more to learn. Releases `at_hand` need no install, so go first."""
    if "reproduces" not in seen.values():
        return _in_search_of_a_failure(count, seen, at_hand)
    for edge in edges(seen):
        for gap in _gaps(edge.doubtful(count), seen):
            # With no pass known beyond it, the likeliest answer is "as far as there are releases".
            is_open_end = edge.passes is None and (
                gap.start == 0 if edge.starts else gap.stop == count
            )
            aim = (gap[0] if edge.starts else gap[-1]) if is_open_end else gap[len(gap) // 2]
            return min([i for i in gap if i in at_hand] or gap, key=lambda i: abs(i - aim))
    return None


def _gaps(doubtful: range, seen: Mapping[int, Seen]) -> Iterator[range]:
    """The untried releases at either end. Between two unclear ones, the rest are stepped over."""
    unclear = [i for i in doubtful if i in seen]
    if not unclear:
        return filter(None, [doubtful])
    return filter(None, [range(doubtful.start, unclear[0]), range(unclear[-1] + 1, doubtful.stop)])


def _in_search_of_a_failure(
    count: int, seen: Mapping[int, Seen], at_hand: Collection[int]
) -> int | None:
    """The newest, then always the release that is farthest from every one tried."""
    untried = [i for i in range(count) if i not in seen]
    return max(
        [i for i in untried if i in at_hand] or untried,
        key=lambda i: (min((abs(i - tried) for tried in seen), default=0), i),
        default=None,
    )
