"""torch's version numbers."""

import functools
from collections.abc import Iterable

from packaging.specifiers import SpecifierSet
from packaging.version import InvalidVersion, Version

LATEST = "latest"


def torch_version(text: str) -> str:
    """Return a version as torch spells it: 2.10 is 2.10.0."""
    if text.lower() == LATEST:
        return LATEST
    try:
        version = Version(text.removeprefix("=="))
    except InvalidVersion:
        raise ValueError(f"'{text}' is not a torch version; write one such as 2.13.0") from None
    base = version.base_version
    return base + ".0" * (3 - len(version.release)) + str(version).removeprefix(base)


@functools.cache  # A large report asks this millions of times.
def release_of(torch: str) -> Version:
    """Return a version without its label, such as `+cpu`, which does not order releases."""
    return Version(Version(torch).public)


def without_label(torch: str) -> str:
    """Drop a label such as `+cpu` from text that need not be a valid version."""
    return torch.partition("+")[0]


def admits(bound: SpecifierSet, torch: str) -> bool:
    """Tell whether torch is within a bound. A nightly counts as the release that it leads to."""
    return bound.contains(Version(torch).base_version, prereleases=True)


def answering_release(torch: str, recorded: Iterable[str]) -> str | None:
    """Return the recorded version that answers for a torch: the nearest of its minor release.

    Of two equally near versions, the earlier is chosen. Another minor release never is.
    """

    def numbers(version: str) -> tuple[int, ...]:
        return (*release_of(version).release, 0, 0)[:3]

    def distance(version: str) -> tuple[object, ...]:
        patches = abs(numbers(version)[2] - numbers(torch)[2])
        return patches, release_of(version) != release_of(torch), release_of(version)

    alike = (version for version in recorded if numbers(version)[:2] == numbers(torch)[:2])
    return min(alike, key=distance, default=None)
