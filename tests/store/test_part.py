from pathlib import Path

import pytest

from harness._environments.matrix import Environment
from harness._launch.attempt import KEEPER_KILLED
from harness._rules.attempts import Trial
from harness._rules.measurement import Measurement
from harness._store.part import Part, Plan


@pytest.mark.parametrize(("reason", "answers"), [(KEEPER_KILLED, 0), ("still computing", 1)])
def test_a_whole_part_gives_no_answer_where_its_keeper_was_killed(reason, answers):
    plan = Plan.model_construct(repros={"a": ""}, environments=(Environment(torch="2.6.0"),))
    here = Measurement(environment="2.6.0", trial=Trial.without_running("error", reason))
    assert len(list(Part(Path(), plan, [("a", here)], is_whole=True).answers())) == answers
