"""The ledger's records in the place of a run, so that the same rules can judge them."""

import functools
from collections.abc import Mapping, Sequence

from packaging.version import Version

from harness._base.versions import answering_release, release_of
from harness._rules.attempts import Attempts, Evidence, Tally
from harness._rules.handoffs import new_handoff, pairs_of
from harness._rules.judge import judge
from harness._rules.measurement import Measurement
from harness._rules.outcome import Outcome
from harness._rules.policy import Pair
from harness._rules.records import Record, is_stale
from harness._rules.result import Result
from harness._rules.state import ReproState


def answering_name(side: str, release: Version | None, known: Mapping[str, str]) -> str | None:
    """Return the recorded environment that answers for a side, given the torch of each."""
    if release is None:
        return side if side in known else None
    nearest = answering_release(str(release), known.values())
    names = [
        n for n, torch in known.items() if nearest and release_of(torch) == release_of(nearest)
    ]
    return min(names, key=lambda n: (n != side, n != str(release_of(known[n]))), default=None)


def recalled(state: ReproState, platform: str, environment: str) -> Measurement:
    """Return the measurement that a record stands for, or an error if there is no valid one."""
    record = state.records.on(platform).get(environment)
    if record is None or state.records.is_stale(record):
        why = "edited since it was recorded" if record else "not recorded"
        return Measurement.unanswered(environment, state.repro.invalid or why)
    return Measurement(
        environment=environment,
        trial=_trial(record),
        remedies=_remedies(record),
        fingerprint=record.fingerprint,
        platform=platform,
        build=record.build,
        prior=record,
        environment_was_recorded=True,
    )


def offline_results(state: ReproState, platform: str, environments: Sequence[str]) -> list[Result]:
    state = state.plus(*(recalled(state, platform, name) for name in environments))
    handoffs = [recalled_handoff(state, pair) for pair in pairs_of(state)]
    return list(judge(state.plus(*filter(None, handoffs))).values())


def recalled_handoff(state: ReproState, pair: Pair) -> Measurement | None:
    """Return a recorded handoff, if the record is of this script and of these two builds."""
    wanted = new_handoff(state, pair)
    record = wanted.prior
    if record is None or is_stale(record.fingerprint, wanted.fingerprint):
        return None
    if (record.written_by, record.build) != (wanted.written_by, wanted.build):
        return None
    return wanted.model_copy(update={"trial": _trial(record), "remedies": _remedies(record)})


def _trial(record: Record) -> Attempts:
    return _attempts(record.outcome, record.hits, record.attempts, record.died)


def _remedies(record: Record) -> dict[str, Attempts]:
    return {key: _attempts(outcome, 1, 1) for key, outcome in record.remedies.items()}


@functools.lru_cache(maxsize=4096)  # Most records have the same few counts.
def _attempts(outcome: Outcome, hits: int, attempts: int, died: bool = False) -> Attempts:
    counts = {outcome: max(attempts, 1)}
    if outcome == "reproduces" and 0 < hits < attempts:
        counts = {"reproduces": hits, "passes": attempts - hits}
    evidence = Evidence(reason=f"recorded as '{outcome}'")
    return Attempts(fresh=Tally(**counts), evidence={outcome: evidence}, died=died)
