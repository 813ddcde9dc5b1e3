"""Whether a failure that comes and goes is more frequent on one side than on the other."""

from math import comb
from typing import NamedTuple

# For each comparison of a failure that is equally frequent on both sides.
CHANCE_OF_A_FALSE_ALARM = 0.001


class Rate(NamedTuple):
    hits: int
    attempts: int

    def is_above(self, other: "Rate", chance: float = CHANCE_OF_A_FALSE_ALARM) -> bool:
        """Tell whether luck alone gives this side so many of the hits less often than `chance`.

        This is Fisher's exact test, one-sided. 9 of 30 is above 0 of 30, and 8 of 30 is not.
        """
        hits = self.hits + other.hits
        as_uneven = sum(
            comb(self.attempts, own) * comb(other.attempts, hits - own)
            for own in range(self.hits, hits + 1)
        )
        return as_uneven / comb(self.attempts + other.attempts, hits) < chance
