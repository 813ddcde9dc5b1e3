"""Whether a job trains alike on both releases, and that answer in words."""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from harness._base.words import counted, first_few, share
from harness._jobs.rules.comparison import WHAT, Comparison, Difference, Gap, Point, What, mean_of
from harness._jobs.rules.noise import Noise, Nudge
from harness._jobs.rules.result import JobOutcome
from harness._jobs.rules.runs import JobRun, Kind, Series
from harness._jobs.rules.streams import unaligned
from harness._jobs.rules.trust import advice_on_repeating

_NAMES_SHOWN = 3


class Training(NamedTuple):
    outcome: JobOutcome
    reason: str
    details: Sequence[str] = ()
    step: int | None = None
    what: What | None = None
    losses: Sequence[Point] = ()


def judge_training(
    reference: JobRun, nudged: Sequence[tuple[Nudge, JobRun]], new: JobRun, names: tuple[str, str]
) -> Training:
    """Judge runs that all ended well. `names` are those of the old side and the new."""
    old = names[0]
    noise, repeat = Noise(reference, nudged), nudged[0][1]
    comparison = Comparison(noise, new)
    if not reference.steps and not repeat.steps:
        reason = "it runs to its end on both. It steps no torch optimizer, so only that was checked"
        return Training("agrees", reason)
    difference = comparison.first_difference()
    losses = list(comparison.loss_curve(difference))
    advice = [advice_on_repeating(reference, repeat)]
    counts = [min(run.steps, noise.steps) for run in (reference, repeat, new)]
    if counts[0] != counts[1] or not noise.steps:
        taken = f"{counted(reference.steps, 'step')} in one run and {repeat.steps} in the next"
        return Training("unanswered", f"on {old} it took {taken}", advice)

    noisy = noise.first_noisy_step()
    last = noisy[0] - 1 if noisy else noise.steps
    if difference and (difference.step <= last or difference.what == "learning rate"):
        if functions := unaligned(reference, new):
            reason = (
                f"a seed gives other numbers in {first_few(functions, 3)}, which we cannot align"
            )
            return Training("unanswered", reason, losses=losses)
        reason, *details = describe(difference, comparison, reference, new, names)
        return Training("diverges", reason, details, difference.step, difference.what, losses)
    if counts[2] < counts[0] or (not reference.was_stopped and new.steps > reference.steps):
        more = " or more" * reference.was_stopped, " or more" * new.was_stopped
        taken = f"{new.steps}{more[1]} on {names[1]}, and {reference.steps}{more[0]} on {old}"
        step = min(counts[0], counts[2]) + 1
        return Training("diverges", f"the number of steps is {taken}", (), step, "weights", losses)
    details = list(_closeness(comparison, last))
    if noisy:
        step, kind, apart = noisy
        by = f"differ by {share(apart)} in {WHAT[kind]}"
        why = f"from step {step}, two runs on {old} {by}"
        why = f"from step {step}, the weights on {old} are not finite" if kind == "weights" else why
        if last < noise.steps / 2:
            return Training("unanswered", f"too noisy to judge: {why}", advice, losses=losses)
        details.append(f"later steps cannot be judged: {why}")
    reason = f"it stays within {old}'s own noise for {counted(last, 'step')}"
    return Training("agrees", reason, details, losses=losses)


def _closeness(comparison: Comparison, last: int) -> Iterator[str]:
    kinds: tuple[Kind, ...] = ("losses", "gradients", "weights")
    widest = {WHAT[kind]: found for kind in kinds if (found := comparison.widest(kind, last))}
    if parts := [f"{what} {share(a)} (limit {share(b)})" for what, (a, b) in widest.items()]:
        yield f"largest differences: {', '.join(parts)}"


def describe(
    difference: Difference, comparison: Comparison, old: JobRun, new: JobRun, names: tuple[str, str]
) -> Iterator[str]:
    """Yield a line that says what differs and where, and then its details."""
    gap = difference.gaps[0]
    verb = "differ" if difference.what in ("gradients", "weights") else "differs"
    where = _place(gap.series, old, new)
    yield f"at step {difference.step} the {difference.what} {verb}{where}: {_how(gap, names)}"
    same_rank = (g for g in difference.gaps[1:] if g.series[:2] == gap.series[:2])
    if others := [name for g in same_rank if (name := _name(g.series, old, new))]:
        yield f"and in {len(others)} more: {first_few(others, _NAMES_SHOWN)}"
    if difference.step == 1 and (first := comparison.beyond_noise(1, "first_weights")):
        yield f"the weights differ before the first step{_place(first[0].series, old, new)}"
    if (last := comparison.steps) > difference.step or difference.what != "loss":
        for point in [each for each in comparison.loss_curve(difference) if each.step == last]:
            yield f"the loss at step {last} is {_pair(point.old, point.new, names)}"


def _how(gap: Gap, names: tuple[str, str]) -> str:
    if gap.old is None or gap.new is None:
        return f"there is none on {names[gap.new is None]}"
    if gap.series.kind in ("rates", "losses", "norms"):
        if len(gap.old) != len(gap.new):
            counts = counted(len(gap.old) - 1, "value"), len(gap.new) - 1
            return f"{counts[0]} in this step on {names[0]}, {counts[1]} on {names[1]}"
        return _pair(mean_of(gap.old), mean_of(gap.new), names)
    if not math.isfinite(gap.relative):
        return f"the norm is {_pair(gap.old[0], gap.new[0], names)}"
    return f"by about {share(gap.relative)}, where noise explains {share(gap.relative_limit)}"


def _pair(old: float | None, new: float | None, names: tuple[str, str]) -> str:
    """Show two numbers with enough digits to tell them apart."""
    for digits in range(4, 10):
        shown = ["not finite" if each is None else f"{each:.{digits}g}" for each in (old, new)]
        if shown[0] != shown[1]:
            break
    return f"{shown[0]} on {names[0]}, {shown[1]} on {names[1]}"


def _place(series: Series, old: JobRun, new: JobRun) -> str:
    name = _name(series, old, new)
    places = old.by_place()
    process = places.get(series[:2])
    parts = [f"optimizer {series.optimizer + 1}"] * bool(process and len(process.names) > 1)
    parts += [f"rank {series.rank}"] * any(rank for _, rank in places)
    parts += [f"program {series.program + 1}"] * any(program for program, _ in places)
    return f" in {name}" * bool(name) + f" ({', '.join(parts)})" * bool(parts)


def _name(series: Series, old: JobRun, new: JobRun) -> str:
    plain = {
        "batches": f"batch{series.part}",
        "inputs": f"the model's input{series.part}",
        "rates": f"group {series.part}",
        "losses": "",
        "norms": "their norm before clipping",
        "buffers": f"the buffer {series.part}",
    }
    if series.kind in plain:
        return plain[series.kind]
    processes = filter(None, (run.by_place().get(series[:2]) for run in (old, new)))
    names = (each.names.get(series.optimizer, ())[int(series.part) :] for each in processes)
    return next((each[0] for each in names if each), f"parameter {series.part}")
