"""Tell a repro from other Python files, cheaply enough to do for every file that pytest sees."""

import io
import os
import re
import tokenize
from pathlib import Path

MAX_FILE_BYTES = 1 << 20
_REPRO_TABLE = re.compile(rb"#[ \t]*\[+[ \t]*tool\.repro\b", re.IGNORECASE)
_ANY_HEADER = re.compile(rb"#[ \t]*///[ \t]*script\b|" + _REPRO_TABLE.pattern, re.IGNORECASE)


def is_repro(path: Path, *, in_catalogue: bool) -> bool:
    """Tell whether a file is a repro. In a catalogue even a misspelt header counts."""
    marker = _ANY_HEADER if in_catalogue else _REPRO_TABLE
    try:
        with path.open("rb") as file:
            source = file.read(min(os.fstat(file.fileno()).st_size, MAX_FILE_BYTES))
    except OSError:
        return in_catalogue
    if not marker.search(source):
        return in_catalogue and b"\0" in source  # UTF-16, which Python cannot run.
    if marker.match(source):
        return True
    try:
        # A test may hold a repro's text in a string.
        return any(
            token.type == tokenize.COMMENT and marker.match(token.string.encode())
            for token in tokenize.tokenize(io.BytesIO(source).readline)
        )
    except (SyntaxError, ValueError, tokenize.TokenError):
        return True
