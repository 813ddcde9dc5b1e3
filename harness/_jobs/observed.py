"""A run of any launch command, described as an attempt whose ranks we had started ourselves."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from harness._jobs.rules.runs import JobRun, Process
from harness._logs.report import Cause
from harness._rules.diagnosis import name_ranks
from harness._rules.observation import Observation, Phase, Rank
from harness._rules.peer_errors import peer_error


def observation_of(run: JobRun, cause: Cause | None) -> Observation:
    """Describe the ranks. `cause` is what the output shows, which alone tells of a crash."""
    processes = _one_for_each_rank(_ranks_among(run.processes))
    died = _died(processes, cause) if not any(map(_has_own_error, processes)) else []
    ranks = tuple(_rank(each, cause if each in died else None) for each in processes)
    torch = next((each.torch for each in run.processes if each.torch), None)
    observation = Observation(ranks, out_of_time=run.end == "timed out", torch=torch)
    if not ranks:
        return replace(observation, trouble="no Python process of the command imported torch")
    unseen = [each.rank for each in processes if not each.has_ended]
    if run.end == "exited" and unseen and not observation.failures:
        trouble = f"the command ended, but {name_ranks(unseen)} did not reach Python's exit"
        return replace(observation, trouble=trouble)
    if run.end == "timed out" and not unseen and not observation.failures:
        return replace(observation, trouble="its ranks had ended, but not the command")
    return observation


def _ranks_among(processes: Sequence[Process]) -> list[Process]:
    """Leave out the parent of `mp.spawn`, and the workers of a rank."""
    by_id = {(each.host, each.pid): each for each in processes}
    joined = [each for each in processes if each.has_joined]
    launchers = {(each.host, each.parent) for each in joined}
    launchers -= {(each.host, each.pid) for each in joined}

    def is_rank(process: Process) -> bool:
        parent = (process.host, process.parent)
        is_worker = parent in by_id and parent not in launchers
        return not is_worker and (process.host, process.pid) not in launchers

    return [each for each in processes if each.has_joined or is_rank(each)]


def _one_for_each_rank(processes: Sequence[Process]) -> list[Process]:
    """Of a command that runs several programs, keep the first that failed, or else the last."""
    if not processes:
        return []
    in_order = sorted(processes, key=lambda each: each.born)
    chosen = next((each for each in in_order if each.raised or not each.has_ended), in_order[-1])
    nearest_last = sorted(processes, key=lambda each: -abs(each.born - chosen.born))
    by_rank = {each.rank: each for each in nearest_last}
    return [by_rank[rank] for rank in sorted(by_rank)]


def _has_own_error(process: Process) -> bool:
    raised = process.raised
    return bool(raised and not peer_error(raised.message, raised.types[0]))


def _died(processes: Sequence[Process], cause: Cause | None) -> list[Process]:
    """Return the ranks that the output says died of a signal or exited with a status."""
    if cause is None or cause.secondhand or not (cause.signal or cause.status):
        return []
    if cause.ranks:
        return [each for each in processes if each.rank in cause.ranks and not each.raised]
    gone = [each for each in processes if not each.has_ended and each.is_stuck is None]
    return gone if len(gone) == 1 else []


def _rank(process: Process, death: Cause | None) -> Rank:
    rank = partial(Rank, process.rank, collectives=process.collectives)
    last_seen = process.position.stacks.get(process.pid, ()) if process.position else ()
    if process.raised:
        # A rank that destroys its group in a `finally` ends after the peers that this cuts off.
        delay = 0 if _has_own_error(process) else process.ended_at
        raised, when = process.raised, process.ended_at + delay
        return rank("raised", failed_at=when, status=1, chain=(raised,), stack=raised.stack)
    if death and death.signal:
        stack = tuple(frame for frame in death.stack if "/_repro_agent/" not in frame.file)
        phase: Phase = "exit" if process.has_ended else "run"
        return rank("signalled", phase=phase, failed_at=0, signal=death.signal, stack=stack)
    if death:
        return rank("exited", failed_at=0, status=death.status)
    if process.has_ended:
        return rank("hung" if process.is_stuck else "finished", phase="exit")
    if process.is_stuck is None:  # Its launcher has stopped it, or it is on another host.
        return rank("stopped", stack=process.stack or last_seen)
    return rank("hung" if process.is_stuck else "stopped", stack=process.stack)
