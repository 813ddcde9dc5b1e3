"""The torch version, the world size and the variables. A stronger source beats an earlier one."""

import re
from collections.abc import Iterator

from harness._logs.failure_rates import NUMBER_WORDS, SOMETIMES, failure_rate_in

_MAX_VARIABLES = 200
_VERSION = (
    r"v?([12]\.\d{1,2}(?:\.\d{1,2})?(?:(?:a|b|rc|\.dev|\.post)\d{1,10}){0,3}"
    r"(?:\+\w[\w.]{0,40}\b)?)(?!\.?\d)"
)
_TORCH = r"(?<![\w/-])(?:py)?torch"
_STATED_VERSIONS = [
    re.compile(pattern, re.IGNORECASE)
    for pattern in (
        rf"{_TORCH}(?:[ _]version|\.__version__)(?: \([^)]{{1,20}}\))?"
        rf"[`*'\"]* ?(?:[:=]|\.{{3,}}) *[`*'\"]*{_VERSION}",
        rf"^[-*| ]*(?:\[(?:pip3?|conda)\] )?(?:py)?torch(?:==|[ |]{{2,}}|: +){_VERSION}",
    )
]
# `pip show` and Python's prompt give the version on the next line.
_ANNOUNCED = re.compile(r"Name: torch$|.*torch\.__version__\)?[\"']?$")
_ALONE = re.compile(rf"(?:Version: |')?{_VERSION}'?$")
_MOVED = re.compile(
    rf"(?:from {_TORCH}|{_TORCH} from) ?v?[\d.]{{3,9}}\S{{0,12}} to (?:{_TORCH} ?)?{_VERSION}", re.I
)
_SWAPPED = re.compile(
    rf"(?:removed|replaced|uninstalled|swapped) {_TORCH}\W{{1,3}}[\d.]{{3,9}}\S{{0,12}},? (?:and )?"
    rf"(?:put in|installed|with|by|for) (?:{_TORCH}\W{{1,3}})?{_VERSION}",
    re.IGNORECASE,
)
_MENTIONED = re.compile(rf"{_TORCH}(?: version)?(?: is|:)?(?: ?==? ?|[ -])?[`*]*{_VERSION}", re.I)
_CLAUSE = re.compile(r"[.;!?] |,? (?:but|while|whereas) ")
# A clause with one of these is about another run, or is torch's own advice.
_NOT_THIS_RUN = re.compile(
    r"(?<!not )(?<!n't )(?<!longer )\bwork(?:s|ed)\b|\b(?:fine|ok|okay|passes|fixed|differently"
    r"|no (?:problem|issue|error)s?|goes away|downgrad\w+|suggest\w*|tr(?:y|ied)|(?:re-?)run"
    r"|consider|please|should|could|requires?|required|deprecated|removed|starting|since|we changed"
    r"|or (?:later|newer|higher|above)|back on|teammate|colleague|haven't|for details)\b"
    r"|Warning|you have|compiled w|built (?:for|with|against)",
    re.IGNORECASE,
)
_NUMBER_WORDS = {word: number for word, number in NUMBER_WORDS.items() if 2 <= number <= 8}
_COUNT = rf"(?<![\w.-])(\d{{1,5}}|{'|'.join(_NUMBER_WORDS)})"
_DEVICES = re.compile(
    rf"{_COUNT}(?: ?[x*\u00d7] ?|[ -])(?:NVIDIA )?"
    r"(?:gpus?|processes|ranks|cards|[AHVB][1-9]00?s?)\b"
    r"(?P<each>.{0,20}?(?:each|per node|/node))?",
    re.IGNORECASE,
)
_NODES = re.compile(rf"{_COUNT}[ -](?:nodes|machines|hosts|servers)\b", re.IGNORECASE)
_STATED_SIZE = re.compile(
    r"(?<![\w-])(?<!local )(?<!parallel )world[_ ]?size['\"]?(?: ?[=:] ?| is | )(\d{1,6})\b"
    r"|Starting with (\d{1,6}) processes|MEMBER: \d+/(\d{1,6})",
    re.IGNORECASE,
)
_GROUP_SIZE = re.compile(r"connected peer ranks is : (\d{1,6})|NCCL INFO .{0,200}nranks (\d{1,6})")
_PER_NODE = re.compile(r"--(?:nproc[-_]per[-_]node|num[-_]gpus)[ =]+(\S+)")
_NODE_COUNT = re.compile(r"--(?:nnodes|num[-_]nodes)[ =]+(\S+)")
_IN_ALL = re.compile(r"(?:--num[-_]processes[ =]+|\bmpi(?:run|exec) .{0,80}?-np? )(\d{1,6})\b")
_CONFIGURED = re.compile(
    r"(?:\bnum_processes: |\bnprocs ?= ?|\bsrun .{0,80}?(?:-n ?|--ntasks[ =]))(\d{1,6})\b"
)
_NAME = (
    r"((?:TORCH|PYTORCH_|NCCL_|GLOO_|CUDA_|CUBLAS_|CUDNN_|HCCL_|OMP_|MKL_|MASTER_|USE_LIBUV)"
    r"[A-Z\d_]{0,60})"
)
_VALUE = r"""("[^"]{0,200}"|'[^']{0,200}'|[^\s"'`;)]{1,200})"""
_ASSIGNED = re.compile(rf"(?<![\w$]){_NAME}={_VALUE}")
_COMMAND = re.compile(
    r"\s*(?:(?:\S{1,80} ){0,2}\S{0,80}\$ |[%+!`-] ?)?(?:export |env |ENV |srun |docker |[A-Z_]+=)"
)
_IN_PROSE = re.compile(r"(?:(?<![Rr]un )with|using|I (?:have )?(?:set|use)) `?$|[`:] ?$")
_SET_IN_CODE = re.compile(
    rf"""^\s*os\.environ(?:\[|\.setdefault\()["']{_NAME}["'](?:\] ?=|,) ?("[^"]*"|'[^']*')"""
    rf"|NCCL INFO {_NAME} set by environment to (\S+)"
)
_SECRET = re.compile("TOKEN|SECRET|PASSW|_KEY")
_HANG = re.compile(
    r"\b(?:hang(?:s|ing)?|hung|freez(?:es|ing)|frozen?(?! (?:runpy|importlib|param|layer|weight))"
    r"|stuck|deadlock(?:s|ed)?|stall(?:s|ed)|never (?:returns|finishes)|blocks for ?ever)\b",
    re.IGNORECASE,
)
_DENIED = re.compile(r"\b(?:no|not|without|avoid|may|might|can|if)\b|n't|Warning", re.IGNORECASE)
_ABOUT_SIZE = ("world", "processes", "member", "ranks", "--", "mpi", "srun", "nprocs")
_ABOUT_DEVICES = ("gpu", "processes", "ranks", "cards", "00", "nodes", "machines")
_ABOUT_HANG = ("hang", "hung", "freez", "froze", "stuck", "deadlock", "stall", "never", "ever")


class Facts:
    def __init__(self) -> None:
        self.env: dict[str, str] = {}
        self.says_hang = False
        self.failure_rate: float | None = None
        self.nodes: int | None = 1  # None if there may be several.
        # By source, the most reliable first: 0 stated, 1 listed, 2 upgraded to, 3 mentioned.
        self._versions: dict[int, str] = {}
        # Likewise: 0 stated, 1 a launch command, 2 a group's size, 3 a setting, 4 GPUs in prose.
        self._sizes: dict[int, int] = {}
        self._per_node: int | None = None
        self._devices_each = self._version_is_next = False
        self._nodes_in_prose = 1

    @property
    def torch(self) -> str | None:
        return self._versions[min(self._versions)] if self._versions else None

    def world_size(self, highest_rank: int) -> int | None:
        sizes = dict(self._sizes)
        if self._per_node and self.nodes:
            sizes.setdefault(1, self._per_node * self.nodes)
        if 4 in sizes and (self._nodes_in_prose > 1 or self.nodes != 1):
            # "8 GPUs" on several nodes may mean on each.
            devices = sizes.pop(4)
            if self._devices_each and self._nodes_in_prose > 1:
                sizes[4] = devices * self._nodes_in_prose
        return next((size for _, size in sorted(sizes.items()) if size > highest_rank), None)

    def feed(self, text: str, *, is_prose: bool) -> None:
        """Read one line. Code and exception messages are not prose."""
        lowered = text.lower()
        if self._version_is_next and (found := _ALONE.match(text)):
            self._versions.setdefault(1, found[1])
        self._version_is_next = "torch" in lowered and bool(_ANNOUNCED.match(text))
        if "torch" in lowered and ("1." in text or "2." in text):
            self._read_version(text, is_prose)
        if any(word in lowered for word in _ABOUT_SIZE):
            self._read_size(text)
        if "_" in text and ("=" in text or "environ" in text):
            self._read_variables(text, is_prose)
        if self.failure_rate in (None, SOMETIMES):  # A figure beats a word.
            words = lowered if is_prose else lowered.partition("# ")[2]
            self.failure_rate = failure_rate_in(words) or self.failure_rate
        if not is_prose:
            return
        if any(word in lowered for word in _ABOUT_DEVICES):
            self._read_devices(text)
        if not self.says_hang and any(word in lowered for word in _ABOUT_HANG):
            self.says_hang = any(
                (found := _HANG.search(clause)) and not _DENIED.search(clause[: found.start()])
                for clause in _CLAUSE.split(text)
            )

    def _read_version(self, text: str, is_prose: bool) -> None:
        for strength, pattern in enumerate(_STATED_VERSIONS):
            if found := pattern.search(text):
                self._versions.setdefault(strength, found[1])
        if is_prose and (found := _SWAPPED.search(text)):
            self._versions.setdefault(2, found[1])
        if is_prose and 3 not in self._versions and _MENTIONED.search(text):
            for clause in _about_this_run(text):
                if found := _MOVED.search(clause) or _MENTIONED.search(clause):
                    self._versions.setdefault(3, found[1])
        elif is_prose and (found := _MOVED.search(text)) and "owngrad" not in text:
            self._versions.setdefault(2, found[1])

    def _read_size(self, text: str) -> None:
        if found := _STATED_SIZE.search(text):
            self._sizes.setdefault(0, int(found[found.lastindex or 0]))
        if found := _IN_ALL.search(text):
            self._sizes.setdefault(1, int(found[1]))
        if found := _GROUP_SIZE.search(text):
            size = int(found[1]) + 1 if found[1] else int(found[2])
            self._sizes[2] = max(size, self._sizes.get(2, 0))
        if found := _CONFIGURED.search(text):
            self._sizes.setdefault(3, int(found[1]))
        if self._per_node is None and (found := _PER_NODE.search(text)):
            self._per_node = _number(found[1])
        if found := _NODE_COUNT.search(text):
            self.nodes = _number(found[1])

    def _read_devices(self, text: str) -> None:
        if found := _NODES.search(text):
            self._nodes_in_prose = _number(found[1]) or 1
        if 4 not in self._sizes and _DEVICES.search(text):
            for clause in _about_this_run(text):
                if (found := _DEVICES.search(clause)) and (count := _number(found[1]) or 0) > 1:
                    self._sizes[4] = count
                    self._devices_each = bool(found["each"]) or "each" in clause
                    break

    def _read_variables(self, text: str, is_prose: bool) -> None:
        pairs = [(a or c, b or d) for a, b, c, d in _SET_IN_CODE.findall(text)]
        if _COMMAND.match(text):
            pairs += _ASSIGNED.findall(text)
        elif is_prose and _ASSIGNED.search(text):
            pairs += [
                (found[1], found[2].rstrip(".,"))
                for clause in _about_this_run(text)
                for found in _ASSIGNED.finditer(clause)
                if _IN_PROSE.search(clause[max(0, found.start() - 20) : found.start()])
            ]
        for name, value in pairs:
            if len(self.env) < _MAX_VARIABLES and not _SECRET.search(name) and "$" not in value:
                self.env.setdefault(name, value.strip("\"'"))


def _about_this_run(text: str) -> Iterator[str]:
    return (clause for clause in _CLAUSE.split(text) if not _NOT_THIS_RUN.search(clause))


def _number(word: str) -> int | None:
    word = word.strip("\"'`,.")
    return int(word) if re.fullmatch(r"\d{1,6}", word) else _NUMBER_WORDS.get(word.lower())
