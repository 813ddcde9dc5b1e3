"""Judging each case of a recording, and drafting those that differ."""

from __future__ import annotations

import json
import os
import pickle
from typing import Any, Iterator

from .drafting import draft
from .exchange import CASES, VERDICTS
from .judging import Runner, judge
from .running import Case, Outcome, run
from .server import Server


def on_both_sides(new: Server) -> Runner:
    def both(case: Case, only_old: bool = False, **options: Any) -> tuple[Outcome, Outcome]:
        if only_old:
            return run(case, **options), Outcome()
        new.send(case, options)
        return run(case, **options), Outcome.of_data(new.receive())

    return both


def write_verdicts(both: Runner) -> None:
    """Take the cases out of the working folder, and append to its verdicts."""
    drafted: set[tuple[str, str]] = set()
    with open(VERDICTS, "a", buffering=1) as verdicts:
        for name in sorted(os.listdir(CASES)):
            for line in _verdicts_on(os.path.join(CASES, name), both, drafted):
                verdicts.write(json.dumps({"case": name, **line}) + "\n")


def _verdicts_on(path: str, both: Runner, drafted: set[tuple[str, str]]) -> Iterator[Any]:
    """Yield what is known of a case so far, so that a crash here costs only this case."""
    with open(path, "rb") as file:
        data = file.read()
    os.remove(path)
    try:
        case = pickle.loads(data)
    except (EOFError, pickle.UnpicklingError):  # Its process was ended while it wrote.
        return
    about = {key: case[key] for key in ("call", "site", "caller", "test")}
    yield {**about, "kind": "left out", "why": "that crash or hang when made alone"}
    verdict = judge(case, both)
    line = {**about, **verdict._asdict(), "code": case["code"] if verdict.differs else ""}
    yield line
    needs_a_draft = verdict.differs and (case["call"], verdict.kind) not in drafted
    if needs_a_draft and (written := draft(case, verdict, both)):
        drafted.add((case["call"], verdict.kind))
        yield {**line, "draft": written}
