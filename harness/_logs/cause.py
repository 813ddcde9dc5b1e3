"""Which event is the cause, and which are collateral.

A victim, a rank that timed out or lost a peer, is never the cause. So messages decide, and not
torchrun's "Root Cause", which is only the first failure that it noticed.
"""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from harness._logs.events import Event, Role
from harness._logs.ranks import RanksInLog
from harness._logs.report import Cause
from harness._rules.observation import Raised

_ASKED_TO_STOP = ("SIGTERM", "SIGINT", "SIGHUP")
# Not a cancellation: Slurm also cancels a step because one of its tasks failed.
_BY_SCHEDULER = ("time limit", "preemption", "node failure")
# What a process may raise when the process at the other end has been killed.
_BROKEN_LINK = re.compile(r"^(?:BrokenPipe|EOF|Connection\w+)Error|NCCL error|DistNetworkError")
_SHUTTING_DOWN = re.compile(rf"{_BROKEN_LINK.pattern}|Input/output error|DataLoader worker \(pid")
_OUTERMOST = ("<module>", "_run_module_as_main", "_bootstrap", "_wrap", "wrapper")
_STEPS_SURVIVED = 2
_NUMBERS = re.compile(r"0x[\da-f]+|[\d.]+")
# All that a DataLoader says, whatever ended its worker.
_WORKER_EXITED = re.compile(r"DataLoader worker \(pid\(s\) [\d, ]+\) exited unexpectedly")
_WORKER_KILLED = re.compile(r"DataLoader worker \(pid \d+\) is killed by signal: Killed")
# NCCL and torch.load give their advice first, and the fact last.
_LAST_WORDS = re.compile(r"(?:Last error|WeightsUnpickler error):\s{0,20}(\S.*)")


class Blame(NamedTuple):
    cause: Cause | None = None
    events: Sequence[Event] = ()  # The events that show the cause.
    collateral: tuple[int, ...] | None = None


def find_cause(events: Sequence[Event], ranks: RanksInLog, *, says_hang: bool) -> Blame:
    """Choose the cause: an own exception, else a kill or a signal, else the awaited rank."""
    events = [event for event in events if not event.in_reply]
    by_role: dict[Role, list[Event]] = defaultdict(list)
    for event in _without_aftermath(events):
        by_role[event.role].append(event)
    victims = [*by_role["timeout"], *by_role["peer"]]
    deaths = _unexplained(by_role["death"], [*victims, *by_role["alarm"]], ranks)
    crashes = _crashes(deaths, by_role["timeout"])
    exits = [death for death in deaths if death.status]
    signalled = [death for death in deaths if death.stopped_by == "signal to launcher"]
    own = by_role["own"]
    if any(death.stopped_by == "memory" for death in deaths):
        own = [event for event in own if not _BROKEN_LINK.search(event.line)]

    if own := _fatal(own, crashes, by_role["timeout"]):
        cause, shown = _raised(own, deaths, victims, ranks)
    elif crashes:
        cause, shown = _died(crashes, ranks)
    elif _signal_came_first(signalled, by_role, says_hang=says_hang):
        cancelled = [death for death in deaths if death.stopped_by == "cancellation"]
        cause, shown = _died(cancelled or signalled, ranks)
        shown = [*shown, *by_role["stuck"]]
    elif (shown := by_role["vanished"]) and not (by_role["timeout"] or by_role["alarm"]):
        cause = _exception_of(shown[0]) if shown[0].chain else Cause(message=shown[0].line)
        cause = replace(cause, ranks=ranks.of(e for e in shown if not e.chain), vanished=True)
    elif victims:
        cause, shown = _waited(victims, [] if signalled else exits, ranks)
    elif alarms := by_role["alarm"]:
        return Blame(Cause(hang=True, message=alarms[0].message, secondhand=True), alarms)
    elif stuck := by_role["stuck"]:
        interrupted = bool(stuck[0].chain)
        stack = stuck[0].chain[0].stack if interrupted else stuck[0].stack
        hang = says_hang or not interrupted or None
        return Blame(Cause(signal=None if hang else "SIGINT", hang=hang, stack=stack), stuck)
    elif by_role["nonfatal"] and not says_hang and (exits or not deaths):
        cause, shown = _raised(by_role["nonfatal"], deaths, victims, ranks)
    elif exits and not signalled:
        failed = ranks.of(exits)
        # Of several that exited alike, the launcher cannot tell which was first.
        only_one = failed if len(failed or ()) == 1 else None
        return Blame(Cause(status=exits[0].status, ranks=only_one))
    elif says_hang:
        return Blame(Cause(hang=True))
    elif killed := [death for death in deaths if death.signal]:
        cause, shown = _died(killed, ranks)
    else:
        return _last_resort(by_role)

    if shown[0].chain:
        cause = replace(cause, reason=_reason_for(shown[0], events))
    waited = (e for e in events if e.role in ("timeout", "peer", "stuck"))
    waiting = set(ranks.of(waited) or ()) - set(cause.ranks or ())
    # Without rank labels, a victim may have gone unrecognised.
    none_unseen = len(cause.ranks or ()) == ranks.world_size or (
        not victims and ranks.are_labelled(shown)
    )
    return Blame(cause, shown, tuple(sorted(waiting)) if waiting or none_unseen else None)


def failure_key(event: Event) -> tuple[object, ...]:
    """Return a key that is equal for the same failure on different ranks."""
    types = event.chain[0].types if event.chain else ()
    return types, _NUMBERS.sub("", event.message[:200].partition("\n")[0])[:60]


def _without_aftermath(events: Sequence[Event]) -> Iterator[Event]:
    """Drop the events that a launcher causes by passing a signal on to its ranks."""
    signalled: set[int] = set()
    for event in events:
        if event.role == "death":
            follows = event.signal in ("SIGKILL", *_ASKED_TO_STOP) and not event.stopped_by
        else:
            follows = event.role in ("peer", "vanished") or bool(_SHUTTING_DOWN.search(event.line))
        if not (follows and event.file in signalled):
            yield event
        if event.stopped_by == "signal to launcher":
            signalled.add(event.file)


def _signal_came_first(
    signalled: list[Event], by_role: dict[Role, list[Event]], *, says_hang: bool
) -> bool:
    """Tell whether a launcher was signalled before any of its ranks was in trouble."""
    troubled_files = {event.file for event in (*by_role["timeout"], *by_role["peer"])}
    has_dump = any(not event.chain for event in by_role["stuck"])
    hung = says_hang or has_dump or bool(by_role["timeout"] or by_role["alarm"])
    # People press Ctrl-C, or cancel the job, because it hangs. A closed terminal is chance.
    return any(
        death.file not in troubled_files and (death.signal == "SIGHUP" or not hung)
        for death in signalled
    )


def _last_resort(by_role: dict[Role, list[Event]]) -> Blame:
    """Say that something failed, though the text does not show what."""
    wrappers = [each for each in by_role["wrapper"] if each.chain[0].types != ("SystemExit",)]
    for event in [*by_role["loader"], *by_role["trace"], *wrappers]:
        return Blame(Cause(message=event.line.strip(), stack=event.stack), [event])
    return Blame()


def _unexplained(deaths: list[Event], victims: list[Event], ranks: RanksInLog) -> list[Event]:
    """Drop the deaths of victims, and of ranks that a launcher stopped."""
    known = set(ranks.of(victim for victim in victims if victim.role != "alarm") or ())
    # A C++ thread that times out or loses a peer aborts its process.
    aborts = any(not victim.chain[0].types for victim in victims)
    return [
        death
        for death in deaths
        if death.stopped_by
        or not (
            (death.origin.pid in ranks.stopped_pids and death.signal in ("SIGKILL", "SIGTERM"))
            or ranks.of_one(death) in known
            or (aborts and death.signal == "SIGABRT")
        )
    ]


def _crashes(deaths: list[Event], timeouts: list[Event]) -> list[Event]:
    """Return the deaths by signal, except cleanup after another failure."""

    def is_crash(death: Event) -> bool:
        if death.stopped_by in ("memory", "signal to launcher"):
            return death.stopped_by == "memory"
        if death.signal in _ASKED_TO_STOP:
            came_first = death.stopped_by in _BY_SCHEDULER or "failed (exitcode" in death.line
            return came_first and not timeouts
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
    own: list[Event], deaths: list[Event], victims: list[Event], ranks: RanksInLog
) -> tuple[Cause, list[Event]]:
    first, wanted = own[0], failure_key(own[0])
    same = [event for event in own if failure_key(event) == wanted]
    failed = ranks.of(same)
    others = [event for event in (*own, *victims) if failure_key(event) != wanted]
    # The exception has no rank label, but nothing else explains those deaths. C++ ends its process
    # by a signal and Python by a status, so only others that end alike can be confused with it.
    alike = [event for event in others if event.signal == first.signal]
    if failed is None and all(ranks.of_one(event) is not None for event in alike):
        ended = ranks.of(death for death in deaths if death.signal == first.signal)
        failed = tuple(sorted(set(ended or ()) - set(ranks.of(others) or ()))) or None
    return replace(_exception_of(first), signal=first.signal, ranks=failed), same


def _exception_of(event: Event) -> Cause:
    raised = _telling_exception(event.chain)
    return Cause(
        type=raised.types[0] if raised.types else None,
        message=raised.message or None,
        stack=() if event.mixed_stack else raised.stack,
    )


def _telling_exception(chain: Sequence[Raised]) -> Raised:
    """Return the uncaught exception, or the earlier one that explains a worker's exit."""
    if _WORKER_EXITED.match(chain[0].message):
        return next((link for link in chain[1:] if "DataLoader worker" in link.message), chain[0])
    return chain[0]


def _reason_for(event: Event, events: Sequence[Event]) -> str | None:
    """Return the deciding line of an exception, of its chain's root, or of what killed a worker."""
    raised = _telling_exception(event.chain)
    if _WORKER_EXITED.match(raised.message) or _WORKER_KILLED.match(raised.message):
        crashes = (each for each in events if each.stopped_by == "memory" or each.role == "loader")
        return next((crash.line for crash in crashes), None)
    for link in event.chain:
        if found := _LAST_WORDS.search(link.message):
            return found[1]
    # A root with no message, such as queue.Empty, tells nothing.
    root = next((link for link in reversed(event.chain) if link.message), raised)
    if root is raised or not root.types:
        return None
    return f"{root.types[0]}: " + root.message.partition("\n")[0]


def _died(deaths: list[Event], ranks: RanksInLog) -> tuple[Cause, list[Event]]:
    # Launchers stop the other ranks with SIGTERM, then SIGKILL. Slurm's time limit does so too.
    first = min(
        deaths, key=lambda d: (d.signal in ("SIGKILL", *_ASKED_TO_STOP), d.stopped_by != "memory")
    )
    same = [death for death in deaths if death.signal == first.signal]
    if by_srun := [d for d in same if d.signal == "SIGKILL" and "srun:" in d.line]:
        line = min(by_srun, key=lambda death: death.stopped_by != "memory").line
        same = [death for death in by_srun if death.line == line]  # srun kills the rest.
    if first.stopped_by:
        failed = ranks.of(same) if first.stopped_by == "memory" else None
        cause = Cause(signal=first.signal, ranks=failed)
        return replace(cause, reason=first.line, stopped_by=first.stopped_by), same
    stack = next((death.stack for death in same if death.stack), ())
    return Cause(signal=first.signal, ranks=ranks.of(same), stack=stack), same


def _waited(
    victims: list[Event], exits: list[Event], ranks: RanksInLog
) -> tuple[Cause, list[Event]]:
    first = victims[0]
    cause = replace(_exception_of(first), hang=first.role == "timeout" or None, secondhand=True)
    all_known = all(ranks.of_one(victim) is not None for victim in victims)
    if silent := [death for death in exits if all_known or death.status != 1]:
        return Cause(status=silent[0].status, ranks=ranks.of(silent)), silent
    return replace(cause, ranks=ranks.awaited_by(victims)), victims
