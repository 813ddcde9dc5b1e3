"""Describe this interpreter without importing torch, which takes many times as long."""

from __future__ import annotations

import glob
import importlib.metadata
import importlib.util
import os
import platform
import re
import sys

from .channel import Channel

_OF_TORCH = ("__init__.py", "version.py", "lib", ".")
_FIELD = re.compile(r"^(Name|Version): *(.*?)\s*$", re.MULTILINE)


def main(descriptor: int) -> None:
    channel = Channel(descriptor)
    if sys.flags.optimize:
        sys.exit("it runs with -O or PYTHONOPTIMIZE, which strips asserts")
    # Reversed, so that the first on the path wins, as it does for import.
    packages = dict(reversed(list(map(_name_and_version, importlib.metadata.distributions()))))
    facts = {"python": platform.python_version(), "machine": platform.machine()}
    channel.send("described", **facts, packages=packages, torch_files=_torch_files())
    os._exit(0)


def _name_and_version(distribution: importlib.metadata.Distribution) -> tuple[str, str]:
    # The fields come first, and parsing the description after them takes far longer.
    text = distribution.read_text("METADATA") or distribution.read_text("PKG-INFO") or ""
    fields = dict(reversed(_FIELD.findall(text[:2000])))
    if len(fields) < 2:
        return str(distribution.metadata["Name"]), str(distribution.metadata["Version"])
    return fields["Name"], fields["Version"]


def _torch_files() -> list[object] | None:
    """Return what changes whenever torch does, or None if code has run that may change torch."""
    if any(name.partition(".")[0] == "torch" for name in sys.modules):
        return None
    spec = importlib.util.find_spec("torch")
    if not (spec and spec.origin and "/site-packages/" in spec.origin):  # As in a source tree.
        return None
    paths = [os.path.join(os.path.dirname(spec.origin), name) for name in _OF_TORCH]
    paths += [os.path.realpath(sys.executable), *sorted(glob.glob("/dev/nvidia*"))]
    stats = [(path, os.stat(path)) for path in paths if os.path.exists(path)]
    started = sorted(sys.modules)  # A hook from a .pth file shows here.
    return [*((path, each.st_ino, each.st_size, each.st_mtime_ns) for path, each in stats), started]
