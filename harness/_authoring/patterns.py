"""A regex for a message: its own words, with room for what differs from run to run."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from harness._authoring.redaction import Redactor

GAP = ".*"
MAX_PATTERN = 140
_MAX_LINE = 1000
_MAX_GAPS = 3  # Each gap multiplies what a search can cost.
_ENOUGH_CHARACTERS = 50  # After this many, the regex stops where a clause ends.
_INNER_EXCEPTION = re.compile(r"(?m)\n *[A-Za-z_][\w.]*(?:Error|Exception|Failed): +(\S.*)$")
_VARYING = re.compile(
    r"""(?P<gap>
        \x1b\[[\d;]*[A-Za-z] | \.{3,}                     # colour, and what a report leaves out
      | (?<=ASSERT\ FAILED\ )at\ .{1,300}?report\ a\ bug\ to\ PyTorch  # the same in every assert
      | \btensor\(.*                                      # values, with dtype and device
      | \[+[^\[\]\d]{0,200}\d[^\[\]]*(?:\]+|$)            # shapes, lists, [file.cc:12]
      | (?<![\w)>])[\w.~:-]{0,80}(?:[/\\][\w.+@%~=-]+)+/? # paths and URLs
      | \b0x[\da-fA-F]+ | \b(?=[a-f]*\d)(?=\d*[a-f])[\da-f]{7,}(?:-[\da-f]{4,})*\b | \btmp\w{6,}
      | -?\d[\d.e+-]*(?:[,;:x]\ ?-?\d[\d.e+-]*)+          # numbers in a row
      | \d[\d.]*\ ?(?:[KMGT]i?B|bytes)\b
      | [^\x20-\x7e\s]+                                   # forums curl quotes
    )
    | (?P<rank>(?<=[Rr]ank)\d+|(?<=[Rr]ank[ =])\d+)
    | (?P<real>(?<![\w.])-?(?:\d+(?:\.\d+)+(?:e[-+]?\d+)?|\d+e[-+]?\d+|\d+\.(?=[,)])|nan\b|inf\b))
    | (?P<whole>(?:(?<![\w-])-|(?<![^\W_]))\d+)
    | (?P<space>\s{2,}|[^\S\ ])
    """,
    re.VERBOSE,
)
_STANDS_FOR = {"gap": GAP, "rank": r"\d+", "real": r"\S+", "whole": r"-?\d+", "space": r"\s+"}


class _Piece(NamedTuple):
    regex: str
    is_literal: bool

    @property
    def is_word(self) -> bool:
        return self.is_literal and bool(re.search("[A-Za-z]", self.regex))


def main_line(message: str) -> str:
    """Return the line that says what happened, with the next line if the first ends in a colon."""
    if inner := _INNER_EXCEPTION.findall(message):  # Another process's exception, quoted.
        return str(inner[-1])[:_MAX_LINE].rstrip()
    found = re.match(r".*:[ \t]*\n\s*.*|.*", message.strip()[:_MAX_LINE])
    return found[0].rstrip() if found else ""


def message_pattern(message: str, redactor: Redactor) -> str | None:
    """Return a regex, or None if no word is the same in every run."""
    kept: list[_Piece] = []
    for piece in _pieces(main_line(message), redactor):
        if piece.regex == GAP:  # A gap swallows the punctuation and numbers on both sides.
            _drop_to_last_word(kept)
        elif kept and kept[-1].regex == GAP and not piece.is_word:
            continue
        if kept and _is_enough(kept, piece):
            break
        if kept or piece.is_word or piece.regex in "'\"":
            kept.append(piece)
    if not any(piece.is_word for piece in kept):
        return None
    if kept[-1].regex not in "'\"":  # Keep the quotes around a KeyError's key.
        _drop_to_last_word(kept)
    return "".join(piece.regex for piece in kept)


def escaped(text: str) -> str:
    """Escape like `re.escape`, but leave spaces and dashes readable."""
    return re.sub(r"[.^$*+?{}\[\]\\|()]", r"\\\g<0>", text)


def _is_enough(kept: list[_Piece], following: _Piece) -> bool:
    literal = "".join(piece.regex for piece in kept if piece.is_literal)
    ends_a_sentence = literal.endswith((r"\.", "!", ",")) and following.regex == " "
    return (
        (ends_a_sentence and len(literal) >= _ENOUGH_CHARACTERS)
        or sum(len(piece.regex) for piece in (*kept, following)) > MAX_PATTERN
        or sum(piece.regex == GAP for piece in (*kept, following)) > _MAX_GAPS
    )


def _drop_to_last_word(pieces: list[_Piece]) -> None:
    while pieces and not pieces[-1].is_word:
        pieces.pop()


def _pieces(line: str, redactor: Redactor) -> Iterator[_Piece]:
    for start, end, _ in reversed(redactor.spans(line)):
        line = f"{line[:start]}\0{line[end:]}"  # \0 becomes a gap.
    position = 0
    for found in _VARYING.finditer(line):
        yield from _literal(line[position : found.start()])
        yield _Piece(_STANDS_FOR[str(found.lastgroup)], is_literal=False)
        position = found.end()
    yield from _literal(line[position:])


def _literal(text: str) -> Iterator[_Piece]:
    return (_Piece(escaped(word), is_literal=True) for word in re.findall(r"\w+|.", text))
