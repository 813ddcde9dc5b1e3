"""When a test has hung, judged by how long it took in the first run."""

from typing import NamedTuple


class Limits(NamedTuple):
    blocked: float  # Seconds in which the test and its children use no CPU.
    busy: float  # Seconds in all.

    def are_passed(self, seconds: float, blocked_seconds: float) -> bool:
        return blocked_seconds > self.blocked or seconds > self.busy


def has_used_up_the_time(seconds: float, timeout: float) -> bool:
    """Tell whether the test that is running when a suite times out is to blame for the timeout."""
    return seconds > timeout / 2


def limits_for(usual_seconds: float | None) -> Limits:
    """Return a test's limits. One that has never ended may compute until the suite's timeout."""
    if usual_seconds is None:
        return Limits(300, float("inf"))
    # The two minutes are for a compiler whose cache is cold on one side only.
    return Limits(20 + 5 * usual_seconds, 120 + 20 * usual_seconds)
