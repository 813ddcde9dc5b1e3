"""How a new record is merged with the one in the ledger."""

from hypothesis import given
from hypothesis import strategies as st

from harness._rules.records import Build, merged
from tests.strategies import OBSERVED, RECORD, records


@given(records(OBSERVED), records(st.sampled_from(["skipped", "error"])))
def test_a_skip_or_an_error_never_overwrites_an_observation(old, new):
    assert merged(old, new) == old


@given(st.none() | records(), records())
def test_recording_twice_changes_nothing_more(old, new):
    once = merged(old, new)
    assert merged(once, new) == once


def test_another_number_of_hits_does_not_change_the_record():
    assert merged(RECORD, RECORD.model_copy(update={"hits": 7})) == RECORD


def test_a_record_of_a_newer_build_remembers_the_build_that_failed():
    record = RECORD
    for torch in ("2.7.0.dev1", "2.7.0.dev2"):
        build = Build(torch=torch, python="3.11.0")
        record = merged(record, RECORD.model_copy(update={"outcome": "passes", "build": build}))
    assert [(s.outcome, s.build.torch) for s in record.earlier] == [("reproduces", "2.6.0")]
