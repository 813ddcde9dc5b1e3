"""What a measurement is compared with: other releases, and its reference."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass

from harness._base.versions import release_of
from harness._rules.measurement import Measurement
from harness._rules.outcome import FAILURES, OBSERVED, Outcome
from harness._rules.policy import Pair
from harness._rules.records import Build, BuildOutcome, Record
from harness._rules.state import ReproState


@dataclass(frozen=True)
class Baseline:
    """Outcomes of the same repro, as it is now, on the same platform."""

    before: tuple[BuildOutcome, ...] = ()  # Earlier releases and builds, oldest first.
    same_release: tuple[BuildOutcome, ...] = ()
    after: tuple[BuildOutcome, ...] = ()  # Later releases, oldest first.
    own: BuildOutcome | None = None  # The ledger's record for this environment.
    reference: BuildOutcome | None = None  # What decides whether the result is news.
    is_held_to_current: bool = False  # The reference comes from `current`, not its own record.
    unusable_reference: str | None = None  # Why there is no reference, though one is expected.
    current: BuildOutcome | None = None  # Set if this environment is an upgrade from `current`.
    passed_between: BuildOutcome | None = None  # Stands in for `current`, which skips the repro.
    upgrades: tuple[BuildOutcome, ...] = ()  # For `current`: the outcomes of its upgrades.
    unrecorded: tuple[BuildOutcome, ...] = ()  # This run's outcomes that the ledger does not hold.
    gates: bool = True  # False where a failure is worth knowing, but never fails the run.

    @property
    def everything(self) -> tuple[BuildOutcome, ...]:
        return (*self.before, *self.same_release, *self.after)


def baseline_of(measurement: Measurement, state: ReproState) -> Baseline:
    if measurement.build is None:
        return Baseline()
    name, policy, records = measurement.environment, state.policy, state.records
    if measurement.handoff:
        return _of_handoff(measurement, measurement.handoff, state)
    release = release_of(measurement.build.torch)
    measured = state.measured_on(measurement.platform)
    prior, run = measurement.prior, state.measurements
    own = None if prior is None or records.is_stale(prior) else prior

    others = records.valid_on(measurement.platform)
    others.update({other: r for other, r in measured.items() if r.outcome in OBSERVED})
    others.pop(name, None)
    before, same_release, after = _by_age(others.values(), own, measurement.build)

    current = None
    if policy.current and policy.current != name:
        current = state.start_of_upgrade(measurement.platform, policy.current)
        if policy.mode != "upgrade":
            current = current or records.on(measurement.platform).get(policy.current)
    if current and not policy.is_upgrade(name, release, current.release):
        current = None
    reference, unusable = _reference(measurement, state, current)
    between = last_pass_between(current, before, measurement.outcome)
    return Baseline(
        before=before,
        same_release=same_release,
        after=after,
        own=own,
        reference=between if between and reference is current else reference,
        is_held_to_current=current is not None and reference is current,
        unusable_reference=unusable,
        passed_between=between,
        current=None if current is None or records.is_stale(current) else current,
        upgrades=tuple(
            record
            for other, record in (measured.items() if name == policy.current else ())
            if policy.is_upgrade(other, record.release, release)
        ),
        unrecorded=tuple(r for other, r in measured.items() if not run[other].is_in_ledger),
        # An upgrade starts from FROM, so FROM is news only when it gives no answer.
        gates=(policy.mode, name) != ("upgrade", policy.current) or measurement.outcome == "error",
    )


def last_pass_between(
    start: BuildOutcome | None, before: Iterable[BuildOutcome], outcome: Outcome
) -> BuildOutcome | None:
    """Return the last pass `before` a failing `outcome`, if `start` cannot run the repro.

    Without this, a longer upgrade would hide a break that a shorter one shows.
    """
    if start is None or start.outcome != "skipped" or outcome not in FAILURES:
        return None
    passes = (each for each in before if each.outcome == "passes" and each.release > start.release)
    return max(passes, key=lambda each: each.release, default=None)


def _by_age(
    others: Iterable[Record], own: Record | None, build: Build
) -> list[tuple[BuildOutcome, ...]]:
    """Sort outcomes into three groups: before a build, of the build's release, and after it."""
    release = release_of(build.torch)
    groups: tuple[list[BuildOutcome], ...] = ([], [], [])
    for record in (*others, own) if own else others:
        for each in (*record.earlier, record):
            if each.outcome not in OBSERVED:
                continue
            if (theirs := each.release) == release:
                was_replaced = record is own and each.build != build
                groups[0 if was_replaced else 1].append(each)
            else:
                groups[0 if theirs < release else 2].append(each)
    return [tuple(sorted(group, key=lambda each: each.release)) for group in groups]


def _reference(
    measurement: Measurement, state: ReproState, current: Record | None
) -> tuple[Record | None, str | None]:
    """Return the record that a measurement must be as good as, or why none can be used."""
    name, policy, reference = measurement.environment, state.policy, measurement.prior
    if policy.mode == "upgrade":
        if name == policy.current:
            return None, None
        old = state.measurements.get(str(policy.current))
        if old is None or old.outcome == "error":
            return None, f"{policy.current} gave no answer to compare with"
        return current, None
    is_candidate = name in policy.candidates and name != policy.current
    if measurement.never_ran_here and not is_candidate:
        return None, None
    is_new_upgrade = current and not measurement.environment_was_recorded
    if (is_candidate or is_new_upgrade) and not (policy.mode == "nightly" and reference):
        reference = current
    if reference is None or not state.records.is_stale(reference):
        return reference, None
    if policy.mode == "nightly":
        cure = "it cannot be compared tonight"
    elif policy.is_recorded and reference is measurement.prior and measurement.outcome in OBSERVED:
        cure = "this run replaces the record, and the next is compared with it"
    else:
        cure = "run it with --record"
    edited = f"the repro has been edited since its record was made; {cure}"
    return None, edited if reference.outcome in OBSERVED else None


def _of_handoff(measurement: Measurement, pair: Pair, state: ReproState) -> Baseline:
    """Compare a handoff with its writer reading its own files. The way back does not gate."""
    policy, prior = state.policy, measurement.prior
    gates = pair.writer == policy.current
    own = None if prior is None or state.records.is_stale(prior) else prior
    writer, reader = (state.measurements.get(side) for side in pair)
    # As for one environment: a known upgrade must be as good as its own record.
    is_known = reader and reader.environment_was_recorded and pair.reader not in policy.candidates
    follows_record = is_known or (policy.mode == "nightly" and own)
    reference = own if follows_record else None
    own_files = writer.as_record() if writer else None
    if own_files is None or measurement.outcome == "passes":
        before = (reference,) if reference else ()
        return Baseline(before=before, own=own, reference=reference, gates=gates)
    return Baseline(
        before=(own_files,),
        own=own,
        reference=reference if follows_record else own_files,
        is_held_to_current=not follows_record,
        current=own_files,
        gates=gates,
    )


def has(outcomes: Collection[Outcome], among: Iterable[BuildOutcome | None]) -> bool:
    return any(each and each.outcome in outcomes for each in among)
