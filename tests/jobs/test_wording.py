"""What the answer for a job says of the known failures that it touched."""

from harness._jobs.rules.result import JobResult, Touched
from harness._jobs.wording import job_items

FIX = Touched(
    repro="gloo/sums",
    title="It sums",
    certainty="maybe",
    sites=(),
    effect="fixes",
    is_silent=True,
    remedy="Divide",
)


def said(outcome, **fields):
    sides = {"current": "old", "environment": "new"}
    job = JobResult(
        name="j", command="c", outcome=outcome, reason="", touches=(FIX,), **sides, **fields
    )
    return {item.text: item.details for item in job_items(job)}


def test_a_silent_bug_that_is_fixed_may_explain_a_divergence_and_needs_no_remedy():
    line = "May touch gloo/sums, which new fixes: It sums"
    assert said("diverges", step=1, what="gradients")[line] == []
    assert line not in said("agrees")
