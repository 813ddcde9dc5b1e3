"""An attempt in words: which rank failed first and how, and where each of the others stands."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import PurePath

from harness._base.schema import Frozen
from harness._base.words import COLOUR_CODE, as_spans, shortened
from harness._rules.observation import Observation, Raised, Rank, Stack
from harness._rules.peer_errors import peer_error

_LIBRARY = re.compile(r"/(site|dist)-packages/|/lib/python3[.\d]*/|^<")
_WRAPPER = re.compile(r"_*(wrap.*|decorate.*|inner|call_impl|call__|fn)$")
_CALL = re.compile(r"(\w+)\((?:[^()]|\([^()]*\))*\)?\s*(?:#.*)?$")
_LATE = re.compile(r"Ranks? ([\d, ]+) failed to pass monitoredBarrier")
_MAX_MESSAGE = 240


class RankPlace(Frozen):
    ranks: tuple[int, ...]
    where: str


class Diagnosis(Frozen):
    summary: str
    first_failure: int | None = None
    # Ranks that lost their peer, or were left waiting, after the first failure.
    collateral: tuple[int, ...] = ()
    places: tuple[RankPlace, ...] = ()
    # Where to start looking: the first to fail or, when ranks only wait, those that stand apart.
    suspects: tuple[int, ...] = ()
    details: tuple[str, ...] = ()


def diagnose(observation: Observation) -> Diagnosis:
    failures = observation.failures
    # Each rank as it was when it first failed, which may have been in a thread.
    first_failures = {failure.rank: failure for failure in reversed(failures)}
    ranks = [first_failures.get(rank.rank, rank) for rank in observation.ranks]
    unfinished = [rank for rank in ranks if rank.phase == "run"]
    if not unfinished:
        late = [rank for rank in ranks if rank.failed_late]
        summary, *others = [*map(_describe_late, late)] or ["every rank ran to the end"]
        suspects = tuple(rank.rank for rank in late)
        return Diagnosis(summary=summary, suspects=suspects, details=tuple(others[:3]))
    if failures and not _failed_to_communicate(failures[0]):
        return _after_own_failure(failures[0], unfinished)

    places = _places(ranks)
    suspects, why = _missed_a_barrier(ranks) or _out_of_step(ranks) or _ranks_apart(ranks, places)
    standing = "; ".join(f"{name_ranks(place.ranks)} {place.where}" for place in places)
    if failures:
        summary, details = describe_failure(failures[0]), [standing]
    else:
        busy = [rank.rank for rank in unfinished if rank.end == "stopped"]
        state = f"{name_ranks(busy)} still computing at the deadline" if busy else "hung"
        summary, details = f"{state}: {standing}", []
    if suspects:
        details.append(f"start with {name_ranks(suspects)}: {why}")
    return Diagnosis(
        summary=summary,
        first_failure=failures[0].rank if failures else None,
        collateral=tuple(r.rank for r in unfinished if suspects and r.rank not in suspects),
        places=places,
        suspects=suspects,
        details=(*details, *_last_collectives(observation.ranks)),
    )


def notes_on(observation: Observation) -> list[str]:
    """Describe what is worth knowing of an attempt besides its outcome."""
    notes = [
        _describe_late(rank) for rank in observation.ranks if rank.failed_late and not rank.failures
    ]
    alike = defaultdict(list)
    for rank in observation.ranks:
        if rank.note:
            alike[rank.note].append(rank.rank)
        for error in [e for e in rank.background_errors if e.source == "destructor"][:1]:
            alike[_raised(error.chain[0], " in a destructor")].append(rank.rank)
    return notes + [f"{name_ranks(ranks)} {note}" for note, ranks in alike.items()]


def _describe_late(rank: Rank) -> str:
    errors = [error for error in rank.background_errors if error.source != "destructor"]
    if rank.end == "finished":
        return f"after the script's last line, rank {rank.rank} {_raised(errors[0].chain[0])}"
    in_thread = replace(rank, stack=rank.thread_stack or rank.stack)
    return f"after the script's last line, {describe_failure(in_thread)}"


def _raised(error: Raised, place: str = "") -> str:
    return f"raised {error.types[0]}{place}: {one_line(error.message)}".rstrip(": ")


def describe_failure(rank: Rank) -> str:
    who = f"rank {rank.rank}"
    if rank.end == "raised":
        return f"{who} {_raised(rank.chain[0], ' in a thread' if rank.in_thread else '')}"
    if rank.end == "signalled":
        return f"{who} died of {rank.signal} {where(rank.stack)}".strip()
    if rank.end == "exited":
        early = " before the script's end" if rank.status == 0 else ""
        last_line = one_line(rank.last_line)
        return f"{who} exited with status {rank.status}{early}: {last_line}".rstrip(": ")
    return f"{who} {'hung' if rank.end == 'hung' else 'was still busy'} {where(rank.stack)}".strip()


def name_ranks(ranks: Iterable[int]) -> str:
    """Return 'rank 1', or 'ranks 0, 2-5'."""
    ordered = sorted(ranks)
    return f"{'ranks' if len(ordered) > 1 else 'rank'} {as_spans(ordered, '-')}"


def _after_own_failure(first: Rank, unfinished: Sequence[Rank]) -> Diagnosis:
    others = [rank for rank in unfinished if rank is not first]
    collateral = [r.rank for r in others if r.failed_at is None or _failed_to_communicate(r)]
    alike = [r.rank for r in others if r.rank not in collateral and _kind(r) == _kind(first)]
    details = [f"{name_ranks(alike)} then failed in the same way"] if alike else []
    details += [
        f"then {describe_failure(rank)}" for rank in others if rank.rank not in collateral + alike
    ][:3]
    if collateral:
        details.append(f"collateral: {name_ranks(collateral)}")
    places = _places(unfinished)
    if first.end == "raised":
        details.insert(0, f"first to fail, {where(first.stack)}")
    return Diagnosis(
        summary=describe_failure(first),
        first_failure=first.rank,
        collateral=tuple(collateral),
        places=places,
        suspects=(first.rank,),
        details=tuple(details),
    )


def _kind(rank: Rank) -> tuple[object, ...]:
    return (rank.signal, rank.status, [link.types for link in rank.chain[:1]], where(rank.stack))


def _failed_to_communicate(rank: Rank) -> bool:
    if rank.signal == "SIGABRT":
        return bool(peer_error(rank.stderr))
    return any(peer_error(link.message, name) for link in rank.chain for name in link.types)


def _places(ranks: Sequence[Rank]) -> tuple[RankPlace, ...]:
    grouped = defaultdict(list)
    for rank in ranks:
        place = "at the script's end" if rank.phase == "exit" else where(rank.stack)
        grouped[place or "at an unknown place"].append(rank.rank)
    places = (RankPlace(ranks=tuple(members), where=place) for place, members in grouped.items())
    return tuple(sorted(places, key=lambda place: len(place.ranks)))


def where(stack: Stack) -> str:
    """Describe the user's innermost line, and what it called."""
    if not stack:
        return ""
    own = [index for index, frame in enumerate(stack) if not _LIBRARY.search(frame.file)]
    index = own[-1] if own else len(stack) - 1
    frame = stack[index]
    called = [f.function for f in stack[index + 1 :] if not _WRAPPER.match(f.function)]
    if not called and not re.search(r"(^|: )(assert|raise)\b", frame.source):
        called = _CALL.findall(frame.source)
    name = called[0] if called else frame.function
    line = f"at {PurePath(frame.file).name}:{frame.line}"
    return line if name == "<module>" else f"in {name} {line}"


def _missed_a_barrier(ranks: Sequence[Rank]) -> tuple[tuple[int, ...], str] | None:
    """Return the ranks for which a `monitored_barrier` waited in vain."""

    def is_there(stack: Stack) -> bool:
        return any(frame.function == "monitored_barrier" for frame in stack)

    errors = [link for rank in ranks for link in rank.chain if is_there(link.stack)]
    if not errors:
        return None
    members = errors[0].barrier_ranks or tuple(rank.rank for rank in ranks)
    # Stacks come first: after one rank's timeout, the message also lists ranks that were there.
    absent = [
        rank.rank
        for rank in ranks
        if rank.rank in members
        and not any(map(is_there, (rank.stack, *(link.stack for link in rank.chain))))
    ]
    if absent:
        return tuple(absent), "never reached the monitored_barrier"
    for found in filter(None, (_LATE.search(error.message) for error in errors)):
        first = int(found[1].split(",")[0])
        return members[first : first + 1], "reached the monitored_barrier too late"
    return None


def _out_of_step(ranks: Sequence[Rank]) -> tuple[tuple[int, ...], str] | None:
    """Ask Flight Recorder which ranks first skipped a collective or called another one."""
    entered: dict[str, dict[int, dict[int, str]]] = defaultdict(lambda: defaultdict(dict))
    for rank in ranks:
        for collective in rank.collectives or ():
            entered[collective.group][rank.rank][collective.sequence] = collective.operation
    if "0" in entered:  # The default group, to which even a rank with no entry belongs.
        for rank in ranks:
            if rank.collectives == ():
                entered["0"][rank.rank] = {}
    for group, members in sorted(entered.items()):
        remembered_by_all = max(min(own, default=0) for own in members.values())
        numbers = {n for own in members.values() for n in own if n >= remembered_by_all}
        for number in sorted(numbers):
            by_operation = defaultdict(list)
            for member, own in members.items():
                by_operation[own.get(number)].append(member)
            if len(by_operation) == 1:
                continue
            absent = by_operation.pop(None, None)
            *rarer, usual = sorted(by_operation, key=lambda name: len(by_operation[name]))
            which = f"{usual} (collective {number} of group {group})"
            if absent:
                return tuple(absent), f"never joined {which}"
            if len(by_operation[rarer[0]]) < len(by_operation[usual]):
                return tuple(by_operation[rarer[0]]), f"called {rarer[0]} and never joined {which}"
            break
    return None


def _ranks_apart(ranks: Sequence[Rank], places: Sequence[RankPlace]) -> tuple[tuple[int, ...], str]:
    fewest = len(places[0].ranks)
    if fewest < len(places[-1].ranks):
        odd = (rank for place in places if len(place.ranks) == fewest for rank in place.ranks)
        return tuple(sorted(odd)), "not where most ranks are"
    elsewhere = [rank.rank for rank in ranks if not _is_in_collective(rank)]
    if len(places) > 1 and 0 < len(elsewhere) < len(ranks):
        return tuple(elsewhere), "not in a collective, while the others wait in one"
    return (), ""


def _is_in_collective(rank: Rank) -> bool:
    waits = ("/torch/distributed/", "/torch/nn/parallel/", "/torch/autograd/")
    return rank.phase == "run" and any(
        "is_completed(" in frame.source or any(w in frame.file for w in waits)
        for frame in rank.stack
    )


def _last_collectives(ranks: Sequence[Rank]) -> list[str]:
    grouped = defaultdict(list)
    for rank in ranks:
        for last in (rank.collectives or ())[-1:]:
            state = "done" if last.done else "pending"
            text = f"{last.operation} ({last.sequence} of group {last.group}, {state})"
            grouped[text].append(rank.rank)
    described = [f"{name_ranks(members)} {text}" for text, members in grouped.items()]
    return [f"last collective: {'; '.join(described)}"] if described else []


def one_line(message: str) -> str:
    """Return a message's first line, or its last if it wraps a traceback."""
    lines = COLOUR_CODE.sub("", message).strip().splitlines() or [""]
    line = lines[-1] if "Traceback (most recent call last)" in message else lines[0]
    return shortened(line.strip(), _MAX_MESSAGE)
