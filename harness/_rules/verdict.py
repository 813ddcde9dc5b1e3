"""The verdict: where a measurement stands among the releases."""

from typing import Literal

from harness._catalogue.header import Header
from harness._rules.baseline import Baseline, has
from harness._rules.measurement import Measurement
from harness._rules.outcome import DECLARED_FAILURES
from harness._rules.proof import is_proven

Verdict = Literal[
    "regressed",
    "reproduces",
    "refused",
    "fixed",
    "unaffected",
    "unproven",
    "flaky",
    "changed",
    "skipped",
    "error",
]


def verdict_of(measurement: Measurement, baseline: Baseline, header: Header) -> Verdict:
    outcome = measurement.outcome
    if outcome == "skipped" or outcome == "error":
        return outcome
    if is_flaky(measurement, baseline):
        return "flaky"
    if outcome == "refused":
        return outcome
    if outcome == "differs":
        return "changed"
    if outcome == "reproduces":
        return "regressed" if has({"passes"}, baseline.before) else "reproduces"
    if has(DECLARED_FAILURES, baseline.before):
        return "fixed" if is_proven(measurement, baseline) else "unproven"
    can_fail = has(DECLARED_FAILURES, baseline.everything)
    return "unaffected" if header.is_canary or can_fail else "unproven"


def is_flaky(measurement: Measurement, baseline: Baseline) -> bool:
    """Tell whether one build has given two answers."""
    same_build = (each for each in baseline.same_release if each.build == measurement.build)
    return measurement.trial.ranks_disagree or (
        measurement.outcome == "passes" and has(DECLARED_FAILURES, same_build)
    )
