"""Printing. Whatever a repro or a log says stays text: no markup and no control codes."""

import re

import typer

from harness._base.words import Colour

_UNPRINTABLE = re.compile("[\x00-\x09\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


def printable(text: str) -> str:
    return _UNPRINTABLE.sub(lambda found: ascii(found[0])[1:-1], text)


def coloured(text: str, colour: Colour = None, *, bold: bool = False) -> str:
    """Return safe text for `typer.echo`, which drops the colour outside a terminal."""
    safe = printable(text)
    return typer.style(safe, fg=colour, bold=bold or None) if colour or bold else safe


def say(text: str = "", colour: Colour = None, *, bold: bool = False, err: bool = False) -> None:
    typer.echo(coloured(text, colour, bold=bold), err=err)
