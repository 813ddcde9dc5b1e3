"""Small pieces of wording."""

from collections.abc import Sequence


def counted(count: int, noun: str) -> str:
    return f"{count} {noun}{'s' * (count != 1)}"


def first_few(names: Sequence[str], count: int) -> str:
    return ", ".join(names[:count]) + ", ..." * (len(names) > count)
