"""Drafting triggers from the torch functions that a failing script calls."""

import difflib
import re

from harness._base.syntax import parse
from harness._catalogue.triggers import Trigger
from harness._code.names import base_of, is_torch, spellings
from harness._code.statements import FileReader
from harness._code.uses import Listener, Use
from harness._logs.report import Cause

# This `when` makes a drafted trigger answer `maybe` and never `yes`: the call alone is no proof.
WHEN = "it does so as this repro does"
_MAX_TRIGGERS = 5
# Calls that nearly every script makes in its set-up, and that are seldom at fault.
_EVERYDAY = re.compile(
    r"torch\.(?:(?:rand|randn|randint|ones|zeros|empty|full)(?:_like)?|tensor|arange|eye|device|\w*Tensor"
    r"|manual_seed|no_grad|equal|allclose|testing\..*|cuda\..*|multiprocessing\..*|optim\.SGD"
    r"|Tensor\.(?:to|cpu|cuda|item|tolist|size|sum|mean|clone|detach|float|backward|requires_grad_)"
    r"|nn\.(?:Module|Parameter|Linear|ReLU|Sequential|MSELoss)|nn\.\w+\.(?:to|cpu|parameters)"
    r"|distributed\.(?:(?:init|destroy)_process_group|get_rank|get_world_size|barrier|is_\w+)"
    r"|from_numpy|autograd\.Variable|distributed\.tensor\.(?:Shard|Replicate|Partial)"
    r"|optim\.\w+\.(?:zero_grad|step)|.*\.init_device_mesh)"
)


class _Calls(Listener):
    """Listens to the reader of code, and keeps each call of torch's with its line."""

    def __init__(self) -> None:
        self.found: list[tuple[int, str]] = []

    def add_use(self, use: Use) -> None:
        owner = use.owner or ""
        if re.fullmatch(r"torch\.(nn|optim)\.\w+", owner):  # Any layer has `load_state_dict`.
            owner = base_of(owner) or owner
        name = f"{owner}.{use.name}" if use.is_member else use.name
        if use.how == "called" and is_torch(name) and name.isascii():
            self.found.append((use.site.line, spellings(name)[-1]))


def triggers_for(source: str, cause: Cause | None) -> list[Trigger]:
    """Return a trigger for each call that may be at fault, or none if too many may be.

    A partial list would clear code that is affected. With no trigger, `--for` says `maybe`.
    """
    calls = _Calls()
    reader = FileReader("script.py", calls, lambda name, dots: None)
    try:
        reader.read_top_level(parse(source), 0)
        reader.read_functions()
    except RecursionError:
        return []
    cause = cause or Cause()
    failing = _failing_lines(source, cause)
    words = set(re.findall(r"\w+", " ".join(frame.function for frame in cause.stack)))
    telling = [(line, name) for line, name in calls.found if not _EVERYDAY.fullmatch(name)]
    at_fault = [name for line, name in telling if line in failing or name.split(".")[-1] in words]
    names = list(dict.fromkeys(at_fault or [name for _, name in sorted(telling)]))
    if len(names) > _MAX_TRIGGERS:
        return []
    return [Trigger(uses=(f"{name}()",), when=WHEN) for name in names]


def _failing_lines(source: str, cause: Cause) -> set[int]:
    """Find the stack's innermost line in the script, which may have been changed a little."""
    lines = [line.partition("  #")[0].strip() for line in source.split("\n")]
    for frame in reversed(cause.stack):
        text = frame.source.partition("  #")[0].strip()
        for close in difflib.get_close_matches(text, lines, 1, 0.85) if text else ():
            is_only_a_check = re.match(r"assert\b|raise\b|.*assert_close", close)
            return {n for n, line in enumerate(lines, 1) if line == close and not is_only_a_check}
    return set()
