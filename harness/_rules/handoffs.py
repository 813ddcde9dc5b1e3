"""Which pairs of environments a handoff repro is run across."""

from collections.abc import Iterator

from harness._base.versions import release_of
from harness._rules.attempts import Attempts
from harness._rules.measurement import Measurement
from harness._rules.outcome import OBSERVED
from harness._rules.policy import Pair
from harness._rules.state import ReproState


def pairs_of(state: ReproState) -> Iterator[Pair]:
    """Yield each upgrade from `current`, forward and back, where the repro ran on both sides."""
    ran = {
        name: release_of(each.build.torch)
        for name, each in state.measurements.items()
        if each.build and each.outcome in OBSERVED and not each.handoff
    }
    current = state.policy.current
    if not state.repro.header.handoff or current not in ran:
        return
    for name, release in ran.items():
        if state.policy.is_upgrade(name, release, ran[current]):
            yield from (Pair(current, name), Pair(name, current))


def new_handoff(state: ReproState, pair: Pair) -> Measurement:
    """Return a handoff with no attempts yet, between two environments that have been measured."""
    writer, reader = (state.measurements[side] for side in pair)
    return Measurement(
        environment=pair.name,
        trial=Attempts(),
        fingerprint=reader.fingerprint,
        platform=reader.platform,
        build=reader.build,
        handoff=pair,
        written_by=writer.build.torch if writer.build else None,
    ).with_prior(state.records)


def handoffs_to_make(state: ReproState) -> list[Measurement]:
    """Return a new handoff for each pair that has no answer for its present builds."""

    def is_made(wanted: Measurement) -> bool:
        made = state.measurements.get(wanted.environment)
        return made is not None and made.outcome != "error" and made.is_alike(wanted)

    wanted = (new_handoff(state, pair) for pair in pairs_of(state))
    return [each for each in wanted if not is_made(each)]
