"""The outcome of one attempt, given the symptoms that the repro declares."""

import math
import re
from collections.abc import Sequence
from typing import Literal

from harness._catalogue.header import SKIP_STATUS, Symptom
from harness._rules.observation import Observation, Raised, Rank, Stack

Outcome = Literal["reproduces", "refused", "passes", "differs", "skipped", "error"]
# The outcomes that say something about torch.
OBSERVED: frozenset[Outcome] = frozenset({"reproduces", "refused", "passes", "differs"})
FAILURES = OBSERVED - {"passes"}
DECLARED_FAILURES = FAILURES - {"differs"}
# torch.save gives no errno for a full disk, only the last of these messages.
_DISK_IS_FULL = re.compile(
    r"^.*(No space left on device|Disk quota exceeded|PytorchStreamWriter failed writing).*",
    re.MULTILINE,
)


def outcome_of(
    observation: Observation, symptoms: Sequence[Symptom], refusals: Sequence[Symptom] = ()
) -> Outcome:
    if observation.trouble:
        return "error"
    failures = observation.failures
    if failures and (failures[0].status == SKIP_STATUS or failures[0].skip_reason):
        return "skipped"
    declared = holding_symptom(observation, [*symptoms, *refusals])
    has_passed = all(r.phase == "exit" and not r.failed_late for r in observation.ranks)
    if has_passed and not failures and not declared:
        return "passes"
    if disk_trouble(observation, is_declared=declared is not None):
        return "error"
    if declared:
        return "reproduces" if declared in symptoms else "refused"
    if not failures and any(map(_is_still_computing, observation.ranks)):
        return "error"
    return "differs" if symptoms else "reproduces"


def is_only_late(observation: Observation, declared: Sequence[Symptom]) -> bool:
    """Tell whether all that went wrong was undeclared, and came after the script's last line."""
    return (
        all(rank.phase == "exit" for rank in observation.ranks)
        and not observation.failures
        and not holding_symptom(observation, declared)
    )


def disk_trouble(observation: Observation, *, is_declared: bool) -> str | None:
    """Say which disk was full, if that may be why an attempt failed."""
    if observation.full_disk:
        return f"the disk of {observation.full_disk} is full; make room, or set TMPDIR"
    for rank in () if is_declared else observation.failures[:1]:
        messages = [link.message for link in rank.chain] or [rank.last_line]
        if found := next(filter(None, map(_DISK_IS_FULL.search, messages)), None):
            return f"a disk that rank {rank.rank} wrote to is full: {found[0].strip()[:200]}"
    return None


def holding_symptom(observation: Observation, symptoms: Sequence[Symptom]) -> Symptom | None:
    """Return the first symptom that holds, and showed before any undeclared failure."""
    first_undeclared = min(
        (_time_of(rank) for rank in observation.failures if not _is_declared(rank, symptoms)),
        default=math.inf,
    )
    for symptom in symptoms:
        times = [_held_since(part, observation, symptom) for part in symptom.parts]
        if all(time is not None and time <= first_undeclared for time in times):
            return symptom
    return None


def is_decided(observation: Observation, symptoms: Sequence[Symptom], patience: float) -> bool:
    """Tell whether ranks that are blocked, or have outlived a failure, can be stopped early."""
    failures = observation.failures
    if holding := holding_symptom(observation, symptoms):
        return bool(failures) or any(part.hangs for part in holding.parts)
    if failures:
        # The rest of a symptom that has begun to show may yet follow.
        return not _is_declared(failures[0], symptoms)
    # A wait looks like a hang, so only a long one after the last line ends before the timeout.
    return (
        observation.blocked_seconds >= patience
        and all(rank.phase == "exit" for rank in observation.ranks)
        and not any(part.phase == "exit" for symptom in symptoms for part in symptom.parts)
    )


def has_failed_or_stalled(observation: Observation, seconds: float) -> bool:
    """Tell whether a script that declares no symptom can be stopped early."""
    return bool(observation.failures) or observation.blocked_seconds >= seconds


def printed_symptom(observation: Observation, symptoms: Sequence[Symptom]) -> str | None:
    """Return the line of output that made a `prints` symptom hold."""
    holding = holding_symptom(observation, symptoms)
    if holding is None or holding.prints is None:
        return None
    for rank in observation.ranks:
        found = re.search(holding.prints, rank.output, re.MULTILINE)
        if found and _is_about(holding, rank):
            line = rank.output[found.start() :][:200].partition("\n")[0]
            return f"rank {rank.rank} printed: {line}"
    return None


def _is_still_computing(rank: Rank) -> bool:
    """Tell whether a rank was stopped while it still had Python code to run."""
    return rank.end == "stopped" and (
        rank.phase == "run" or not rank.is_cleaned_up or bool(rank.stack)
    )


def _held_since(part: Symptom, observation: Observation, whole: Symptom) -> float | None:
    if part.hangs and not _is_standstill(observation, whole):
        return None
    ranks = [rank for rank in observation.ranks if _is_about(part, rank)]
    showing = (rank for rank in ranks if _shows(part, rank, observation.out_of_time))
    times = [min(_times_raised(part, r)) if part.raises else _time_of(r) for r in showing]
    if part.rank == "all":
        return max(times) if len(times) == len(ranks) else None
    return min(times, default=None)


def _is_standstill(observation: Observation, symptom: Symptom) -> bool:
    """Tell whether no rank makes progress. Waiting for a peer that computes is no hang."""
    if not (observation.out_of_time or observation.blocked_seconds):
        return False
    return all(
        any(p.busy and _is_about(p, rank) and _shows(p, rank, True) for p in symptom.parts)
        for rank in observation.ranks
        if rank.end == "stopped"
    )


def _is_declared(rank: Rank, symptoms: Sequence[Symptom]) -> bool:
    return any(
        not part.prints and _is_about(part, rank) and _shows(part, rank, False)
        for symptom in symptoms
        for part in symptom.parts
    )


def _is_about(part: Symptom, rank: Rank) -> bool:
    return part.rank in ("any", "all", rank.rank)


def _time_of(rank: Rank) -> float:
    return math.inf if rank.failed_at is None else rank.failed_at


def _times_raised(part: Symptom, rank: Rank) -> list[float]:
    """Return when the rank or its threads raised the exception that a symptom declares."""
    raised = [
        (error.time, error.chain)
        for error in rank.background_errors
        if error.phase == part.phase or (error.fails_the_rank and part.phase == "run")
    ]
    if part.phase == "run" or rank.in_thread:
        raised.append((_time_of(rank), rank.chain))
    return [time for time, chain in raised if any(_is_raised(part, link) for link in chain)]


def _shows(part: Symptom, rank: Rank, out_of_time: bool) -> bool:
    if part.prints:
        return _in_output(part.prints, rank.output)
    if part.raises:
        return bool(_times_raised(part, rank))
    if part.phase != rank.phase:
        return False
    if part.signal:
        return (
            rank.signal == part.signal
            and _in_output(part.match, rank.stderr)
            and in_stack(part.at, rank.stack)
        )
    if part.hangs:
        spinning = part.busy and out_of_time and rank.end == "stopped"
        return (rank.end == "hung" or spinning) and in_stack(part.hangs, rank.stack)
    return rank.status == part.exits and _in_output(part.match, rank.output)


def _is_raised(part: Symptom, link: Raised) -> bool:
    return (
        part.raises in link.types
        and (part.match is None or bool(re.search(part.match, link.message)))
        and in_stack(part.at, link.stack)
    )


def _in_output(pattern: str | None, text: str) -> bool:
    return pattern is None or bool(re.search(pattern, text, re.MULTILINE))


def in_stack(pattern: str | None, stack: Stack) -> bool:
    text = "\n".join(map(str, stack))
    return pattern is None or bool(stack and re.search(pattern, text, re.MULTILINE | re.DOTALL))
