"""One suite on two releases: the two runs, the reruns of their differences, and the result."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from harness._base.words import counted, first_few
from harness._calls.recording import Recording
from harness._jobs.rules.trust import Installation
from harness._suites.explaining import Explainer
from harness._suites.result import SuiteResult
from harness._suites.rules.causes import cause_of
from harness._suites.rules.outcomes import EXIT, Comparison, Difference, Outcome, SuiteRun, compare
from harness._suites.rules.reruns import Rerun, Step, Trial, next_steps
from harness._suites.runner import NotComparable, SuiteRunner


def first_runs(
    runner: SuiteRunner, sides: tuple[Installation, Installation], recording: Recording
) -> tuple[SuiteRun, SuiteRun]:
    """Run the whole suite on each side. Raises NotComparable if nothing can be compared."""
    old, new = sides
    old_run = runner.run(old, "all, recording their calls", recording=recording)
    # Compiled code ran as written, and a test may fail over being watched.
    compiled = recording.compiled_in()
    changed = [test for test, each in old_run.outcomes.items() if each.failures or test in compiled]
    tests = old_run.tests
    if old_run.stopped_by or (old_run.outcomes.get(EXIT) or Outcome()).failures:
        old_run.replace_by(runner.run(old, "all"))
    elif changed := [test for test in changed if test in tests or old_run.outcomes[test].failures]:
        purpose = f"{len(changed)} again, unrecorded"
        old_run.update_from(runner.run(old, purpose, changed, collects_all=False), changed)
    if not any(each.has_passed for each in old_run.tests.values()):
        raise NotComparable(next(_refusals(runner), None) or _why_none_passes(old_run, old))
    return old_run, runner.run(new, "all")


def compare_suite(
    empty: SuiteResult,
    runs: tuple[SuiteRun, SuiteRun],
    runner: SuiteRunner,
    sides: tuple[Installation, Installation],
    explainer: Explainer,
) -> SuiteResult:
    """Fill in a result from the first runs, and from reruns of their differences."""
    old_run, new_run = runs
    found = compare(old_run, new_run)
    causes: dict[str, list[Trial]] = defaultdict(list)
    for difference in found.differences:
        causes[cause_of(difference, runner.folders)].append(Trial(difference))
    steps = _rerun(list(causes.values()), runner, sides, new_run)

    def confirmed(trials: Sequence[Trial], change: str) -> list[Difference]:
        differences = (each.difference for each in trials)
        return [d for d in differences if d.change == change and steps[d.test] == "confirmed"]

    in_order = [each for trials in causes.values() for each in trials]
    no_longer_run = defaultdict(list)
    for each in confirmed(in_order, "no longer run"):
        no_longer_run[each.new.why_not_run].append(each.test)
    broken = [
        explainer.explain(key, differences, old_run, new_run, is_in_order=bool(trials[0].in_order))
        for key, trials in causes.items()
        if (differences := confirmed(trials, "broken"))
    ]
    fields = {
        "passed_on_both": found.passed_on_both,
        "run_on_neither": found.run_on_neither,
        "failed_on_both": found.failed_on_both,
        "fixed": [each.test for each in confirmed(in_order, "fixed")],
        "flaky": [test for test, step in steps.items() if step == "flaky"],
        "no_longer_run": [test for tests in no_longer_run.values() for test in tests],
        "why_no_longer_run": no_longer_run,
        "broken": sorted(broken, key=lambda each: -len(each.tests) - each.lost),
        "unanswered": [*_gaps(found, steps, (old_run, new_run), sides[0]), *_refusals(runner)],
    }
    return SuiteResult.model_validate({**dict(empty), **fields})


def _rerun(
    causes: Sequence[Sequence[Trial]],
    runner: SuiteRunner,
    sides: tuple[Installation, Installation],
    new_run: SuiteRun,
) -> dict[str, Step]:
    """Run the differences again on both sides until each has its last step."""
    while True:
        steps = next_steps(causes)
        step = "alone" if "alone" in steps.values() else "in order"
        trials = [t for each in causes for t in each if steps.get(t.difference.test) == step]
        if not trials:
            return steps
        repeats: dict[str, list[bool]] = {trial.difference.test: [] for trial in trials}
        for side in reversed(sides):
            # A long rerun on the old side is spared the tests that the new side has shown flaky.
            tests = [test for test, seen in repeats.items() if step == "alone" or all(seen)]
            if not tests:
                break
            purpose = f"confirming {counted(len(tests), 'difference')}"
            if step == "alone":
                run = runner.run(side, purpose, tests, collects_all=False)
            else:
                run = runner.run(side, f"{purpose}, in order", _up_to_the_last(tests, new_run))
            for trial in (each for each in trials if each.difference.test in tests):
                difference = trial.difference
                again = run.outcome_of(difference.test)
                trial.is_unreached |= again is None
                is_old = side is sides[0]
                is_repeated = again is not None and difference.is_repeated_by(again, on_old=is_old)
                repeats[difference.test].append(is_repeated)
        for trial in trials:
            new, old, *_ = [*repeats[trial.difference.test], True]
            rerun = Rerun(new, old) if trial.difference.change == "fixed" else Rerun(old, new)
            (trial.alone if step == "alone" else trial.in_order).append(rerun)


def _up_to_the_last(tests: Sequence[str], run: SuiteRun) -> list[str] | None:
    """Return these tests and all that ran before them, or None for the whole suite."""
    order = {test: place for place, test in enumerate(run.outcomes)}
    if EXIT in tests or not order.keys() >= {*tests}:
        return None
    return list(order)[: max(map(order.__getitem__, tests)) + 1]


def _why_none_passes(run: SuiteRun, side: Installation) -> str:
    failures = (f for each in run.outcomes.values() for f in each.failures.values())
    if failure := run.stopped_by or next(failures, None):
        return f"no test passes on {side.name}: {failure.summary}"
    skipped = next((each.why_not_run for each in run.outcomes.values() if each.why_not_run), None)
    return run.why_unfinished or f"no test runs on {side.name}: {skipped or 'none is collected'}"


def _gaps(
    found: Comparison, steps: dict[str, Step], runs: tuple[SuiteRun, SuiteRun], old: Installation
) -> Iterator[str]:
    """Say why some tests were not compared."""
    for why in filter(None, (run.why_unfinished for run in runs)):
        yield f"{counted(len(found.not_reached), 'test')} had no turn: {why}"
    if failure := runs[0].stopped_by:
        yield f"on {old.name} pytest did not get through the tests: {failure.summary}"
    if unsure := [test for test, step in steps.items() if step == "not reached"]:
        yield f"these differ, and their reruns did not finish: {first_few(unsure, 3)}"


def _refusals(runner: SuiteRunner) -> Iterator[str]:
    if paths := first_few(list(runner.refused), 3):
        yield (
            f"tests fail since they were not let to write {paths}; allow that with --may-write "
            "(may_write in matrix.yaml)"
        )
