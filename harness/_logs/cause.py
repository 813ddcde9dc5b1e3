"""Which event is the cause, and which are collateral.

A victim, a rank that timed out or lost a peer, is never the cause. So messages decide, and not
torchrun's "Root Cause", which is only the first failure that it noticed.
"""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from harness._logs.events import Event
from harness._logs.ranks import Ranks
from harness._logs.report import Cause

_ASKED_TO_STOP = ("SIGTERM", "SIGINT", "SIGHUP")
_STOPPED_FIRST = re.compile(r"failed \(exitcode|DUE TO (?:TIME LIMIT|PREEMPTION)")
_OUTERMOST = ("<module>", "_run_module_as_main", "_bootstrap", "_wrap", "wrapper")
_STEPS_SURVIVED = 2
_NUMBERS = re.compile(r"0x[\da-f]+|[\d.]+")
_LATE = re.compile(r"Ranks? ((?:\d{1,6}, )*\d{1,6}) failed to pass monitoredBarrier")
_SEQUENCE = re.compile(r"SeqNum=\d+, OpType=\w+")


class Blame(NamedTuple):
    cause: Cause | None = None
    events: Sequence[Event] = ()  # Those that show it.
    collateral: tuple[int, ...] | None = None


def find_cause(events: Sequence[Event], ranks: Ranks, *, says_hang: bool) -> Blame:
    """Choose the cause, in the order that docs/match.md gives."""
    events = [event for event in events if not event.in_reply]
    by_role = defaultdict(list)
    for event in events:
        by_role[event.role].append(event)
    victims = [*by_role["timeout"], *by_role["peer"]]
    deaths = _unexplained(by_role["death"], [*victims, *by_role["alarm"]], ranks)
    crashes = _crashes(deaths, by_role["timeout"])
    exits = [death for death in deaths if death.status]

    if own := _fatal(by_role["own"], crashes, by_role["timeout"]):
        cause, shown = _raised(own, exits, victims, ranks)
    elif crashes:
        cause, shown = _died(crashes, ranks)
    elif victims:
        cause, shown = _waited(victims, exits, ranks)
    elif alarms := by_role["alarm"]:
        return Blame(Cause(hang=True, message=alarms[0].message, secondhand=True), alarms)
    elif stuck := by_role["stuck"]:
        interrupted = bool(stuck[0].chain)
        stack = stuck[0].chain[0].stack if interrupted else stuck[0].stack
        hang = says_hang or not interrupted or None
        return Blame(Cause(signal=None if hang else "SIGINT", hang=hang, stack=stack), stuck)
    elif by_role["nonfatal"] and not says_hang and (exits or not deaths):
        cause, shown = _raised(by_role["nonfatal"], exits, victims, ranks)
    elif exits:
        failed = ranks.of(exits)
        # Of several that exited alike, the launcher cannot tell which was first.
        return Blame(
            Cause(status=exits[0].status, ranks=failed if len(failed or ()) == 1 else None)
        )
    elif says_hang:
        return Blame(Cause(hang=True))
    elif signalled := [death for death in deaths if death.signal]:
        cause, shown = _died(signalled, ranks)
    else:
        return Blame()

    waiting = set(ranks.of([*victims, *by_role["stuck"]]) or ()) - set(cause.ranks or ())
    # Without rank labels, a victim may have gone unrecognised.
    none_unseen = len(cause.ranks or ()) == ranks.world_size or (
        not victims and ranks.are_labelled(shown)
    )
    return Blame(cause, shown, tuple(sorted(waiting)) if waiting or none_unseen else None)


def failure_key(event: Event) -> tuple[object, ...]:
    """Return a key that one failure has on every rank."""
    types = event.chain[0].types if event.chain else ()
    return types, _NUMBERS.sub("", event.message[:200].partition("\n")[0])[:60]


def _unexplained(deaths: list[Event], victims: list[Event], ranks: Ranks) -> list[Event]:
    """Drop the deaths of victims, and of ranks that a launcher stopped."""
    known = set(ranks.of(victim for victim in victims if victim.role != "alarm") or ())
    # A C++ thread that times out or loses a peer aborts its process.
    aborts = any(not victim.chain[0].types for victim in victims)
    return [
        death
        for death in deaths
        if not (death.origin.pid in ranks.stopped_pids and death.signal in ("SIGKILL", "SIGTERM"))
        and ranks.of_one(death) not in known
        and not (aborts and death.signal == "SIGABRT")
    ]


def _crashes(deaths: list[Event], timeouts: list[Event]) -> list[Event]:
    """Return the deaths by signal, except cleanup after another failure."""

    def is_crash(death: Event) -> bool:
        if death.signal in _ASKED_TO_STOP:
            return not timeouts and bool(_STOPPED_FIRST.search(death.line))
        if death.signal == "SIGKILL" and timeouts and death.origin.pid is None:
            return death.position < timeouts[0].position
        return death.signal is not None

    return list(filter(is_crash, deaths))


def _fatal(own: list[Event], crashes: list[Event], timeouts: list[Event]) -> list[Event]:
    """Drop exceptions that training survived, and put the likeliest cause first."""
    last_failure = _last_step_by_file([*own, *crashes])
    last_of_any = _last_step_by_file([*own, *crashes, *timeouts])
    last_of_rank = {(event.file, event.origin.rank): event.steps_before for event in own}

    def survived(event: Event) -> bool:
        # A rank that dies flushes its buffered progress lines, so those alone prove nothing.
        if not _is_uncaught(event):
            later = last_of_any[event.file]
        elif event.origin.rank is None:
            later = last_failure[event.file]
        else:
            later = last_of_rank[event.file, event.origin.rank]
        return later - event.steps_before >= _STEPS_SURVIVED

    def weakness(event: Event) -> int:
        return 0 if _is_uncaught(event) else 1 if event.chain[0].stack or event.signal else 2

    fatal = {failure_key(event) for event in own if not survived(event)}
    return sorted((event for event in own if failure_key(event) in fatal), key=weakness)


def _last_step_by_file(events: list[Event]) -> dict[int, int]:
    return dict(sorted((event.file, event.steps_before) for event in events))


def _is_uncaught(event: Event) -> bool:
    stack = event.chain[0].stack
    return bool(stack) and stack[0].function in _OUTERMOST


def _raised(
    own: list[Event], exits: list[Event], victims: list[Event], ranks: Ranks
) -> tuple[Cause, list[Event]]:
    first, wanted = own[0], failure_key(own[0])
    same = [event for event in own if failure_key(event) == wanted]
    failed = ranks.of(same)
    others = [event for event in (*own, *victims) if failure_key(event) != wanted]
    if failed is None and all(ranks.of_one(event) is not None for event in others):
        # The exception has no rank label, but nothing else explains those exits.
        failed = tuple(sorted(set(ranks.of(exits) or ()) - set(ranks.of(others) or ()))) or None
    return replace(_exception_of(first), signal=first.signal, ranks=failed), same


def _exception_of(event: Event) -> Cause:
    raised = event.chain[0]
    return Cause(
        type=raised.types[0] if raised.types else None,
        message=raised.message or None,
        stack=() if event.mixed_stack else raised.stack,
    )


def _died(deaths: list[Event], ranks: Ranks) -> tuple[Cause, list[Event]]:
    # Launchers stop the other ranks with SIGTERM, then SIGKILL. Slurm's time limit does so too.
    first = next((d for d in deaths if d.signal not in ("SIGKILL", *_ASKED_TO_STOP)), deaths[0])
    same = [death for death in deaths if death.signal == first.signal]
    if by_srun := [d for d in same if d.signal == "SIGKILL" and "srun:" in d.line]:
        same = [death for death in by_srun if death.line == by_srun[0].line]  # It kills the rest.
    stack = next((death.stack for death in same if death.stack), ())
    return Cause(signal=first.signal, ranks=ranks.of(same), stack=stack), same


def _waited(victims: list[Event], exits: list[Event], ranks: Ranks) -> tuple[Cause, list[Event]]:
    first = victims[0]
    cause = replace(_exception_of(first), hang=first.role == "timeout" or None, secondhand=True)
    all_known = all(ranks.of_one(victim) is not None for victim in victims)
    if silent := [death for death in exits if all_known or death.status != 1]:
        return Cause(status=silent[0].status, ranks=ranks.of(silent)), silent
    if late := next(filter(None, (_LATE.search(victim.message) for victim in victims)), None):
        return replace(cause, ranks=tuple(sorted(map(int, late[1].split(", "))))), victims
    waiting = [victim for victim in victims if victim.role == first.role]
    absent = ranks.absent_from(victims) or ranks.absent_from(waiting)
    return replace(cause, ranks=absent or _out_of_step(waiting, ranks)), victims


def _out_of_step(timeouts: list[Event], ranks: Ranks) -> tuple[int, ...] | None:
    """Return the few ranks that timed out in another collective than the rest."""
    first_wait: dict[int, str] = {}
    for event in timeouts:
        if (rank := ranks.of_one(event)) is not None and (found := _SEQUENCE.search(event.message)):
            first_wait.setdefault(rank, found[0])
    groups = defaultdict(list)
    for rank, collective in sorted(first_wait.items()):
        groups[collective].append(rank)
    if len(groups) != 2 or not ranks.share_one_group:
        return None
    few, many = sorted(groups.values(), key=len)
    return tuple(few) if len(few) < len(many) else None
