"""The environments that we build with uv, and keep in the user's cache for the next run."""

import contextlib
import hashlib
import json
import os
import re
import shutil
import sys
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path

import filelock
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name
from packaging.version import Version
from uv import find_uv_bin

from harness._base.errors import BrokenEnvironment, Cancelled, Conflict, IndexUnreachable
from harness._base.files import cache_folder, write_atomically
from harness._base.terminal import say
from harness._base.versions import release_of
from harness._environments.interpreter import Interpreter, probe
from harness._environments.matrix import Environment
from harness._environments.requirements import Extra, fit_to_show, uv_arguments
from harness._environments.uv_errors import failure_of_uv
from harness._launch.kept import run_kept
from harness._launch.parents import STARTUP_SECONDS
from harness._launch.scratch import scratch_folder
from harness._launch.surroundings import refuse_torch_on_pythonpath, shared_env

_INSTALLED = "installed.json"  # Written last, so a folder without it is a failed build.
_INSTALL_SECONDS = 3600
_GB = 10**9
# These releases declare neither, but break on numpy 2 and cannot import dynamo without packaging.
_OLD_TORCH, _OLD_TORCH_NEEDS = Version("2.3"), ("numpy<2", "packaging")
# What most repros and jobs import. Python keeps their bytecode, and the rest is compiled on use.
_COMPILE_COMMON_MODULES = """
import contextlib, gc, importlib.util, os, sys
sys.dont_write_bytecode = False
gc.disable()

def is_compiled(name):
    package, *rest = name.split(".")
    path = os.path.join(os.path.dirname(importlib.util.find_spec(package).origin), *rest)
    source = os.path.join(path, "__init__.py") if os.path.isdir(path) else path + ".py"
    return not os.path.exists(source) or os.path.exists(importlib.util.cache_from_source(source))

for name in (
    "numpy", "torch", "torch._dynamo", "torch._inductor.compile_fx",
    "torch.distributed.checkpoint.state_dict", "torch.distributed.fsdp", "torch.distributed.run",
    "torch.distributed.tensor.parallel", "torch.utils.cpp_extension", "pytest",
):
    with contextlib.suppress(Exception):
        if not is_compiled(name):
            importlib.import_module(name)
os._exit(0)
"""


def environments_folder() -> Path:
    return cache_folder() / "environments"


def built_environments() -> list[Path]:
    return sorted(path for path in environments_folder().glob("*") if path.is_dir())


def name_of(folder: Path) -> str:
    return folder.name.rpartition("-")[0]


def remove_environment(folder: Path) -> None:
    with filelock.FileLock(f"{folder}.lock"):
        shutil.rmtree(folder, ignore_errors=True)


class Builder:
    def __init__(
        self,
        environment: Environment,
        *,
        cancelled: threading.Event | None = None,
        announce: Callable[[str], None] = say,
        bypass_cache: bool = False,
        extra: Sequence[Extra] = (),
    ) -> None:
        packages = (*environment.packages, *(each for each in extra if isinstance(each, str)))
        self._environment = environment = environment.model_copy(update={"packages": packages})
        self._files = [each for each in extra if not isinstance(each, str)]
        self._cancelled = cancelled or threading.Event()
        self._announce = announce
        self._cache_flags = ["--no-cache"] if bypass_cache else []
        self._backend = environment.torch_backend or os.environ.get("UV_TORCH_BACKEND")
        recipe = environment.model_dump(
            include={"torch", "python", "packages", "index", "prerelease"}
        )
        described = json.dumps([recipe, self._backend, *(file.contents for file in self._files)])
        digest = hashlib.sha256(described.encode()).hexdigest()[:8]
        self.folder = environments_folder() / f"{environment.name}-{digest}"
        self._python = str(self.folder / "bin" / "python")
        self._has_installed = False

    @property
    def is_built(self) -> bool:
        return (self.folder / _INSTALLED).exists()

    @property
    def dependencies(self) -> set[str]:
        """Return what repros have had installed beside torch."""
        with contextlib.suppress(OSError, ValueError):
            return set(json.loads((self.folder / _INSTALLED).read_text()))
        return set()

    def provide(self, dependencies: Iterable[str]) -> Interpreter:
        """Reuse or build the environment, and check the torch that it really imports."""
        refuse_torch_on_pythonpath()
        wanted = {d for d in dependencies if canonicalize_name(Requirement(d).name) != "torch"}
        try:
            with self._locked():
                if self.is_built:
                    if self._environment.moves:
                        self._upgrade(wanted)
                    with contextlib.suppress(BrokenEnvironment, ValueError):  # Then start over.
                        if self._files:  # A wheel that one names may have been built again.
                            self._install_torch()
                        return self._complete(wanted)
                self._create()
                return self._complete(wanted)
        except OSError as error:
            raise self._broken(f"{error.strerror}: {error.filename or self.folder}") from None

    @contextlib.contextmanager
    def _locked(self) -> Iterator[None]:
        self.folder.parent.mkdir(parents=True, exist_ok=True)
        lock = filelock.FileLock(f"{self.folder}.lock")
        while not lock.is_locked:
            if self._cancelled.is_set():
                raise Cancelled
            with contextlib.suppress(filelock.Timeout):
                lock.acquire(timeout=0.2)
        try:
            yield
        finally:
            lock.release()

    def _create(self) -> None:
        shutil.rmtree(self.folder, ignore_errors=True)
        needed = (2 if self._backend == "cpu" else 6) * _GB
        if (free := shutil.disk_usage(self.folder.parent).free) < needed:
            raise self._broken(
                f"it needs {needed // _GB} GB in {self.folder.parent}, where {free / _GB:.1f} GB "
                "are free; make room with 'repro envs --remove NAME' and 'uv cache clean', or set "
                "UV_TORCH_BACKEND=cpu for a smaller torch"
            )
        self._announce(f"installing torch {self._environment.torch} in {self.folder}")
        try:
            self._uv("venv", "--no-project", f"--python={self._base_python}", str(self.folder))
            self._install_torch()
        except BaseException:
            shutil.rmtree(self.folder, ignore_errors=True)
            raise
        write_atomically(self.folder / _INSTALLED, "[]")

    def _upgrade(self, wanted: set[str]) -> None:
        """Update the packages, torch first so that no repro's dependency holds it back."""
        self._install_torch("--upgrade")
        write_atomically(self.folder / _INSTALLED, "[]")  # `_complete` checks them again.
        if flags := [f"--upgrade-package={Requirement(each).name}" for each in sorted(wanted)]:
            with contextlib.suppress(Conflict):
                self._install_torch(*flags, extra=sorted(wanted))

    def _complete(self, wanted: set[str]) -> Interpreter:
        installed = set(json.loads((self.folder / _INSTALLED).read_text()))
        pinned = self._environment.pinned
        if pinned and pinned < _OLD_TORCH:
            wanted = wanted.union(_OLD_TORCH_NEEDS)
        if not wanted <= installed:
            write_atomically(self.folder / _INSTALLED, json.dumps(self._add(wanted, installed)))
        if self._has_installed:
            self._compile_common_modules()
        interpreter = probe(self._python, self._cancelled)
        found = Version(interpreter.torch)
        if pinned and pinned not in (found, Version(found.public)):
            raise self._broken(f"it imports torch {found}")
        return interpreter

    def _compile_common_modules(self) -> None:
        """Write bytecode now: a container may forbid it later, which doubles each import's time."""
        command = [self._python, "-c", _COMPILE_COMMON_MODULES]
        env = shared_env(gpus=False)
        run_kept(command, env=env, cancelled=self._cancelled, timeout=STARTUP_SECONDS)

    def _add(self, wanted: set[str], installed: set[str]) -> list[str]:
        """Install what can be installed. A repro whose dependency cannot is later skipped."""
        with contextlib.suppress(BrokenEnvironment):
            self._install_torch(extra=sorted(wanted))
            return sorted(wanted)
        kept = sorted(wanted & installed)
        for requirement in sorted(wanted - installed, key=lambda r: r not in _OLD_TORCH_NEEDS):
            try:
                self._install_torch(extra=[*kept, requirement])
                kept.append(requirement)
            except BrokenEnvironment as error:
                why = f": {error.explanation}" if isinstance(error, IndexUnreachable) else ""
                name = self._environment.name
                self._announce(f"{requirement} will not install beside {name}{why}")
        return kept

    def install_newest(self, packages: Sequence[str], folder: Path) -> dict[str, str]:
        """Install into a folder all that would change with the newest of some packages.

        Return the versions by name. The team's pins are left out, and torch stays.
        """
        torch = next(self.folder.glob("lib/*/site-packages/torch-*.dist-info")).stem
        options = [f"--python={self._python}", *self._index_options]
        newest = [f"--upgrade-package={name}" for name in packages]
        wanted = [torch.replace("-", "==", 1), *packages]
        plan = self._uv("pip", "install", "--dry-run", *options, *newest, *wanted, quiet=False)
        changes = dict(re.findall(r"(?m)^ \+ ([\w.-]+)==(\S+)", plan))
        if pins := [f"{name}=={version}" for name, version in changes.items()]:
            self._uv("pip", "install", "--no-deps", f"--target={folder}", *options, *pins)
        return changes

    def releases(self) -> list[Version]:
        """List the releases from 2.0 that the index has for this Python, oldest first.

        uv cannot list versions, so it is asked for the newest below each one. It knows the user's
        indexes and credentials, which a request of our own would not.
        """
        found: list[Version] = []
        with scratch_folder() as folder:
            wanted, pinned = Path(folder, "requirements.in"), Path(folder, "requirements.txt")
            while True:
                wanted.write_text("torch>=2.0" + (f",<{found[-1]}" if found else ""))
                pinned.unlink(missing_ok=True)
                options = ["--no-deps", "--no-header", "--no-annotate", f"--output-file={pinned}"]
                options += [f"--python={self._base_python}", "--only-binary=torch"]
                try:
                    self._uv("pip", "compile", *options, *self._index_options, str(wanted))
                except Conflict:
                    if found:
                        return found[::-1]
                    raise
                found.append(release_of(pinned.read_text().partition("==")[2].strip()))

    @property
    def _base_python(self) -> str:
        return self._environment.python or sys.executable

    @property
    def _index_options(self) -> list[str]:
        environment = self._environment
        options = [f"--index={environment.index}"] if environment.index else []
        if environment.prerelease:
            options.append("--prerelease=allow")
        if environment.torch_backend and not environment.index:
            options.append(f"--torch-backend={environment.torch_backend}")
        return options

    def _install_torch(self, *flags: str, extra: Sequence[str] = ()) -> None:
        environment = self._environment
        self._has_installed = True
        options = [f"--python={self._python}", *self._cache_flags, *flags]
        torch = f"torch=={environment.pinned}" if environment.pinned else "torch"
        packages = [torch, *environment.packages, *extra]
        with uv_arguments(self._files) as files:
            self._uv("pip", "install", *options, *self._index_options, *packages, *files)

    def _uv(self, *arguments: str, quiet: bool = True) -> str:
        env = {**os.environ, "UV_NO_WRAP": "1"}  # Half of a token would not be recognised.
        if self._environment.index:  # With a backend, uv would take torch from another index.
            env.pop("UV_TORCH_BACKEND", None)
        done = run_kept(
            [find_uv_bin(), "--color=never", *(["--quiet"] if quiet else []), *arguments],
            env=env,
            cancelled=self._cancelled,
            timeout=_INSTALL_SECONDS,
        )
        if done.code != 0:
            raise failure_of_uv(self._environment.name, fit_to_show(done.output, self._files))
        return done.output

    def _broken(self, why: str) -> BrokenEnvironment:
        return BrokenEnvironment(f"environment {self._environment.name} will not install: {why}")
