"""From the results of repros to an exit status."""

import pytest

from harness._repros.check import check_environments, check_run
from harness._rules.gate import gate
from harness._rules.policy import Policy
from harness._rules.result import Results
from tests.made_up import save
from tests.support import WRONG_RESULT


@pytest.mark.parametrize(
    ("results", "strict", "status"),
    [
        ([("reproduces", "same"), ("skipped", "new")], False, 0),
        ([("passes", "better")], False, 0),
        ([("passes", "better")], True, 1),
        ([("reproduces", "worse"), ("error", "missing")], False, 1),
        ([("passes", "same"), ("error", "missing")], False, 3),
        ([("skipped", "same")], False, 3),
    ],
)
def test_exit_status(project, results, strict, status):
    project.add("a", WRONG_RESULT)
    saved = (save(project, "run", "a", "2.1.0", outcome, change=c) for outcome, c in results)
    run = Results(current=None, results=tuple(saved))
    checked = [*check_environments(run, "run"), check_run(run, "run")]
    assert gate(checked, Policy(strict=strict), {}).status == status
