"""`--shard I/N`: which repros belong to which part."""

import re
from collections.abc import Iterable
from typing import NamedTuple

from harness._base.errors import UsageError

MAX_SHARDS = 1000


class Shard(NamedTuple):
    number: int  # From 1.
    total: int

    @classmethod
    def parse(cls, text: str) -> "Shard":
        found = re.fullmatch(r"\s*([0-9]{1,6})\s*/\s*([0-9]{1,6})\s*", text)
        if not found or not 1 <= int(found[1]) <= int(found[2]) <= MAX_SHARDS:
            raise UsageError(
                f"--shard {text}: write I/N, such as 2/4, with 1 <= I <= N <= {MAX_SHARDS}"
            )
        return cls(int(found[1]), int(found[2]))

    @classmethod
    def holding(cls, place: int, total: int) -> "Shard":
        """Return the shard that gets the repro at this place among the sorted names."""
        return cls(place % total + 1, total)

    def of(self, names: Iterable[str]) -> list[str]:
        """Return this shard's names. Dealing them out in turn spreads a slow area evenly."""
        return sorted(names)[self.number - 1 :: self.total]

    def __str__(self) -> str:
        return f"{self.number}/{self.total}"


def all_shards(total: int) -> list[Shard]:
    return [Shard(number, total) for number in range(1, total + 1)]
