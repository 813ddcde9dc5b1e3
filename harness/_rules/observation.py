"""What the ranks of one attempt did."""

from dataclasses import dataclass
from typing import Literal, NamedTuple

End = Literal["finished", "raised", "signalled", "exited", "hung", "stopped"]
Phase = Literal["run", "exit"]


class Frame(NamedTuple):
    file: str
    line: int
    function: str
    source: str

    def __str__(self) -> str:
        return f"{self.file}:{self.line} in {self.function}: {self.source}"


Stack = tuple[Frame, ...]  # Outermost first.


@dataclass(frozen=True)
class Raised:
    types: tuple[str, ...]  # The class, then its bases.
    message: str
    stack: Stack = ()


@dataclass(frozen=True)
class BackgroundError:
    """An exception that ended a thread or an exit handler, but not the process."""

    chain: tuple[Raised, ...]
    phase: Phase


@dataclass(frozen=True)
class Collective:
    """An entry of torch's Flight Recorder."""

    group: str
    sequence: int
    operation: str
    done: bool


@dataclass(frozen=True)
class Rank:
    rank: int
    end: End  # `hung` is blocked when we stopped it, and `stopped` still computing.
    phase: Phase = "run"  # `exit` once it has run the script's last line.
    failed_at: float | None = None  # Set if it raised, was signalled or exited.
    chain: tuple[Raised, ...] = ()
    background_errors: tuple[BackgroundError, ...] = ()
    signal: str | None = None
    status: int | None = None
    stack: Stack = ()
    output: str = ""
    stderr: str = ""
    last_line: str = ""  # Of its output, when the script ended.
    collectives: tuple[Collective, ...] | None = None  # None without Flight Recorder.
    is_cleaned_up: bool = False  # The script's threads and exit handlers have ended.
    peak_memory: int | None = None  # Bytes beyond what it held once torch was imported.


@dataclass(frozen=True)
class Observation:
    ranks: tuple[Rank, ...]
    out_of_time: bool = False
    blocked_seconds: float = 0  # How long every remaining rank had been blocked.
    trouble: str | None = None  # Why the launch gave no answer.
    keeper_was_killed: bool = False

    @property
    def failures(self) -> list[Rank]:
        """Return the ranks that failed before the script's end, the earliest first."""
        failed = [r for r in self.ranks if r.failed_at is not None and r.phase == "run"]
        return sorted(failed, key=lambda rank: rank.failed_at or 0)
