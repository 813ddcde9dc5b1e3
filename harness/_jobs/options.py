"""The options that describe a team's own job on the command line."""

import re
from collections.abc import Mapping, Sequence
from typing import Annotated

from pydantic import ValidationError
from typer import Option

from harness._base.errors import UsageError
from harness._base.schema import first_problem
from harness._jobs.settings import TrainingJob

# Lists, so that a second command is refused and not dropped.
JobCommand = Annotated[
    list[str] | None,
    Option("--job", metavar="COMMAND", help="Run your job on both sides. {out} is a new folder."),
]
ResumeCommand = Annotated[
    list[str] | None,
    Option("--job-resume", metavar="COMMAND", help="Resume it from {saved}, the other's {out}."),
]
Steps = Annotated[
    int | None,
    Option(metavar="N", help="Steps of the job to compare. Default: a minute's, at least 20."),
]
JobTimeout = Annotated[
    float | None, Option(metavar="SECONDS", help="For each run of the job. Default: an hour.")
]
MayWrite = Annotated[
    list[str] | None,
    Option(metavar="PATH", help="Let your job or tests change this file or folder."),
]
MaxSlowdown = Annotated[
    str | None, Option(metavar="N%", help="Exit 1 if the job's steps slow down by more.")
]
MaxMemoryGrowth = Annotated[
    str | None, Option(metavar="N%", help="Exit 1 if the job's peak memory grows by more.")
]
_OPTION_OF = {"run": "job", "resume": "job-resume", "timeout": "job-timeout"}


def chosen_jobs(
    run: Sequence[str],
    resume: Sequence[str],
    settings: Mapping[str, object],
    listed: Sequence[TrainingJob],
) -> list[TrainingJob]:
    """Return the job of the command line or else matrix.yaml's, with the given settings."""
    given = {key: value for key, value in settings.items() if value is not None}
    if len(run) > 1 or len(resume) > 1:
        raise UsageError("--job takes one job; list several under 'jobs' in matrix.yaml")
    if not run and (resume or (given and not listed)):
        raise UsageError(f"{_option('resume' if resume else next(iter(given)))} needs --job")
    commands = {"run": run[0] if run else "true", "resume": resume[0] if resume else None}
    try:
        job = TrainingJob.model_validate({"name": _name_of("".join(run)), **commands, **given})
    except ValidationError as error:
        problem = first_problem(error)
        raise UsageError(f"{_option(str(problem.location[0]))}: {problem.message}") from None
    changed = {key: getattr(job, key) for key in given}
    return [job] if run else [each.model_copy(update=changed) for each in listed]


def _name_of(command: str) -> str:
    """Name a job after its first script, such as train.py."""
    script = re.search(r"\b[A-Za-z0-9][A-Za-z0-9_-]{0,80}\.(py|sh)\b", command)
    return script[0] if script else "job"


def _option(key: str) -> str:
    return f"--{_OPTION_OF.get(key, key).replace('_', '-')}"
