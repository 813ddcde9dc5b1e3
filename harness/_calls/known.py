"""Which repro of the catalogue is about a call."""

import re
from collections.abc import Sequence
from pathlib import Path

from harness._calls.replay import Replayed
from harness._catalogue.header import OTHER_DRAWS, Header
from harness._catalogue.repro import Repro
from harness._code.names import spellings
from harness._code.patterns import fits
from harness._code.ran import touches_in
from harness._launch.scratch import scratch_folder

_TENSOR = re.compile(r"\b([a-h]|x\d+)\b")  # The variables of a case's tensors.


def is_about(header: Header, call: str) -> bool:
    """Tell whether the first pattern of a trigger names a call, or an optimizer's class."""
    names = (name for each in header.trigger for p in each.patterns[:1] for name in p.names)
    called = [*spellings(call), call.removesuffix(".step")]
    return any(fits(name, each) for name in names for each in called)


def repro_for(call: Replayed, repros: Sequence[Repro]) -> Repro | None:
    """Return a repro whose trigger fires on a call's own code, and that fails in the same way."""
    alike = [r for r in repros if is_about(r.header, call.call) and _fails_alike(r.header, call)]
    if not alike:
        return None
    tensors = "".join(f"{name} = torch.empty(0)\n" for name in set(_TENSOR.findall(call.code)))
    with scratch_folder() as folder:
        (script := Path(folder, "call.py")).write_text(tensors + call.code, encoding="utf-8")
        touches = touches_in([script], alike)
    return next((repro for repro in alike if repro.name in touches), None)


def _fails_alike(header: Header, call: Replayed) -> bool:
    if call.kind == "raises":
        error, _, message = call.why.partition(": ")
        return any(
            error in (each.raises, each.signal) and re.search(each.match or "", message, re.DOTALL)
            for each in header.failures
        )
    is_of_gradients = bool(re.search(r"(?i)gradient|backward", header.title))
    is_wrong = any(each.raises == "AssertionError" for each in header.symptom)
    return (
        is_wrong and OTHER_DRAWS not in header.tags and is_of_gradients == (call.kind == "gradient")
    )
