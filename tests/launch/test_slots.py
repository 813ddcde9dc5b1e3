import threading
from pathlib import Path

import pytest

from harness._base.errors import Cancelled
from harness._launch.job import Job
from harness._launch.slots import Slots


def job(ranks=2, gpus=False):
    return Job(Path(), ranks, 1, bool, gpus=gpus)


def is_admitted(first, second, *, first_is_busy):
    cancelled = threading.Event()
    slots = Slots(1, cancelled)
    with slots.hold(first) as set_busy:
        set_busy(first_is_busy)
        give_up = threading.Timer(0.5, cancelled.set)
        give_up.start()
        try:
            with slots.hold(second):
                return True
        except Cancelled:
            return False
        finally:
            give_up.cancel()


@pytest.mark.parametrize(
    ("first", "second", "busy", "admitted"),
    [
        (job(), job(), True, False),
        (job(), job(), False, True),
        (job(gpus=True), job(gpus=True), False, False),
        (job(ranks=64), job(), False, False),
    ],
)
def test_a_job_that_only_waits_holds_no_slot(first, second, busy, admitted):
    assert is_admitted(first, second, first_is_busy=busy) == admitted
