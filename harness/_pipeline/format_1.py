"""Opening what format 1 stored of jobs and searches: a file for each, and no answer."""

import json
from collections.abc import Iterator
from pathlib import Path

from pydantic import TypeAdapter

from harness._base.errors import UsageError
from harness._explore.findings import SUBJECT as SEARCH
from harness._explore.findings import failure_as_finding
from harness._explore.rules import FoundFailure
from harness._jobs.findings import job_as_checked
from harness._jobs.rules.result import JobResult
from harness._rules.finding import Checked, Finding, Side
from harness._rules.gate import Told
from harness._store.run_folder import NIGHTLY_FOLDER, RunFolder

_TOLD_JOBS, _TOLD_FAILURES = NIGHTLY_FOLDER / "jobs.json", NIGHTLY_FOLDER / "findings.json"


def checked_in_format_1(folder: RunFolder) -> Iterator[Checked]:
    for path in folder.job_files():
        yield _job(path)
    for path in sorted(folder.path.glob("explore/*/findings.json")):
        try:
            yield _search(path)
        except (OSError, ValueError, LookupError, TypeError):
            raise UsageError(f"{path}: damaged; delete it") from None


def told_in_format_1() -> Told:
    told: dict[str, list[Finding]] = {}
    # jobs.json names the jobs that had problems. Their causes are in the last night's folder.
    problems = json.loads(_TOLD_JOBS.read_bytes()) if _TOLD_JOBS.exists() else {}
    for folder in RunFolder.nights() if problems else ():
        for job in map(_job, folder.job_files()):
            breaks = [finding for finding in job.findings if finding.effect == "breaks"]
            if breaks and problems.get(f"{job.environment}/{breaks[0].name}"):
                told[job.item_of(breaks[0])] = breaks
    if _TOLD_FAILURES.exists():
        stored = TypeAdapter(dict[str, list[FoundFailure]])
        for new, failures in stored.validate_json(_TOLD_FAILURES.read_bytes()).items():
            told[f"{new}/{SEARCH}"] = [failure_as_finding(f, "current", new) for f in failures]
    return told


def _job(path: Path) -> Checked:
    try:
        job = JobResult.model_validate_json(path.read_bytes())
    except (OSError, ValueError):
        raise UsageError(f"{path}: damaged; delete it, and run that job again") from None
    return job_as_checked(job, Side(name=job.current), Side(name=job.environment))


def _search(path: Path) -> Checked:
    found = json.loads(path.read_bytes())
    old, new = Side(name=found["from"]), Side(name=found["to"])
    checked = Checked(check="explore", subject=SEARCH, old=old, new=new)
    for each in found["findings"]:
        details = [each["reason"], f"draft: {each['draft']}"]
        checked = checked.with_finding("breaks", each["summary"], details=details)
    if found["trouble"]:
        return checked.with_finding("missing", "the search ended early", details=[found["trouble"]])
    return checked
