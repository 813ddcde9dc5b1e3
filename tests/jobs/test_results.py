"""The rules for a job's outputs, files and hidden failures, on made-up runs."""

import math

from hypothesis import given
from hypothesis import strategies as st

from harness._agent.job.detail import is_detailed, is_recorded
from harness._jobs.files.numbers import of_numbers
from harness._jobs.rules.failures import new_side_error, other_devices
from harness._jobs.rules.judge import judge_job
from harness._jobs.rules.noise import nudges
from harness._jobs.rules.runs import FileKey, JobRun, Process, SideError, Stored, WrittenFile
from harness._jobs.rules.trust import Installation, why_untrusted
from harness._rules.observation import Raised

NAMES = "old", "new"
SMALL = nudges(is_16_bit=False)[0]
KEY = FileKey("metrics.json", 0)


def run_of(outputs=(), entries=None, backends=(("cpu", None),), **facts):
    process = Process("host", 1, "2.0", backends=dict(backends), **facts)
    if outputs:
        process.outputs["Net", ""] = {i: (abs(x), x) for i, x in enumerate(outputs, 1)}
    files = {} if entries is None else {KEY: WrittenFile("metrics.json", entries)}
    return JobRun("exited", 0, "", [process], files=files)


def judged(old, new, nudged=None):
    return judge_job(old, [(SMALL, nudged or old)], new, NAMES)


def metric(value, name="accuracy", **facts):
    return run_of(entries={name: of_numbers([float(value)])}, **facts)


def test_a_job_of_which_nothing_was_compared_has_no_answer():
    assert judged(run_of(), run_of()).outcome == "unanswered"
    handed_on = metric(1, backends=())  # Some other process, which we never saw, computed it.
    assert judged(handed_on, handed_on).outcome == "unanswered"


@given(st.floats(1e-8, 1e-3), st.floats(-5, 5))
def test_outputs_within_the_noise_agree(noise, times):
    old, nudged, new = (run_of([2, 1 + each]) for each in (0, noise, noise * times))
    found = judged(old, new, nudged)
    assert (found.outcome, found.extent) == ("agrees", "gives the same results to its end")


@given(st.integers(1, 5), st.floats(1.01, 100) | st.just(math.nan))
def test_the_first_output_that_differs_is_named(call, factor):
    found = judged(run_of([1] * 5), run_of([factor if at >= call else 1 for at in range(1, 6)]))
    assert (found.outcome, found.what) == ("diverges", "outputs")
    assert f"at call {call}" in found.reason


def test_noise_hides_a_difference_but_never_a_nan_and_the_answer_says_so():
    old, nudged = run_of([1, 1, 1]), run_of([1, 2, 2])
    found = judged(old, run_of([1, 3, 3]), nudged)
    assert (found.outcome, found.not_compared) == ("agrees", ["Net's output after call 1"])
    assert judged(old, run_of([1, 1, math.nan]), nudged).outcome == "diverges"
    assert judged(old, old, run_of([2, 2, 2])).outcome == "unanswered"


def test_an_evaluation_that_ends_early_diverges():
    assert "3 calls on old, 2 on new" in judged(run_of([1] * 3), run_of([1] * 2)).reason
    old, new = run_of([1]), run_of([1])  # Late in a run, only some calls are recorded.
    old.processes[0].outputs["Net", ""][100] = new.processes[0].outputs["Net", ""][90] = (1, 1)
    assert "100 calls on old, 90 on new" in judged(old, new).reason


@given(st.floats(0, 1), st.floats(0.01, 1))
def test_a_metric_that_moves_diverges_unless_it_is_a_time(value, step):
    found = judged(*(metric(each, "sentiment_score") for each in (value, value + step)))
    assert (found.outcome, found.what) == ("diverges", "files")
    for name in ("eval_runtime", "samples_per_second", "peak_mem_mb"):
        assert judged(metric(value, name), metric(value + step, name)).outcome == "unanswered"


def test_a_number_that_differs_between_the_old_sides_own_runs_is_not_compared():
    found = judged(metric(1), metric(40), metric(1.5))
    assert (found.outcome, found.not_compared) == ("unanswered", ["metrics.json"])


def test_a_noisy_metric_is_named_though_the_rest_of_its_file_was_compared():
    old, nudged, new = (
        run_of(entries={"epochs": of_numbers([3.0]), "accuracy": of_numbers([accuracy])})
        for accuracy in (0.5, 0.6, 0.0)
    )
    assert judged(old, new, nudged).not_compared == ["accuracy in metrics.json"]


def test_a_file_that_is_lost_spoilt_or_cut_down_diverges():
    tensor = Stored((5, 3, 4), (2,))
    old = run_of(entries={"weight": tensor, "bias": tensor})
    broken = JobRun("exited", 0, "", old.processes, files={KEY: WrittenFile("a", error="no zip")})
    changed = {
        "is not written": run_of(),
        "cannot be read": broken,
        "lacks bias": run_of(entries={"weight": tensor}),
        "has the shape": run_of(entries={"weight": tensor._replace(shape=(1, 2)), "bias": tensor}),
        "is NaN": run_of(entries={"weight": tensor._replace(not_finite=frozenset({"NaN"}))}),
    }
    for words, new in changed.items():
        found = judged(old, new)
        assert found.outcome == "diverges" and words in " ".join([found.reason, *found.details])
    renamed = run_of(entries={"weight": tensor, "offset": tensor})
    assert judged(old, renamed).outcome == "agrees"


def test_an_exception_beside_the_main_thread_counts_if_only_the_new_side_has_it():
    def with_error(kind, *, is_after_a_stop=False):
        raised = Raised((kind, "Exception"), "it broke", ())
        return run_of(side_errors=[SideError("a thread", raised, is_after_a_stop)])

    assert new_side_error([run_of()], with_error("KeyError", is_after_a_stop=True))
    assert new_side_error([with_error("OSError")], with_error("KeyError"))
    assert not new_side_error([run_of(), with_error("KeyError")], with_error("KeyError"))
    assert not new_side_error([run_of()], with_error("EOFError", is_after_a_stop=True))


def test_both_sides_must_use_one_kind_of_device_and_backend():
    def on(**backends):
        return run_of([1], backends=backends)

    lost = other_devices(on(cuda="nccl"), on(cpu="gloo"), NAMES)
    assert lost == "it runs on cuda with nccl on old, and on cpu with gloo on new"
    assert other_devices(on(cuda="nccl"), on(cuda="gloo"), NAMES)
    assert not other_devices(on(cuda="nccl"), on(cuda="nccl2", cpu="gloo"), NAMES)


@given(st.sets(st.integers(0, 3), min_size=1))
def test_a_run_is_trusted_only_if_every_rank_was_seen(ranks):
    processes = [Process("host", rank, "2.0", group_ranks={(rank, 4)}) for rank in ranks]
    sides = Installation("old", "/a/python", "2.0"), Installation("new", "/b/python", "2.1")
    assert (why_untrusted(JobRun("exited", 0, "", processes), *sides, []) is None) == (
        len(ranks) == 4
    )


@given(st.integers(1, 2000))
def test_detail_grows_with_neither_ranks_nor_steps(count):
    assert sum(is_detailed(rank, count) for rank in range(count)) == min(count, 8)
    assert sum(map(is_recorded, range(1, 10 * count))) <= 200
