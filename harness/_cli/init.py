"""`repro init`."""

from pathlib import Path
from typing import Annotated

from typer import Option

from harness._authoring.repository import (
    WORKFLOW,
    default_current,
    harness_requirement,
    starting_files,
    where_the_workflow_runs,
)
from harness._base.errors import FINE, UsageError
from harness._base.terminal import say
from harness._base.versions import LATEST
from harness._environments.targets import environment_or_interpreter
from harness._pipeline.matrix import Matrix

_SIDE = "A torch version or an interpreter."


def command(
    current: Annotated[
        str | None,
        Option(metavar="TORCH", help=f"What you run today. {_SIDE} Default: that of 'python'."),
    ] = None,
    candidate: Annotated[
        str, Option(metavar="TORCH", help=f"What you may move to. {_SIDE}")
    ] = LATEST,
) -> int:
    """Set this folder up: matrix.yaml, noxfile.py, repros/ and a nightly workflow.

    A file that exists is left as it is.
    """
    current, how_chosen = (current, "") if current else default_current()
    old, new = (environment_or_interpreter(side, Matrix()) for side in (current, candidate))
    if old == new:
        raise UsageError(f"--current and --candidate are both {current}; give two to compare")
    requirement = harness_requirement()
    written = []
    for name, text in starting_files(old, new, requirement).items():
        path = Path(name)
        if path.exists() or path.is_symlink():
            say(f"Kept {name}, which exists")
        else:
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(text, encoding="utf-8")
            written.append(name)
            say(f"Wrote {name}")
    say(f"\nYour current torch is {current}{how_chosen}. If it is not, edit matrix.yaml.")
    if WORKFLOW in written:
        say(where_the_workflow_runs(old, new))
    if "file://" in requirement:
        say("noxfile.py installs the harness from a path here. For CI, give its git URL there.")
    say("Next: 'nox -s repro' says what the upgrade breaks in your code.")
    return FINE
