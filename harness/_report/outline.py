"""An answer with its sections, written for a terminal or as Markdown."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from harness._base.terminal import coloured, printable
from harness._base.words import Colour, shortened
from harness._report.markup import markdown_code, markdown_text
from harness._rules.finding import Section

_MAX_LINE = 400
# GitHub drops a summary of more than 1 MiB. These shares, in bytes, leave room for the grid.
_ROOM_FOR_A_SECTION, _ROOM_FOR_ALL_SECTIONS = 80_000, 480_000


class Outline(NamedTuple):
    headline: str
    colour: Colour
    lead: Sequence[str]  # What was asked, and what to do next.
    sections: Sequence[Section]


def as_text(page: Outline, *, verbose: bool = False, headline_last: bool = False) -> str:
    top = [coloured(page.headline, page.colour, bold=True), *map(_cut, page.lead)]
    blocks = [list(_lines(each)) for each in page.sections if verbose or not each.is_minor]
    return "\n\n".join(map("\n".join, [*blocks, top] if headline_last else [top, *blocks]))


def _lines(section: Section) -> Iterator[str]:
    yield coloured(section.title, section.colour, bold=True)
    for item in section.items:
        yield f"  {_cut(item.text)}"
        yield from (f"      {_cut(detail)}" for detail in item.details)


def as_markdown(page: Outline, level: int = 2, *, verbose: bool = False) -> str:
    """Return the Markdown, whose headline is a heading of this level."""
    top = [f"{'#' * level} {_text(page.headline)}\n", *(f"\n{_text(line)}\n" for line in page.lead)]
    sections = (_section(each, level + 1) for each in page.sections if verbose or not each.is_minor)
    return "".join([*top, *within(_ROOM_FOR_ALL_SECTIONS, sections)])


def _section(section: Section, level: int) -> str:
    items = (
        f"- {_text(item.text)}\n"
        + "".join(f"  - {_text(detail)}\n" for detail in item.details)
        + (f"  - rerun: {markdown_code(item.rerun)}\n" if item.rerun else "")
        for item in section.items
    )
    text = "".join(within(_ROOM_FOR_A_SECTION, items))
    return f"\n{'#' * level} {_text(section.title)}\n\n{text}"


def within(room: int, pieces: Iterator[str]) -> Iterator[str]:
    """Yield pieces of Markdown until they would take more than this many bytes."""
    for piece in pieces:
        room -= len(piece.encode())
        if room < 0:
            yield "\n**The rest is left out, for size.** `repro report --html` has it.\n"
            return
        yield piece


def _text(words: str) -> str:
    return markdown_text(_cut(words))


def _cut(text: str) -> str:
    return shortened(printable(" ".join(text.split())), _MAX_LINE)
