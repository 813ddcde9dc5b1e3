"""What `--unrecorded` runs: the repros that the ledger lacks, and the other side of their flips."""

from packaging.version import Version

from harness._rules.baseline import baseline_of
from harness._rules.from_ledger import recalled
from harness._rules.late_failures import comparisons
from harness._rules.outcome import DECLARED_FAILURES
from harness._rules.proof import lacks_proof
from harness._rules.records import Record
from harness._rules.state import ReproState
from harness._rules.steps import new_flips, next_step


def valid_record(
    state: ReproState, platform: str, environment: str, release: Version | None
) -> Record | None:
    """Return the ledger's record for this release, if a run could add nothing to it."""
    record = state.records.valid_on(platform).get(environment)
    if record is None or record.outcome == "error" or record.release != release:
        return None
    remedies = state.repro.header.remedy if record.outcome in DECLARED_FAILURES else ()
    if any(record.remedies.get(remedy.key, "error") == "error" for remedy in remedies):
        return None
    # An older release may have been found to fail only after this pass was recorded.
    measurement = recalled(state, platform, environment)
    return None if lacks_proof(measurement, baseline_of(measurement, state)) else record


def is_needed_for_a_flip(state: ReproState, platform: str, environment: str) -> bool:
    """Tell whether a record differs from a new result, and has too few attempts to confirm that."""
    if not state.measurements:
        return False
    measurement = recalled(state, platform, environment)
    state = state.plus(measurement)
    is_a_side = new_flips(measurement, baseline_of(measurement, state))
    has_rates = any(comparisons(state.measurements, state.policy))  # Records hold no such rate.
    return has_rates or bool(is_a_side and next_step(state, [environment]))
