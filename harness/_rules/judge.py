"""From a repro's measurements to its results. Nothing changes a result afterwards."""

from harness._catalogue.header import OTHER_DRAWS
from harness._catalogue.repro import Repro
from harness._rules.attempts import Attempts
from harness._rules.baseline import Baseline, baseline_of
from harness._rules.confirmation import unconfirmed
from harness._rules.effect import (
    Effect,
    SideOutcome,
    checked_nothing,
    effect_of,
    remedies_that_stopped_passing,
)
from harness._rules.late_failures import comparisons
from harness._rules.measurement import Measurement
from harness._rules.policy import Policy
from harness._rules.proof import attempts_to_prove, clean_attempts, first_fix
from harness._rules.records import Build, Record, is_stale, merged
from harness._rules.result import Change, RemedyResult, Result
from harness._rules.state import ReproState
from harness._rules.verdict import Verdict, verdict_of

_CHANGES: dict[Effect, Change] = {"breaks": "worse", "fixes": "better", "missing": "missing"}


def judge(state: ReproState) -> dict[str, Result]:
    """Return the result of each environment. A change that is not confirmed is `missing`."""
    for compared in comparisons(state.measurements, state.policy):
        side = state.measurements[compared.side]
        if compared.is_unsettled and side.trial.late_note and compared.side != state.policy.current:
            why = (
                f"{side.trial.late_note}. That never happened on {compared.other}, but the "
                "attempts are too few to rule out chance; raise attempts"
            )
            state = state.plus(side.without_answer(why))
    # Withdrawing one measurement can make a flip of its two neighbours, so look again.
    while True:
        baselines = {name: baseline_of(each, state) for name, each in state.measurements.items()}
        if not (names := unconfirmed(state, baselines)):
            return {
                name: result_of(state.repro, each, baselines[name], state.policy)
                for name, each in state.measurements.items()
            }
        for name in names:
            measurement = state.measurements[name]
            why = (
                f"{state.repro.name} was '{measurement.outcome}' in {name}, but that flip could "
                "not be confirmed on the same build; run its environments together"
            )
            state = state.plus(measurement.without_answer(why))


def result_of(repro: Repro, measurement: Measurement, baseline: Baseline, policy: Policy) -> Result:
    trial, current = measurement.trial, baseline.current
    evidence = trial.evidence[trial.outcome]
    torch = measurement.build.torch if measurement.build else None
    verdict = verdict_of(measurement, baseline, repro.header)
    answer = SideOutcome.after(measurement, baseline)
    of_reference = effect_of(SideOutcome.before(baseline.reference), answer)
    change = _change(of_reference, answer, baseline)
    is_news = change not in ("same", "new") or (baseline.gates and of_reference == "refused")
    change_reason = _why(change, measurement, baseline, policy) if is_news else None
    accepted = policy.reason_to_accept(repro.name, torch) if change == "worse" else None
    if accepted is not None:
        change, change_reason = "same", f"{change_reason}; accepted: {accepted}"
    start = baseline.passed_between or current
    ran = any(each.ranks for each in trial.evidence.values())
    return Result(
        repro=repro.name,
        file=repro.shown_path,
        title=None if repro.invalid else repro.header.title,
        kind=None if repro.invalid else repro.header.kind,
        reach=repro.header.reach,
        is_about_draws=OTHER_DRAWS in repro.header.tags,
        environment=measurement.environment,
        handoff=measurement.handoff,
        torch=torch,
        platform=measurement.platform,
        outcome=trial.outcome,
        verdict=verdict,
        change=change,
        change_reason=change_reason,
        accepted=accepted,
        effect=effect_of(SideOutcome.before(start), answer) if current else None,
        passed_on=str(baseline.passed_between.release) if baseline.passed_between else None,
        is_held_to_current=baseline.is_held_to_current,
        outcome_on_current=current.outcome if current else None,
        fixed_in=first_fix(measurement, baseline),
        hits=trial.total.reproduces,
        attempts=trial.total.attempts if ran else 0,
        fresh_attempts=trial.fresh.attempts if ran else 0,
        remedies=tuple(
            RemedyResult(
                summary=remedy.summary,
                outcome=attempts.confirmed_outcome,
                reason=attempts.evidence[attempts.confirmed_outcome].reason,
            )
            for remedy in repro.header.remedy
            if (attempts := measurement.remedies.get(remedy.key))
        ),
        reason=evidence.reason,
        ranks=evidence.ranks,
        diagnosis=evidence.diagnosis,
        notes=(*evidence.notes, *_notes(trial, verdict)),
        warnings=evidence.warnings,
        peak_memory=evidence.peak_memory,
    )


def record_to_store(result: Result, measurement: Measurement, policy: Policy) -> Record | None:
    """Return the record to store after a run, or None to keep the old one."""
    record, prior = measurement.as_record(), measurement.prior
    if record is None or result.outcome == "error":
        return None
    if policy.mode != "nightly":
        return None if result.verdict == "flaky" else record
    # A night tells its news once. A missing result is not stored, so it is reported again.
    if result.change == "missing" and prior and not is_stale(prior.fingerprint, record.fingerprint):
        return None
    # A proven pass replaces a failure of the same build, or one bad night would hide the next.
    outcome = measurement.trial.confirmed_outcome
    if measurement.trial.ranks_disagree and outcome == "passes":
        return None
    # `prior` may come from the catalogue's ledger, which the nights' own ledger does not hold.
    return merged(prior, record.model_copy(update={"outcome": outcome}))


def _change(effect: Effect, answer: SideOutcome, baseline: Baseline) -> Change:
    if not baseline.gates:
        return "same"
    if answer.outcome == "error" or baseline.unusable_reference:
        return "missing"
    if baseline.reference is None:
        return "new"
    return _CHANGES.get(effect, "same")


def _why(
    change: Change, measurement: Measurement, baseline: Baseline, policy: Policy
) -> str | None:
    """Explain why a result is news."""
    reference, build = baseline.reference, measurement.build
    answer = SideOutcome.after(measurement, baseline)
    if answer.outcome == "error":
        return None
    if reference is None:
        return baseline.unusable_reference
    if checked_nothing(SideOutcome.before(reference), answer):
        return (
            f"this canary fails on torch {reference.build.torch} too, so it checks nothing; "
            "mend it, or declare the failure as its symptom"
        )
    if change == "missing" and answer.outcome == "passes":
        clean = clean_attempts(measurement, baseline)
        needed = attempts_to_prove(baseline.everything)
        return f"it has {clean} of the {needed} clean attempts that a fix needs"
    before = f"on torch {reference.build.torch}"
    if build and (policy.mode == "nightly" or build.torch == reference.build.torch):
        moved = _other_differences(reference.build, build)
        before = f"{before} ({'; '.join(moved)})" if moved else before
    if stopped := ", ".join(remedies_that_stopped_passing(SideOutcome.before(reference), answer)):
        return f"a remedy stopped passing: {stopped}; it passed {before}"
    return f"was '{reference.outcome}' {before}"


def _other_differences(old: Build, new: Build) -> list[str]:
    """List what differs besides torch. Another torch always brings other CUDA libraries."""

    is_one_torch = old.torch == new.torch

    def parts(build: Build) -> dict[str, str | None]:
        cuda = {"CUDA": build.cuda, "cuDNN": build.cudnn, "NCCL": build.nccl}
        return {"Python": build.python, **build.packages, **(cuda if is_one_torch else {})}

    then, now = parts(old), parts(new)
    return [
        f"{name} {then.get(name) or 'absent'}, now {now.get(name) or 'absent'}"
        for name in then | now
        if then.get(name) != now.get(name)
    ]


def _notes(trial: Attempts, verdict: Verdict) -> list[str]:
    if trial.ranks_disagree:
        return [
            f"'{trial.warm.outcome}' on warm ranks but '{trial.fresh.outcome}' on fresh ones; "
            "set fresh = true or, for a race, raise attempts"
        ]
    notes = []
    if verdict == "flaky":
        notes.append("the same build is recorded as failing; for a race, raise attempts")
    if trial.late_note:
        notes.append(trial.late_note)
    if trial.total.differs not in (0, trial.total.attempts):
        notes.append(
            f"{trial.total.differs} of {trial.total.attempts} attempts failed in an undeclared "
            f"way: {trial.evidence['differs'].reason}"
        )
    return notes
