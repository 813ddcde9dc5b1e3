"""Races and rare failures, over many seeded copies."""

import random
from collections import Counter

import pytest

from harness._catalogue.header import Header, Symptom
from harness._rules.attempts import Attempts
from harness._rules.judge import judge
from harness._rules.policy import Policy
from harness._rules.records import Build, Record
from tests.made_up import attempt_with, measured_as_asked, state_with, unmeasured

WITH_SYMPTOM = Header(title="t", symptom=(Symptom(exits=1),))
CANARY = Header(title="t")
OLD, NEW = "2.6.0", "2.16.0"


def effects(header, outcome_on, ledger=None, copies=200):
    """Count the effects of an upgrade. `outcome_on` gets a side and a random number."""
    chance, found = random.Random(0), Counter()
    for _ in range(copies):
        state = state_with(header, ledger or {}, Policy("upgrade", OLD, (NEW,)))
        for name in (OLD, NEW):
            state = measured_as_asked(
                state.plus(unmeasured(state, name)),
                lambda step: outcome_on(step.environment, chance.random()),
            )
        found[judge(state)[NEW].effect] += 1
    return found


def recorded_once(release, outcome):
    build = Build(torch=release, python="3.11.0")
    hits = int(outcome == "reproduces")
    return {release: Record(outcome=outcome, build=build, hits=hits, attempts=1, fingerprint="now")}


@pytest.mark.parametrize("rate", [0.25, 0.5])
@pytest.mark.parametrize(
    "ledger", [{}, recorded_once(OLD, "reproduces"), recorded_once(OLD, "passes")]
)
def test_a_race_that_both_sides_have_is_hardly_ever_a_flip(rate, ledger):
    found = effects(WITH_SYMPTOM, lambda _, luck: "reproduces" if luck < rate else "passes", ledger)
    assert found["breaks"] + found["fixes"] <= 2 and found["remains"]


def test_a_canary_that_fails_one_time_in_four_on_the_new_side_breaks():
    found = effects(
        CANARY,
        lambda side, luck: "reproduces" if side == NEW and luck < 0.25 else "passes",
        copies=100,
    )
    assert found["breaks"] >= 96 and set(found) <= {"breaks", "passes"}


@pytest.mark.parametrize(("rate", "effect"), [(0.1, "fixes"), (1, "breaks")])
def test_a_failure_after_the_last_line_counts_only_if_it_is_usual(rate, effect):
    def outcome(side, luck):
        return "reproduces" if side == OLD else "late" if luck < rate else "passes"

    assert effects(WITH_SYMPTOM, outcome, copies=100)[effect] >= 98


def late_at(rates):
    return lambda side, luck: "late" if luck < rates[side] else "passes"


@pytest.mark.parametrize(("old", "new", "least"), [(0, 10 / 27, 39), (0, 1, 40), (0.1, 0.7, 39)])
def test_failing_at_exit_more_often_than_before_breaks(old, new, least):
    assert effects(CANARY, late_at({OLD: old, NEW: new}), copies=40)["breaks"] >= least


@pytest.mark.parametrize("rate", [0.05, 0.37, 0.6, 0.9, 1])
@pytest.mark.parametrize("header", [CANARY, WITH_SYMPTOM])
def test_a_teardown_race_that_both_sides_have_raises_no_alarm(header, rate):
    found = effects(header, late_at({OLD: rate, NEW: rate}), copies=30)
    assert set(found) <= {"passes", "remains"}


def upgrade_with(outcomes_on_new, **new_fields):
    outcomes = iter(outcomes_on_new)
    state = state_with(CANARY, {}, Policy("upgrade", OLD, (NEW,)))
    for measurement in (unmeasured(state, OLD), unmeasured(state, NEW, **new_fields)):
        state = measured_as_asked(
            state.plus(measurement),
            lambda step: next(outcomes, "passes") if step.environment == NEW else "passes",
        )
    return judge(state)[NEW]


@pytest.mark.parametrize("position", [0, 1, 9])
def test_one_stray_abort_at_exit_is_a_note(position):
    result = upgrade_with(["passes"] * position + ["late"])
    assert (result.effect, result.change, len(result.notes)) == ("passes", "same", 1)


def test_crashes_at_exit_leave_the_question_open_if_time_runs_out():
    trial = Attempts(seconds=600)
    for outcome in ["passes", "late"] * 3 + ["passes"]:
        trial = trial.plus(attempt_with(outcome, fresh=True))
    result = upgrade_with([], trial=trial)
    assert (result.effect, result.change) == ("missing", "missing")
    assert "in 3 of 7 attempts" in result.reason


def test_an_undeclared_failure_that_was_seen_is_excused_only_by_thirty_clean_attempts():
    attempts = Attempts().plus(attempt_with("differs", fresh=False))
    for _ in range(30):
        assert attempts.outcome == "differs"
        attempts = attempts.plus(attempt_with("passes", fresh=False))
    assert attempts.outcome == "passes"


def test_a_wrong_record_of_the_old_side_does_not_hide_a_break():
    ledger = recorded_once(OLD, "reproduces")
    found = effects(
        WITH_SYMPTOM, lambda side, _: "passes" if side == OLD else "reproduces", ledger, 1
    )
    assert found == {"breaks": 1}


def test_a_canary_that_was_seen_to_fail_once_breaks():
    outcomes = iter(["passes"] * 9 + ["reproduces"])
    found = effects(
        CANARY, lambda side, _: next(outcomes, "passes") if side == NEW else "passes", copies=1
    )
    assert found == {"breaks": 1}


def test_a_failure_that_remains_for_half_of_the_hash_seeds_is_hardly_ever_a_fix():
    chance, found = random.Random(0), Counter()

    def outcome(step):  # The warm parents happen to have good seeds.
        is_unlucky = step.fresh and chance.random() < 0.5
        return "reproduces" if step.environment == OLD or is_unlucky else "passes"

    for _ in range(100):
        state = state_with(WITH_SYMPTOM, {}, Policy("upgrade", OLD, (NEW,)))
        for name in (OLD, NEW):
            state = measured_as_asked(state.plus(unmeasured(state, name)), outcome)
        found[judge(state)[NEW].effect] += 1
    assert found["fixes"] <= 6


@pytest.mark.parametrize(("old_rate", "is_enough"), [(1, True), (0.5, False)])
def test_new_seeds_replace_fresh_passes_only_where_no_race_is_known(old_rate, is_enough):
    chance, steps = random.Random(0), []

    def outcome(step):
        steps.append(step)
        return "reproduces" if step.environment == OLD and chance.random() < old_rate else "passes"

    state = state_with(
        WITH_SYMPTOM, recorded_once(OLD, "reproduces"), Policy("upgrade", OLD, (NEW,))
    )
    for name in (OLD, NEW):
        state = measured_as_asked(state.plus(unmeasured(state, name)), outcome)
    first, *rest = [s.only_for_seeds for s in steps if s.fresh and s.environment == NEW]
    assert (first, rest[-1]) == (False, is_enough)
