"""Where a test failed, and which failures have one cause."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import PurePath

from harness._rules.observation import Frame
from harness._suites.rules.outcomes import Difference, Failure

_INSTALLED = re.compile(r".*/(?:site|dist)-packages/([^/.]+)")
# A failure in these is the caller's, or the upgrade's own.
_NO_LIBRARY = {"torch", "functorch", "torchgen", "_pytest", "pytest", "pluggy", "pytest_timeout"}
# What differs between two cases of one failure: paths of folders, addresses and numbers.
_CHANCE = re.compile(r"\S*/|0x[0-9a-f]+|(?<![A-Za-z_\d])-?\d[\d.]*(?:e[-+]?\d+)?")
_LIST_OF_NUMBERS = re.compile(r"#(?:[, x]+#)+")
_ASSERTIONS = {"AssertionError", "Failed"}


@dataclass(frozen=True)
class Folders:
    """Tells the team's own files from those of libraries."""

    own: Sequence[str]
    standard_library: str
    imported_from: Sequence[str]  # sys.path

    def library_of(self, file: str) -> str | None:
        if installed := _INSTALLED.match(file):
            return installed[1]
        if self._is_in_own_folder(file) or PurePath(file).is_relative_to(self.standard_library):
            return None
        entries = [each for each in self.imported_from if file.startswith(f"{each}/") and each]
        if not entries or "/_repro_agent/" in file:
            return None
        return PurePath(file).relative_to(max(entries, key=len)).parts[0].partition(".")[0]

    def site_of(self, failure: Failure) -> Frame | None:
        """Return the innermost line of the team's own code."""
        return next(filter(self._is_own, reversed(failure.stack)), None)

    def package_of(self, failure: Failure) -> str | None:
        """Return the innermost library between the team's own line and the failure."""
        for frame in reversed(failure.stack):
            if self._is_own(frame):
                break
            library = self.library_of(frame.file)
            if library and library not in _NO_LIBRARY and "/testing/" not in frame.file:
                return library
        return None

    def _is_own(self, frame: Frame) -> bool:
        if _INSTALLED.match(frame.file) or "/_repro_agent/" in frame.file:
            return False
        is_standard = PurePath(frame.file).is_relative_to(self.standard_library)
        return self._is_in_own_folder(frame.file) and not is_standard and ".py" in frame.file

    def _is_in_own_folder(self, file: str) -> bool:
        return any(map(PurePath(file).is_relative_to, self.own))


def cause_of(difference: Difference, folders: Folders) -> str:
    """Return a text that is equal for differences of one cause, in this run and in the next."""
    if not (failure := difference.failure):
        return f"{difference.change}: {_without_chance(difference.new.why_not_run or '')}"
    is_assertion = bool(failure.chain) and not _ASSERTIONS.isdisjoint(failure.chain[0].types)
    if failure.chain and not is_assertion:
        package = folders.package_of(failure) or ""
        return f"{difference.change}: {_without_chance(failure.summary)} {package}".strip()
    # An assertion, a crash or a hang says little, so its place has to tell it from another.
    what = failure.chain[0].types[0] if failure.chain else _without_chance(failure.summary)
    site = folders.site_of(failure)
    place = f"{PurePath(site.file).name}, {site.function}: {site.source}" if site else ""
    return f"{difference.change}: {what} in {place or _without_chance(failure.summary)}"


def _without_chance(text: str) -> str:
    return _LIST_OF_NUMBERS.sub("#", _CHANCE.sub("#", text))
