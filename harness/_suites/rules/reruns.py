"""Whether a difference between two runs is real or luck, and what to run again to find out.

A test is first run again without the others, which is quick. If it then has another result, and
always the same one, it may depend on the tests before it, so it is run again after them.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from harness._suites.rules.outcomes import Difference

Step = Literal["alone", "in order", "confirmed", "flaky", "not reached"]

# A test that fails half the time on both sides repeats a difference once in 4 reruns.
_RERUNS, _RERUNS_IF_IN_DOUBT = 3, 7
_PASSES_OF_A_BROKEN_TEST = 2  # A test that fails nearly always, and on one side only, is broken.
_RERUNS_BEFORE_IN_ORDER = 2
SAMPLE = 10  # This many tests answer for all that have their cause, while none of them wavers.


class Rerun(NamedTuple):
    """Whether each side repeated its first result. The good side is the one that did better."""

    good: bool
    bad: bool


@dataclass
class Trial:
    difference: Difference
    alone: list[Rerun] = field(default_factory=list)
    in_order: list[Rerun] = field(default_factory=list)
    is_unreached: bool = False  # A rerun ended before this test.

    @property
    def has_wavered(self) -> bool:
        return not all(map(all, self.alone))

    def next_step(self, needed: int = _RERUNS) -> Step:
        if self.is_unreached:
            return "not reached"
        if not self.has_wavered:
            return "confirmed" if len(self.alone) >= needed else "alone"
        if self.difference.change == "fixed":  # It does not gate, so it is not worth long reruns.
            return "flaky"
        passes = sum(not each.bad for each in self.alone)
        if all(each.good for each in self.alone) and passes <= _PASSES_OF_A_BROKEN_TEST:
            return "confirmed" if len(self.alone) >= _RERUNS_IF_IN_DOUBT else "alone"
        if len(set(self.alone)) > 1 or not all(map(all, self.in_order)):
            return "flaky"
        if len(self.alone) < _RERUNS_BEFORE_IN_ORDER:
            return "alone"
        return "confirmed" if len(self.in_order) >= needed else "in order"


def next_steps(causes: Iterable[Sequence[Trial]]) -> dict[str, Step]:
    """Return the next step of each test, given the trials of each cause.

    A test that is left out waits for the sample of its cause.
    """
    steps: dict[str, Step] = {}
    for trials in causes:
        # Among many flaky tests, one repeats its difference by luck.
        has_flaky = any(trial.next_step() == "flaky" for trial in trials)
        needed = _RERUNS_IF_IN_DOUBT if has_flaky else _RERUNS
        own = {trial.difference.test: trial.next_step(needed) for trial in trials}
        if not any(trial.has_wavered or trial.is_unreached for trial in trials):
            stride = -(-len(own) // SAMPLE)
            sample = dict(list(own.items())[::stride])
            is_settled = set(sample.values()) == {"confirmed"}
            own = dict.fromkeys(own, "confirmed") if is_settled else sample
        steps |= own
    return steps
