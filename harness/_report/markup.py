"""Text that stays text in Markdown."""

import re

from harness._base.terminal import printable

_SYNTAX = re.compile(r"[\\`*_\[\]<>|&~$#!]|^[-+=]")
_LIST_NUMBER = re.compile(r"^(\d+)([.)](?: |$))")
# GitHub finds mentions, references, addresses and emoji after it has undone every escape.
_LINK_START = re.compile(
    r"(?i)@(?=\w|\\_)|#(?=\d)|\bGH-(?=\d)|www(?=\.)|:(?=//\w|(?:[\w+-]|\\_)+:)"
)
_ZERO_WIDTH_SPACE = "&#8203;"


def markdown_text(words: str) -> str:
    """Escape text, and put it on one line so that it also fits a table's cell."""
    escaped = _SYNTAX.sub(r"\\\g<0>", " ".join(printable(words).split()))
    return _LINK_START.sub(rf"\g<0>{_ZERO_WIDTH_SPACE}", _LIST_NUMBER.sub(r"\1\\\2", escaped))


def markdown_code(words: str) -> str:
    """Fence text that is to be copied. The result does not fit a table's cell."""
    line = printable(words).replace("\n", "\\n")
    fence = "`" * (1 + max(map(len, re.findall("`+", line)), default=0))
    return f"{fence} {line} {fence}"
