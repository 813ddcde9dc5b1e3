"""The folder in which a team's command records its calls, and what the controller reads there."""

import json
import shutil
from collections import defaultdict
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from harness._agent.calls.exchange import CASES, EVENTS, SPENT
from harness._base.files import shown
from harness._launch.workspace import Workspace
from harness._rules.finding import Site, Touch


class Recording:
    """It holds the team's data and weights, so it is private, and `close` removes it."""

    def __init__(self, folder: Path, doubts: Mapping[str, Touch] | None) -> None:
        """Watch the lines of some doubts or, with None, every line of the team's code."""
        self.folder = folder.resolve()
        self.folder.mkdir(mode=0o700, parents=True)
        (self.folder / CASES).mkdir()
        (self.folder / SPENT).touch()
        self._lines: dict[str, list[int]] | None = None if doubts is None else defaultdict(list)
        for site in (site for touch in (doubts or {}).values() for site in touch.sites):
            assert self._lines is not None
            self._lines[str(Path(site.file).resolve())].append(site.line)

    @classmethod
    def beside(cls, logs: Path, doubts: Mapping[str, Touch] | None) -> "Recording":
        folder = logs.with_name(f"{logs.name}.calls")
        shutil.rmtree(folder, ignore_errors=True)  # Of a run that was killed, and is resumed.
        return cls(folder, doubts)

    def close(self) -> None:
        shutil.rmtree(self.folder, ignore_errors=True)

    def settings(self, workspace: Workspace, *, by_test: bool = False) -> dict[str, object]:
        """Return what the agent needs. With `by_test`, each test's calls count as distinct."""
        copy = workspace.protection["copy"]
        return {"folder": str(self.folder), "copy": copy, "lines": self._lines, "by_test": by_test}

    def events(self, kind: str) -> Iterator[dict[str, Any]]:
        for file in sorted(self.folder.glob(f"{EVENTS}.*")):
            yield from (each for each in read_lines(file) if each["event"] == kind)

    def compiled_in(self) -> set[str]:
        """Return the tests, or "" for a job, whose compiled code ran as written instead."""
        return {each["test"] for each in self.events("compiled")}

    def lines_run(self) -> dict[Site, set[str]]:
        """Return the watched lines that ran, with some of the tests that ran each."""
        tests = defaultdict(set)
        for each in self.events("ran"):
            tests[tuple(each["site"])].add(each["test"])
        return {site_of(place): names for place, names in tests.items()}


def site_of(place: Any) -> Site:
    return Site(shown(Path(place[0])), 0, place[1])


def read_lines(file: Path) -> list[dict[str, Any]]:
    """Read a file of JSON lines, whose writer may have been killed in the last of them."""
    return list(map(json.loads, file.read_bytes().split(b"\n")[:-1]))
