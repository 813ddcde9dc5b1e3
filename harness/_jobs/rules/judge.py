"""Whether a job trains and computes alike on both releases, and that answer in words."""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from harness._base.words import counted, first_few, pair_of, share
from harness._jobs.rules.comparison import WHAT, Comparison, Difference, Gap, Point, What, mean_of
from harness._jobs.rules.files import compare_files
from harness._jobs.rules.layers import first_layer
from harness._jobs.rules.noise import Noise, Nudge
from harness._jobs.rules.outputs import Compared, compare_outputs
from harness._jobs.rules.result import JobOutcome
from harness._jobs.rules.runs import JobRun, Kind, Series
from harness._jobs.rules.streams import unaligned
from harness._jobs.rules.trust import advice_on_repeating

_NAMES_SHOWN = 3
_LEAST_STEPS_JUDGED = 10
_ALWAYS_THERE: dict[str, tuple[Kind, ...]] = {
    "the learning rate": ("rates",),
    "the loss": ("losses",),
    "the gradients": ("gradients",),
}
_NOTHING_COMPARED = "nothing was compared: no optimizer step, model output or file of numbers"
_ADVICE_ON_NOTHING_COMPARED = (
    "processes that train need the command's PYTHONPATH; or have the job write its results to {out}"
)


class Training(NamedTuple):
    outcome: JobOutcome
    reason: str
    details: Sequence[str] = ()
    step: int | None = None
    what: What | None = None
    losses: Sequence[Point] = ()
    extent: str | None = None  # What agrees and how far, such as "trains alike to its end".
    not_compared: Sequence[str] = ()


def judge_job(
    reference: JobRun, nudged: Sequence[tuple[Nudge, JobRun]], new: JobRun, names: tuple[str, str]
) -> Training:
    """Judge runs that all ended well. `names` are those of the old side and the new."""
    noise = Noise(reference, nudged)
    comparison = Comparison(noise, new)
    training = Training("unanswered", _NOTHING_COMPARED, [_ADVICE_ON_NOTHING_COMPARED])
    if has_steps := any(run.steps for run in (reference, nudged[0][1], new)):
        training = _judge_steps(comparison, noise, reference, nudged[0][1], new, names)
    if training.outcome == "diverges":
        return training
    weights = comparison.widest("weights", comparison.steps[-1:])
    drift = math.inf if noise.first_noisy_step else weights[1] if weights else 0
    adrift = [_name(each, reference, new) for each in comparison.adrift()]
    outputs = compare_outputs(reference, nudged, new, names)
    files = compare_files(reference, nudged, new, names, drift=drift, adrift=adrift)
    found: dict[What, Compared] = {"outputs": outputs, "files": files}
    for what, results in found.items():
        if results.differences:
            if reason := _unaligned(reference, new):
                return Training("unanswered", reason, losses=training.losses)
            reason, *others = results.differences
            more = [f"and {len(others) - _NAMES_SHOWN} more"] if others[_NAMES_SHOWN:] else []
            details = [*others[:_NAMES_SHOWN], *more]
            return Training("diverges", reason, details, None, what, training.losses)
    not_compared = [*training.not_compared, *outputs.not_compared, *files.not_compared]
    # A process with no tensor only hands work to others, whose torch we have not seen.
    has_computed = any(each.backends for each in reference.processes)
    if not has_steps and (outputs.compared or (files.compared and has_computed)):
        reason = f"its results stay within {names[0]}'s own noise"
        training = Training("agrees", reason, extent=f"gives the same results {_how_far(new)}")
    if training.outcome == "agrees":
        lists = {"outputs": outputs.compared, "files": files.compared}
        also = [f"{k} compared: {first_few(v, _NAMES_SHOWN)}" for k, v in lists.items() if v]
        training = training._replace(details=[*training.details, *also])
    return training._replace(not_compared=not_compared)


def _how_far(run: JobRun) -> str:
    stop = next((each.stopped_after for each in run.processes if each.stopped_after), None)
    return f"for its first {counted(*stop)}" if stop else "to its end"


def _unaligned(reference: JobRun, new: JobRun) -> str | None:
    if functions := unaligned(reference, new):
        return f"a seed gives other numbers in {first_few(functions, 3)}, which we cannot align"
    return None


def _judge_steps(
    comparison: Comparison,
    noise: Noise,
    reference: JobRun,
    repeat: JobRun,
    new: JobRun,
    names: tuple[str, str],
) -> Training:
    old, length = names[0], max(noise.steps, default=0)
    noisy = noise.first_noisy_step
    steps = [step for step in comparison.steps if not noisy or step < noisy[0]]
    difference = comparison.first_difference()
    if difference and difference.step not in steps and difference.what != "learning rate":
        difference = None
    advice = [advice_on_repeating(reference, repeat)]
    # With a resume command, some runs go on beyond the compared steps.
    counts = [min(run.steps, length) for run in (reference, repeat, new)]
    does_repeat = counts[0] == counts[1] and length
    if difference and does_repeat and (reason := _unaligned(reference, new)):
        return Training("unanswered", reason, losses=list(comparison.loss_curve(difference)))
    difference = (difference if does_repeat else None) or comparison.first_nan()
    losses = list(comparison.loss_curve(difference))
    if difference:
        reason, *details = describe(difference, comparison, reference, new, names)
        return Training("diverges", reason, details, difference.step, difference.what, losses)
    if not does_repeat:
        taken = f"{counted(reference.steps, 'step')} in one run and {repeat.steps} in the next"
        return Training("unanswered", f"on {old} it took {taken}", advice)
    is_longer = not reference.was_stopped and new.steps > reference.steps
    # Once noise has taken over, early stopping may end two healthy runs at different steps.
    if (counts[2] < counts[0] or is_longer) and not (noisy and noisy[0] <= counts[2]):
        more = [" or more" if run.was_stopped else "" for run in (reference, new)]
        taken = f"{new.steps}{more[1]} on {names[1]}, and {reference.steps}{more[0]} on {old}"
        step = min(counts[0], counts[2]) + 1
        return Training("diverges", f"the number of steps is {taken}", (), step, "weights", losses)
    details, last = list(_closeness(comparison, steps)), max(steps, default=0)
    if noisy:
        step, kind, apart = noisy
        by = f"differ by {share(apart)} in {WHAT[kind]}"
        why = f"from step {step}, two runs on {old} {by}"
        why = f"from step {step}, the weights on {old} are not finite" if kind == "weights" else why
        if last < min(length / 2, _LEAST_STEPS_JUDGED):
            return Training("unanswered", f"too noisy to judge: {why}", advice, losses=losses)
        details.append(f"later steps cannot be judged: {why}")
    is_whole = not (noisy or reference.was_stopped)
    extent = "to its end" if is_whole else f"for its first {counted(last, 'step')}"
    unseen = [
        words for words, kinds in _ALWAYS_THERE.items() if not any(map(comparison.has, kinds))
    ]
    reason = f"it stays within {old}'s own noise for {counted(last, 'step')}"
    return Training("agrees", reason, details, None, None, losses, f"trains alike {extent}", unseen)


def _closeness(comparison: Comparison, steps: Sequence[int]) -> Iterator[str]:
    kinds: tuple[Kind, ...] = ("losses", "gradients", "updates", "weights")
    widest = {WHAT[kind]: found for kind in kinds if (found := comparison.widest(kind, steps))}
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
    gradients = [_name(g.series, old, new) for g in comparison.beyond_noise(1, "gradients")]
    if difference.step == 1 and (layer := first_layer(comparison, gradients)):
        yield layer
    if (last := max(comparison.steps, default=0)) > difference.step or difference.what != "loss":
        for point in [each for each in comparison.loss_curve(difference) if each.step == last]:
            yield f"the loss at step {last} is {pair_of(point.old, point.new, names)}"


def _how(gap: Gap, names: tuple[str, str]) -> str:
    if gap.old is None or gap.new is None:
        return f"there is none on {names[gap.new is None]}"
    if gap.series.kind in ("rates", "losses", "norms"):
        if len(gap.old) != len(gap.new):
            counts = counted(len(gap.old) - 1, "value"), len(gap.new) - 1
            return f"{counts[0]} in this step on {names[0]}, {counts[1]} on {names[1]}"
        return pair_of(mean_of(gap.old), mean_of(gap.new), names)
    if not math.isfinite(gap.relative):
        return f"the norm is {pair_of(gap.old[0], gap.new[0], names)}"
    return f"by about {share(gap.relative)}, where noise explains {share(gap.relative_limit)}"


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
