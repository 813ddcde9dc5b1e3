"""A call that differs as a draft repro."""

from pathlib import Path

from harness._authoring.draft import Body, Draft
from harness._authoring.draft_files import save_draft, with_triggers
from harness._authoring.patterns import escaped
from harness._authoring.redaction import Redactor
from harness._authoring.symptoms import symptom_of
from harness._base.syntax import parse
from harness._calls.replay import Replayed, Script
from harness._calls.wording import short_name, summary_of
from harness._catalogue.header import Symptom
from harness._logs.report import Cause
from harness._rules.finding import Side


def write_draft(call: Replayed, body: Script, old: Side, new: Side, folder: Path) -> Path:
    """Write a call's repro, and return its path."""
    what = f"This passes on torch {old.torch}, and fails on {new.torch}."
    if call.kind != "raises":
        what += f" The expected {call.kind} is what {old.torch} gives."
    values = (
        "Some of its values are from a real run: read them before you share this file."
        if body.holds_data
        else "Its values are made up."
    )
    draft = Draft(
        title=summary_of(call),
        symptom=_symptom(call, body),
        ranks=1,
        gpus=int(body.needs_gpu),
        prose=[f"{what} {values}"],
        body=Body(body.script, parse(body.script)),
    )
    name = call.call.removesuffix(".step")
    text = with_triggers(draft, [[(f"{name}()",)], [(name,)]])
    return save_draft(text, [short_name(call.call), call.kind], folder)


def _symptom(call: Replayed, body: Script) -> Symptom:
    error, message = body.error
    if call.kind != "raises":
        return Symptom(raises=error, match=escaped(message.partition(":")[0]))
    cause = Cause(signal=error) if error.startswith("SIG") else Cause(type=error, message=message)
    return symptom_of(cause, body.script, Redactor(), spawns=False)
