"""Which repros may stand for a wrong result that `repro explore` finds."""

import pytest

from harness._catalogue.repro import ReproFile
from harness._explore.known import could_fail
from harness._explore.rules import Case, Ending, Trial
from tests.support import WRONG_RESULT

CALL = 'trigger = {uses = "torch.topk()"}'
WITH_ARGUMENTS = 'trigger = {uses = "torch.topk(largest=False)"}'
WHEN_UNEVEN = 'trigger = {uses = "torch.topk()", when = "the shards are uneven"}'


@pytest.mark.parametrize(
    ("keys", "code", "traits", "expected"),
    [
        (CALL, "", [], False),
        (CALL, "uneven = 1", ["uneven"], False),
        (WITH_ARGUMENTS, "", [], True),
        (WITH_ARGUMENTS.replace("topk", "sort"), "", [], False),
        (WITH_ARGUMENTS, "", ["uneven"], False),
        (WITH_ARGUMENTS, "uneven = 1", ["uneven"], True),
        (WHEN_UNEVEN, "", ["uneven"], True),
        (WHEN_UNEVEN, "", ["uneven", "bfloat16"], False),
    ],
)
def test_a_repro_must_describe_the_case_and_have_every_trait(project, keys, code, traits, expected):
    path = project.add("known", f"{WRONG_RESULT}\n{keys}", code)
    trial = Trial(
        family="dtensor",
        call="torch.topk",
        case=Case(code="pass", traits=traits),
        before=Ending(outcome="right"),
        after=Ending(outcome="wrong"),
    )
    assert could_fail(ReproFile(path, project.catalogue).read(), trial) == expected
