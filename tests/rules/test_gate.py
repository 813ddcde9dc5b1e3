"""The gate, on any findings."""

from typing import get_args

from hypothesis import given
from hypothesis import strategies as st

from harness._report.headline import headline
from harness._report.outline import as_text
from harness._report.sections import outline
from harness._rules.answer import STATUSES, Answer
from harness._rules.finding import REPROS, Checked, Finding, FindingEffect, Side, Site, Touch
from harness._rules.gate import gate, told_after
from harness._rules.policy import Acceptance, Policy

OLD, NEW = Side(name="old", torch="2.1.0"), Side(name="new", torch="2.2.0")
SITE = Site("train.py", 0, 3)
NAMES = st.sampled_from(["a", "b", "c"])
POLICIES = st.builds(Policy, st.sampled_from(["run", "nightly", "upgrade"]), strict=st.booleans())


def checked_with(check, *findings, **fields):
    subject = "" if check == REPROS else f"{check}:subject"
    return Checked(check=check, subject=subject, old=OLD, new=NEW, findings=findings, **fields)


def finding_of(check, name, effect="breaks", **fields):
    summary, cell = f"about {check} {name}", (name, "new") if check == REPROS else None
    facts = {"environment": "new", "effect": effect, "summary": summary, "cell": cell}
    return Finding(check=check, name=name, **facts, **fields)


@st.composite
def answers_of_checks(draw):
    checked = []
    for check in sorted(draw(st.sets(st.sampled_from([REPROS, "code", "explore"])))):
        findings = [
            finding_of(
                check,
                name,
                draw(st.sampled_from(get_args(FindingEffect))),
                doubt=draw(st.sampled_from([None, "it rains"])) if check == "code" else None,
                is_in_ledger=draw(st.booleans()) if check == REPROS else None,
            )
            for name in sorted(draw(st.sets(NAMES)))
        ]
        touches = st.sampled_from([Touch("yes", [SITE]), Touch("maybe", [SITE], "it snows")])
        touched = draw(st.dictionaries(NAMES, touches)) if check == "code" else None
        checked.append(checked_with(check, *findings, touches=touched))
    return checked


@given(answers_of_checks(), POLICIES, st.booleans())
def test_the_headline_agrees_with_the_status_and_all_that_counts_is_shown(checked, policy, stopped):
    answer = gate(checked, policy, {}, interrupted=stopped)
    first_words = headline(answer).removeprefix("Interrupted. ").partition(":")[0]
    assert (first_words in ("Worse", "Better")) == (answer.status == 1)
    assert (first_words in ("May be worse", "No full answer")) == (answer.status == 3)
    text = as_text(outline(answer))
    counted = (finding for finding in answer.findings if finding.standing in STATUSES)
    assert all(f.summary in text or f.effect == "missing" for f in counted)
    assert Answer.model_validate_json(answer.model_dump_json()).status == answer.status


@given(answers_of_checks(), POLICIES)
def test_a_missing_answer_or_an_interruption_never_passes(checked, policy):
    assert gate(checked, policy, {}, interrupted=True).status != 0
    missing = checked_with("jobs", finding_of("jobs", "a", "missing"))
    accepting = Policy(policy.mode, accept=(Acceptance(repro="a", reason="we know"),))
    assert gate([*checked, missing], accepting, {}).status != 0


@given(answers_of_checks())
def test_a_night_tells_a_break_once_and_again_after_it_was_gone(checked):
    def night(checked, told):
        answer = gate(checked, Policy("nightly"), told)
        return answer, told_after(answer, told, [f"new/{name}" for name in "abc"])

    def news(answer):
        counted = (f for f in answer.findings if f.standing in ("fails", "doubt"))
        return [finding for finding in counted if finding.is_in_ledger is not False]

    first, told = night(checked, {})
    second, told = night(checked, told)
    assert news(second) == []
    _, told = night([each.model_copy(update={"findings": ()}) for each in checked], told)
    assert news(night(checked, told)[0]) == news(first)


def test_a_doubt_that_becomes_certain_is_news():
    doubt, certain = (finding_of("code", "a", doubt=each) for each in ("it rains", None))
    told = told_after(gate([checked_with("code", doubt)], Policy("nightly"), {}), {}, ())
    assert gate([checked_with("code", certain)], Policy("nightly"), told).status == 1


@given(POLICIES, st.sampled_from([REPROS, "code", "jobs", "explore"]))
def test_accept_works_alike_for_every_check_within_its_bound(policy, check):
    def status(bound):
        accept = (Acceptance(repro="a", torch=bound, reason="we know"),)
        found = finding_of(check, "a", is_in_ledger=False if check == REPROS else None)
        return gate([checked_with(check, found)], Policy(policy.mode, accept=accept), {}).status

    assert (status("<2.3"), status("<2.2")) == (0, 1)


def test_only_what_touches_the_code_counts_and_a_lost_name_is_listed_once():
    breaks = checked_with(REPROS, *(finding_of(REPROS, n, is_in_ledger=False) for n in "abcd"))
    touches = {"a": Touch("yes", [SITE]), "b": Touch("maybe", [SITE], "it snows")}
    lost = finding_of("code", "torch.gone", sites=(SITE,), repros=("d",))
    code = checked_with("code", lost, touches={**touches, "d": touches["a"]})
    standings = [each.standing for each in gate([breaks, code], Policy("upgrade"), {}).findings]
    assert standings == ["fails", "doubt", "no sign", "repeat", "fails"]
