"""The answer for one repro in one environment, as reports and the JSON give it."""

from collections.abc import Sequence

from harness._base.schema import Frozen
from harness._catalogue.discovery import ReproFile, shown
from harness._catalogue.header import Header
from harness._environments.matrix import Acceptance
from harness._rules.attempts import RankSummary
from harness._rules.baseline import History
from harness._rules.diagnosis import Diagnosis
from harness._rules.measurement import Measurement
from harness._rules.outcome import Outcome
from harness._rules.verdict import (
    Change,
    Verdict,
    change_of,
    first_fix,
    remedies_that_stopped_passing,
    verdict_of,
)
from harness._store.ledger_file import Build

FORMAT = 1


class RemedyResult(Frozen):
    summary: str
    outcome: Outcome
    reason: str


class Result(Frozen):
    repro: str
    environment: str
    torch: str | None
    outcome: Outcome
    verdict: Verdict
    change: Change
    reason: str
    hits: int
    attempts: int
    remedies: tuple[RemedyResult, ...]
    ranks: tuple[RankSummary, ...]
    title: str | None
    platform: str | None
    fresh_attempts: int
    change_reason: str | None
    outcome_on_current: Outcome | None
    diagnosis: Diagnosis | None
    notes: tuple[str, ...]
    file: str | None = None  # As the user would type it where the run was made.
    accepted: str | None = None  # The reason of the `accept` entry that kept it from being worse.
    fixed_in: str | None = None  # The first later release that is known to pass.
    warnings: tuple[str, ...] = ()
    peak_memory: int | None = None


class Results(Frozen):
    """A `--json` file, and `results.json` in a run's folder."""

    format: int = FORMAT
    current: str | None
    interrupted: bool = False
    results: tuple[Result, ...]


def result_of(
    file: ReproFile,
    header: Header | None,
    here: Measurement,
    history: History,
    accept: Sequence[Acceptance],
) -> Result:
    evidence = here.trial.evidence[here.outcome]
    torch = here.build.torch if here.build else None
    change = change_of(here, history)
    change_reason = _why(change, here, history)
    reasons = (each.reason for each in accept if torch and each.covers(file.name, torch))
    accepted = next(reasons, None) if change == "worse" else None
    if accepted is not None:
        change, change_reason = "same", f"{change_reason}; accepted: {accepted}"
    ran = any(seen.ranks for seen in here.trial.evidence.values())
    verdict = verdict_of(here, history, is_canary=bool(header and header.is_canary))
    return Result(
        repro=file.name,
        file=shown(file.path),
        environment=here.environment,
        torch=torch,
        outcome=here.outcome,
        verdict=verdict,
        change=change,
        reason=evidence.reason,
        hits=here.trial.total.reproduces,
        attempts=here.trial.total.attempts if ran else 0,
        remedies=tuple(
            RemedyResult(
                summary=remedy.summary,
                outcome=trial.confirmed_outcome,
                reason=trial.evidence[trial.confirmed_outcome].reason,
            )
            for remedy in (header.remedy if header else ())
            if (trial := here.remedies.get(remedy.key))
        ),
        ranks=evidence.ranks,
        title=header.title if header else None,
        platform=here.platform,
        fresh_attempts=here.trial.fresh.attempts if ran else 0,
        change_reason=change_reason,
        outcome_on_current=history.on_current.outcome if history.on_current else None,
        diagnosis=evidence.diagnosis,
        notes=(*evidence.notes, *_notes(here, verdict)),
        accepted=accepted,
        fixed_in=first_fix(here, history),
        warnings=evidence.warnings,
        peak_memory=evidence.peak_memory,
    )


def _why(change: Change, here: Measurement, history: History) -> str | None:
    reference = history.reference
    if change in ("same", "new") or here.outcome == "error":
        return None
    if reference is None:
        cure = "it cannot be compared tonight" if history.is_nightly else "run it with --record"
        return f"the repro has been edited since its record was made; {cure}"
    before = f"on torch {reference.build.torch}"
    if here.build and (history.is_nightly or here.build.torch == reference.build.torch):
        moved = _besides_torch(reference.build, here.build)
        before += f" ({'; '.join(moved)})" * bool(moved)
    if reference.outcome != here.trial.confirmed_outcome:
        return f"was '{reference.outcome}' {before}"
    stopped = ", ".join(remedies_that_stopped_passing(here, history))
    return f"a remedy stopped passing: {stopped}; it passed {before}"


def _besides_torch(old: Build, new: Build) -> list[str]:
    """What else differs. Another torch brings its own CUDA libraries, which is no news."""

    def parts(build: Build) -> dict[str, str | None]:
        cuda = {"CUDA": build.cuda, "cuDNN": build.cudnn, "NCCL": build.nccl}
        return {
            "Python": build.python,
            **build.packages,
            **(cuda if old.torch == new.torch else {}),
        }

    then, now = parts(old), parts(new)
    return [
        f"{name} {then.get(name) or 'absent'}, now {now.get(name) or 'absent'}"
        for name in then | now
        if then.get(name) != now.get(name)
    ]


def _notes(here: Measurement, verdict: Verdict) -> list[str]:
    trial = here.trial
    if trial.ranks_disagree:
        return [
            f"'{trial.warm.outcome}' on warm ranks but '{trial.fresh.outcome}' on fresh ones; "
            "set fresh = true or, for a race, raise attempts"
        ]
    notes = []
    if verdict == "flaky":
        notes.append("the same build is recorded as reproducing; for a race, raise attempts")
    if here.outcome != "differs" and trial.total.differs:
        notes.append(
            f"{trial.total.differs} of {trial.total.attempts} attempts failed in an undeclared "
            f"way: {trial.evidence['differs'].reason}"
        )
    return notes
