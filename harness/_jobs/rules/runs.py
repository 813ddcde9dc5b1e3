"""What one run of a job did."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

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
    "updates",  # Its length, and those along the gradient and along the weights.
    "roundings",  # The most that rounding the weights can have added to an update.
    "first_weights",
    "weights",
    "buffers",
    # In the first step only: what each layer returns and is given, and the gradients of the two.
    "layers",
    "layer_inputs",
    "layer_gradients",
    "layer_input_gradients",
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


class Output(NamedTuple):
    """Names a tensor that a model returns outside the training steps."""

    program: int
    rank: int
    model: str
    path: str  # Such as ['logits'].


class SideError(NamedTuple):
    """An uncaught exception that did not end its process, or ended one that did not train."""

    where: str  # Such as "a thread".
    raised: Raised
    is_after_a_stop: bool = False


class Stored(NamedTuple):
    """A tensor, or a column of numbers, in a file."""

    sketch: Sketch
    shape: tuple[int, ...]
    not_finite: frozenset[str] = frozenset()  # Of "NaN" and "infinite".
    is_tensor: bool = True
    is_16_bit: bool = False
    is_whole: bool = False  # Whole numbers, such as predicted classes.


class FileKey(NamedTuple):
    """Names a file in every run, though its own name may hold a date or a score."""

    pattern: str
    place: int  # Among the files with that pattern.


class WrittenFile(NamedTuple):
    name: str
    entries: Mapping[str, Stored] | None = None  # None if it was not read.
    error: str | None = None  # Why it is not what its name says.
    digest: str | None = None  # Of a file that was not read.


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
    is_16_bit: bool = False  # In training, or in a process that does not train.
    evaluates_in_16_bits: bool = False
    group_ranks: set[tuple[int, int]] = field(default_factory=set)  # Each with its world size.
    backends: Mapping[str, str | None] = field(default_factory=dict)  # By the devices it used.
    # By model and path, and then by call.
    outputs: dict[tuple[str, str], dict[int, Sketch]] = field(default_factory=dict)
    first_output_at: float = 0
    has_other_threads: bool = False  # They call models, and what those return is not recorded.
    side_errors: list[SideError] = field(default_factory=list)
    # By optimizer, kind and part, and then by step.
    sketches: dict[tuple[int, Kind, str], dict[int, Sketch]] = field(default_factory=dict)
    names: dict[int, Sequence[str]] = field(default_factory=dict)  # Of parameters, by optimizer.
    streams: Mapping[str, float] = field(default_factory=dict)  # What one seed gives, by function.
    drew: set[str] = field(default_factory=set)  # The functions whose numbers we replaced.
    reads: list[Read] = field(default_factory=list)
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
    files: Mapping[FileKey, WrittenFile] = field(default_factory=dict)

    @property
    def trainers(self) -> list[Process]:
        """Return the processes that took a step, in the order in which they started."""
        return sorted((each for each in self.processes if each.steps), key=lambda each: each.born)

    @property
    def workers(self) -> list[Process]:
        """Return the processes that took a step or called a model."""
        return [each for each in self.processes if each.steps or each.outputs]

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
            for each in self.workers
            if each.steps or each.torch  # A fork that only evaluates has no exit handlers.
        )

    @property
    def is_16_bit(self) -> bool:
        return any(each.is_16_bit for each in self.processes)

    @property
    def has_16_bit_results(self) -> bool:
        return any(each.evaluates_in_16_bits for each in self.processes)

    def by_place(self) -> dict[tuple[int, int], Process]:
        """Return the processes that took a step, by program and rank."""
        return _by_place(self.trainers)

    def outputs(self) -> dict[Output, dict[int, Sketch]]:
        with_outputs = (each for each in self.processes if each.outputs)
        places = _by_place(sorted(with_outputs, key=lambda each: each.first_output_at))
        return {
            Output(*place, *key): calls
            for place, process in places.items()
            for key, calls in process.outputs.items()
        }

    def series(self) -> dict[Series, dict[int, Sketch]]:
        return {
            Series(program, rank, *key): steps
            for (program, rank), process in self.by_place().items()
            for key, steps in process.sketches.items()
        }


def _by_place(in_order: Sequence[Process]) -> dict[tuple[int, int], Process]:
    placed: dict[tuple[int, int], Process] = {}
    programs: Counter[int] = Counter()
    for process in in_order:
        placed[programs[process.rank], process.rank] = process
        programs[process.rank] += 1
    return placed
