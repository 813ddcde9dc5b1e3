"""The messages by which a rank says that the trouble lies between ranks, not in its own code."""

import re
from typing import Literal

PeerError = Literal[
    "timeout",  # The rank waited in vain.
    "lost",  # The rank's connection to a peer broke.
    "alarm",  # The rank heard of a timeout. Every rank does, even the one that others wait for.
    "mismatch",  # The ranks called different collectives.
]

_GLOO = "[/pytorch/third_party/gloo/gloo/transport/tcp"
EXAMPLES = (
    f"{_GLOO}/pair.cc:534] Connection closed by peer [127.0.0.1]:18877",
    f"{_GLOO}/pair.cc:525] Read error [127.0.0.1]:18877: Connection reset by peer",
    f"{_GLOO}/unbound_buffer.cc:81] Timed out waiting 30000ms for recv operation to complete",
    f"{_GLOO}/unbound_buffer.cc:133] Timed out waiting 30000ms for send operation to complete",
    "Broken pipe",
    "Socket Timeout",
    "wait timeout after 30000ms, keys: /default_pg/0//cpu//0/1",
    "Timed out after 31 seconds waiting for clients. 1/2 clients joined.",
    "failed to recv, got 0 bytes",
    "[Rank 1] Watchdog caught collective operation timeout: WorkNCCL(SeqNum=7, OpType=ALLREDUCE, "
    "NumelIn=1, NumelOut=1, Timeout(ms)=600000) ran for 600035 milliseconds before timing out.",
    "NCCL error: remote process exited or there was a network error",
)
_PATTERNS: dict[PeerError, re.Pattern[str]] = {
    "timeout": re.compile(
        r"Watchdog caught collective operation timeout|Timed out (?:waiting|after|initializing)"
        r"|[Ss]ocket Timeout|wait timeout after|socket has timed out"
        r"|(?:failed to pass|timed out in|successfully reached) monitoredBarrier"
        r"|RendezvousTimeoutError|Operation timed out"
        r"|Timeout at NCCL work|Heartbeat monitor timed out|HCCL.{0,80}[Tt]ime(?:d )?out"
    ),
    "lost": re.compile(
        r"Connection (?:closed|reset) by (?:remote )?peer|Broken pipe|[Ff]ailed to recv"
        r"|Connection was likely closed|remote process exit|ncclRemoteError"
        r"|RendezvousConnectionError|RendezvousClosedError|Socket (?:unexpectedly )?closed"
        r"|communicator was aborted|Application timeout caused pair closure"
    ),
    "alarm": re.compile(
        r"watchdog got stuck|due to a collective timeout|dump signal from another rank"
    ),
    "mismatch": re.compile(r"mismatch between collectives|gloo::EnforceNotMet"),
}
# An HTTP client's "Connection reset by peer" is the rank's own failure.
_FROM_TORCH = re.compile(
    r"|RuntimeError|TimeoutError|Dist\w*Error|Rendezvous\w+|CheckpointException|IoException|Error"
)


def peer_error(message: str, exception: str = "") -> PeerError | None:
    """Return the kind of peer error that a message is, if any. `exception` is its class's name."""
    if not _FROM_TORCH.fullmatch(exception):
        return None
    text = f"{exception}: {message}"
    return next((kind for kind, pattern in _PATTERNS.items() if pattern.search(text)), None)
