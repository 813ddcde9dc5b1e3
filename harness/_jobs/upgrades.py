"""The jobs of a run: which upgrades they are checked on, and where their results go."""

from collections.abc import Sequence
from dataclasses import replace
from threading import Event

from harness._base.errors import BrokenEnvironment, UsageError
from harness._base.files import write_output
from harness._base.options import Options
from harness._catalogue.repro import Repro
from harness._environments.targets import Target, current_and_candidates
from harness._jobs.check import check_job
from harness._jobs.known import JobCatalogue
from harness._jobs.rules.result import JobResult
from harness._jobs.rules.trust import Installation
from harness._jobs.settings import TrainingJob
from harness._pipeline.matrix import Matrix
from harness._report.progress import ProgressBar
from harness._rules.policy import Acceptance
from harness._runner.pytest_session import Finished
from harness._store.night import problems_of_last_night


def check_directories(jobs: Sequence[TrainingJob]) -> None:
    """Refuse a job's missing folder now, and not after the repros have run."""
    for job in jobs:
        if not job.directory.is_dir():
            raise UsageError(f"job {job.name}: {job.directory}: no such folder")


def prepare_sides(sides: Sequence[Target]) -> None:
    """Build the sides of an upgrade that runs no repros, and refuse one that is broken."""
    progress = ProgressBar()
    progress.begin(0)
    try:
        for side in reversed(sides):
            found = side.prepare((), Event(), progress.announce, temporary=False)
            if isinstance(found, BrokenEnvironment):
                raise UsageError(str(found))
    finally:
        progress.end()


def with_matrix_jobs(
    finished: Finished,
    matrix: Matrix,
    targets: Sequence[Target],
    repros: Sequence[Repro],
    options: Options,
) -> Finished:
    """Check matrix.yaml's jobs from `current` to each candidate."""
    if not matrix.jobs or finished.signalled:
        return finished
    current, chosen = current_and_candidates(matrix, targets)
    finished = check_upgrades(
        finished, matrix.jobs, current, chosen, repros, options, matrix.accept
    )
    write_output(options.json, finished.results.model_dump_json(indent=1))
    return finished


def check_upgrades(
    finished: Finished,
    jobs: Sequence[TrainingJob],
    old: Target,
    new: Sequence[Target],
    repros: Sequence[Repro],
    options: Options,
    accept: Sequence[Acceptance],
) -> Finished:
    """Check each job from `old` to each of `new`, alone on the machine, and add the results."""
    folder, signalled = finished.folder, False
    known = JobCatalogue(repros, finished.results.results, options.ledger)
    last_night = problems_of_last_night() if options.nightly else {}
    folder.begin()
    try:
        for target in new:
            sides = [_side(each, repros, options) for each in (old, target)]
            for job in jobs:
                result = _checked(job, (old.name, target.name), sides, known, finished)
                torch = target.interpreter.torch if target.interpreter else None
                reasons = [e.reason for e in accept if torch and e.covers(job.name, torch)]
                facts = {
                    "accepted": reasons[0] if reasons and result.problems else None,
                    "is_known": result.is_like(last_night.get(result.key, ())),
                }
                folder.save_job(result.model_copy(update=facts))
            target.free()
    except KeyboardInterrupt:
        signalled = True
    finally:
        for target in (old, *new):
            target.free()
    update = {
        "jobs": tuple(folder.jobs()),
        "interrupted": finished.results.interrupted or signalled,
    }
    results = finished.results.model_copy(update=update)
    folder.save_all(results)
    return replace(finished, results=results, signalled=signalled)


def _side(target: Target, repros: Sequence[Repro], options: Options) -> Installation | str:
    """Return an environment for a job, or why it cannot be used."""
    headers = [repro.header for repro in repros]
    found = target.prepare(headers, Event(), ProgressBar().announce, temporary=options.free)
    if isinstance(found, BrokenEnvironment):
        return str(found)
    if target.conflict:
        return f"your packages do not install beside {target.name}"
    return Installation(target.name, found.executable, found.torch)


def _checked(
    job: TrainingJob,
    names: tuple[str, str],
    sides: Sequence[Installation | str],
    known: JobCatalogue,
    finished: Finished,
) -> JobResult:
    old, new = sides
    if isinstance(old, Installation) and isinstance(new, Installation):
        folder = finished.folder.job_folder(new.name, job.name)
        return check_job(job, old, new, known, folder, ProgressBar())
    return JobResult(
        name=job.name,
        command=job.run,
        current=names[0],
        environment=names[1],
        outcome="unanswered",
        reason=next(each for each in sides if isinstance(each, str)),
    )
