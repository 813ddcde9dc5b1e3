"""Small pieces of wording."""

import itertools
import math
import re
from collections.abc import Iterable, Sequence
from typing import Literal

Colour = Literal["red", "green", "yellow", "bright_black"] | None
# Some of torch's messages hold the terminal's colour codes.
COLOUR_CODE = re.compile(r"\x1b\[[\d;]*[A-Za-z]")


def counted(count: int, noun: str) -> str:
    return f"1 {noun}" if count == 1 else f"{count} {noun}s"


def first_few(names: Sequence[str], count: int) -> str:
    return ", ".join([*names[:count], "..."] if len(names) > count else names)


def shortened(line: str, length: int) -> str:
    return line if len(line) <= length else f"{line[:length]}..."


def as_spans(numbers: Iterable[int], dash: str) -> str:
    """List numbers in order, with three or more in a row as a span: "0, 2-5"."""
    rows = itertools.groupby(enumerate(sorted(numbers)), lambda pair: pair[1] - pair[0])
    spans = ([str(number) for _, number in row] for _, row in rows)
    return ", ".join(f"{s[0]}{dash}{s[-1]}" if len(s) > 2 else ", ".join(s) for s in spans)


def share(fraction: float) -> str:
    """Show a relative difference, as a percentage unless it is tiny."""
    if not math.isfinite(fraction):
        return "any amount"
    if fraction >= 0.001:
        return f"{fraction:.1%}" if fraction < 0.1 else f"{fraction:,.0%}"
    return f"{fraction:.0e}".replace("e-0", "e-") if fraction else "0"


def pair_of(old: float | None, new: float | None, names: tuple[str, str]) -> str:
    """Show two numbers with enough digits to tell them apart."""
    for digits in range(4, 10):
        shown = ["not finite" if each is None else f"{each:.{digits}g}" for each in (old, new)]
        if shown[0] != shown[1]:
            break
    return f"{shown[0]} on {names[0]}, {shown[1]} on {names[1]}"
