"""Count the known silent changes that replayed calls name, and false findings in healthy jobs.

Each repro's script is the job, and the replay knows nothing of the catalogue.
"""

import argparse
import contextlib
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from shutil import copy, copytree

from devtools.environments import PROJECT, environment_named
from devtools.job_accuracy import HEALTHY
from devtools.timing import SCRIPTS, Figure
from harness._calls.drafts import write_draft
from harness._calls.recording import Recording
from harness._calls.replay import Replayed, replay
from harness._calls.wording import extent_of, summary_of
from harness._catalogue.discovery import read_repros
from harness._catalogue.header import OTHER_DRAWS
from harness._catalogue.repro import Repro
from harness._environments.builder import Builder
from harness._environments.interpreter import cpu_platform
from harness._jobs.rules.trust import Installation
from harness._jobs.runner import JobRunner
from harness._jobs.settings import TrainingJob
from harness._report.progress import Progress
from harness._rules.finding import Side
from harness._store.records import RecordStore

_PAIRS = [("2.3.1", "2.6.0"), ("2.6.0", "2.13.0"), ("2.13.0", "2.16.0")]
_LIBRARIES = ["transformers<5", "accelerate", "lightning", "setuptools"]
Sides = tuple[Installation, Installation]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=["silent", "healthy"])
    parser.add_argument("words", nargs="*", help="only those with one of these in their names")
    given = parser.parse_args()
    figures = (_silent if given.part == "silent" else _healthy)(given.words or [""])
    print(*figures, sep="\n")
    return int(not all(figure.holds for figure in figures))


def _silent(words: list[str]) -> list[Figure]:
    found: list[tuple[bool, list[bool]]] = []
    for pair in _PAIRS:
        sides = _built(pair, [])
        repros = [each for each in _silent_changes(*pair) if any(w in each.name for w in words)]
        with ThreadPoolExecutor(2) as pool:
            found += pool.map(_is_named, repros, [sides] * len(repros))
    named, drafts = [each for each, _ in found], [each for _, own in found for each in own]
    return [
        Figure(f"share named, of {len(named)}", sum(named) / len(named), ">", 0.89),
        Figure(f"drafts that are missing or wrong, of {len(drafts)}", drafts.count(False), "<", 1),
    ]


def _silent_changes(old: str, new: str) -> Iterator[Repro]:
    store = RecordStore()
    for repro in read_repros([PROJECT / "repros"]):
        header, records = repro.header, store.records_for(repro).valid_on(cpu_platform())
        outcomes = [records[name].outcome for name in (old, new) if name in records]
        is_silent = "silent" in header.tags and OTHER_DRAWS not in header.tags
        if is_silent and header.ranks == 1 and outcomes == ["passes", "reproduces"]:
            yield repro


def _is_named(repro: Repro, sides: Sides) -> tuple[bool, list[bool]]:
    """Tell whether a call of the repro differs, and whether each draft is right."""
    with tempfile.TemporaryDirectory() as name:
        (folder := Path(name, "job")).mkdir()
        copy(repro.file.path, folder / "job.py")
        calls = _replayed("python job.py", folder, sides)
        differing = [each for each in calls if each.kind in ("result", "gradient")]
        causes = {(each.call, each.kind): each for each in differing[::-1]}
        causes |= {(each.call, each.kind): each for each in differing if each.draft}
        drafts = [_has_a_right_draft(each, sides, folder) for each in causes.values()]
    is_named = bool(differing)  # The lines below show whether it is the right call.
    lines = [f"{each.site.line}: {summary_of(each)}" for each in causes.values()]
    heading = f"{'ok' if is_named else 'MISSED':<7}{repro.name}, drafts {drafts}"
    print(heading, *lines, sep="\n        ", flush=True)
    return is_named, drafts


def _has_a_right_draft(call: Replayed, sides: Sides, folder: Path) -> bool:
    if not call.draft:
        return False
    old, new = (Side(name=side.name, torch=side.torch) for side in sides)
    path = write_draft(call, call.draft, old, new, folder)
    ends = [subprocess.run([each.python, path], capture_output=True) for each in sides]
    return [each.returncode for each in ends] == [0, 1] and b"AssertionError" in ends[1].stderr


def _healthy(words: list[str]) -> list[Figure]:
    false = 0
    for pair in _PAIRS:
        sides = _built(pair, _LIBRARIES)
        for name, command in HEALTHY.items():
            if any(word in name for word in words):
                with tempfile.TemporaryDirectory() as folder:
                    jobs = copytree(SCRIPTS / "jobs", Path(folder, "jobs"))
                    calls = _replayed(command, jobs, sides)
                differing = [each for each in calls if each.kind in ("result", "gradient")]
                lines = {f"{each.caller} {summary_of(each)}" for each in differing}
                heading = f"{name}, {' to '.join(pair)}: {extent_of(calls)}"
                print(heading, *lines, sep="\n        ", flush=True)
                false += len(lines)
    return [Figure("findings in healthy jobs", false, "<", 1)]


def _built(pair: tuple[str, str], packages: list[str]) -> Sides:
    builders = (Builder(environment_named(name), extra=packages) for name in pair)
    old, new = (builder.provide(["numpy"]) for builder in builders)
    return (
        Installation(pair[0], old.executable, old.torch),
        Installation(pair[1], new.executable, new.torch),
    )


def _replayed(command: str, folder: Path, sides: Sides) -> list[Replayed]:
    job, logs = TrainingJob(name="job", run=command, steps=20, directory=folder), folder.parent
    with contextlib.closing(Recording(logs / "calls", {})) as recording:
        JobRunner(job, sides, logs / "logs", Progress()).record(sides[0], recording)
        return replay(recording, sides[0].python, sides[1].python)


if __name__ == "__main__":
    sys.exit(main())
