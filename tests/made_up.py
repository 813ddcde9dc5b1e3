"""Run folders with chosen outcomes, for what no real run gives quickly: months, or a GPU."""

import os
import time

from harness._catalogue.discovery import ReproFile
from harness._rules.attempts import Evidence, RankSummary, Trial
from harness._rules.baseline import History
from harness._rules.measurement import Measurement
from harness._rules.result import Results, result_of
from harness._store.ledger_file import Build, Sighting
from harness._store.run_folder import RunFolder
from tests.support import PLATFORM

OUTCOMES = {"r": "reproduces", "p": "passes", "d": "differs", "s": "skipped", "e": "error"}


def folder_of(project, name):
    return RunFolder(project.folder / ".repro" / "runs" / name)


def save(project, run, repro, environment, outcome, *, was=None, log="", torch=None, **fields):
    """One result, where the reference is an earlier build that gave `was`."""
    folder = folder_of(project, run)
    file = ReproFile(project.catalogue / f"{repro}.py", project.catalogue)
    script = file.read()
    path = folder.path / environment / repro / outcome / "rank-0.log"
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(log)
    rank = RankSummary(rank=0, end="finished", log=str(path))
    here = Measurement(
        environment=environment,
        trial=Trial().plus(outcome, Evidence(reason=outcome, ranks=(rank,)), fresh=True),
        fingerprint=script.fingerprint,
        platform=PLATFORM,
        build=Build(torch=torch or environment, python="3.11.0"),
    )
    old = was and Sighting(outcome=was, build=Build(torch="1.0", python="3"), hits=0, attempts=1)
    history = History(before=(old,), reference=old) if old else History()
    result = result_of(file, script.header, here, history, ()).model_copy(update=fields)
    folder.save(result, here)
    return result


def finish(project, run, *, interrupted=False):
    folder_of(project, run).save_all(Results(current=None, interrupted=interrupted, results=()))


def nights(project, environment, **strips):
    """A night for each letter of the repros' strips."""
    for day, letters in enumerate(zip(*strips.values(), strict=True), start=1):
        run = f"nightly-202601{day:02}-030000"
        for repro, letter in zip(strips, letters, strict=True):
            if letter != "-":
                save(project, run, repro, environment, OUTCOMES[letter], torch=f"3.0.dev{day}")
        finish(project, run)


def age(folder, days):
    when = time.time() - days * 86_400
    for path in (folder, *folder.rglob("*")):
        os.utime(path, (when, when))
