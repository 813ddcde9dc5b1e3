"""The `slurm` table of matrix.yaml."""

import re
from typing import Annotated

from pydantic import AfterValidator, BeforeValidator, Field

from harness._base.schema import UserWritten, must
from harness._base.shard import MAX_SHARDS

_DURATION = re.compile(r"(?:([0-9]{1,4})-)?([0-9]{1,6}(?::[0-9]{1,2}){0,2})")
# The harness sets these itself, to find its tasks and wait for them.
_OURS = ("array", "chdir", "clusters", "error", "job-name", "output", "wait")


def _seconds(text: object) -> int:
    """Read a duration as sbatch reads --time."""
    found = _DURATION.fullmatch(str(text))
    if not found:
        raise ValueError(f"'{text}' is not a time; write minutes, H:MM:SS or D-H")
    days, numbers = found[1], [int(number) for number in found[2].split(":")]
    units = (3600, 60, 1) if days or len(numbers) == 3 else (60, 1)
    return int(days or 0) * 86400 + sum(n * unit for n, unit in zip(numbers, units, strict=False))


def _option(text: str) -> str:
    name = text.lstrip("-").replace("_", "-")
    if not re.fullmatch("[a-z][a-z-]+", name):
        raise ValueError("is not the long name of an option of sbatch")
    if name in _OURS:
        raise ValueError("is set by the harness")
    return name


_Seconds = Annotated[int, BeforeValidator(_seconds), Field(gt=0)]
_Line = Annotated[str, must(str.isprintable, "must be one line")]


class SlurmSettings(UserWritten):
    partition: _Line | None = None
    gpus: Annotated[int, Field(ge=0)] = 0
    cpus: Annotated[int, Field(ge=1)] = 2
    time: _Seconds = 3600
    wait: _Seconds = 12 * 3600
    shards: Annotated[int, Field(ge=1, le=MAX_SHARDS)] = 1
    options: dict[Annotated[str, AfterValidator(_option)], _Line] = Field(default_factory=dict)
