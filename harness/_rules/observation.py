"""What the ranks of one attempt did."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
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
    barrier_ranks: tuple[int, ...] = ()  # The group's members, if a monitored_barrier raised it.


@dataclass(frozen=True)
class BackgroundError:
    """An exception that ended a thread, an exit handler or a destructor, but not the process."""

    chain: tuple[Raised, ...]
    phase: Phase
    source: Literal["thread", "daemon", "handler", "destructor"] = "thread"
    time: float = 0

    @property
    def fails_the_rank(self) -> bool:
        """Tell whether the error cut the script short. Python does not wait for a daemon."""
        return self.source == "thread" or (self.source == "daemon" and self.phase == "run")


@dataclass(frozen=True)
class Collective:
    """An entry of torch's Flight Recorder."""

    group: str
    sequence: int
    operation: str
    done: bool


@dataclass(frozen=True)
class Position:
    """Where a running process stands."""

    stacks: Mapping[int, Stack]  # By the kernel's id of each thread. The main one's is the pid.
    counters: Sequence[int]  # Of the collectives that each group has begun.
    pending: Sequence[str]  # The backends that have a collective under way.
    our_thread: int  # The id of the agent's thread, which reports the position.


@dataclass(frozen=True)
class Rank:
    rank: int
    end: End  # When we ended it, a `hung` rank was blocked and a `stopped` one was computing.
    phase: Phase = "run"  # `exit` once the rank has run the script's last line.
    failed_at: float | None = None  # Set if the rank raised, was signalled or exited.
    chain: tuple[Raised, ...] = ()
    background_errors: tuple[BackgroundError, ...] = ()
    signal: str | None = None
    status: int | None = None
    stack: Stack = ()
    thread_stack: Stack = ()  # Of a thread that the rank waits for after its last line.
    output: str = ""
    stderr: str = ""
    last_line: str = ""  # The last line of output when the script ended.
    collectives: tuple[Collective, ...] | None = None  # None without Flight Recorder.
    is_cleaned_up: bool = False  # The script's threads and exit handlers have ended.
    peak_memory: int | None = None  # Bytes beyond what the rank held after importing torch.
    skip_reason: str | None = None  # Set if the script ran tests, and all were skipped.
    note: str | None = None  # A doubt about whether the script ran all its code.
    in_thread: bool = False  # See `failures`.

    @property
    def failures(self) -> list["Rank"]:
        """Return the failures before the script's end, each as a Rank, even a thread's."""
        own = replace(self, background_errors=())
        in_threads = [
            replace(
                own,
                end="raised",
                phase="run",
                failed_at=error.time,
                chain=error.chain,
                stack=error.chain[0].stack,
                signal=None,
                status=None,
                in_thread=True,
            )
            for error in self.background_errors
            if error.fails_the_rank
        ]
        has_failed = self.failed_at is not None and self.phase == "run"
        return [*in_threads, own] if has_failed else in_threads

    @property
    def failed_late(self) -> bool:
        """Tell whether the rank hung, crashed or raised after the script's last line."""
        raised = any(error.source != "destructor" for error in self.background_errors)
        return self.phase == "exit" and (self.end != "finished" or raised)


@dataclass(frozen=True)
class Observation:
    ranks: tuple[Rank, ...]
    out_of_time: bool = False
    blocked_seconds: float = 0  # How long every remaining rank had been blocked.
    trouble: str | None = None  # Why the launch gave no answer.
    keeper_was_killed: bool = False
    full_disk: str | None = None  # The temporary folder, if it ran out of room meanwhile.
    torch: str | None = None  # The version that the ranks imported.

    @property
    def failures(self) -> list[Rank]:
        """Return the failures of all ranks, the earliest first."""
        failed = [failure for rank in self.ranks for failure in rank.failures]
        return sorted(failed, key=lambda rank: rank.failed_at or 0)
