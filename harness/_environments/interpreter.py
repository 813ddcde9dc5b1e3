"""An interpreter under test: what it really holds, and whether that is enough for a repro."""

import contextlib
import glob
import hashlib
import json
import os
import platform
import re
import shutil
import threading
from collections.abc import Collection
from pathlib import Path
from typing import Any

from packaging.requirements import Requirement
from packaging.specifiers import SpecifierSet
from packaging.utils import canonicalize_name
from packaging.version import InvalidVersion, Version

from harness._base.errors import BrokenEnvironment, UsageError
from harness._base.files import cache_folder, write_atomically
from harness._base.schema import Frozen
from harness._base.versions import admits
from harness._base.words import counted
from harness._catalogue.header import Header
from harness._launch.kept import AGENT, run_kept
from harness._launch.parents import STARTUP_SECONDS
from harness._launch.surroundings import search_path, shared_env
from harness._rules.printed_warnings import warnings_in
from harness._rules.records import Build, BuildFacts

_BEARS_ON_TORCH = re.compile(r"(PY)?TORCH|PYTHON|CUDA|CUDNN|NCCL|NVIDIA|LD_|HIP|ROC")


class Interpreter(Frozen):
    executable: str
    torch: str
    python: str
    machine: str
    packages: dict[str, str]
    gpus: tuple[str, ...]
    facts: BuildFacts
    cuda: str | None = None
    cudnn: str | None = None
    nccl: str | None = None
    warnings: tuple[str, ...] = ()  # Printed while torch was imported.
    modules: frozenset[str] = frozenset()  # The modules that `with_modules` found.

    def platform_for(self, header: Header) -> str:
        """Return a repro's platform, whose device is `cpu` unless the repro asks for a GPU."""
        device = self.gpus[0] if header.needs.gpus and self.gpus else "cpu"
        return f"linux-{self.machine}-{re.sub(r'[^a-z0-9]+', '-', device.lower()).strip('-')}"

    def build_for(self, header: Header) -> Build:
        names = {canonicalize_name(each.name) for each in self._requirements(header)} - {"torch"}
        return Build(
            packages={name: self.packages[name] for name in sorted(names) if name in self.packages},
            **self.model_dump(include={"torch", "python", "cuda", "cudnn", "nccl"}),
        )

    def unmet_requirement(self, header: Header) -> str | None:
        needs = header.needs
        if not SpecifierSet(header.requires_python).contains(self.python, prereleases=True):
            return f"needs Python {header.requires_python}"
        if needs.gpus > len(self.gpus):
            return f"needs {counted(needs.gpus, 'GPU')}"
        if needs.machine and needs.machine.lower() != self.machine.lower():
            return f"needs an {needs.machine} machine"
        for requirement in self._requirements(header):
            if not self._satisfies(requirement):
                return f"needs {requirement.name}{requirement.specifier}"
        for module in needs.modules:
            if module not in self.modules:
                return f"needs the module {module}"
        for program in needs.programs:
            if not shutil.which(program, path=header.env.get("PATH", search_path(self.executable))):
                return f"needs the program {program}"
        return None

    def _requirements(self, header: Header) -> list[Requirement]:
        markers = {
            "python_version": ".".join(self.python.split(".")[:2]),
            "python_full_version": self.python,
        }
        requirements = map(Requirement, header.dependencies)
        return [each for each in requirements if not each.marker or each.marker.evaluate(markers)]

    def _satisfies(self, requirement: Requirement) -> bool:
        name = canonicalize_name(requirement.name)
        if name == "torch":
            return admits(requirement.specifier, self.torch)
        try:
            return name in self.packages and requirement.specifier.contains(
                self.packages[name], prereleases=True
            )
        except InvalidVersion:
            return not requirement.specifier


def cpu_platform() -> str:
    """Return this machine's platform for repros that need no GPU."""
    return f"linux-{platform.machine()}-cpu"


def locate(python: str) -> str | None:
    """Return the absolute path of a command, or of the interpreter in a virtual environment."""
    path = os.path.expanduser(python)
    found = shutil.which(Path(path, "bin", "python") if os.path.isdir(Path(path)) else path)
    return os.path.abspath(found) if found else None


def given_interpreter(python: str) -> str:
    """Locate the value of `--python`, or refuse it."""
    if not (executable := locate(python)):
        raise UsageError(f"--python {python}: no such interpreter; give the path of a python")
    return executable


def probe(python: str, cancelled: threading.Event) -> Interpreter:
    executable = locate(python)
    if executable is None:
        raise BrokenEnvironment(f"{python}: no such interpreter")
    found = ask(executable, "identify", {}, cancelled)
    reply = {**found, **_torch_of(executable, found, cancelled)}
    del reply["torch_files"]
    try:
        Version(reply["torch"])
    except InvalidVersion as error:
        raise BrokenEnvironment(f"{python}: torch cannot be placed in history: {error}") from None
    packages = {canonicalize_name(name): version for name, version in reply["packages"].items()}
    return Interpreter.model_validate({**reply, "executable": executable, "packages": packages})


def _torch_of(executable: str, found: dict[str, Any], cancelled: threading.Event) -> dict[str, Any]:
    """Import an interpreter's torch to describe it, unless that very torch has been described."""
    variables = {k: v for k, v in shared_env(gpus=True).items() if _BEARS_ON_TORCH.match(k)}
    described = json.dumps(
        [found, variables, os.uname(), AGENT.with_name("probe.py").read_text()], sort_keys=True
    )
    file = cache_folder() / "probes" / f"{hashlib.sha256(described.encode()).hexdigest()}.json"
    with contextlib.suppress(OSError, ValueError):
        return dict(json.loads(file.read_bytes()))
    reply = ask(executable, "probe", {}, cancelled)
    # A GPU that does not answer now may do so next time.
    if found["torch_files"] and (reply["gpus"] or not glob.glob("/dev/nvidia*")):
        with contextlib.suppress(OSError, UsageError):
            write_atomically(file, json.dumps(reply))
    return reply


def with_modules(
    interpreter: Interpreter, wanted: Collection[str], cancelled: threading.Event
) -> Interpreter:
    if not wanted:
        return interpreter
    reply = ask(interpreter.executable, "find", {"modules": sorted(wanted)}, cancelled)
    return interpreter.model_copy(update={"modules": frozenset(reply["modules"])})


def ask(
    executable: str,
    role: str,
    request: dict[str, Any],
    cancelled: threading.Event,
    timeout: float = STARTUP_SECONDS,
) -> dict[str, Any]:
    done = run_kept(
        [executable, str(AGENT), role],
        env=shared_env(gpus=True),
        cancelled=cancelled,
        timeout=timeout,
        request=request,
    )
    if done.reply is None:
        silence = "no answer in time" if done.code is None else f"status {done.code}"
        why = done.output.strip().rpartition("\n")[2] or silence
        raise BrokenEnvironment(
            f"{executable} cannot run torch ({why}); install torch there, or choose another "
            "environment with --python or --torch"
        )
    return {**done.reply, "warnings": warnings_in(done.output)}
