"""A team's jobs as a check: from a job's result to findings, and back to its JSON."""

import contextlib
import os
import re
from collections.abc import Sequence
from typing import Any

from harness._base.errors import BrokenEnvironment, UsageError
from harness._base.secrets import Secrets
from harness._calls.check import FAILS, PASSES, Calls
from harness._calls.recording import Recording
from harness._environments.targets import Target
from harness._jobs.check import check_job
from harness._jobs.rules.result import JobResult
from harness._jobs.rules.trust import Installation
from harness._jobs.settings import TrainingJob
from harness._jobs.wording import job_headline, job_items
from harness._match.known import KnownFailures
from harness._report.progress import ProgressBar
from harness._rules.finding import Checked, LossPoint, Side
from harness._runner.check import Upgrade

CHECK = "jobs"
# What differs between two runs of one failure: paths of folders, addresses and numbers.
_CHANCE = re.compile(r"\S*/|0x[0-9a-f]+|\d[\d.,]*(?:e[-+]?\d+)?%?")


class JobsCheck:
    def __init__(self, jobs: Sequence[TrainingJob]) -> None:
        for job in jobs:  # Now, and not after the repros have run.
            if not job.directory.is_dir():
                raise UsageError(f"job {job.name}: {job.directory}: no such folder")
        self._jobs = {f"{CHECK}:{job.name}": job for job in jobs}

    def subjects(self) -> Sequence[str]:
        return list(self._jobs)

    def run(self, subject: str, upgrade: Upgrade) -> Checked:
        job, sides = self._jobs[subject], (upgrade.old, upgrade.new)
        try:
            old, new = (installation(side, upgrade) for side in sides)
        except BrokenEnvironment as error:
            result = JobResult(
                name=job.name,
                command=Secrets(os.environ, job.run).hidden_in(job.run),
                current=upgrade.old.name,
                environment=upgrade.new.name,
                outcome="unanswered",
                reason=str(error),
            )
            return job_as_checked(result, *map(upgrade.side, sides))
        assert upgrade.folder
        known = KnownFailures(upgrade.repros, upgrade.results, upgrade.options.ledger)
        folder = upgrade.folder.job_folder(new.name, job.name)
        with contextlib.closing(Recording.beside(folder, None)) as recording:
            result = check_job(job, old, new, known, folder, ProgressBar(), recording)
            calls = Calls(
                recording, upgrade, lambda _: FAILS if result.outcome == "fails" else PASSES
            )
            ran = recording.lines_run() if result.outcome in ("agrees", "diverges") else {}
        checked = job_as_checked(
            result, *map(upgrade.side, sides), is_explained=bool(calls.differing)
        )
        return calls.added_to(checked, known, ran, trains_alike=result.outcome == "agrees")


def job_as_checked(job: JobResult, old: Side, new: Side, *, is_explained: bool = False) -> Checked:
    summary = job_headline(job)
    checked = Checked(
        check=CHECK,
        subject=f"{CHECK}:{job.name}",
        old=old,
        new=new,
        covered=f"job {job.name}",
        summary=summary,
        details=tuple(job_items(job, is_explained=is_explained)),
        losses=tuple(LossPoint.model_validate(dict(point)) for point in job.losses),
        step=job.step,
        data=job.model_dump(mode="json"),
    )
    for problem in job.problems:
        cause = f"{problem}: {_CHANCE.sub('', _reason_for(problem, job))}"
        fields = {"name": job.name, "cause": cause, "accepted": job.accepted}
        checked = checked.with_finding("breaks", summary, **fields)
    is_open = job.outcome == "unanswered" or (job.resume and job.resume.on_new != {"passes"})
    if is_open and not job.problems:
        return checked.with_finding("missing", summary, name=job.name)
    return checked


def job_as_json(checked: Checked) -> dict[str, Any]:
    """Return a job's JSON, with what the gate has decided about its findings."""
    standings = {finding.standing for finding in checked.own_findings}
    accepted = next((finding.accepted for finding in checked.own_findings), None)
    return {**(checked.data or {}), "accepted": accepted, "is_known": standings == {"told"}}


def _reason_for(problem: str, job: JobResult) -> str:
    if problem == "resume":
        return " ".join(each.reason for way, each in job.resume_findings.items() if way != "back")
    return job.reason if problem.startswith(job.outcome) else ""


def installation(target: Target, upgrade: Upgrade) -> Installation:
    found = upgrade.interpreter(target)
    if target.conflict:
        raise BrokenEnvironment(f"your packages do not install beside {target.name}")
    return Installation(target.name, found.executable, found.torch)
