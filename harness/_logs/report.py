"""What a report or a log says. None stands for what it does not say."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal

from harness._rules.observation import Raised, Stack

StoppedBy = Literal[
    "memory", "time limit", "preemption", "node failure", "cancellation", "signal to launcher"
]


@dataclass(frozen=True)
class Cause:
    type: str | None = None  # The exception's class, without its module.
    signal: str | None = None
    hang: bool | None = None
    message: str | None = None
    ranks: tuple[int, ...] | None = None
    stack: Stack = ()
    status: int | None = None  # Set if an exit status is all that is known.
    # The text shows only ranks that waited or lost a peer, so `type`, `message` and `stack` are
    # a victim's, and `ranks` are those that the victims waited for.
    secondhand: bool = False
    after_last_line: bool = False  # Known for our own runs, and never from a log.
    reason: str | None = None  # The line that says why, if `message` does not start with that line.
    stopped_by: StoppedBy | None = None  # Set if the job was stopped from outside.
    vanished: bool = False  # A worker died, and the text gives no signal or status.


@dataclass(frozen=True)
class Failure:
    """An exception, death or stuck stack, whether or not it is the cause."""

    line: str  # The line that shows the failure.
    chain: tuple[Raised, ...] = ()  # The uncaught exception first. A log gives no base classes.
    signal: str | None = None
    stack: Stack = ()  # Of a crash, or of a rank that is stuck.
    is_cause: bool = False


@dataclass(frozen=True)
class Report:
    cause: Cause | None = None
    collateral_ranks: tuple[int, ...] | None = None
    world_size: int | None = None
    torch: str | None = None
    env: Mapping[str, str] = field(default_factory=dict)
    script: str | None = None
    fragments: tuple[str, ...] = ()  # The pieces of Python besides the script.
    failure_rate: float | None = None  # The share of runs that fail, if not all are said to.
    failures: tuple[Failure, ...] = ()  # Without collateral. The cause comes first.
    text: str = ""  # The distinct lines, without prefixes, stacks, the script and replies.
    several_ranks: bool = False  # The text shows that the job had more than one rank.
    abridged: bool = False  # Lines about errors were skipped in a long log.
    not_read: tuple[str, ...] = ()  # Each file of a folder that could not be read, and why.
