"""What goes wrong on the new release only, though the job's exit status hides it."""

import re
from collections.abc import Iterator, Sequence

from harness._jobs.rules.runs import JobRun, SideError
from harness._rules.peer_errors import peer_error

# A process that we stop leaves its loaders and its peers with closed pipes.
_CAUSED_BY_A_STOP = {"ConnectionError", "EOFError", "FileNotFoundError"}


def new_side_error(on_old: Sequence[JobRun], new: JobRun) -> SideError | None:
    """Return an uncaught exception of a kind that no run on the old release had."""
    known = {(each.where, each.raised.types[0]) for run in on_old for each in _side_errors(run)}
    return next((e for e in _side_errors(new) if (e.where, e.raised.types[0]) not in known), None)


def _side_errors(run: JobRun) -> Iterator[SideError]:
    for process in run.processes:
        own = [SideError("a program", process.raised, run.was_stopped)] if process.raised else []
        for error in (*process.side_errors, *own):
            types, message = error.raised.types, error.raised.message
            is_ours = _CAUSED_BY_A_STOP & {*types} or peer_error(message, types[0])
            if not (error.is_after_a_stop and is_ours):
                yield error


def other_devices(old: JobRun, new: JobRun, names: tuple[str, str]) -> str | None:
    """Say so if the two runs computed on other kinds of device, or with other backends."""
    before, after = _devices(old), _devices(new)
    if before and after and before != after:
        return f"it runs on {before} on {names[0]}, and on {after} on {names[1]}"
    return None


def _devices(run: JobRun) -> str:
    used = {pair for each in run.workers or run.processes for pair in each.backends.items()}
    # Beside an accelerator, which tensors we happen to see on the CPU says nothing.
    kinds = {kind for kind, _ in used if kind != "cpu"} or {kind for kind, _ in used}
    backends = {re.sub(r"^nccl.*", "nccl", name) for kind, name in used if kind in kinds and name}
    return " with ".join(" and ".join(sorted(each)) for each in (kinds, backends) if each)
