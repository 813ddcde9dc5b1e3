"""The rules that compare a job's runs, on made-up sketches."""

import math
import random

from hypothesis import given
from hypothesis import strategies as st

from harness._jobs.findings import job_as_checked
from harness._jobs.rules.comparison import WHAT
from harness._jobs.rules.cost import costs_of
from harness._jobs.rules.judge import judge_job
from harness._jobs.rules.noise import distance, nudges
from harness._jobs.rules.result import JobResult, Resume
from harness._jobs.rules.runs import JobRun, Process
from harness._rules.finding import Side
from harness._rules.gate import gate, told_after
from harness._rules.policy import Policy

STEPS = 8
PARTS = {"batches": 1, "rates": 1, "losses": 1, "gradients": 3, "weights": 3}
KINDS = st.sampled_from(list(PARTS))
seeds = st.integers(0, 10**6)


def run_of(seed, noise=0.0, change=lambda kind, part, step: 1, steps=STEPS, **facts):
    """Return a run whose numbers are the same for every seed, apart from its noise."""
    process = Process("host", 1, "2.0", steps=steps, names={0: ["a", "b", "small"]}, **facts)
    wobble = random.Random(seed)
    for kind, parts in PARTS.items():
        for part in range(parts):
            base = random.Random(f"{kind}{part}")
            size = 1e-4 if part == 2 else 1
            for step in range(1, steps + 1):
                own = noise * (kind not in ("batches", "rates"))
                values = [
                    size * change(kind, part, step) * (base.uniform(1, 2) + own * sign)
                    for sign in wobble.choices((-1, 1), k=1 if kind in ("rates", "losses") else 8)
                ]
                series = process.sketches.setdefault((0, kind, str(part)), {})
                series[step] = (math.hypot(*values), *values)
    return JobRun("exited", 0, "", [process])


def judged(new, noise=1e-6, nudged=None):
    small = nudges(is_16_bit=False)[0]
    return judge_job(run_of(0), [(small, nudged or run_of(1, noise))], new, ("old", "new"))


@given(seeds, st.floats(1e-8, 1e-3), st.floats(0, 3))
def test_a_difference_like_the_noise_agrees_whatever_its_size(seed, noise, times):
    assert judged(run_of(seed, noise * times), noise).outcome == "agrees"


@given(seeds, st.integers(1, STEPS), st.sets(KINDS, min_size=1), st.floats(1.01, 100))
def test_the_first_thing_to_differ_is_named_with_its_step(seed, first, kinds, factor):
    def change(kind, part, step):
        return factor if step > first or (step == first and kind in kinds) else 1

    found = judged(run_of(seed, 1e-6, change))
    # A batch that has changed nothing yet was read ahead.
    step = first + 1 if kinds == {"batches"} and first < STEPS else first
    what = next(WHAT[kind] for kind in WHAT if kind in kinds)
    assert (found.outcome, found.step, found.what) == ("diverges", step, what)


def test_a_small_parameter_is_not_lost_in_the_sum():
    found = judged(run_of(2, 1e-6, lambda *at: 1.5 if at == ("gradients", 2, 3) else 1))
    assert (found.step, found.what) == (3, "gradients")
    assert " in small:" in found.reason


@given(KINDS, st.sampled_from([math.nan, math.inf]))
def test_a_number_that_is_not_finite_on_the_new_side_diverges(kind, number):
    found = judged(run_of(2, 0, lambda k, part, step: number if (k, step) == (kind, STEPS) else 1))
    assert (found.outcome, found.step) == ("diverges", STEPS)


@given(st.integers(0, STEPS - 1))
def test_a_job_that_ends_early_diverges(steps):
    found = judged(run_of(2, steps=steps))
    assert (found.outcome, found.step) == ("diverges", steps + 1)


@given(seeds, st.floats(0.1, 1))
def test_a_job_that_disagrees_with_itself_has_no_answer(seed, noise):
    assert judged(run_of(seed, noise), noise).outcome == "unanswered"


def test_a_job_that_is_not_finite_on_the_old_side_has_no_answer():
    broken = run_of(0, 0, lambda *_: math.nan)
    small = nudges(is_16_bit=False)[0]
    assert judge_job(broken, [(small, broken)], broken, ("a", "b")).outcome == "unanswered"


def test_steps_that_are_too_noisy_are_not_counted_as_agreeing():
    late = run_of(1, 1e-6, lambda kind, part, step: 2 if kind == "losses" and step > 6 else 1)
    found = judged(run_of(2, 1e-6), nudged=late)
    assert found.outcome == "agrees"
    assert "for 6 steps" in found.reason
    assert "from step 7" in found.details[-1]


def test_a_nan_counts_where_noise_hides_all_else():
    late = run_of(1, 1e-6, lambda kind, part, step: 2 if kind == "losses" and step > 1 else 1)
    new = run_of(2, 0, lambda kind, part, step: math.nan if (kind, step) == ("losses", 7) else 1)
    found = judged(new, nudged=late)
    assert (found.outcome, found.step, found.what) == ("diverges", 7, "loss")


sketches = st.none() | st.lists(st.floats(), min_size=3, max_size=3).map(
    lambda values: (math.hypot(*values), *values)
)


@given(sketches, sketches)
def test_a_distance_is_never_nan(one, other):
    assert distance(one, other) == distance(other, one) >= distance(one, one) == 0


@given(st.floats(0.5, 30), st.none() | st.floats(0, 2))
def test_cost_gates_only_past_a_limit_and_past_its_spread(ratio, limit):
    old = run_of(0, step_seconds=[0.9, 0.9, 1, 1.1, 1.1])
    new = run_of(0, step_seconds=[ratio] * 5)
    cost = costs_of([old], [new], limit, None)["step_time"]
    assert cost.is_over_limit == (limit is not None and ratio > max(1.1, 1 + limit))


def test_the_exit_statuses_of_the_contract():
    def status(outcome, forward="passes", back="passes", own="passes"):
        resume = Resume(forward=forward, back=back, own=own)
        job = JobResult(name="a", outcome=outcome, reason="", resume=resume)
        return gate([job_as_checked(job, Side(name="a"), Side(name="b"))], Policy(), {}).status

    assert [status(each) for each in ("agrees", "diverges", "fails", "unanswered")] == [0, 1, 1, 3]
    assert status("agrees", forward="fails") == status("unanswered", forward="fails") == 1
    assert status("agrees", forward="unanswered") == 3
    assert [status("agrees", own=each) for each in ("fails", "unanswered")] == [1, 3]
    assert status("agrees", back="fails") == 0


def test_a_job_that_fails_for_another_cause_is_news_on_the_next_night():
    def night(reason, told):
        job = JobResult(name="a", outcome="fails", reason=reason)
        answer = gate(
            [job_as_checked(job, Side(name="a"), Side(name="b"))], Policy("nightly"), told
        )
        return answer.status, told_after(answer, told, ())

    first, told = night("after step 3, OSError: /runs/1/last.pt is missing", {})
    assert (first, night("after step 4, OSError: /runs/2/last.pt is missing", told)[0]) == (1, 0)
    assert night("after step 3, KeyError: 'exp_avg'", told)[0] == 1
