"""Which release a bisection tries next, and the range that it reports."""

import math

from hypothesis import given
from hypothesis import strategies as st

from harness._rules.bisect_search import edges, next_release


def searched(truth, known=(), at_hand=()):
    seen = {index: truth[index] for index in known}
    while (index := next_release(len(truth), seen, at_hand)) is not None:
        assert index not in seen
        seen[index] = truth[index]
    return seen


@st.composite
def bugs(draw):
    count = draw(st.integers(2, 40))
    first = draw(st.integers(0, count - 1))
    last = draw(st.integers(first, count - 1))
    truth = ["reproduces" if first <= i <= last else "passes" for i in range(count)]
    some = st.sets(st.integers(0, count - 1), max_size=6)
    return truth, first, last, draw(some), draw(some)


@given(bugs())
def test_both_ends_of_a_bug_are_found_exactly(bug):
    truth, first, last, known, at_hand = bug
    start, stop = edges(searched(truth, known, at_hand))
    assert (start.starts, start.reproduces, start.passes) == (
        True,
        first,
        first - 1 if first else None,
    )
    assert (stop.reproduces, stop.passes) == (last, last + 1 if last + 1 < len(truth) else None)
    assert not start.doubtful(len(truth)) and not stop.doubtful(len(truth))


@given(bugs())
def test_the_number_of_new_installs_is_logarithmic(bug):
    truth, first, _, _, at_hand = bug
    installs = searched(truth, [first], at_hand).keys() - at_hand - {first}
    assert len(installs) <= 2 * (1 + math.ceil(math.log2(len(truth))))


@given(bugs())
def test_with_unclear_releases_the_range_holds_the_true_ends(bug):
    truth, first, last, unclear, at_hand = bug
    answers = ["unclear" if i in unclear else outcome for i, outcome in enumerate(truth)]
    found = list(edges(searched(answers, at_hand=at_hand)))
    assert len(found) == (2 if "reproduces" in answers else 0)
    for edge, end in zip(found, (first, last), strict=False):
        assert end == edge.reproduces or end in edge.doubtful(len(truth))
