"""The files to read, and the parts of a long log that are worth reading closely."""

import itertools
import os
import re
import sys
from collections import deque
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple, TextIO

from harness._base.errors import UsageError
from harness._logs.prefixes import Origin

STDIN = Path("-")
MAX_FILES = 20_000
_BLOCK = 16 << 10
_LINE_COST = 60  # Even a short line takes as long to read as this many characters.
_NOT_LOGS = {
    *(".py", ".pyc", ".sh", ".json", ".jsonl", ".yaml", ".yml", ".toml", ".csv", ".html", ".xml"),
    *(".pt", ".pth", ".ckpt", ".safetensors", ".distcp", ".pkl", ".npy", ".npz", ".png", ".jpg"),
    *(".bin", ".onnx", ".arrow", ".parquet", ".h5", ".db", ".so", ".wandb", ".pdf"),
}
_NOT_LOG_STARTS = (".", "events.out.tfevents.")
_PACKED = {".gz", ".tgz", ".bz2", ".xz", ".zst", ".lz4", ".zip", ".7z"}
# A rank in a log's path, as we, mpirun, submitit and torchrun's --log-dir put it, or a bare number.
_RANK_IN_PATH = re.compile(
    r"(?<![a-z])(?<!node.)(?<!local.)rank[-_.]?(?P<rank>\d{1,6})(?!\d)[^/]*(?:/std\w+(?:\.log)?)?$"
    r"|/attempt_\d+/(\d{1,6})/[^/]+$|/\d+_(\d{1,6})_log\.\w+$|/(\d{1,3})\.(?:log|err|out)$",
    re.IGNORECASE,
)
_SIGNS = (
    *(b"error", b"exception", b"traceback", b'file "', b"warning", b"fatal", b"terminat"),
    *(b"signal", b"segmentation", b"kill", b"abort", b"timeout", b"timed out", b"exit"),
    *(b"torch", b"world"),
)


class Source(NamedTuple):
    path: Path
    in_folder: bool = False

    @property
    def origin_in_name(self) -> Origin:
        if (found := _RANK_IN_PATH.search(f"/{self.path}")) is None:
            return Origin()
        number = int(found[found.lastindex or 0])
        return Origin(rank=number) if found["rank"] else Origin(local=number)


def find_sources(paths: Sequence[Path]) -> list[Source]:
    sources: dict[Path, Source] = {}
    for path in paths:
        if path != STDIN and not path.exists():
            raise UsageError(f"{path}: no such file or folder; give a log, a folder of logs or -")
        is_folder = path != STDIN and path.is_dir()
        files = list(itertools.islice(_logs_below(path), MAX_FILES + 1)) if is_folder else [path]
        if not files:
            raise UsageError(f"{path}: no log in this folder")
        sources |= {file: Source(file, is_folder) for file in files}
        if len(sources) > MAX_FILES:
            raise UsageError(f"more than {MAX_FILES:,} files; give the logs of one job")
    return list(sources.values())


def _logs_below(given: Path) -> Iterator[Path]:
    """Yield the logs, and the folders and links that cannot be read, so that they are named."""
    closed: list[OSError] = []
    for folder, subfolders, names in os.walk(given, onerror=closed.append):
        subfolders[:] = sorted(name for name in subfolders if not name.startswith("."))
        for name in sorted(names):
            path = Path(folder, name)
            is_log = not name.startswith(_NOT_LOG_STARTS) and path.suffix.lower() not in _NOT_LOGS
            if is_log and (os.path.isfile(path) or not os.path.exists(path)):  # A pipe would block.
                yield path
    yield from (Path(error.filename) for error in closed)


class Abridger:
    """Bounds the text that is parsed, whatever the size of the logs.

    There are four budgets: for the first blocks, then for blocks with a sign of trouble, then for
    blocks where such a line is new apart from its digits, and for the end of each file.
    """

    def __init__(self, files: int) -> None:
        self.abridged = False
        self._for_any, self._for_signs, self._for_new = 1 << 20, 5 << 20, 2 << 20
        self._for_each_end = (1 << 20) // max(files, 1)
        self._seen: set[bytes] = set()

    def blocks(self, source: Source) -> Iterator[str]:
        try:
            with open(
                sys.stdin.fileno() if source.path == STDIN else source.path,
                encoding="utf-8-sig",
                errors="replace",
                closefd=source.path != STDIN,
            ) as file:
                yield from self._select(_blocks(file, source))
        except OSError as error:
            raise UsageError(f"{source.path}: cannot read: {error.strerror}") from None

    def _select(self, blocks: Iterator[str]) -> Iterator[str]:
        held: deque[tuple[str, int, bool]] = deque()
        held_cost, follows = 0, False
        for block in blocks:
            cost = max(len(block), _LINE_COST * block.count("\n"))
            lowered = block.encode().lower()
            troubled = _has_sign(lowered)
            # A traceback may begin in the block before, and its message end in the next.
            before = held[-1][1] if held else 0
            wanted = self._wants(lowered, troubled, cost + before)
            if wanted or (follows and self._for_new > 0):
                self._for_new -= 0 if wanted else cost
                if held:
                    yield held.pop()[0]
                yield block
                self.abridged |= any(sign for _, _, sign in held)
                held.clear()
                held_cost = 0
            else:
                held.append((block, cost, troubled))
                held_cost += cost
                while held_cost > self._for_each_end:
                    _, dropped, sign = held.popleft()
                    held_cost -= dropped
                    self.abridged |= sign
            follows = wanted and troubled
        yield from (block for block, _, _ in held)

    def _wants(self, lowered: bytes, troubled: bool, cost: int) -> bool:
        if self._for_any > 0:
            self._for_any -= cost
            return True
        if not troubled:
            return False
        if self._for_signs > 0:
            self._for_signs -= cost
            return True
        if self._for_new <= 0:
            return False
        unseen = set(lowered.translate(None, b"0123456789").split(b"\n")) - self._seen
        if not _has_sign(b"\n".join(unseen)):
            return False
        self._seen |= unseen
        self._for_new -= cost
        return True


def _has_sign(lowered: bytes) -> bool:
    return any(sign in lowered for sign in _SIGNS)


def _blocks(file: TextIO, source: Source) -> Iterator[str]:
    """Yield blocks of whole lines. A line longer than a block is split."""
    block = file.read(_BLOCK)
    if source.path.suffix.lower() in _PACKED or "\0" in block[:256].strip("\0"):
        raise UsageError(f"{source.path}: not UTF-8 text; unpack it, or save it as UTF-8")
    while block:
        yield block + file.readline(_BLOCK)
        block = file.read(_BLOCK)
