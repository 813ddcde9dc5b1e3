"""The ledger's records in the place of a run, so that the same rules can judge them."""

import functools
from collections.abc import Sequence

from harness._rules.attempts import Attempts, Evidence, Tally
from harness._rules.judge import judge
from harness._rules.measurement import Measurement
from harness._rules.outcome import Outcome
from harness._rules.result import Result
from harness._rules.state import ReproState


def recalled(state: ReproState, platform: str, environment: str) -> Measurement:
    """Return the measurement that a record stands for, or an error if there is no valid one."""
    record = state.records.on(platform).get(environment)
    if record is None or state.records.is_stale(record):
        why = "edited since it was recorded" if record else "not recorded"
        return Measurement.unanswered(environment, state.repro.invalid or why)
    return Measurement(
        environment=environment,
        trial=_attempts(record.outcome, record.hits, record.attempts, record.died),
        remedies={key: _attempts(outcome, 1, 1) for key, outcome in record.remedies.items()},
        fingerprint=record.fingerprint,
        platform=platform,
        build=record.build,
        prior=record,
        environment_was_recorded=True,
    )


def offline_results(state: ReproState, platform: str, environments: Sequence[str]) -> list[Result]:
    measurements = [recalled(state, platform, name) for name in environments]
    return list(judge(state.plus(*measurements)).values())


@functools.lru_cache(maxsize=4096)  # Most records have the same few counts.
def _attempts(outcome: Outcome, hits: int, attempts: int, died: bool = False) -> Attempts:
    counts = {outcome: max(attempts, 1)}
    if outcome == "reproduces" and 0 < hits < attempts:
        counts = {"reproduces": hits, "passes": attempts - hits}
    evidence = Evidence(reason=f"recorded as '{outcome}'")
    return Attempts(fresh=Tally(**counts), evidence={outcome: evidence}, died=died)
