"""What it means for a job that one seed gives other random numbers on another release."""

import math
from collections.abc import Iterator

from harness._base.words import first_few
from harness._jobs.rules.runs import JobRun

_ON_CPU = ("rand", "randn", "randperm", "64-bit rand")
# The agent leaves these as they are, and makes all other random numbers from them.
_NOT_REPLACED = (*_ON_CPU, "rand on CUDA", "randn on CUDA", "randperm on CUDA")
_ATTENTION = "attention dropout"


def unaligned(old: JobRun, new: JobRun) -> list[str]:
    """Return the functions that gave the two runs different numbers."""
    return [name for name in _differing(old, new) if name in _NOT_REPLACED]


def notes_on_randomness(old: JobRun, new: JobRun) -> Iterator[str]:
    if replaced := [name for name in _differing(old, new) if name not in _NOT_REPLACED]:
        yield (
            "your runs will not repeat bit for bit: a seed gives other numbers in "
            f"{first_few(replaced, 5)}. Here both sides were given the same ones"
        )
    if _ATTENTION in _drawn(old):
        yield (
            "dropout inside attention was not compared: each GPU kernel draws other masks, so it "
            "was turned off on both sides"
        )


def _differing(old: JobRun, new: JobRun) -> list[str]:
    """Return the functions that the job used, and whose numbers for one seed differ by release."""
    before, after = (
        {name: total for process in run.processes for name, total in process.streams.items()}
        for run in (old, new)
    )
    used = _drawn(old).union(_ON_CPU)
    return [
        name
        for name, total in before.items()
        if name in used and not math.isclose(total, after.get(name, total), abs_tol=0.01)
    ]


def _drawn(run: JobRun) -> set[str]:
    return {name for process in run.processes for name in process.drew}
