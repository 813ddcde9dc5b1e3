"""Which differences between two releases' random numbers bear on a job."""

import pytest

from harness._jobs.rules.runs import JobRun, Process
from harness._jobs.rules.streams import notes_on_randomness, unaligned


def run_of(streams, drew):
    """Return a run in which only the second process has probed a GPU."""
    first = Process("host", 1, "2.0", streams={"rand": 1.0})
    return JobRun("exited", 0, "", [first, Process("host", 2, "2.0", streams=streams, drew=drew)])


@pytest.mark.parametrize(
    ("function", "is_drawn", "is_unaligned", "is_noted"),
    [
        ("randn", False, True, False),
        ("randperm on CUDA", True, True, False),
        ("randperm on CUDA", False, False, False),
        ("dropout on CUDA", True, False, True),
        ("64-bit rand on CUDA", True, False, True),
        ("dropout", False, False, False),
    ],
)
def test_other_numbers_count_if_they_were_drawn(function, is_drawn, is_unaligned, is_noted):
    old, new = (run_of({function: total}, {function} if is_drawn else set()) for total in (1, 2))
    assert unaligned(old, new) == ([function] if is_unaligned else [])
    assert [function in note for note in notes_on_randomness(old, new)] == [True] * is_noted
    assert unaligned(old, old) == list(notes_on_randomness(old, old)) == []


def test_dropout_that_was_turned_off_is_said_to_be_not_compared():
    run = run_of({}, {"attention dropout"})
    (note,) = notes_on_randomness(run, run)
    assert "attention was not compared" in note
