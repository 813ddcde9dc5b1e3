"""Say which of some dotted names this interpreter has, and which arguments each takes."""

from __future__ import annotations

import gc
import importlib
import inspect
import json
import os
import signal
import sys
import tempfile
import warnings
from typing import Any

from . import libraries
from .channel import Channel

_SECONDS_FOR_A_LIBRARY = 300


def main(descriptor: int) -> None:
    channel = Channel(descriptor)
    if request := channel.receive():
        gc.disable()  # torch imports faster without garbage collection.
        warnings.simplefilter("ignore")
        sys.path[:0] = filter(None, [request["ahead"]])
        importlib.import_module("torch")
        asked: dict[str, list[str]] = {}
        for name in request["names"]:
            asked.setdefault(name.partition(".")[0], []).append(name)
        of_torch = asked.pop("torch", [])
        found = {package: libraries.distribution_of(package) for package in asked}
        installed = {package: each for package, each in found.items() if each}
        # Before torch's names, so that no library meets what importing those has left behind.
        described = _describe_libraries([asked[package] for package in installed])
        described.update((name, _describe(name, {})) for name in of_torch)
        channel.send("described", names=described, libraries=installed)
    os._exit(0)


def _describe_libraries(waiting: list[list[str]]) -> dict[str, Any]:
    """Describe the names of each library. After one fails or crashes, a new fork takes the rest."""
    described: dict[str, Any] = {}
    while waiting:
        # An import may write to the working folder.
        with tempfile.TemporaryDirectory() as folder, tempfile.TemporaryFile("w+") as answers:
            if not (child := os.fork()):
                try:
                    os.chdir(folder)
                    _describe_until_one_fails(waiting, answers)
                    os._exit(0)
                finally:
                    os._exit(1)
            status = os.waitpid(child, 0)[1]
            answers.seek(0)
            done = list(map(json.loads, answers))
        if waiting[len(done) :] and (status or not done):
            names = waiting[len(done)]
            died = {"missing": names[0].partition(".")[0], "failure": {"error": _death(status)}}
            done.append(dict.fromkeys(names, died))
        for each in done:
            described.update(each)
        waiting = waiting[len(done) :]
    return described


def _describe_until_one_fails(waiting: list[list[str]], answers: Any) -> None:
    for names in waiting:
        signal.alarm(_SECONDS_FOR_A_LIBRARY)
        failures: dict[str, Any] = {}
        print(json.dumps({n: _describe(n, failures) for n in names}), file=answers, flush=True)
        if failures:
            return


def _death(status: int) -> str:
    if not os.WIFSIGNALED(status):
        return "the import ends its process"
    if os.WTERMSIG(status) == signal.SIGALRM:
        return f"the import takes over {_SECONDS_FOR_A_LIBRARY} s"
    return f"the import dies of {signal.Signals(os.WTERMSIG(status)).name}"


def _describe(name: str, failures: dict[str, Any]) -> dict[str, Any]:
    """Describe a name. `failures` keeps the imports that failed, which are not tried again."""
    words = name.split(".")
    if "__main__" in words:  # Importing it would run a program.
        return {}
    found: Any = None
    for count in range(1, len(words) + 1):
        path = ".".join(words[:count])
        if count < len(words) and isinstance(getattr(type(found), words[count - 1], 0), property):
            return {}  # A property's value depends on the moment, as Inductor's `V.graph` does.
        try:
            if path not in failures:
                found = _step(found, path, words[count] if count < len(words) else None)
        except BaseException as error:
            is_absent = isinstance(error, AttributeError) or (
                isinstance(error, ModuleNotFoundError) and f"{path}.".startswith(f"{error.name}.")
            )
            if is_absent and (words[0] == "torch" or not libraries.comes_from_an_import(error)):
                return {"exists": False, "missing": path}
            if (
                words[0] == "torch"
            ):  # Some other package is missing, which says nothing of the name.
                return {}
            failures[path] = libraries.failure_of(error)
        if path in failures:
            return {"missing": path, "failure": failures[path]}
    return {"exists": True, "is_module": inspect.ismodule(found), **_signature(found)}


def _step(owner: Any, path: str, next_word: str | None) -> Any:
    """Return an attribute or a submodule, which a package may hide behind one of its objects."""
    parent, _, word = path.rpartition(".")
    if not parent:
        return importlib.import_module(word)
    if parent not in sys.modules:
        return getattr(owner, word)
    try:
        found = getattr(owner, word)
        if not next_word or path not in sys.modules or hasattr(found, next_word):
            return found
    except AttributeError as error:
        if libraries.comes_from_an_import(error):  # Many libraries import on first use.
            raise
    return importlib.import_module(path)


def _signature(function: Any) -> dict[str, Any]:
    try:
        parameters = list(inspect.signature(function).parameters.values())
    except Exception:  # Not a function, or one that is written in C++.
        return {}
    kinds = {each.kind for each in parameters}
    required = {
        each.name: None if each.kind == each.KEYWORD_ONLY else position
        for position, each in enumerate(parameters)
        if each.default is each.empty and each.kind not in (each.VAR_POSITIONAL, each.VAR_KEYWORD)
    }
    found: dict[str, Any] = {"required": required}
    if inspect.Parameter.VAR_KEYWORD not in kinds:
        found["keywords"] = [each.name for each in parameters]
    if inspect.Parameter.VAR_POSITIONAL not in kinds:
        found["positions"] = [p.name for p in parameters if p.kind <= p.POSITIONAL_OR_KEYWORD]
    return found
