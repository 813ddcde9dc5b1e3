"""Describe the torch that this interpreter really imports."""

from __future__ import annotations

import contextlib
import gc
import importlib.metadata
import os
import re
from typing import Any

from .channel import Channel


def main(descriptor: int) -> None:
    channel = Channel(descriptor)
    gc.disable()  # torch imports faster without garbage collection.
    channel.send("described", **_torch_build(), facts=_facts())
    os._exit(0)


def _torch_build() -> dict[str, Any]:
    import torch

    build = {"torch": str(torch.__version__), "gpus": []}
    if torch.version.cuda:
        build["cuda"] = torch.version.cuda
        with contextlib.suppress(Exception):  # Either may be left out of a build.
            build["nccl"] = ".".join(map(str, torch.cuda.nccl.version()))
        with contextlib.suppress(Exception):
            build["cudnn"] = str(torch.backends.cudnn.version() or "") or None  # type: ignore[assignment]
    if torch.cuda.is_available():
        build["gpus"] = [torch.cuda.get_device_name(i) for i in range(torch.cuda.device_count())]
    return build


def _facts() -> dict[str, Any]:
    """Return what the build needs of a machine. None of it takes a GPU to read."""
    import torch

    facts = {"torch": str(torch.__version__), "cuda": torch.version.cuda}
    with contextlib.suppress(AttributeError):  # These are private, and so may go.
        facts["cxx11_abi"] = bool(torch._C._GLIBCXX_USE_CXX11_ABI)
    with contextlib.suppress(AttributeError):
        if torch.version.cuda:
            facts["architectures"] = (torch._C._cuda_getArchFlags() or "").split()
    # Only the metadata beside the torch that was imported describes it.
    beside = os.path.dirname(os.path.dirname(torch.__file__))
    for wheel in importlib.metadata.distributions(name="torch", path=[beside]):
        python = r"(?m)^Requires-Python:.*>=\s*(\d+)\.(\d+)"
        facts["oldest_python"] = _lowest(python, wheel.read_text("METADATA"))
        facts["oldest_glibc"] = _lowest(r"manylinux_(\d+)_(\d+)_", wheel.read_text("WHEEL"))
    return facts


def _lowest(pattern: str, text: str | None) -> str | None:
    versions = [(int(major), int(minor)) for major, minor in re.findall(pattern, text or "")]
    return "{}.{}".format(*min(versions)) if versions else None
