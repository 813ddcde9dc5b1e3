"""Lines that say a job was stopped from outside: for memory, by a scheduler or by a signal."""

import re
from typing import NamedTuple

from harness._logs.report import StoppedBy

# By Slurm, the kernel, Kubernetes, LSF, PBS and Ray. Not Ray's list of possible causes.
KILLED_FOR_MEMORY = (
    r"Detected \d+ oom[-_]kill event|tasks? [\d,-]{1,200}: Out Of Memory"
    r"|Exceeded (?:job|step) memory limit(?! at some point)|exceeded (?:virtual )?memory limit \("
    r"|(?<!\w)OUT_OF_ME(?:MORY|\+)(?![^ |,\n])"
    r"|[Oo]ut of memory: Kill(?:ed)? process \d+|oom-kill:constraint|OOMKilled(?!\W{1,4}false)"
    r"|TERM_MEMLIMIT|job killed: p?v?mem \S.{0,40} exceeded"
    r"|killed due to (?:memory pressure|the node running low on memory)"
)
# For speed, lines with none of these skip the regexes.
KEYWORDS = (
    *("oom", "OOM", "emory", "OUT_OF_ME", "TERM_", "job killed", "DUE TO", "CANCELLED"),
    *("ignal", "received SIG"),
)
_STOPS: dict[StoppedBy, re.Pattern[str]] = {
    "memory": re.compile(KILLED_FOR_MEMORY),
    "time limit": re.compile(r"DUE TO TIME LIMIT|TERM_RUNLIMIT|job killed: walltime"),
    "preemption": re.compile(r"DUE TO (?:PREEMPTION|JOB REQUEUE)|TERM_PREEMPT"),
    "node failure": re.compile(r"DUE TO NODE FAILURE"),
    "cancellation": re.compile(r"\*\*\* (?:JOB|STEP) \S{1,40} (?:ON \S{1,200} )?CANCELLED"),
}
_SIGNAL = r"(?:<?Signals\.)?(?P<signal>SIG[A-Z\d]{2,8}|\d\d?\b)"
_LAUNCHER_SIGNALLED = [
    re.compile(pattern)
    for pattern in (
        rf"Received {_SIGNAL}(?:: \d+>)? death signal",  # torchrun and accelerate
        rf"Process \d+ got signal: {_SIGNAL}",
        rf"Main process received {_SIGNAL}",  # DeepSpeed
        rf"mpi(?:run|exec): Forwarding signal {_SIGNAL} to job",
    )
]


class OutsideStop(NamedTuple):
    by: StoppedBy
    signal: str  # The signal's name or number.


def stop_in(text: str) -> OutsideStop | None:
    """Return what stopped the job, if this line says so."""
    for by, pattern in _STOPS.items():
        if pattern.search(text):
            return OutsideStop(by, "SIGKILL" if by == "memory" else "SIGTERM")
    found = next(filter(None, (pattern.search(text) for pattern in _LAUNCHER_SIGNALLED)), None)
    return OutsideStop("signal to launcher", found["signal"]) if found else None
