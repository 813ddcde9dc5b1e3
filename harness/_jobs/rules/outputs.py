"""Whether a job's models return the same outside its training steps, as in an evaluation."""

import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from harness._base.words import counted, share
from harness._jobs.rules.noise import TOO_NOISY_RESULT, Nudge, distance
from harness._jobs.rules.runs import JobRun, Output, Sketch

# Relative. Nudged weights say nothing of the rounding in a kernel that has none, such as an FFT.
_FLOOR, _FLOOR_IN_16_BITS = 1e-4, 0.02
_Calls = Mapping[int, Sketch]


class Compared(NamedTuple):
    """What came of comparing a job's outputs, or its files."""

    differences: list[str]  # Those that are not finite first, and then the earliest.
    compared: list[str]
    not_compared: list[str]


def compare_outputs(
    reference: JobRun, nudged: Sequence[tuple[Nudge, JobRun]], new: JobRun, names: tuple[str, str]
) -> Compared:
    old_outputs, new_outputs = reference.outputs(), new.outputs()
    nudged_outputs = [(nudge.margin, run.outputs()) for nudge, run in nudged]
    floor = _FLOOR_IN_16_BITS if reference.has_16_bit_results else _FLOOR
    is_cut_by_us = reference.was_stopped and new.was_stopped
    differences: list[tuple[float, str]] = []
    compared, not_compared = {}, {}
    for output, old in old_outputs.items():
        others = [(margin, outputs.get(output, {})) for margin, outputs in nudged_outputs]
        calls, name = new_outputs.get(output, {}), _name(output, old_outputs)
        judged, difference = _first_difference(old, others, calls, floor)
        if call := _first_nan(old, others, calls):
            differences.append((0, f"{name} is not finite at call {call} on {names[1]}"))
        elif difference:
            differences.append((judged, f"{name} differs at call {judged}: {difference}"))
        elif judged and judged == max(old.keys() & calls.keys()):
            counts = {max(each, default=0) for each in (old, *(each for _, each in others))}
            if counts == {max(old)} != {max(calls)} and not is_cut_by_us:
                count = f"{counted(max(old), 'call')} on {names[0]}, {max(calls)} on {names[1]}"
                differences.append((math.inf, f"{name} comes from {count}"))
        else:
            later = f" after call {judged}" if judged else ""
            not_compared[output.model] = f"{_name(output, {})}{later}"
        if judged:
            compared[output.model] = output.model
    if any(each.has_other_threads for each in reference.processes):
        not_compared[""] = "what models return in other threads"
    ordered = [text for _, text in sorted(differences, key=lambda each: each[0])]
    return Compared(ordered, [*compared.values()], [*not_compared.values()])


def _first_difference(
    old: _Calls, others: Sequence[tuple[float, _Calls]], new: _Calls, floor: float
) -> tuple[int, str | None]:
    """Return the last call that could be judged, and how it differs if it does."""
    judged, size, noise = 0, 0.0, floor
    for call in sorted(old.keys() & new.keys() & others[0][1].keys()):
        size = max(size, old[call][0]) if math.isfinite(old[call][0]) else size
        if distance(old[call], others[0][1][call]) > TOO_NOISY_RESULT * size:
            break
        for margin, other in others if size else ():
            noise = max(noise, margin * distance(old[call], other.get(call, old[call])) / size)
        judged, apart = call, distance(old[call], new[call])
        if apart > noise * size:
            if not size or math.isinf(apart):
                return call, f"its norm goes from {old[call][0]:.4g} to {new[call][0]:.4g}"
            return call, f"by about {share(apart / size)}, where noise explains {share(noise)}"
    return judged, None


def _first_nan(old: _Calls, others: Sequence[tuple[float, _Calls]], new: _Calls) -> int | None:
    on_old = (each for calls in (old, *(calls for _, calls in others)) for each in calls.values())
    if not all(math.isfinite(each[0]) for each in on_old):
        return None
    return min((call for call, each in new.items() if not math.isfinite(each[0])), default=None)


def _name(output: Output, among: Mapping[Output, _Calls]) -> str:
    name = output.model if output.model == "the loss" else f"{output.model}'s output{output.path}"
    return f"{name} (rank {output.rank})" if any(each.rank for each in among) else name
