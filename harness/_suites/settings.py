"""A team's own tests, from `tests:` in matrix.yaml or from `--tests`."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

from pydantic import Field, ValidationError

from harness._base.errors import UsageError
from harness._base.schema import FileName, UserWritten, first_problem, must
from harness._jobs.settings import ShellCommand, WritablePath

# The word that starts pytest, with the interpreter before it, if any.
PYTEST = re.compile(
    r"(?:^|(?<=[\s;&|(]))(?:\S*python[\d.]* +-m *|-m *|[^\s=]*/)?py\.?test(?![^\s;&|)])"
)
_QUOTED = re.compile(r"""'[^']*'|"[^"]*\"""")
_ONE_COMMAND = (
    "what follows && would run only while every test passes; give one pytest command, or list "
    "several under 'tests' in matrix.yaml"
)


def _after_pytest(command: str) -> str | None:
    """Return the unquoted text after a command's word `pytest`, or None if it starts no pytest."""
    text = _QUOTED.sub("''", command)
    for found in PYTEST.finditer(text):
        words_before = re.split(r"[;&|(\n]", text[: found.start()])[-1].split()
        if "install" not in words_before and not "".join(words_before[-1:]).startswith("--"):
            return text[found.end() :]
    return None


class Suite(UserWritten):
    name: FileName
    run: Annotated[ShellCommand, must(lambda c: "&&" not in (_after_pytest(c) or ""), _ONE_COMMAND)]
    directory: Path = Path()
    timeout: Annotated[float, Field(gt=0, le=7 * 86_400)] = 4 * 3600  # For each start of pytest.
    may_write: tuple[WritablePath, ...] = ()  # From `directory`.


def chosen_suites(
    commands: Sequence[str], may_write: Sequence[str] | None, listed: Sequence[Suite]
) -> list[Suite]:
    """Return the suite of the command line, or else those of matrix.yaml."""
    if len(commands) > 1:
        raise UsageError("--tests takes one command; list several under 'tests' in matrix.yaml")
    given = {"name": "pytest", "run": [*commands, "pytest"][0], "may_write": may_write or ()}
    try:
        suite = Suite.model_validate(given)
    except ValidationError as error:
        problem = first_problem(error)
        option = "--tests" if problem.location[0] == "run" else "--may-write"
        raise UsageError(f"{option}: {problem.message}") from None
    changed = {"may_write": suite.may_write} if may_write else {}
    return [suite] if commands else [each.model_copy(update=changed) for each in listed]


def refuse_pytest_as_a_job(commands: Sequence[str]) -> None:
    if any(_after_pytest(command) is not None for command in commands):
        raise UsageError(
            "--job compares how a job trains. Give a pytest command to --tests, which compares "
            "test by test"
        )
