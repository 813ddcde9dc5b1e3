"""The libraries that an interpreter holds, and why one of them fails to import."""

from __future__ import annotations

import functools
import importlib.metadata
import importlib.util
import re
from typing import Any

from .exceptions import chain_of, describe_chain, stack_of

_INSTALLED = re.compile(r".*/(?:site|dist)-packages/(([^/.]+).*)")
_NEEDS_TORCH = re.compile(r"torch(?![\w.-])")


def distribution_of(package: str) -> dict[str, Any] | None:
    """Describe an installed library. What lies elsewhere may be the team's own code."""
    try:
        spec = importlib.util.find_spec(package)
    except (ImportError, ValueError):
        return None
    places = [spec.origin or "", *(spec.submodule_search_locations or ())] if spec else []
    if not any(map(_INSTALLED.match, places)):
        return None
    owners = [each for each, tops in _distributions() if package in tops]
    owners.sort(key=lambda each: str(each.metadata["Name"]).replace("-", "_").lower() != package)
    if not owners:
        return {"name": package}
    needs_torch = any(map(_NEEDS_TORCH.match, owners[0].requires or ()))
    name, version = owners[0].metadata["Name"], owners[0].version
    return {"name": name, "version": version, "needs_torch": needs_torch}


@functools.lru_cache(maxsize=None)
def _distributions() -> list[tuple[Any, set[str]]]:
    """Return each distribution with the packages that it installs."""
    return [
        (each, set(re.findall(r"(?m)^\w+(?=[/.]|$)", f"{listed}\n{each.read_text('RECORD')}")))
        for each in importlib.metadata.distributions()
        for listed in [each.read_text("top_level.txt")]
    ]


def comes_from_an_import(error: BaseException) -> bool:
    """Tell whether some module's code raised an error, which then is no mere lack of a name."""
    frames = (frame for link in chain_of(error) for frame in stack_of(link))
    return any(function == "<module>" for _, _, function in frames)


def failure_of(error: BaseException) -> dict[str, Any]:
    """Describe the error at the root of a failed import, and the library that it lies in."""
    root = error
    while root.__cause__ is not None and root.__cause__ in chain_of(error)[1:]:
        root = root.__cause__
    places = [f"{file}:{line}" for file, line, _ in stack_of(root)]
    if str(getattr(root, "path", "")).endswith(".so"):  # As for an undefined symbol.
        places.append(str(root.path))  # type: ignore[attr-defined]
    inside = [found for found in map(_INSTALLED.match, places) if found and found[2] != "torch"]
    described = describe_chain(root)[0]
    return {
        "error": f"{described['types'][0]}: {described['message']}",
        "types": describe_chain(error)[0]["types"],
        "place": inside[-1][1] if inside else None,
        "dies_in": distribution_of(inside[-1][2]) if inside else None,
    }
