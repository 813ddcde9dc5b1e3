"""What launchers, shells and torch's C++ say about how ranks ended."""

import itertools
import re
import signal
from collections.abc import Callable, Iterator

from harness._logs import stops
from harness._logs.events import Event, Role, role_of
from harness._logs.prefixes import LogLine, Origin
from harness._logs.tracebacks import Tracebacks
from harness._rules.observation import Raised

_MAX_TASKS = 50_000
_SIGNAL_NAMES = {each.value: each.name for each in signal.Signals}
_SIGNAL_WORDS = {
    "Segmentation fault": "SIGSEGV",
    "Aborted": "SIGABRT",
    "Bus error": "SIGBUS",
    "Illegal instruction": "SIGILL",
    "Floating point exception": "SIGFPE",
    "Killed": "SIGKILL",
    "Out Of Memory": "SIGKILL",
    "Terminated": "SIGTERM",
}
_WORDS = f"(?P<words>{'|'.join(_SIGNAL_WORDS)})"
_CODE, _PID = r"(?P<code>-?\d{1,3})\b", r"(?P<pid>\d{1,10})"
_NAME, _LOCAL, _RANK = r"(?P<name>SIG[A-Z\d]+)", r"(?P<local>\d{1,6})", r"(?P<rank>\d{1,6})"
_DEATHS = [
    re.compile(pattern)
    for pattern in (
        rf"^\s*exitcode\s*: {_CODE} \(pid: {_PID}",  # torchrun's summary
        rf"failed \(exitcode: {_CODE}\)(?: local_rank: {_LOCAL}(?: \(pid: {_PID})?)?",
        rf"Signal \d+ \({_NAME}\) received by PID {_PID}",
        rf"process {_LOCAL} terminated with (?:signal {_NAME}|exit code {_CODE})",  # mp.spawn
        rf"exits with return code = {_CODE}",  # DeepSpeed
        rf"\[rank: {_RANK}\] Child process with PID \d+ terminated with code {_CODE}",  # Lightning
        rf"died with <Signals\.{_NAME}",
        rf"\*\*\* {_NAME} received at time=",  # Ray
        rf"process rank {_RANK} with PID \d+ on node \S+ exited on signal (?P<number>\d\d?)",
        rf"srun: error: .{{0,200}}?tasks? (?P<tasks>[\d,-]{{1,200}}): "
        rf"(?:{_WORDS}|Exited with exit code {_CODE})",
        rf"slurmstepd.{{0,200}}?{_WORDS}",
        rf"Fatal Python error: {_WORDS}",
        r"Caught signal (?P<number>\d\d?) \(",
        rf"(?:^|line \d+: +\d+ |^\[\d\]\+? +\d* *|Reason: +){_WORDS}(?: \(core dumped\)|$| {{3}})",
    )
]
_OTHERS: dict[Role, re.Pattern[str]] = {
    "vanished": re.compile(
        r"A worker died or was killed|The (?:actor|worker) died unexpectedly"
        r"|The actor is dead because its worker process has died|has been marked dead because"
        r"|Worker ?[Pp]roc \S{1,60} died unexpectedly|Worker \S{1,60} pid \d+ died"
        r"|Raylet is terminated\. Termination is unexpected"
    ),
    "loader": re.compile(r"ERROR: Unexpected [a-z -]{1,30} encountered in worker"),
    "trace": re.compile(r"^(?:srun|sbatch|slurmstepd): error: |NCCL WARN .{0,80}Connection closed"),
}
_WORKER_PID = re.compile(rf"Worker PID: {_PID}")
# For speed, lines with none of these skip the regexes.
_KEYWORDS = (
    *("rank", "exit", "ignal", "termina", "Process ", "what()", "pid=", "imeout", "imed out"),
    *("====", "atchdog", "Rank", "received at", "died", "dead", ": error: ", "in worker", "WARN "),
    "NCCL error",
    *_SIGNAL_WORDS,
    *stops.KEYWORDS,
)
_SUMMARY_RANK = re.compile(rf"\s*rank\s*: {_RANK} \(local_rank: {_LOCAL}\)")
_SPAWNED = re.compile(rf"-- Process {_LOCAL} terminated with the following error")
_RAY_WORKER = re.compile(rf"pid={_PID}\) world_rank={_RANK}")
_RAY_TASK = re.compile(rf"ray::.{{0,200}}?\(pid={_PID}")
_SENT = re.compile(rf"(?:Sending|Unable to shutdown) process {_PID} ")
_NATIVE = re.compile(r"(?:what\(\): +|watchdog thread terminated with exception: )(.+)")
_LOGGED = re.compile(r"\[[EF]\d{0,4} [^\]]{0,100}\] ((?:\[PG[^\]]{0,200} |\[)Rank \d+\].*)")
_BARE_NCCL_ERROR = re.compile(r"\s*+(NCCL error(?: in)?: .+)")
_SUBGROUP = re.compile(r"\[PG (?:ID )?[1-9]")


class Launchers:
    def __init__(self, emit: Callable[[Event], None]) -> None:
        self.rank_of_pid: dict[int, int | None] = {}  # None if two nodes have that pid.
        self.stopped_pids: set[int] = set()  # The launcher itself sent these a signal.
        self.starts_ranks = False  # Something other than srun started the ranks.
        self.several_nodes = False
        self.subgroup_timed_out = False
        self._emit = emit
        self._tasks_left = _MAX_TASKS

    def feed(self, line: LogLine, tracebacks: Tracebacks) -> bool:
        """Read a line, and tell whether the line comes from a launcher or from C++."""
        text = line.text
        if not any(word in text for word in _KEYWORDS):
            return False
        return (
            self._names_a_rank(line, tracebacks)
            or self._death(line, tracebacks)
            or self._native(line, tracebacks)
            or self._other(line)
        )

    def _names_a_rank(self, line: LogLine, tracebacks: Tracebacks) -> bool:
        text, origin = line.text, line.origin
        if found := _SUMMARY_RANK.match(text):
            tracebacks.origin = Origin(rank=int(found["rank"]))
            self.several_nodes |= found["rank"] != found["local"]
        elif found := _SPAWNED.search(text):
            tracebacks.origin = origin._replace(local=int(found["local"]))
        elif found := _SENT.search(text):
            self.stopped_pids.add(int(found["pid"]))
        elif found := _RAY_WORKER.search(text):
            self._note_pid(int(found["pid"]), int(found["rank"]))
        elif found := _RAY_TASK.search(text):
            tracebacks.origin = Origin(pid=int(found["pid"]))
        elif text.startswith("====") and not text.strip("="):
            tracebacks.origin = origin
        self.starts_ranks |= bool(found)
        return bool(found)

    def _note_pid(self, pid: int, rank: int) -> None:
        self.rank_of_pid[pid] = rank if self.rank_of_pid.get(pid, rank) == rank else None

    def _death(self, line: LogLine, tracebacks: Tracebacks) -> bool:
        found = next(filter(None, (pattern.search(line.text) for pattern in _DEATHS)), None)
        stop = stops.stop_in(line.text)
        if found is None and stop is None:
            return False
        said = {key: value for key, value in found.groupdict().items() if value} if found else {}
        if stop:
            said["number" if stop.signal.isdecimal() else "name"] = stop.signal
        code = int(said.get("code", 0))
        number = int(said.get("number", 0)) or (-code if code < 0 else code - 128)
        name = said.get("name") or _SIGNAL_WORDS.get(said.get("words", ""))
        name = name or _SIGNAL_NAMES.get(number)
        status = None if name else code
        numbers = {key: int(said[key]) for key in ("rank", "local", "pid") if key in said}
        origin = line.origin
        if found and numbers:  # The line is about the process it names, whoever wrote the line.
            rank = numbers.get("rank", tracebacks.origin.rank if found.re is _DEATHS[0] else None)
            origin = Origin(rank, numbers.get("local"), None, numbers.get("pid"), origin.place)
            self.starts_ranks = True
            if rank is not None and origin.pid is not None:
                self._note_pid(origin.pid, rank)
        tasks = list(itertools.islice(_tasks(said.get("tasks", "")), self._tasks_left))
        self._tasks_left -= len(tasks)
        for each in [Origin(task=task) for task in tasks] or [origin]:
            event = Event("death", each, line.text.strip(), signal=name, status=status)
            event.stopped_by = stop.by if stop else None
            self._emit(event)
        if "Fatal Python error" in line.text:
            tracebacks.crash = event
        return True

    def _other(self, line: LogLine) -> bool:
        for role, pattern in _OTHERS.items():
            found = pattern.search(line.text)
            if found and not line.text.endswith("Error: ", 0, found.start()):  # Not an exception.
                worker = _WORKER_PID.search(line.text)
                # Whoever reports a worker's death is not that worker.
                origin = Origin(pid=int(worker["pid"]) if worker else None)
                self._emit(Event(role, origin, line.text.strip()))
                return True
        return False

    def _native(self, line: LogLine, tracebacks: Tracebacks) -> bool:
        if "terminate called " in line.text and "what()" not in line.text:
            return True
        if "[PG " in line.text and "imeout" in line.text:
            self.subgroup_timed_out |= bool(_SUBGROUP.search(line.text))
        if found := _NATIVE.search(line.text):
            role = role_of("", found[1])
        elif found := _LOGGED.search(line.text):
            role = "alarm" if "watchdog hang" in found[1] else role_of("", found[1])
            if role == "own":  # Only logged: a fatal error would be thrown.
                if "NCCL error" not in found[1]:
                    return True
                role = "nonfatal"
        elif not tracebacks.in_exception and (found := _BARE_NCCL_ERROR.match(line.text)):
            role = "nonfatal"
        elif "Watchdog caught" in line.text and "Error: " not in line.text:
            found, role = re.search(r"((?:\[Rank \d+\] )?Watchdog caught.*)", line.text), "timeout"
        if found is None:
            return False
        aborts = "SIGABRT" if role == "own" else None
        event = Event(role, line.origin, line.text.strip(), [Raised((), found[1])], aborts)
        self._emit(event)
        if "NCCL error" in found[1]:
            tracebacks.unfinished_message = event
        return True


def _tasks(text: str) -> Iterator[int]:
    """Expand a list such as srun's "0-3,7"."""
    for first, last in re.findall(r"(\d{1,6})(?:-(\d{1,6}))?", text):
        yield from range(int(first), int(last or first) + 1)
