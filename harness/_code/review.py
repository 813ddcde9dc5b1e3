"""What an upgrade touches in a team's code."""

import contextlib
import gc
import threading
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

from harness._base.errors import BrokenEnvironment
from harness._catalogue.repro import Repro
from harness._code.comments import Comments
from harness._code.files import Files, find_files
from harness._code.guards import Torch
from harness._code.names import is_torch
from harness._code.search import Search
from harness._code.touches import FailedImport, Unread, Vanished
from harness._code.triggers import touch_of
from harness._environments.builder import Builder, built_environments, name_of
from harness._environments.interpreter import locate
from harness._environments.matrix import Environment
from harness._environments.names import Answers, describe_names
from harness._rules.finding import Site, Touch


class Installed(NamedTuple):
    """One side of an upgrade."""

    name: str
    torch: str | None
    python: str | None  # None if the environment is not built.
    has_teams_packages: bool = False  # Otherwise it holds only what some repros need.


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


class Libraries(NamedTuple):
    """The libraries that the code imports, by how far they were compared."""

    compared: Sequence[str]
    only_before: Sequence[str]  # They build on torch, and the new side lacks them.
    not_compared: Sequence[str]  # A side lacks them.


class Review(NamedTuple):
    """What an upgrade touches in a team's code."""

    files: int
    touches: Mapping[str, Touch]  # By repro. Every other repro has no sign.
    vanished: Sequence[Vanished]
    imports: Sequence[FailedImport]
    libraries: Libraries
    comments: Comments
    why_names_are_unchecked: str | None
    unread: Sequence[Unread]
    left_out: Sequence[str]  # Virtual environments, copies of torch, and what git ignores.


class Code:
    """A team's code, read once for any number of upgrades."""

    def __init__(self, files: Files, repros: Sequence[Repro]) -> None:
        self._repros = repros
        triggers = [trigger for repro in repros for trigger in repro.header.trigger]
        self._search = Search(files, triggers)
        with _without_collections():
            self._search.read_all()
        self._described: dict[Installed, Answers] = {}

    def review(self, old: Installed, new: Installed) -> Review:
        why_unchecked = self._ask([old, new])
        before, after = (
            Answers() if why_unchecked else self._described.get(side, Answers())
            for side in (old, new)
        )
        search, torch = self._search, _torch(new, after)
        touches = {r.name: touch_of(r.header, search, torch, r.name) for r in self._repros}
        return Review(
            files=len(search.files.python),
            touches={name: touch for name, touch in touches.items() if touch},
            vanished=search.names.vanished(_torch(old, before), torch, before, after),
            imports=search.names.failed_imports(torch, before, after),
            libraries=self._libraries(before, after),
            comments=search.comments,
            why_names_are_unchecked=why_unchecked,
            unread=sorted(search.files.unread),
            left_out=search.files.left_out,
        )

    def _libraries(self, before: Answers, after: Answers) -> Libraries:
        asked = sorted({name.partition(".")[0] for name in self._search.asked} - {"torch"})
        compared = [name for name in asked if name in before.libraries and name in after.libraries]
        of_torch = {name for name, each in before.libraries.items() if each.needs_torch}
        only_before = sorted(of_torch.difference(compared))
        others = [name for name in asked if name not in (*compared, *only_before)]
        return Libraries(compared, only_before, others)

    def _ask(self, sides: Sequence[Installed]) -> str | None:
        """Ask both interpreters about the code's names, or return why that cannot be done."""
        everything = self._search.asked
        of_torch = set(filter(is_torch, everything))
        if not (everything if any(side.has_teams_packages for side in sides) else of_torch):
            return None
        if absent := [side.name for side in sides if not side.python]:
            sides_are = f"{' and '.join(absent)} {'are' if absent[1:] else 'is'}"
            return f"{sides_are} not installed here. An upgrade without --offline installs both"
        waiting, cancelled = [s for s in sides if s not in self._described], threading.Event()

        def describe(side: Installed) -> Answers:
            names = everything if side.has_teams_packages else of_torch
            return describe_names(str(side.python), names, cancelled)

        with ThreadPoolExecutor() as pool:
            try:
                self._described.update(zip(waiting, pool.map(describe, waiting), strict=True))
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


@contextlib.contextmanager
def _without_collections() -> Iterator[None]:
    """Keep Python from searching syntax trees for cycles, which costs a fifth of the time."""
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()


def _torch(side: Installed, answers: Answers) -> Torch:
    release = Torch.of(side.torch).release
    described = answers.names
    return Torch(release, lambda name: described[name].exists if name in described else None)
