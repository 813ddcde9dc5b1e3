"""A repro's outcomes on recent nights, as a strip of the history's letters, oldest first."""

import functools
import itertools
from collections.abc import Collection, Sequence

from harness._store.history import NOT_RUN, PastRun

NIGHTS_SHOWN = 30


class Strips:
    def __init__(
        self, past: Sequence[PastRun], repros: Sequence[str], platforms: Collection[str | None]
    ) -> None:
        self._past = past
        self._repros = repros
        self._platforms = platforms

    def of(self, environment: str) -> list[str]:
        """Return each repro's strip, which is empty for a repro that ran on no night."""
        nights = [self._night(run, environment) for run in self._past]
        strips = ["".join(letters) for letters in zip(*nights, strict=True)]
        return [
            strip if strip.strip(NOT_RUN) else "" for strip in strips or [""] * len(self._repros)
        ]

    def _night(self, run: PastRun, environment: str) -> list[str]:
        seen = {
            repro: letter
            for each in run.environments
            if each.name == environment and each.platform in self._platforms
            for repro, letter in zip(run.repros, each.outcomes, strict=True)
            if letter != NOT_RUN
        }
        return [seen.get(repro, NOT_RUN) for repro in self._repros]


@functools.cache
def flips(strip: str) -> int:
    """Count how often the outcome changed. A night with no answer changes nothing."""
    observed = [letter for letter in strip.lower() if letter in "rfpd"]
    return sum(one != other for one, other in itertools.pairwise(observed))


def is_unsteady(strip: str) -> bool:
    """Tell whether a repro was flaky or flipped twice. One flip is a regression or a fix."""
    return flips(strip) > 1 or strip != strip.lower()
