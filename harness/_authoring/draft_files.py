"""The drafts that a search or a replay writes by itself."""

import itertools
import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from harness._authoring.draft import Draft
from harness._authoring.triggers import WHEN
from harness._catalogue.repro import ReproFile
from harness._catalogue.triggers import Trigger
from harness._code.review import fires_on_its_own_script
from harness._launch.scratch import scratch_folder

_MAX_NAME = 60


def with_triggers(draft: Draft, choices: Sequence[Sequence[tuple[str, ...]]]) -> str:
    """Return a draft's text with the first choice of triggers that fires on its own script.

    Each trigger is given as its patterns. Reading code cannot see a call such as `x[0]`.
    """
    with scratch_folder() as folder:
        for patterns in filter(None, choices):
            text = str(replace(draft, triggers=[Trigger(uses=p, when=WHEN) for p in patterns]))
            (path := folder / "draft.py").write_text(text, encoding="utf-8")
            if fires_on_its_own_script(ReproFile(path, folder).read()):
                return text
    return str(draft)


def save_draft(text: str, words: Sequence[str], folder: Path) -> Path:
    """Write a draft under a name made of some words. No other file is overwritten."""
    name = "_".join(re.findall(r"[a-z0-9]+", re.sub(r"\b(an?|the) ", "", " ".join(words).lower())))
    folder.mkdir(parents=True, exist_ok=True)
    for number in itertools.count(1):
        suffix = f"_{number}" if number > 1 else ""
        path = folder / f"{name[:_MAX_NAME].strip('_')}{suffix}.py"
        if not path.exists() or path.read_bytes() == text.encode():
            break
    path.write_text(text, encoding="utf-8")
    return path
