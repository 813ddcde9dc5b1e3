"""Whether a run of a job can be judged at all."""

from collections.abc import Sequence
from pathlib import PurePath
from typing import NamedTuple

from harness._jobs.rules.runs import JobRun, Read
from harness._rules.diagnosis import name_ranks

_WRITE_TO_OUT = "have the command write to {out}, which is new for each run"


class Installation(NamedTuple):
    name: str
    python: str
    torch: str


def why_untrusted(
    run: JobRun, side: Installation, other: Installation, earlier: Sequence[JobRun]
) -> str | None:
    """Return why a run says nothing about its side, if that is so."""
    for process in run.trainers or run.processes:
        folder = PurePath(process.python or "").parent
        is_others = folder == PurePath(other.python).parent != PurePath(side.python).parent
        if process.torch and (process.torch != side.torch or is_others):
            return (
                f"on {side.name} it ran in {process.python}, with torch {process.torch}; start it "
                "with plain `python` or `torchrun`, and activate no environment"
            )
        if process.fault:
            error = process.fault.strip().rpartition("\n")[2]
            return f"the harness could not follow it on {side.name}: {error}"
    if loaded := [each for each in reads_of_earlier_output(run, earlier) if each.by_torch]:
        return f"one run resumed from another's {loaded[0].path}; {_WRITE_TO_OUT}"
    if run.end == "timed out":
        return f"it was still going at its timeout on {side.name}; raise that, or take fewer steps"
    if not run.processes and not run.has_failed:
        return (
            f"no rank was seen on {side.name}: nothing but a launcher imported torch. The command "
            "must wait for its ranks, and they need its PYTHONPATH and this folder"
        )
    if not run.has_failed and (ranks := _unseen_ranks(run)):
        return (
            f"on {side.name}, {name_ranks(ranks)} did not report. Every host needs the command's "
            "PYTHONPATH, this folder and both environments"
        )
    return None


def _unseen_ranks(run: JobRun) -> list[int]:
    seen = {pair for each in run.processes for pair in each.group_ranks}
    sizes = {size for _, size in seen}
    return sorted({rank for size in sizes for rank in range(size) if (rank, size) not in seen})


def reads_of_earlier_output(run: JobRun, earlier: Sequence[JobRun]) -> list[Read]:
    """Return what a run read before training that an earlier one wrote while training.

    A cache that is built before the first step, such as a tokenized dataset, is not among them.
    """
    periods = [
        (min(each.first_step_at or 0 for each in other.trainers), other.ended_at)
        for other in earlier
        if other.trainers
    ]
    reads = (read for process in run.processes for read in process.reads)
    return [read for read in reads if any(a <= read.written <= b for a, b in periods)]


def advice_on_repeating(reference: JobRun, repeat: JobRun) -> str:
    """Say what may make a job differ from itself."""
    if reads := reads_of_earlier_output(repeat, [reference]):
        return f"the second run read {reads[0].path}, which the first wrote; {_WRITE_TO_OUT}"
    if reference.steps != repeat.steps and not (reference.was_stopped and repeat.was_stopped):
        return f"if it goes by the files of an earlier run, {_WRITE_TO_OUT}"
    return "look for a seed from the clock, data that arrives in no fixed order, or a high rate"


def has_loaded(resumed: JobRun, saved: str, from_scratch: JobRun) -> bool:
    """Tell whether a run resumed from this folder, and did not quietly start over."""
    reads = (read for process in resumed.processes for read in process.reads)
    if any(PurePath(read.path).is_relative_to(saved) for read in reads):
        return True
    # Native code, such as that of safetensors, reads unseen.
    first, fresh = (
        {key: steps for key, steps in run.series().items() if key.kind == "first_weights"}
        for run in (resumed, from_scratch)
    )
    return any(
        abs(steps[1][0] - fresh[key][1][0]) > 1e-5 * steps[1][0]
        for key, steps in first.items()
        if key in fresh
    )
