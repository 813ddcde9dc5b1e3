"""Deriving a symptom from one failure in a report or a run, and telling whether it is too wide."""

import re
import signal
from collections.abc import Iterator
from dataclasses import replace

from harness._authoring.patterns import GAP, MAX_PATTERN, escaped, message_pattern
from harness._authoring.redaction import Redactor
from harness._authoring.review import TODO
from harness._catalogue.header import SKIP_STATUS, Symptom
from harness._logs.report import Cause
from harness._rules import peer_errors
from harness._rules.observation import (
    BackgroundError,
    Frame,
    Observation,
    Phase,
    Raised,
    Rank,
    Stack,
)
from harness._rules.outcome import holding_symptom

_TOO_SHORT = 16  # A regex shorter than this also needs the place.
_MAX_OTHER_PLACES = 2
_NAME = re.compile(r"[A-Za-z_]\w{0,99}", re.ASCII)
_LIBRARY = re.compile(r"(?:site|dist)-packages[/\\]|/lib/python3[.\d]*/")
TOO_WIDE = "the symptom is too wide: it holds for"
_MESSAGES = (
    "",
    *peer_errors.EXAMPLES,
    "Gloo connectFullMesh failed with Connection refused",
    "The server socket has failed to listen on any local network address. port: 29500, "
    "name: EADDRINUSE, message: address already in use",
    "tensor([0., 1.])",
    "[Gloo] Rank 0 is connected to 1 peer ranks. Expected number of connected peer ranks is : 1",
)
_CALLS = {
    "barrier": "dist.barrier()",
    "all_reduce": "dist.all_reduce(tensor)",
    "broadcast": "dist.broadcast(tensor, src=0)",
    "all_gather": "dist.all_gather(tensors, tensor)",
    "recv": "dist.recv(tensor, src=0)",
    "init_process_group": 'dist.init_process_group("gloo")',
    "destroy_process_group": "dist.destroy_process_group()",
}
_C10D = "/env/lib/python3.11/site-packages/torch/distributed/distributed_c10d.py"


def cause_of(observation: Observation) -> Cause:
    """Describe an attempt's failure as a report would."""
    unfinished = [rank for rank in observation.ranks if rank.phase == "run"]
    late = [rank for rank in observation.ranks if rank.failed_late]
    first = (observation.failures or unfinished or late)[0]
    in_handlers = (error.chain for error in first.background_errors if error.source != "destructor")
    chain = next(in_handlers, ()) if first.end == "finished" else first.chain
    raised = chain[0] if chain else None
    return Cause(
        type=raised.types[0] if raised else None,
        signal=first.signal,
        hang=first.end == "hung" or None,
        message=raised.message if raised else _last_words(first),
        ranks=(first.rank,),
        stack=raised.stack if raised else first.stack,
        status=first.status if first.end == "exited" else None,
        after_last_line=first.phase == "exit",
    )


def symptom_of_run(observation: Observation, script: str, redactor: Redactor) -> Symptom:
    """Derive a symptom from an attempt. A hang's symptom names each place where a rank waits."""
    cause = cause_of(observation)
    # If the script spawns, `cause` is already mp.spawn's own exception.
    symptom = symptom_of(cause, script, redactor, spawns=False)
    if not symptom.hangs:
        return symptom
    # Name several places: one alone may be a plain barrier, in which any job can wait.
    waiting = (r for r in observation.ranks if r.end == "hung" and r.phase == "run")
    places = dict.fromkeys(_place(rank.stack, script, redactor) for rank in waiting)
    others = [Symptom(hangs=place) for place in places if place and place != symptom.hangs]
    return symptom.model_copy(update={"also": tuple(others[:_MAX_OTHER_PLACES])})


def is_placeholder(symptom: Symptom) -> bool:
    """Tell whether a symptom is the TODO that `repro new` writes for an unknown failure."""
    return (symptom.hangs or symptom.match or "").startswith(f"{TODO}: ")


def symptom_of(cause: Cause | None, script: str, redactor: Redactor, *, spawns: bool) -> Symptom:
    """Derive a symptom or, if too little is known, a TODO that cannot hold."""
    if cause and cause.after_last_line:
        symptom = symptom_of(replace(cause, after_last_line=False), script, redactor, spawns=spawns)
        return symptom.model_copy(update={"phase": "exit"})
    cause = cause or Cause()
    match = message_pattern(cause.message or "", redactor)
    place = _place(cause.stack, script, redactor)
    if cause.hang and not cause.type:
        waits_at = None if cause.secondhand else place
        return Symptom(hangs=waits_at or f"{TODO}: paste the symptom that repro check proposes")
    if cause.secondhand:
        return _unknown("the report shows only a victim, so describe the failure that came first")
    # mp.spawn wraps its child's failure in an exception of its own.
    if cause.type and _NAME.fullmatch(cause.type):
        if spawns and not cause.type.startswith("Process"):
            return Symptom(raises="ProcessRaisedException", match=cause.type + GAP + (match or ""))
        symptom = Symptom(raises=cause.type, match=match)
        is_wide = len(match or "") < _TOO_SHORT or generic_match(symptom, "", 1)
        return Symptom(raises=cause.type, match=match, at=place) if is_wide else symptom
    if cause.signal in signal.Signals.__members__:
        if spawns:
            return Symptom(raises="ProcessExitedException", match=f"with signal {cause.signal}")
        match = match if cause.signal == "SIGABRT" else None
        return Symptom(signal=cause.signal, match=match, at=place)
    if cause.status is not None and 0 <= cause.status < 256 and cause.status != SKIP_STATUS:
        return Symptom(exits=cause.status, match=match)
    return _unknown("repro check proposes a symptom. If a result is only wrong, assert first")


def library_path(file: str) -> str | None:
    """Return the machine-independent end of an installed file's path."""
    *before, within = _LIBRARY.split(file)
    return within if before else None


def _place(stack: Stack, script: str, redactor: Redactor) -> str | None:
    """Return a regex for the script's innermost line in a stack, else for the last function."""
    for frame in reversed(stack):
        source = frame.source.partition("  #")[0].strip()  # A comment may be reworded.
        text = f"in {frame.function}: {source}"
        is_ours = source and source in script and not library_path(frame.file)
        if is_ours and frame.function and text.isprintable() and not redactor.spans(text):
            return escaped(text[:MAX_PATTERN])
    for file, _, function, _ in stack[-1:]:
        is_there = library_path(file) or f"def {function}(" in script
        if is_there and _NAME.fullmatch(function) and not redactor.spans(function):
            return f"in {function}:"
    return None


def _last_words(rank: Rank) -> str | None:
    if rank.signal == "SIGABRT":  # C++ says why after `what():`, and then gives its stack.
        _, marker, why = rank.stderr.rpartition("what():")
        return why if marker else why.strip().rpartition("\n")[2]
    return rank.last_line if rank.end == "exited" else None


def _unknown(advice: str) -> Symptom:
    return Symptom(raises="AssertionError", match=f"{TODO}: {advice}")


def generic_match(symptom: Symptom, script: str, ranks: int) -> str | None:
    """Describe a failure of any job, such as a lost peer, that the symptom also fits."""
    for call, source in _CALLS.items():
        stack = (Frame(script, 20, "<module>", source), Frame(_C10D, 900, call, "work.wait()"))
        for words, rank in _failures(symptom, stack):
            everyone = tuple(replace(rank, rank=number) for number in range(ranks))
            if holding_symptom(Observation(everyone, blocked_seconds=1), [symptom]):
                return f"{words} in {call}" if symptom.hangs or symptom.at else words
    return None


def _failures(symptom: Symptom, stack: Stack) -> Iterator[tuple[str, Rank]]:
    """Yield made-up failures of the symptom's kind, which only its regexes can tell apart."""
    phase: Phase = "exit" if symptom.phase == "exit" else "run"
    for text in _MESSAGES:
        rank = Rank(0, "hung", phase, stack=stack, output=text, stderr=text)
        saying = f'that says "{text}"' if text else "at all"
        failed = replace(rank, failed_at=0)
        if symptom.raises:
            chain = (Raised((symptom.raises,), text, stack),)
            late = (BackgroundError(chain, phase),)  # For an exception after the last line.
            raised = replace(failed, end="raised", chain=chain, background_errors=late)
            yield f"any {symptom.raises} {saying}", raised
        elif symptom.signal:
            signalled = replace(failed, end="signalled", signal=symptom.signal)
            yield f"any {symptom.signal} {saying}", signalled
        elif symptom.exits is not None:
            exited = replace(failed, end="exited", status=symptom.exits)
            yield f"any exit with status {symptom.exits} {saying}", exited
        else:
            yield "any rank that waits" if symptom.hangs else f"any output {saying}", rank
