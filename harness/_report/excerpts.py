"""Text and logs, cut to the size that a report can hold."""

import os
from pathlib import Path, PurePosixPath

from harness._base.terminal import printable
from harness._rules.attempts import RankSummary
from harness._rules.result import Result

MAX_LINE = 500
_LOG_HEAD = 4 << 10
_LOG_TAIL = 12 << 10


def clipped(text: str, limit: int = MAX_LINE) -> str:
    """Cut text to a limit, and spell out its control characters."""
    return printable(text if len(text) <= limit else f"{text[:limit]}…")


def log_of(folder: Path, result: Result, rank: RankSummary) -> str | None:
    """Return a log's head and tail, or None if it is not in the run's folder."""
    try:
        path = _find(folder.resolve(), result, rank.log or "")
        if path is None:
            return None
        with path.open("rb") as file:
            left_out = os.fstat(file.fileno()).st_size - _LOG_HEAD - _LOG_TAIL
            data = file.read(_LOG_HEAD)
            if left_out > 0:
                file.seek(left_out, os.SEEK_CUR)
                data += f"\n[{left_out} bytes left out]\n".encode()
            data += file.read(_LOG_TAIL)
    except (OSError, ValueError):
        return None
    return printable(data.decode(errors="replace").replace("\r\n", "\n").replace("\t", "    "))


def _find(folder: Path, result: Result, log: str) -> Path | None:
    """Find a log by the end of its path, since the folder may have been moved."""
    parts = PurePosixPath(log).parts
    shortest = len(PurePosixPath(result.environment, result.repro, "attempt", "log").parts)
    for start in range(len(parts) - shortest, -1, -1):
        path = folder.joinpath(*parts[start:])
        if path.is_file() and path.resolve().is_relative_to(folder):
            return path
    return None
