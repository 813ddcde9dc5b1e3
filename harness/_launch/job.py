"""What to launch."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from harness._rules.observation import Observation


@dataclass(frozen=True)
class Job:
    script: Path
    ranks: int
    timeout: float
    # Asked when the remaining ranks are all blocked, or have long outlived a failure:
    # is there anything left to wait for?
    is_decided: Callable[[Observation], bool]
    decides_by_stacks: bool = False
    args: tuple[str, ...] = ()
    env: Mapping[str, str] = field(default_factory=dict)
    gpus: bool = False
    # Regexes whose first match survives even in the middle of a huge output.
    sought_in_output: tuple[str, ...] = ()
    # A user's own script runs where the user stands and with the user's variables.
    in_place: bool = False
    directory: Path | None = None  # A working directory that outlasts the attempt.
