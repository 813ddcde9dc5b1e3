"""A clock that runs fast or slow, for the runs that tell a job's times from its results.

A duration in a job's metrics can be the same in all of one release's runs, and differ on another.
Under this clock it differs between the first release's runs too, and so counts as noise.
"""

from __future__ import annotations

import os
import re
import sys
import time
from typing import Any, Callable

from .. import exceptions

_CLOCKS = ("time", "perf_counter", "monotonic", "process_time")
# Python and torch keep the real clock, since they set deadlines by it.
_KEEPS_TIME = re.compile(
    re.escape(os.path.dirname(os.__file__)) + r"/(?!(site|dist)-packages/|timeit)|.*/torch/"
)


def set_speed(speed: float) -> None:
    for name in (*_CLOCKS, *(f"{each}_ns" for each in _CLOCKS)) if speed != 1 else ():
        setattr(time, name, _Clock(getattr(time, name), speed))


class _Clock:
    """It is no function, since a class that keeps one would make a method of it."""

    def __init__(self, real: Callable[[], Any], speed: float) -> None:
        self._real, self._speed, self._began = real, speed, real()
        self.__name__ = real.__name__

    def __call__(self) -> Any:
        now, file = self._real(), sys._getframe(1).f_code.co_filename
        if _KEEPS_TIME.match(file) or exceptions.is_ours(file):
            return now
        return self._began + type(now)((now - self._began) * self._speed)
