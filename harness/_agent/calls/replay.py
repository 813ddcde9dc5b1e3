"""Make a recording's calls on both releases, and write a verdict for each. This is the old side."""

from __future__ import annotations

import json
import os
import pickle
from typing import Any

from ..channel import Channel
from .drafting import draft
from .exchange import CASES, VERDICTS
from .judging import judge
from .sides import Sides, prepare


def main(descriptor: int) -> None:
    channel = Channel(descriptor)
    if request := channel.receive():
        both = Sides(request["new"])
        prepare()
        os.chdir(request["folder"])
        with open(VERDICTS, "a", buffering=1) as verdicts:
            drafted: set[tuple[str, str]] = set()
            for name in sorted(os.listdir(CASES)):
                for line in _replay(os.path.join(CASES, name), both, drafted):
                    print(json.dumps({"case": name, **line}), file=verdicts)
        channel.send("replayed")
    os._exit(0)


def _replay(path: str, both: Sides, drafted: set[tuple[str, str]]) -> Any:
    """Yield what is known of a case so far, so that a crash here costs only this case."""
    with open(path, "rb") as file:
        data = file.read()
    os.remove(path)
    try:
        case = pickle.loads(data)
    except (EOFError, pickle.UnpicklingError):  # Its process was ended while it wrote.
        return
    about = {key: case[key] for key in ("call", "site", "caller", "test", "code")}
    yield {**about, "kind": "left out", "why": "that crash or hang when made alone"}
    try:
        verdict = judge(case, both)
    except (RuntimeError, TypeError):  # Such as a dtype that has no arithmetic.
        yield {**about, "kind": "left out", "why": "whose results cannot be compared"}
        return
    yield (line := {**about, **verdict._asdict()})
    needs_a_draft = verdict.differs and (case["call"], verdict.kind) not in drafted
    if needs_a_draft and (written := draft(case, verdict, both)):
        drafted.add((case["call"], verdict.kind))
        yield {**line, "draft": written}
