import re

import pytest

from harness._authoring.symptoms import generic_match
from harness._catalogue.header import Symptom
from harness._logs.events import role_of
from harness._rules.diagnosis import diagnose
from harness._rules.observation import Observation, Raised, Rank
from harness._rules.peer_errors import EXAMPLES


def is_blamed_in_a_run(exception, message):
    failed = Rank(0, "raised", failed_at=0, chain=(Raised((exception, "Exception"), message),))
    return diagnose(Observation((failed, Rank(1, "hung")))).suspects == (0,)


@pytest.mark.parametrize("message", EXAMPLES)
def test_a_run_a_log_and_check_all_take_it_for_a_peers_error(message):
    assert not is_blamed_in_a_run("RuntimeError", message)
    assert role_of("RuntimeError", message) in ("timeout", "peer")
    assert generic_match(Symptom(raises="RuntimeError", match=re.escape(message)), "a.py", 2)


def test_another_librarys_lost_connection_is_the_ranks_own_failure():
    assert is_blamed_in_a_run("ConnectionResetError", "Connection reset by peer")
    assert role_of("ConnectionResetError", "Connection reset by peer") == "own"
