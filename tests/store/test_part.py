from pathlib import Path

import pytest

from harness._environments.matrix import Environment
from harness._rules.attempts import Attempt, Attempts
from harness._rules.measurement import Measurement
from harness._rules.observation import Observation
from harness._store.part import Part, PartPlan


@pytest.mark.parametrize(("killed", "answers"), [(True, 0), (False, 1)])
def test_a_finished_part_drops_an_attempt_whose_keeper_was_killed(killed, answers):
    plan = PartPlan.model_construct(repros={"a": ""}, environments=(Environment(torch="2.6.0"),))
    attempt = Attempt.of(
        Observation((), trouble="no answer", keeper_was_killed=killed), None, fresh=True
    )
    here = Measurement(environment="2.6.0", trial=Attempts().plus(attempt))
    assert len(list(Part(Path(), plan, [("a", here)], is_whole=True).answers())) == answers
