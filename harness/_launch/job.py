"""What to launch."""

import threading
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from harness._catalogue.header import Header, Remedy
from harness._rules.observation import Observation
from harness._rules.outcome import is_decided

_MIN_PATIENCE_SECONDS = 10  # With ranks that are blocked after the script's last line.


@dataclass(frozen=True)
class Job:
    script: Path
    ranks: int
    timeout: float
    # Asked when the remaining ranks are all blocked, or have long outlived a failure:
    # is there anything left to wait for?
    is_decided: Callable[[Observation], bool]
    decides_by_stacks: bool = False
    # A rank is blocked if it makes no progress, even if it uses the CPU to wait.
    judges_progress: bool = False
    module: str | None = None  # Run as by `python -m`. Then `script` only names the job.
    args: tuple[str, ...] = ()
    env: Mapping[str, str] = field(default_factory=dict)
    gpus: bool = False
    # Regexes whose first match is kept even if the middle of a huge output is dropped.
    sought_in_output: tuple[str, ...] = ()
    # Run in the user's working directory, with the user's variables.
    in_place: bool = False
    directory: Path | None = None  # A working directory that outlasts the attempt.
    # If set, each warm rank has a parent of its own, and rank 0 has the parent with this index.
    first_parent: int | None = None
    stop: threading.Event | None = None  # If given, the ranks stay up until this event is set.


def job_for(script: Path, header: Header, remedy: Remedy | None = None) -> Job:
    parts = list(header.symptom_parts)
    patience = max(header.timeout / 4, _MIN_PATIENCE_SECONDS)
    return Job(
        script=script,
        ranks=header.ranks,
        timeout=header.timeout,
        is_decided=partial(is_decided, symptoms=header.failures, patience=patience),
        decides_by_stacks=any(part.hangs for part in parts),
        args=remedy.args if remedy else (),
        env={**header.env, **(remedy.env if remedy else {})},
        gpus=header.needs.gpus > 0,
        sought_in_output=tuple(
            pattern for part in parts if not part.raises and (pattern := part.prints or part.match)
        ),
    )
