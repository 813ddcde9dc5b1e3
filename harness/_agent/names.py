"""Say which of some dotted names this torch has, and which arguments each takes."""

from __future__ import annotations

import contextlib
import gc
import importlib
import inspect
import os
import sys
import warnings
from typing import Any

from .channel import Channel


def main(descriptor: int) -> None:
    channel = Channel(descriptor)
    if request := channel.receive():
        gc.disable()  # torch imports faster without garbage collection.
        warnings.simplefilter("ignore")
        importlib.import_module("torch")
        channel.send("described", names={name: _describe(name) for name in request["names"]})
    os._exit(0)


def _describe(name: str) -> dict[str, Any]:
    words = name.split(".")
    if "__main__" in words:  # Importing it would run a program.
        return {}
    found: Any = sys.modules["torch"]
    for count in range(2, len(words) + 1):
        path = ".".join(words[:count])
        if count < len(words) and isinstance(getattr(type(found), words[count - 1], 0), property):
            return {}  # A property's value depends on the moment, as Inductor's `V.graph` does.
        try:
            found = _step(found, path, words[count] if count < len(words) else None)
        except ModuleNotFoundError as error:
            is_torchs = f"{path}.".startswith(f"{error.name}.")
            # Otherwise some other package is missing here, which says nothing of the name.
            return {"exists": False, "missing": path} if is_torchs else {}
        except AttributeError:
            return {"exists": False, "missing": path}
        except BaseException:
            return {}
    return {"exists": True, "is_module": inspect.ismodule(found), **_signature(found)}


def _step(owner: Any, path: str, next_word: str | None) -> Any:
    """Return an attribute or a submodule, which a package may hide behind one of its objects."""
    parent, _, word = path.rpartition(".")
    if parent not in sys.modules:
        return getattr(owner, word)
    with contextlib.suppress(AttributeError):
        found = getattr(owner, word)
        if not next_word or path not in sys.modules or hasattr(found, next_word):
            return found
    return importlib.import_module(path)


def _signature(function: Any) -> dict[str, Any]:
    try:
        parameters = list(inspect.signature(function).parameters.values())
    except Exception:  # Not a function, or one that is written in C++.
        return {}
    kinds = {each.kind for each in parameters}
    found: dict[str, Any] = {}
    if inspect.Parameter.VAR_KEYWORD not in kinds:
        found["keywords"] = [each.name for each in parameters]
    if inspect.Parameter.VAR_POSITIONAL not in kinds:
        found["positions"] = [p.name for p in parameters if p.kind <= p.POSITIONAL_OR_KEYWORD]
    return found
