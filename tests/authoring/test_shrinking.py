"""The search for the smallest failing case, and the rule that describes a range of values."""

import math
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from harness._authoring.search import Axis, CaseResult, CaseSearch, Space
from harness._authoring.value_patterns import rule, values_to_run

OUTCOMES = st.sampled_from(["reproduces", "passes", "differs"])


def surveyed(values, fails):
    seen = {}
    while wanted := values_to_run(values, seen):
        seen.update({value: "reproduces" if fails(value) else "passes" for value in wanted})
    return seen


@pytest.mark.parametrize(
    ("values", "fails", "expected"),
    [
        (range(1, 33), lambda n: n % 8, "multiples of 8 pass, and the rest fail"),
        (range(1, 10**6), lambda n: n % 64, "multiples of 64 pass, and the rest fail"),
        (range(-9, 10), lambda n: n % 3 == 0, "multiples of 3 fail, and the rest pass"),
        (range(10**6), lambda n: n > 777, "values up to 777 pass, and those from 778 fail"),
        (range(1, 9), lambda n: n < 3, "values up to 2 fail, and those from 3 pass"),
        (range(1, 20), lambda n: n % 8, None),  # Only 8 and 16 pass.
        (range(1, 33), lambda n: n % 8 or n == 24, None),
        (range(1, 10**6), lambda n: n < 64 or n & (n - 1), None),  # Powers of two from 64.
        (range(1, 33), lambda n: True, None),
    ],
)
def test_the_rule_of_a_range(values, fails, expected):
    seen = surveyed(values, fails)
    assert rule(seen) == expected
    assert len(seen) < 150


@given(
    st.integers(2, 6),
    st.integers(0, 30),
    st.dictionaries(st.integers(0, 30), OUTCOMES, max_size=2),
    st.booleans(),
)
def test_a_rule_is_true_of_every_run(step, bound, exceptions, by_step):
    fails = (lambda n: n % step) if by_step else (lambda n: n > bound)
    seen = {**surveyed(range(31), fails), **exceptions}
    said = rule(seen) or ""
    word = {"reproduces": "fail", "passes": "pass", "differs": "differ"}
    if found := re.fullmatch(r"multiples of (\d+) (\w+), and the rest (\w+)", said):
        assert all(word[o] == found[3 if n % int(found[1]) else 2] for n, o in seen.items())
    elif found := re.fullmatch(r"values up to (\d+) (\w+), and those from \d+ (\w+)", said):
        assert all(word[o] == found[3 if n > int(found[1]) else 2] for n, o in seen.items())
    else:
        assert not said and (exceptions or bound == 30)


def searched(space, fails):
    ran = []

    def run(case):
        ran.append(case)
        values = [axis.values[position] for axis, position in zip(space.axes, case, strict=True)]
        return CaseResult("reproduces" if fails(*values) else "passes", "")

    search = CaseSearch(space, run, lambda work, cases: list(map(work, cases)))
    search.shrink(math.inf)
    assert len(ran) == len(set(ran))
    return search, ran


def test_fewer_ranks_are_found_though_they_need_larger_values():
    space = Space(range(1, 9), (Axis("--size", range(1, 1000)),))
    search, ran = searched(space, lambda ranks, size: ranks > 1 and ranks * size > 800)
    assert (space.ranks_of(search.smallest), *space.arguments(search.smallest)) == (2, "--size=401")
    assert searched(space, lambda ranks, size: ranks > 1 and ranks * size > 800)[1] == ran
