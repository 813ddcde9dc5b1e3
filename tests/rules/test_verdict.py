"""Verdict, change and confirmation: the rules that decide what users are told."""

import itertools

import pytest
from hypothesis import given
from hypothesis import strategies as st

from harness._catalogue.header import Header, Remedy, Symptom
from harness._rules.attempts import Attempts, Evidence, Tally
from harness._rules.judge import judge, record_to_store
from harness._rules.policy import Policy
from harness._rules.proof import attempts_to_catch
from harness._rules.records import Build, Record
from tests.made_up import attempt_with, measured_as_asked, state_with, unmeasured
from tests.strategies import OUTCOMES, RELEASES, records

HERE = "2.10.0"
HEADER = Header(
    title="t", symptom=(Symptom(exits=1),), remedy=(Remedy(summary="s", args=("--fix",)),)
)
LEDGERS = st.fixed_dictionaries(
    {},
    optional={
        name: records(builds=st.just(Build(torch=name, python="3.11.0"))) for name in RELEASES
    },
)
ATTEMPTS = st.lists(OUTCOMES | st.just("passes"), min_size=1, max_size=4)


def seen(torch, outcome, **fields):
    defaults = {"hits": int(outcome == "reproduces"), "attempts": 1, "fingerprint": "now"}
    return Record(outcome=outcome, build=Build(torch=torch, python="3.11.0"), **defaults | fields)


def measured(trial, ledger, name=HERE, torch=HERE, **fields):
    return unmeasured(state_with(HEADER, ledger), name, torch, trial=trial, **fields)


def judged(here, ledger, header=HEADER, run=None, current=None, is_candidate=False):
    policy = Policy(current=current, candidates=(here.environment,) * is_candidate)
    state = state_with(header, ledger, policy).plus(*(run or {}).values(), here)
    result = judge(state)[here.environment]
    return result.verdict, result.change


def five(outcome):
    return Attempts(fresh=Tally(**{outcome: 5}), evidence={outcome: Evidence(reason="made up")})


def confirmed(ledger, warm, fresh, remedy="passes"):
    """Make the attempts that the rules ask for, with these outcomes in turn."""
    outcomes = {False: itertools.cycle(warm), True: itertools.cycle(fresh)}
    state = state_with(HEADER, ledger).plus(measured(Attempts(), ledger))
    state = measured_as_asked(state, lambda s: remedy if s.remedy else next(outcomes[s.fresh]))
    return state.measurements[HERE]


@pytest.mark.parametrize(
    ("outcome", "ledger", "verdict", "change"),
    [
        ("reproduces", {}, "reproduces", "new"),
        ("reproduces", {"2.9.1": "passes"}, "regressed", "new"),
        ("reproduces", {"2.6.0": "passes", "2.9.1": "reproduces"}, "regressed", "new"),
        ("reproduces", {"2.13.0": "passes"}, "reproduces", "new"),
        ("reproduces", {HERE: "passes"}, "reproduces", "worse"),
        ("reproduces", {HERE: "differs"}, "reproduces", "worse"),
        ("reproduces", {HERE: "reproduces"}, "reproduces", "same"),
        ("reproduces", {HERE: "skipped"}, "reproduces", "same"),
        ("passes", {}, "unproven", "new"),
        ("passes", {"2.9.1": "differs"}, "unproven", "new"),
        ("passes", {"2.9.1": "reproduces"}, "fixed", "new"),
        ("passes", {"2.13.0": "reproduces"}, "unaffected", "new"),
        ("passes", {HERE: "reproduces"}, "flaky", "same"),
        ("passes", {HERE: "differs"}, "unproven", "better"),
        ("differs", {"2.9.1": "reproduces"}, "changed", "new"),
        ("differs", {HERE: "reproduces"}, "changed", "worse"),
        ("differs", {HERE: "passes"}, "changed", "worse"),
        ("skipped", {HERE: "passes"}, "skipped", "missing"),
        ("skipped", {HERE: "skipped"}, "skipped", "same"),
        ("error", {}, "error", "missing"),
    ],
)
def test_the_tables(outcome, ledger, verdict, change):
    ledger = {name: seen(name, recorded) for name, recorded in ledger.items()}
    assert judged(measured(five(outcome), ledger), ledger) == (verdict, change)


def test_a_passing_canary_is_unaffected():
    assert judged(measured(five("passes"), {}), {}, Header(title="t"))[0] == "unaffected"


def test_a_stale_record_is_missing_and_proves_nothing():
    ledger = {name: seen(name, "reproduces", fingerprint="stale") for name in ("2.9.1", HERE)}
    assert judged(measured(five("passes"), ledger), ledger) == ("unproven", "missing")


def test_a_local_label_does_not_order_releases():
    ledger = {"cpu-build": seen(f"{HERE}+cpu", "reproduces")}
    assert (
        judged(measured(five("passes"), ledger, torch=f"{HERE}+cu128"), ledger)[0] == "unaffected"
    )


def test_an_earlier_build_under_the_same_name_is_before():
    ledger = {"nightly": seen("2.11.0.dev1", "reproduces")}
    here = measured(five("passes"), ledger, name="nightly", torch="2.11.0.dev2")
    assert judged(here, ledger) == ("fixed", "better")


def test_platforms_never_mix():
    run = {"2.9.1": measured(five("reproduces"), {}, "2.9.1", "2.9.1", platform="gpu")}
    assert judged(measured(five("passes"), {}), {}, run=run)[0] == "unproven"


def test_this_run_overrules_the_ledger_except_where_a_race_merely_missed():
    ledger = {"2.9.1": seen("2.9.1", "passes")}
    run = {"2.9.1": measured(five("reproduces"), ledger, "2.9.1", "2.9.1")}
    assert judged(measured(five("reproduces"), ledger), ledger, run=run)[0] == "reproduces"
    ledger = {"2.9.1": seen("2.9.1", "reproduces")}
    run = {"2.9.1": measured(five("passes"), ledger, "2.9.1", "2.9.1")}
    assert judged(measured(five("reproduces"), ledger), ledger, run=run)[0] == "reproduces"


@pytest.mark.parametrize(
    ("current", "own", "is_candidate", "change"),
    [
        ("2.9.1", None, False, "worse"),
        ("2.9.1", "reproduces", False, "same"),
        ("2.9.1", "reproduces", True, "worse"),
        ("2.13.0", None, False, "new"),
        ("2.13.0", None, True, "worse"),
    ],
)
def test_when_current_is_the_reference(current, own, is_candidate, change):
    ledger = {current: seen(current, "passes"), **({HERE: seen(HERE, own)} if own else {})}
    here = measured(five("reproduces"), ledger)
    assert judged(here, ledger, current=current, is_candidate=is_candidate)[1] == change


def test_a_remedy_that_stops_passing_is_worse_and_confirmed():
    ledger = {HERE: seen(HERE, "reproduces", remedies={"--fix": "passes"})}
    here = confirmed(ledger, ["reproduces"], ["reproduces"], remedy="reproduces")
    assert judged(here, ledger)[1] == "worse"
    assert here.remedies["--fix"].fresh.reproduces == 1


def test_what_the_ledger_already_holds_costs_one_warm_attempt():
    ledger = {"2.9.1": seen("2.9.1", "reproduces"), HERE: seen(HERE, "passes", attempts=6)}
    here = confirmed(ledger, ["passes"], ["passes"])
    assert (here.trial.warm, here.trial.fresh) == (Tally(passes=1), Tally())
    assert judged(here, ledger) == ("fixed", "same")


def test_the_clean_attempts_of_another_build_are_not_credited():
    other = Build(torch=f"{HERE}+other", python="3.9.0")
    passing = seen(HERE, "passes", attempts=6).model_copy(update={"build": other})
    ledger = {"2.9.1": seen("2.9.1", "reproduces"), HERE: passing}
    assert confirmed(ledger, ["passes"], ["passes"]).trial.total.passes == 5


@given(LEDGERS, ATTEMPTS, ATTEMPTS)
def test_a_patch_release_of_python_changes_no_attempt_and_no_answer(ledger, warm, fresh):
    patched = {
        name: record.model_copy(update={"build": Build(torch=name, python="3.11.9")})
        for name, record in ledger.items()
    }
    plain, here = confirmed(ledger, warm, fresh), confirmed(patched, warm, fresh)
    assert (here.trial, judged(here, patched)) == (plain.trial, judged(plain, ledger))


def test_an_excused_failure_is_not_recorded_as_a_clean_attempt():
    record = confirmed({}, ["differs"] + ["passes"] * 30, ["passes"]).as_record()
    assert (record.outcome, record.attempts) == ("passes", 30)


def test_a_flip_seen_only_on_warm_ranks_is_flaky_and_no_alarm():
    ledger = {HERE: seen(HERE, "passes")}
    assert judged(confirmed(ledger, ["reproduces"], ["passes"]), ledger) == ("flaky", "same")


@pytest.mark.parametrize(
    ("warm", "outcome"),
    [(["differs"] + ["passes"] * 30, "passes"), (["differs"] + ["passes"] * 5, "differs")],
)
def test_an_undeclared_failure_counts_if_it_recurs(warm, outcome):
    assert confirmed({}, warm, ["differs"]).outcome == outcome


@given(LEDGERS, ATTEMPTS, ATTEMPTS)
def test_fixed_and_better_are_never_luck(ledger, warm, fresh):
    here = confirmed(ledger, warm, fresh)
    verdict, change = judged(here, ledger)
    total, own = here.trial.total, ledger.get(HERE)
    if verdict == "fixed" or change == "better":
        assert total.reproduces == total.error == total.skipped == 0
        assert total.differs <= 1
    if change == "better":
        assert here.trial.fresh.passes >= 4
    if verdict == "fixed":
        older = [ledger[name] for name in RELEASES[:2] if name in ledger]
        failures = [r for r in older if (r.outcome, r.fingerprint) == ("reproduces", "now")]
        recorded = (
            own.attempts if own and (own.outcome, own.fingerprint) == ("passes", "now") else 0
        )
        clean = max(total.passes, recorded)
        assert failures and clean >= 5
        assert all((1 - r.hits / r.attempts) ** clean < 0.01 for r in failures)


@given(LEDGERS, ATTEMPTS, ATTEMPTS)
def test_worse_was_seen_on_fresh_ranks(ledger, warm, fresh):
    here = confirmed(ledger, warm, fresh)
    if judged(here, ledger)[1] == "worse":
        assert ledger[HERE].outcome != here.trial.fresh.outcome != "passes"
        assert here.trial.fresh.reproduces + here.trial.fresh.differs


@given(LEDGERS, st.sampled_from(["reproduces", "passes", "differs"]))
def test_a_steady_outcome_once_recorded_is_the_same(ledger, outcome):
    first = confirmed(ledger, [outcome], [outcome])
    ledger = {**ledger, HERE: first.as_record()}
    second = confirmed(ledger, [outcome], [outcome])
    assert judged(second, ledger)[1] == "same"
    assert second.trial.fresh.attempts == 0


@given(st.integers(1, 500), st.integers(1, 500))
def test_the_attempts_to_catch_a_race_are_enough_and_no_more(hits, misses):
    needed = attempts_to_catch([seen(HERE, "reproduces", hits=hits, attempts=hits + misses)])
    miss = misses / (hits + misses)
    assert miss**needed < 0.01 <= miss ** (needed - 1) * (1 + 1e-9)


@pytest.mark.parametrize(("before", "now"), [("passes", "reproduces"), ("reproduces", "passes")])
def test_a_change_seen_only_on_warm_ranks_is_missing_and_is_not_recorded(before, now):
    ledger = {HERE: seen("2.9.1", before)}
    here = measured(Attempts().plus(attempt_with(now, fresh=False)), ledger)
    result = judge(state_with(HEADER, ledger).plus(here))[HERE]
    assert (result.change, f"was '{now}'" in result.reason) == ("missing", True)
    assert record_to_store(result, here, Policy()) is None


def test_a_failure_whose_confirmation_gives_no_answer_is_missing():
    ledger = {HERE: seen(HERE, "passes")}
    assert judged(confirmed(ledger, ["reproduces"], ["error"]), ledger)[1] == "missing"


@pytest.mark.parametrize(("attempts", "fixed_in"), [(5, None), (44, "2.13.0")])
def test_the_first_fix_of_a_race_needs_the_attempts_that_its_own_rate_asks_for(attempts, fixed_in):
    ledger = {"2.13.0": seen("2.13.0", "passes", attempts=attempts)}
    race = five("reproduces").model_copy(update={"fresh": Tally(reproduces=1, passes=9)})
    assert judge(state_with(HEADER, ledger).plus(measured(race, ledger)))[HERE].fixed_in == fixed_in
