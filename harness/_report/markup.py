"""Text that stays text in Markdown."""

import re

from harness._report.terminal import printable


def markdown_text(words: str) -> str:
    """On one line, so that it also fits a table's cell."""
    return re.sub(r"([\\`*_\[\]<>|&~$#!])", r"\\\1", " ".join(printable(words).split()))
