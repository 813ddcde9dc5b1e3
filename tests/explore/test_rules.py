"""What `repro explore` counts as a finding, and as one cause."""

from typing import get_args

from hypothesis import given
from hypothesis import strategies as st

from harness._explore.findings import with_search
from harness._explore.rules import (
    Case,
    CaseOutcome,
    Coverage,
    Ending,
    Exploration,
    FoundFailure,
    Trial,
    answer_of_ranks,
)
from harness._rules.finding import Checked
from harness._rules.gate import gate
from harness._rules.policy import Policy

OUTCOMES = get_args(CaseOutcome)
answers = st.sampled_from(OUTCOMES).flatmap(
    lambda outcome: st.builds(
        Ending,
        outcome=st.just(outcome),
        error=st.sampled_from("ab" if outcome == "raises" else [""]),
    )
)
cases = st.builds(
    Case,
    code=st.just("pass"),
    traits=st.lists(st.sampled_from("xyz"), unique=True),
    area=st.sampled_from([None, "loss", "norm"]),
)
trials = st.builds(
    Trial,
    family=st.sampled_from("fg"),
    call=st.sampled_from("cd"),
    case=cases,
    before=answers,
    after=answers,
)


def trial(before, after):
    ends = {"before": Ending(outcome=before), "after": Ending(outcome=after)}
    return Trial(family="f", call="c", case=Case(code="pass"), **ends)


def test_worse_is_any_other_failure_but_an_exception_in_the_place_of_one():
    assert {a: {b for b in OUTCOMES if trial(a, b).is_worse} for a in OUTCOMES} == {
        "right": {"wrong", "raises", "hangs", "crashes"},
        "wrong": {"hangs", "crashes"},
        "raises": {"wrong", "hangs", "crashes"},
        "hangs": {"wrong"},
        "crashes": {"wrong"},
    }


@given(st.lists(answers, min_size=1))
def test_a_case_is_right_only_if_every_rank_is(ranks):
    answer = answer_of_ranks(ranks)
    assert (answer.outcome == "right") == all(rank.outcome == "right" for rank in ranks)
    assert answer.outcome == answer_of_ranks(ranks[::-1]).outcome


@given(trials, trials)
def test_a_cause_never_hides_a_case_that_ends_differently(cause, other):
    assert cause.explains(cause)
    if cause.explains(other):
        assert (cause.is_worse, cause.after.error) == (other.is_worse, other.after.error)


@given(trials, cases)
def test_a_wrong_result_needs_every_trait_of_its_cause(cause, case):
    cause = cause.model_copy(update={"after": Ending(outcome="wrong")})
    case = case.model_copy(update={"area": cause.case.area})
    has_all = set(cause.case.traits) <= set(case.traits)
    assert cause.explains(cause.model_copy(update={"case": case})) == has_all


@given(st.lists(trials), st.lists(trials), st.lists(st.sampled_from(OUTCOMES)), st.booleans())
def test_status_0_needs_a_comparison_and_nothing_worse(found, unconfirmed, befores, is_known):
    findings = [
        FoundFailure(trial=t, calls=(), known_as="a/b" if is_known else None) for t in found
    ]
    coverage = Coverage("f", 1, 1, len(befores), befores.count("right"), len(befores), "")
    search = Exploration("a", "b", 0, 1, [coverage], findings, unconfirmed, [])
    status = gate([with_search(Checked(check="explore"), search)], Policy(), {}).status
    if any(each.is_worse for each in found) and not is_known:
        assert status == 1
    else:
        is_whole = "right" in befores and not any(each.is_worse for each in unconfirmed)
        assert status == (0 if is_whole else 3)


def test_an_error_that_was_told_does_not_hide_the_same_in_another_call():
    cause = trial("right", "raises")
    other = cause.model_copy(update={"call": "other"})
    assert FoundFailure(trial=cause, calls=("c",)).explains(other)
    assert not FoundFailure(trial=cause, calls=("c",), was_told=True).explains(other)
    assert FoundFailure(trial=cause, calls=("c", "other"), was_told=True).explains(other)


def test_a_wrong_result_in_another_call_is_shrunk_before_it_joins_a_finding():
    cause = trial("right", "wrong").model_copy(update={"case": Case(code="pass", area="loss")})
    uneven = Case(code="pass", area="loss", traits="uneven shards")
    other = cause.model_copy(update={"call": "other", "case": uneven})
    finding = FoundFailure(trial=cause, calls=("c",))
    assert not finding.explains(other)
    assert not finding.is_same_as(FoundFailure(trial=other, calls=("other",)))
    shrunk = FoundFailure(trial=other.model_copy(update={"case": cause.case}), calls=("other",))
    assert finding.is_same_as(shrunk)
    assert not finding.is_same_as(shrunk.model_copy(update={"known_as": "a/b"}))
    assert FoundFailure(trial=cause, calls=tuple("cdefg")).explains(other)


@given(cases, cases)
def test_a_known_error_hides_only_cases_with_its_traits(known, other):
    cause = trial("right", "raises").model_copy(update={"case": known})
    later = cause.model_copy(update={"case": other})
    finding = FoundFailure(trial=cause, calls=("c",), known_as="a/b")
    has_all = set(known.traits) <= set(other.traits)
    assert finding.explains(later) == has_all
    assert finding.is_same_as(finding.model_copy(update={"trial": later})) == has_all
