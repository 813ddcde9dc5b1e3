"""How far a job's runs go, and how long they may wait. The first run decides for the others."""

import math

from harness._jobs.rules.runs import JobRun

_MORE_STEPS = 20
_FIRST_BLOCKED_LIMIT, _LEAST_BLOCKED_LIMIT, _LEAST_SILENCE_LIMIT = 120, 20, 90
_TIMES_SLOWER, _LEAST_TIMES_SLOWER = 30, 3


def lengths_of(first: JobRun) -> dict[str, int]:
    """Return how many steps, or model calls, each program of the command may make.

    A program that came to its end may take longer in another run, as with early stopping.
    """
    in_order = sorted(first.trainers, key=lambda each: each.steps)
    ended = {
        name: 2 * each.steps + _MORE_STEPS
        for each in in_order
        for name in each.programs
        if name.startswith("step")
    }
    return ended | {name: n for each in first.processes for name, n in each.lengths.items()}


def limits_of_a_hang(first: JobRun | None, timeout: float) -> tuple[float, float]:
    """Return the seconds for which all ranks may be blocked, and those between two steps."""
    if first is None:
        return _FIRST_BLOCKED_LIMIT, math.inf

    def limit(least: float, longest: float) -> float:
        # Beyond the timeout, a hang would pass for a job that needs more time.
        generous = min(_TIMES_SLOWER * longest, timeout / 4)
        return max(least, generous, _LEAST_TIMES_SLOWER * longest)

    return (
        limit(_LEAST_BLOCKED_LIMIT, first.longest_block),
        limit(_LEAST_SILENCE_LIMIT, first.longest_silence),
    )
