"""Which differences between two runs of a suite are real, and which have one cause."""

import random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from harness._agent.suite.selection import names_of
from harness._rules.observation import Frame, Raised
from harness._suites.rules.causes import Folders, cause_of
from harness._suites.rules.outcomes import Difference, Failure, Outcome, SuiteRun, compare
from harness._suites.rules.reruns import Rerun, Trial, next_steps

PASSED, FAILED = Outcome(), Outcome({"": Failure("it fails")})
SKIPPED = Outcome(why_not_run="skipped")


def is_called_broken(chance, fails_on_old, fails_on_new):
    """Play one check of a test that fails by chance."""

    def fails(rate):
        return chance.random() < rate

    # A failure in the recorded run is run again.
    if (fails(fails_on_old) and fails(fails_on_old)) or not fails(fails_on_new):
        return False
    trial = Trial(Difference("t", "broken", PASSED, FAILED))
    while (step := next_steps([[trial]])["t"]) in ("alone", "in order"):
        rerun = Rerun(not fails(fails_on_old), fails(fails_on_new))
        (trial.alone if step == "alone" else trial.in_order).append(rerun)
    return step == "confirmed"


@pytest.mark.parametrize(
    ("old", "new", "least", "most"),
    [
        (0.5, 0.5, 0, 0.01),
        (0.3, 0.3, 0, 0.01),
        (0.8, 0.8, 0, 0.01),
        (0, 1, 1, 1),
        (0, 0.9, 0.85, 1),
    ],
)
def test_a_flaky_test_is_seldom_called_broken_and_a_broken_one_is(old, new, least, most):
    chance = random.Random(0)
    assert least <= sum(is_called_broken(chance, old, new) for _ in range(10_000)) / 10_000 <= most


def test_failing_at_times_before_does_not_excuse_a_new_kind_of_error():
    def raising(kind):
        return Outcome({"": Failure(kind, (), (Raised((kind,), "", ()),))})

    difference = Difference("t", "broken", PASSED, raising("TypeError"))
    assert difference.is_repeated_by(raising("AssertionError"), on_old=True)
    assert not difference.is_repeated_by(raising("TypeError"), on_old=True)
    assert not difference.is_repeated_by(PASSED, on_old=False)


OUTCOMES = st.sampled_from([PASSED, FAILED, SKIPPED, None])


@given(st.lists(st.tuples(OUTCOMES, OUTCOMES), max_size=6))
def test_no_test_that_passed_is_lost_in_silence(pairs):
    old, new = (
        SuiteRun({f"a.py::t{n}": pair[side] for n, pair in enumerate(pairs) if pair[side]})
        for side in (0, 1)
    )
    found = compare(old, new)
    worse = {each.test for each in found.differences if each.change != "fixed"}
    assert {
        f"a.py::t{n}" for n, (a, b) in enumerate(pairs) if a is PASSED and b is not PASSED
    } <= worse
    assert found.passed_on_both == sum(a is PASSED and b is PASSED for a, b in pairs)
    assert not any(pairs[int(test[-1])][0] is FAILED for test in worse)


def cause(kind, message, line="x = f()"):
    stack = (Frame("/team/a.py", 1, "test", line),)
    failure = Failure(f"{kind}: {message}", stack, (Raised((kind,), message, stack),))
    difference = Difference("t", "broken", PASSED, Outcome({"": failure}))
    return cause_of(difference, Folders(["/team"], "/python", []))


@given(st.lists(st.integers(0, 999), min_size=1, max_size=4))
def test_numbers_make_no_new_cause_and_another_assertion_does(shape):
    assert cause("RuntimeError", f"shape {shape} is invalid") == cause(
        "RuntimeError", "shape [1] is invalid"
    )
    assert cause("AssertionError", "no", "assert a") != cause("AssertionError", "no", "assert b")


def test_an_id_that_holds_the_version_keeps_its_first_name():
    first = ["a.py::t[2.6]", "a.py::u"]
    assert names_of(["a.py::t[2.16]", "a.py::u", "a.py::v"], first) == [*first, "a.py::v"]
