"""What one run of a job did."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

from harness._rules.observation import Collective, Position, Raised, Stack
from harness._rules.peer_errors import peer_error

Sketch = Sequence[float]  # A norm, and then numbers that are as far apart as their tensors are.
Kind = Literal[
    "batches",  # From a DataLoader.
    "inputs",  # Of the model.
    "rates",
    "losses",
    "norms",  # Of the gradients, before clipping.
    "gradients",
    "first_weights",
    "weights",
    "buffers",
]
End = Literal[
    "exited",
    "hung",
    "timed out",
    "stopped",  # By us, and its ranks then ran their `finally` and exit handlers.
    "lingered",  # We stopped it, but a rank did not get through those.
]


class Series(NamedTuple):
    """Names something that is recorded at every step, such as one parameter's gradient."""

    program: int  # A shell script may train several times.
    rank: int
    optimizer: int
    kind: Kind
    part: str


class Read(NamedTuple):
    path: str
    written: float
    by_torch: bool  # By torch.load, or as a distributed checkpoint.


@dataclass
class Process:
    """A process of a job that imported torch, and is no launcher."""

    host: str
    pid: int
    torch: str | None = None  # None in a fork.
    python: str | None = None
    rank: int = 0
    born: float = 0
    first_step_at: float | None = None
    steps: int = 0
    step_seconds: list[float] = field(default_factory=list)
    host_memory: int | None = None
    device_memory: int | None = None
    is_16_bit: bool = False
    # By optimizer, kind and part, and then by step.
    sketches: dict[tuple[int, Kind, str], dict[int, Sketch]] = field(default_factory=dict)
    names: dict[int, Sequence[str]] = field(default_factory=dict)  # Of parameters, by optimizer.
    streams: Mapping[str, float] = field(default_factory=dict)  # What one seed gives, by function.
    drew: set[str] = field(default_factory=set)  # The functions whose numbers we replaced.
    reads: list[Read] = field(default_factory=list)
    calls: list[Mapping[str, Any]] = field(default_factory=list)
    surroundings: Mapping[str, Any] | None = None
    # Such as "step of program 0": the same in every rank of a program, and in every run.
    programs: set[str] = field(default_factory=set)
    was_stopped: bool = False
    stopped_after: tuple[int, str] | None = None  # Such as (340, "step") or (25, "model call").
    lengths: Mapping[str, int] = field(default_factory=dict)  # Where later runs are to stop.
    is_held: bool = False  # It was stopped, has done all that it does at exit, and waits.
    has_ended: bool = False  # Python ran its exit handlers.
    raised: Raised | None = None
    stack: Stack = ()  # Where it hung.
    collectives: tuple[Collective, ...] | None = None
    fault: str | None = None  # A traceback from our own code.
    ended_at: float = 0
    position: Position | None = None
    is_stuck: bool | None = None  # None if it is gone, or on another host.
    # The rest is known only under `diagnose`.
    parent: int | None = None
    has_joined: bool = False  # It has called init_process_group.


@dataclass(frozen=True)
class JobRun:
    end: End
    status: int | None
    output: str
    processes: Sequence[Process]
    ended_at: float = 0
    longest_silence: float = 0  # Seconds between two signs of progress.
    longest_block: float = 0  # Seconds in which no process computed.

    @property
    def trainers(self) -> list[Process]:
        """Return the processes that took a step, in the order in which they started."""
        return sorted((each for each in self.processes if each.steps), key=lambda each: each.born)

    @property
    def steps(self) -> int:
        return max((each.steps for each in self.processes), default=0)

    @property
    def was_stopped(self) -> bool:
        return any(each.was_stopped for each in self.processes)

    @property
    def errors(self) -> list[Raised]:
        """Return the ranks' uncaught exceptions, which a shell script's status may hide."""
        raised = [each.raised for each in self.trainers or self.processes if each.raised]
        if self.was_stopped:  # A rank that we stop is lost to its peers.
            return [each for each in raised if not peer_error(each.message, each.types[0])]
        return raised

    @property
    def has_failed(self) -> bool:
        """Tell whether it crashed or hung. What a stop of ours does to its peers does not count."""
        if self.end in ("stopped", "lingered"):
            return bool(self.errors)
        if self.was_stopped and any(each.raised for each in self.processes):
            return bool(self.errors)
        return bool(self.errors or self.status or self.end in ("hung", "timed out"))

    @property
    def cut_short(self) -> int:
        """Count the ranks that did not get to Python's exit, and were not ended by us."""
        is_gone = self.end == "exited" and not any(each.raised for each in self.processes)
        return sum(
            not (each.has_ended or each.is_held or (each.was_stopped and not is_gone))
            for each in self.trainers
        )

    def by_place(self) -> dict[tuple[int, int], Process]:
        """Return the processes that took a step, by program and rank."""
        placed: dict[tuple[int, int], Process] = {}
        for process in self.trainers:
            program = sum(rank == process.rank for _, rank in placed)
            placed[program, process.rank] = process
        return placed

    def series(self) -> dict[Series, dict[int, Sketch]]:
        return {
            Series(program, rank, *key): steps
            for (program, rank), process in self.by_place().items()
            for key, steps in process.sketches.items()
        }
