"""One thing that went wrong in a log, and its role in the failure."""

import re
from dataclasses import dataclass, field
from typing import Literal

from harness._logs.prefixes import Origin
from harness._logs.report import StoppedBy
from harness._rules.observation import Raised, Stack
from harness._rules.peer_errors import PeerError, peer_error

Role = Literal[
    "own",  # The rank itself went wrong.
    "timeout",  # The rank waited in vain.
    "alarm",  # The rank heard of a timeout, as every rank does, even the one at fault.
    "peer",  # The rank lost a peer.
    "stuck",  # A dump or Ctrl-C shows where the rank stood.
    "death",  # A signal or an exit status, reported by a launcher or a shell.
    "nonfatal",  # An exception that ended no rank, or one that prose mentions.
    "wrapper",  # A launcher's exception, which says only that a rank failed.
    "vanished",  # Ray or vLLM lost a worker, and does not know why.
    "loader",  # A DataLoader worker's last words, which explain its rank's exception.
    "trace",  # Too little to be a cause, such as a traceback that is cut off.
]

# A mismatch is left out, because its message names the cause.
_ROLES: dict[PeerError | None, Role] = {"timeout": "timeout", "lost": "peer", "alarm": "alarm"}
_WRAPPERS = {
    *("ChildFailedError", "ProcessRaisedException", "ProcessExitedException", "SignalException"),
    *("RayTaskError", "TrainingFailedError", "TuneError", "WorkerGroupError", "SystemExit"),
}
_LOST_WORKER = {
    *("ActorDiedError", "RayActorError", "ActorUnavailableError", "WorkerCrashedError"),
    *("NodeDiedError", "OwnerDiedError", "LocalRayletDiedError"),
}
_WORKER_STOPPED = re.compile(r"is killed by signal: (?:Terminated|Hangup|Interrupt)")
_LAUNCH_COMMAND = re.compile(r"Command '.{0,300}(?:python|torchrun|deepspeed)")
# Messages in which a rank gives its own number.
_OWN_RANK = re.compile(
    r"(?:on ranks\. Rank|all ranks, but Rank|receive grad for rank|[\[ ]Rank(?= \d+\])) (\d{1,6})"
)


@dataclass
class Event:
    role: Role
    origin: Origin
    line: str
    chain: list[Raised] = field(default_factory=list)  # The uncaught exception first.
    signal: str | None = None
    status: int | None = None
    stopped_by: StoppedBy | None = None
    stack: Stack = ()
    mixed_stack: bool = False  # The stack mixes several ranks' frames.
    position: int = 0  # The event's index among all events.
    file: int = 0
    steps_before: int = 0  # How many lines of training progress came before the event.
    in_reply: bool = False  # Posted by somebody other than the reporter.

    @property
    def message(self) -> str:
        return self.chain[0].message if self.chain else self.line

    @property
    def rank_in_message(self) -> int | None:
        found = _OWN_RANK.search(self.message)
        return int(found[1]) if found else None


def role_of(name: str, message: str) -> Role:
    if name in _WRAPPERS or (name == "CalledProcessError" and _LAUNCH_COMMAND.match(message)):
        return "wrapper"
    if name in _LOST_WORKER:
        return "vanished"
    if name == "KeyboardInterrupt":
        return "stuck"
    if _WORKER_STOPPED.search(message):  # A DataLoader worker, as the job is stopped.
        return "nonfatal"
    # Later lines may be another writer's. But NCCL gives its reason last.
    first = message.partition("\n")[0]
    words = message if "NCCL error" in first or "ncclUniqueId" in first else first
    return _ROLES.get(peer_error(words, name), "own")
