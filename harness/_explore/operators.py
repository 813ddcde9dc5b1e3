"""The family `operators`: torch's own samples on both releases, compared as a job's calls are."""

import threading
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from harness._agent.calls.exchange import VERDICTS
from harness._base.errors import BrokenEnvironment
from harness._base.files import shown
from harness._calls.drafts import write_draft
from harness._calls.known import repro_for
from harness._calls.recording import read_lines
from harness._calls.replay import Replayed
from harness._catalogue.repro import Repro
from harness._environments.interpreter import Interpreter, ask
from harness._explore.ranks import raised
from harness._explore.rules import (
    OPERATORS,
    Case,
    Coverage,
    Ending,
    FoundFailure,
    Trial,
)
from harness._explore.wording import short_name
from harness._launch.scratch import scratch_folder
from harness._match.known import KnownFailures
from harness._rules.finding import Side

WEIGHT = 3  # Beside the other bundled families, the default budget then holds most of them.
_MOST_CRASHES = 50
_SECONDS_BEYOND_THE_BUDGET = 900  # To import the samples, and to end the last operator.


class Operators:
    """What a sweep found."""

    def __init__(
        self, sides: Sequence[Interpreter], seconds: float, seed: int, cases: int | None
    ) -> None:
        self._sides = [Side(name=side.torch, torch=side.torch) for side in sides]
        self._trouble = ""
        with scratch_folder() as folder:
            (verdicts := Path(folder, VERDICTS)).touch()
            request = {"folder": str(folder), "new": sides[1].executable, "seed": seed}
            self._lines = self._sweep(
                sides[0].executable, {**request, "cases": cases}, seconds, verdicts
            )

    def _sweep(
        self, python: str, request: dict[str, object], seconds: float, verdicts: Path
    ) -> list[dict[str, Any]]:
        """Run the agent, and again after each sample that kills the old side."""
        begun: list[str] = []
        for _ in range(_MOST_CRASHES):
            rest = {"begun": begun, "seconds": seconds}
            try:
                limit = seconds + _SECONDS_BEYOND_THE_BUDGET
                ask(python, "calls.sweep", {**request, **rest}, threading.Event(), limit)
                break
            except BrokenEnvironment as error:
                self._trouble = str(error)
            lines = read_lines(verdicts)
            if begun == (begun := [line["begun"] for line in lines if "begun" in line]):
                break
            seconds = min(line.get("left", seconds) for line in lines)
        return read_lines(verdicts)

    @property
    def coverage(self) -> Coverage:
        kinds = sum((Counter(line.get("kinds", {})) for line in self._lines), Counter[str]())
        compared = sum(kinds[kind] for kind in ("alike", "result", "gradient", "raises"))
        counts = compared + kinds["left out"], compared, kinds["alike"]
        groups = max((line.get("groups", 0) for line in self._lines), default=0)
        ended = sum("ended" in line for line in self._lines)
        return Coverage(OPERATORS, groups, ended, *counts, self._trouble)

    def findings(
        self, repros: Sequence[Repro], told: Sequence[FoundFailure], drafts: Path
    ) -> list[FoundFailure]:
        """Return one finding for each cause, as far as the calls' names and errors show that."""
        changed = KnownFailures(repros, (), None).changed_between(*self._sides)
        causes: dict[object, list[Replayed]] = {}
        for call in self._differing():
            known = repro_for(call, changed)
            word = (
                short_name(call.call).lower().replace("_", "")
            )  # A module goes with its function.
            unknown = _ending(call).error if call.kind == "raises" else (word, call.kind)
            causes.setdefault(known.name if known else (unknown,), []).append(call)
        found = []
        for cause, calls in causes.items():
            first = min(calls, key=lambda call: (not call.draft, len(call.code)))
            trial = _trial(first)
            failure = FoundFailure(
                trial=trial,
                calls=tuple(dict.fromkeys(each.call for each in (first, *calls))),
                known_as=cause if isinstance(cause, str) else None,
                was_told=any(e.trial.ends_like(trial) and trial.call in e.calls for e in told),
            )
            if failure.is_news and first.draft:
                path = write_draft(first, first.draft, self._sides[0], self._sides[1], drafts)
                failure = failure.model_copy(update={"draft": shown(path)})
            found.append(failure)
        return found

    def _differing(self) -> Iterator[Replayed]:
        nowhere = {"site": ("", 0), "caller": ("", 0), "test": ""}
        calls = (Replayed.model_validate({**e, **nowhere}) for e in self._lines if "call" in e)
        return (call for call in calls if call.old != "nan")  # A number for a NaN is no worse.


def _ending(call: Replayed) -> Ending:
    if call.kind != "raises":
        what = call.output if call.output.endswith(".requires_grad") else f"its {call.kind}"
        return Ending(outcome="wrong", reason=f"{what} is {call.new}, and was {call.old}")
    error, _, message = call.why.partition(": ")
    return (
        Ending(outcome="crashes", reason=error)
        if error.startswith("SIG")
        else raised(error, message)
    )


def _trial(call: Replayed) -> Trial:
    case = Case(
        code=call.code, ranks=1, traits=("a backward pass",) if call.kind == "gradient" else ()
    )
    return Trial(
        family=OPERATORS,
        call=call.call,
        case=case,
        before=Ending(outcome="right"),
        after=_ending(call),
    )
