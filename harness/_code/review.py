"""What an upgrade touches in a team's code."""

import threading
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

from harness._base.errors import BrokenEnvironment
from harness._base.versions import release_of
from harness._catalogue.repro import Repro
from harness._code.files import Files, find_files
from harness._code.guards import Torch
from harness._code.search import Search
from harness._code.touches import Unread, Vanished
from harness._code.triggers import touch_of
from harness._environments.builder import Builder, built_environments, name_of
from harness._environments.interpreter import Described, describe_names, locate
from harness._environments.matrix import Environment
from harness._rules.finding import Site, Touch


class Installed(NamedTuple):
    """One side of an upgrade."""

    name: str
    torch: str | None
    python: str | None  # None if the environment is not built.


def installed(environment: Environment, torch: str | None) -> Installed:
    """Return a side with its interpreter, if that exists already. Nothing is built."""
    python = environment.interpreter or str(Builder(environment).folder)
    if environment.interpreter or Builder(environment).is_built:
        return Installed(environment.name, torch, locate(python))
    return Installed(environment.name, torch, _same_release(environment))


def _same_release(environment: Environment) -> str | None:
    """Return an interpreter that has this release, though built with other packages or Python."""
    if environment.pinned is None or environment.index:  # The release does not fix the build.
        return None
    metadata = f"lib/*/site-packages/torch-{environment.pinned}.dist-info"
    folders = (each for each in built_environments() if name_of(each) == environment.name)
    return next((locate(str(each)) for each in folders if any(each.glob(metadata))), None)


class Review(NamedTuple):
    """What an upgrade touches in a team's code."""

    files: int
    touches: Mapping[str, Touch]  # By repro. Every other repro has no sign.
    vanished: Sequence[Vanished]
    why_names_are_unchecked: str | None
    unread: Sequence[Unread]
    left_out: Sequence[str]  # Virtual environments, and copies of torch.


class Code:
    """A team's code, read once for any number of upgrades."""

    def __init__(self, files: Files, repros: Sequence[Repro]) -> None:
        self._repros = repros
        triggers = [trigger for repro in repros for trigger in repro.header.trigger]
        self._search = Search(files, triggers)
        self._search.read_all()
        self._described: dict[str, Mapping[str, Described]] = {}  # By interpreter.

    def review(self, old: Installed, new: Installed) -> Review:
        why_unchecked = self._ask([old, new])
        before, after = (self._described.get(side.python or "", {}) for side in (old, new))
        search, torch = self._search, _torch(new, after)
        vanished = (
            []
            if why_unchecked
            else search.names.vanished(_torch(old, before), torch, before, after)
        )
        touches = {repro.name: touch_of(repro.header, search, torch) for repro in self._repros}
        return Review(
            files=len(search.files.python),
            touches={name: touch for name, touch in touches.items() if touch},
            vanished=vanished,
            why_names_are_unchecked=why_unchecked,
            unread=sorted(search.files.unread),
            left_out=search.files.left_out,
        )

    def _ask(self, sides: Sequence[Installed]) -> str | None:
        """Ask both interpreters about the code's names, or return why that cannot be done."""
        if not self._search.asked:
            return None
        if absent := [side.name for side in sides if not side.python]:
            sides_are = f"{' and '.join(absent)} {'are' if absent[1:] else 'is'}"
            return f"{sides_are} not installed here. An upgrade without --offline installs both"
        pythons = [str(side.python) for side in sides if side.python not in self._described]
        names, cancelled = self._search.asked, threading.Event()
        with ThreadPoolExecutor() as pool:
            try:
                answers = pool.map(lambda python: describe_names(python, names, cancelled), pythons)
                self._described.update(zip(pythons, answers, strict=True))
            except BrokenEnvironment as error:
                return str(error)
            finally:
                cancelled.set()
        return None


def fires_on_its_own_script(repro: Repro) -> bool:
    """Tell whether a trigger fires on the repro's script, run with its header's variables."""
    search = Search(find_files([repro.file.path]), repro.header.trigger)
    search.read_all()
    variables = "\n".join(f"{name}={value}" for name, value in repro.header.env.items())
    search.texts.add_text(Site(repro.shown_path, 0, 0), variables)
    return touch_of(repro.header, search, Torch(None)) is not None


def _torch(side: Installed, described: Mapping[str, Described]) -> Torch:
    # A nightly counts as the release that it leads to.
    release = release_of(release_of(side.torch).base_version) if side.torch else None
    return Torch(release, lambda name: described[name].exists if name in described else None)
