"""One job on two releases: the result that its runs add up to."""

import contextlib
from pathlib import Path

from harness._base.files import shown
from harness._base.secrets import without_secrets
from harness._calls.recording import Recording
from harness._jobs.resuming import ResumeCheck
from harness._jobs.rules.result import JobResult, Resume
from harness._jobs.rules.trust import Installation
from harness._jobs.runner import JobRunner
from harness._jobs.settings import TrainingJob
from harness._jobs.training import TrainingCheck
from harness._match.known import KnownFailures
from harness._report.progress import Progress


def check_job(
    job: TrainingJob,
    old: Installation,
    new: Installation,
    known: KnownFailures,
    folder: Path,
    progress: Progress,
    recording: Recording | None = None,
) -> JobResult:
    with contextlib.closing(JobRunner(job, (old, new), folder, progress)) as runner:
        check = TrainingCheck(job, old, new, known, runner, recording)
        training = check.training()
        costs = check.costs() if training.outcome in ("agrees", "diverges") else {}
        resuming = ResumeCheck(check, diverges=training.outcome == "diverges")
        resumed = resuming.each_way() if job.resume else {}
    result = JobResult(
        name=job.name,
        command=job.run,
        current=old.name,
        environment=new.name,
        **training._asdict(),
        resume=Resume(**{way: each[0] for way, each in resumed.items()}) if resumed else None,
        resume_findings={way: finding for way, (_, finding) in resumed.items() if finding},
        costs=costs,
        touches=tuple(check.touches),
        warnings=tuple(check.new_warnings()),
        notes=tuple(check.notes()),
        logs=shown(folder),
    )
    return without_secrets(result, job.run, job.resume or "")
