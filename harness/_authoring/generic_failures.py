"""Failures that any job can have, such as a lost peer. A narrow symptom holds for none of them."""

from collections.abc import Iterator
from dataclasses import replace

from harness._catalogue.header import Symptom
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


def generic_match(symptom: Symptom, script: str, ranks: int) -> str | None:
    """Describe a generic failure for which the symptom holds, if there is one."""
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
