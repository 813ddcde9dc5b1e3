"""Searching a log with a repro's regex, which was written for the CPU's wording."""

import functools
import re
from typing import NamedTuple

from harness._base.words import shortened

_MAX_QUOTED = 300
_MAX_REWORDED = 200_000  # The failure is near the end of a long text.
# None of these adds or removes a line, so a line's number leads back to the log's own words.
_ON_CPU = [
    (re.compile(pattern), replacement)
    for pattern, replacement in (
        (r"\btorch\.(?:cuda|npu|xpu|mps)\.(?=(?:sparse\.)?\w+Tensor\b)", "torch."),
        (r"\b(?:CUDA|HIP|XPU|MPS|npu)(?=[A-Z]\w{1,15}Type\b)", "CPU"),
        (r"(Sparse|SparseCsr|Quantized|NestedTensor|Autograd|')(?:CUDA|HIP|XPU|MPS)\b", r"\1CPU"),
        (r", device='(?:cuda|npu|xpu|mps):\d+'", ""),
        (r"type='(?:cuda|npu|xpu|mps)', index=\d+", "type='cpu'"),
        (r"\b(?:cuda|npu|xpu|mps):\d+", "cpu"),
        (r"_cuda(?=\w*\" not implemented)", "_cpu"),
    )
]


class Found(NamedTuple):
    words: str  # What the regex matched.
    line: str  # The log's whole line in which the words begin.
    column: int
    is_first_line: bool

    def quoted(self, before: str = "") -> str:
        """Return the line, cut around the words. `before` goes ahead of a first line."""
        if self.column > _MAX_QUOTED // 2:
            return cut(f"...{self.line[self.column :]}")
        return cut(before + self.line if self.is_first_line else self.line)


def search(pattern: str, text: str) -> Found | None:
    """Find a pattern in the text as it is, or else in the text reworded for the CPU."""
    if match := re.search(pattern, text, re.MULTILINE):
        start, end = text.rfind("\n", 0, match.start()) + 1, text.find("\n", match.start())
        line = text[start : end if end >= 0 else None]
        return Found(match[0], line, match.start() - start, not start)
    reworded = _on_cpu(text)
    if reworded and (match := re.search(pattern, reworded, re.MULTILINE)):
        number = reworded.count("\n", 0, match.start())
        return Found(match[0], text[-_MAX_REWORDED:].split("\n")[number], 0, not number)
    return None


def cut(line: str) -> str:
    """Return a line that is short enough to print."""
    return shortened(line.strip(), _MAX_QUOTED)


@functools.lru_cache(maxsize=1024)  # Every repro asks about the same few texts.
def _on_cpu(text: str) -> str | None:
    """Return the end of the text in the CPU's wording, or None if no word changes."""
    reworded = end = text[-_MAX_REWORDED:]
    for pattern, replacement in _ON_CPU:
        reworded = pattern.sub(replacement, reworded)
    return reworded if reworded != end else None
