"""Making a recording's calls on both releases."""

import os
import threading
from typing import Any, Literal

from pydantic import field_validator

from harness._agent.calls.exchange import CASES, VERDICTS
from harness._base.errors import BrokenEnvironment
from harness._base.schema import Frozen
from harness._calls.recording import Recording, read_lines, site_of
from harness._environments.interpreter import ask
from harness._rules.finding import Site

What = Literal["result", "gradient", "raises"]
_SECONDS_FOR_ALL = 86_400  # The agent has a limit for each call.
_MOST_CRASHES = 10


class Script(Frozen):
    """The body of a draft."""

    script: str
    error: tuple[str, str]  # Its type and message on the new side.
    holds_data: bool
    needs_gpu: bool


class Replayed(Frozen):
    """One recorded call, and what became of it."""

    call: str
    site: Site  # The innermost line of the team's own code.
    caller: Site  # The line that made the call, which may be a library's.
    test: str
    code: str = ""
    kind: Literal["alike", "left out"] | What = "left out"
    why: str = ""  # It was left out, or what it raises.
    output: str = ""  # The expression for what differs.
    old: str = ""
    new: str = ""
    draft: Script | None = None

    @field_validator("site", "caller", mode="before")
    @classmethod
    def _as_site(cls, place: Any) -> Site:
        return site_of(place)


def replay(recording: Recording, old_python: str, new_python: str) -> list[Replayed]:
    """Return a verdict for each distinct call. Raises BrokenEnvironment if the replay fails."""
    cases, verdicts = recording.folder / CASES, recording.folder / VERDICTS
    request = {"folder": str(recording.folder), "new": new_python}
    verdicts.touch()
    crashes = 0
    while waiting := len(os.listdir(cases)):
        try:
            ask(old_python, "calls.replay", request, threading.Event(), _SECONDS_FOR_ALL)
        except BrokenEnvironment:
            # A call that kills the old side is gone from the folder, so the next start goes on.
            if (crashes := crashes + 1) > _MOST_CRASHES or len(os.listdir(cases)) == waiting:
                raise
    latest = {line["case"]: line for line in read_lines(verdicts)}
    left_out = {(*e["caller"], e["call"], e["why"]): e for e in recording.events("left out")}
    return list(map(Replayed.model_validate, (*latest.values(), *left_out.values())))
