"""A team's own training job, from `jobs:` in matrix.yaml or from `--job`."""

import os
import re
from pathlib import Path
from typing import Annotated, Self

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from harness._base.placeholders import placeholders_in
from harness._base.schema import FileName, UserWritten, mistake

MAX_STEPS = 500
_MAX_COMMAND = 100_000  # Linux takes 128 KiB in one argument.


def _command(text: str) -> str:
    if not text.strip() or "\0" in text or len(text.encode(errors="replace")) > _MAX_COMMAND:
        raise ValueError(f"must be a shell command of at most {_MAX_COMMAND:,} bytes")
    return text


def _percentage(text: object) -> object:
    # A bare 1.2 could mean 1.2% or 1.2 times.
    if not (found := re.fullmatch(r"\+?(\d{1,6}(?:\.\d{1,6})?) ?%", str(text).strip())):
        raise ValueError("must be a percentage with its sign, such as 20%")
    return float(found[1]) / 100


def _path(text: object) -> object:
    if not isinstance(text, str) or not text or "\0" in text:
        raise ValueError("must be the path of a file or a folder")
    return os.path.expanduser(text)


WritablePath = Annotated[Path, BeforeValidator(_path)]
ShellCommand = Annotated[str, AfterValidator(_command)]
_Growth = Annotated[float, BeforeValidator(_percentage)]


class TrainingJob(UserWritten):
    name: FileName
    run: ShellCommand
    resume: ShellCommand | None = None
    steps: Annotated[int, Field(ge=1, le=MAX_STEPS)] | None = None
    timeout: Annotated[float, Field(gt=0, le=7 * 86_400)] = 3600  # Seconds, for each run.
    max_slowdown: _Growth | None = None
    max_memory_growth: _Growth | None = None
    directory: Path = Path()
    may_write: tuple[WritablePath, ...] = ()  # From `directory`.

    @model_validator(mode="after")
    def _folders_fit(self) -> Self:
        if "saved" in placeholders_in(self.run):
            raise mistake("run", "{saved} belongs in the resume command; write to {out} here")
        if self.resume and "out" not in placeholders_in(self.run):
            raise mistake(
                "run", "must save its checkpoint in {out}, for the resume command to read"
            )
        if self.resume and "saved" not in placeholders_in(self.resume):
            raise mistake(
                "resume", "must read its checkpoint from {saved}, which is the job's {out}"
            )
        return self
