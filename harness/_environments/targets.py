"""The environments of one run, from the command line and matrix.yaml."""

import contextlib
import sys
import threading
from collections.abc import Callable, Collection, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from packaging.version import Version

from harness._base.errors import BrokenEnvironment, Conflict, UsageError
from harness._base.files import shown
from harness._base.options import Options
from harness._base.schema import suggest
from harness._base.terminal import say
from harness._base.versions import release_of, torch_version, without_label
from harness._catalogue.header import Header
from harness._environments.builder import Builder, remove_environment
from harness._environments.interpreter import (
    Interpreter,
    given_interpreter,
    locate,
    probe,
    with_modules,
)
from harness._environments.matrix import Environment, Environments
from harness._environments.requirements import Extra
from harness._launch.surroundings import refuse_torch_on_pythonpath


@dataclass(eq=False)
class Target:
    """An environment that a run has chosen, and what has been learnt about it so far."""

    environment: Environment
    _probed: Interpreter | BrokenEnvironment | None = None
    _temporary: Path | None = None
    # For an upgrade: packages to install too, and why they would not go with this torch.
    extra_packages: Sequence[Extra] = ()
    conflict: str | None = None
    more_dependencies: Collection[str] = ()  # Installed if they can be, as a repro's are.
    interpreter: Interpreter | None = None  # Set by `prepare`.

    @property
    def name(self) -> str:
        return self.environment.name

    @property
    def release(self) -> Version | None:
        """Return the environment's torch release, if known without building anything."""
        if isinstance(found := self.interpreter or self._probed, Interpreter):
            return release_of(found.torch)
        return self.environment.pinned and release_of(str(self.environment.pinned))

    @property
    def torch(self) -> str | None:
        """Return the environment's torch, as exactly as is known without building anything."""
        return self.interpreter.torch if self.interpreter else str(self.release or "") or None

    @property
    def typed(self) -> str:
        """Return how a command line names the environment as one side of an upgrade."""
        return shown(Path(str(self.environment.interpreter))) if self._probed else self.name

    @property
    def is_installed(self) -> bool:
        """Tell whether the environment's torch is already on this machine."""
        return bool(self.environment.interpreter) or Builder(self.environment).is_built

    def prepare(
        self,
        headers: Sequence[Header] = (),
        cancelled: threading.Event | None = None,
        announce: Callable[[str], None] = say,
        *,
        temporary: bool = False,
    ) -> Interpreter | BrokenEnvironment:
        """Build or probe the environment for these repros, and return it or why it is broken."""
        if self.interpreter:
            return self.interpreter
        if isinstance(self._probed, BrokenEnvironment):
            return self._probed
        cancelled = cancelled or threading.Event()
        dependencies = self.dependencies_of(headers).union(self.more_dependencies)

        def build(extra: Sequence[Extra]) -> Interpreter:
            # Files that uv also holds in its cache would not be freed with the environment.
            builder = Builder(
                self.environment,
                cancelled=cancelled,
                announce=announce,
                bypass_cache=temporary,
                extra=extra,
            )
            if temporary and not builder.is_built:
                self._temporary = builder.folder
            return builder.provide(dependencies)

        def provide() -> Interpreter:
            if python := self.environment.interpreter:
                return (
                    self._probed
                    if isinstance(self._probed, Interpreter)
                    else probe(python, cancelled)
                )
            try:
                return build(self.extra_packages)
            except Conflict as conflict:
                if not self.extra_packages:
                    raise
                found, self.conflict = build(()), conflict.explanation
                return found

        modules = {module for header in headers for module in header.needs.modules}
        try:
            self.interpreter = with_modules(provide(), modules, cancelled)
        except BrokenEnvironment as error:
            return error
        return self.interpreter

    def dependencies_of(self, headers: Sequence[Header]) -> set[str]:
        """Return what to install. A repro that this torch is too old for needs nothing."""
        pinned = self.environment.pinned
        runnable = (header for header in headers if not pinned or header.admits(str(pinned)))
        return {each for header in runnable for each in header.dependencies}

    def free(self) -> None:
        """Remove the environment if it was built only for this run."""
        if self._temporary:
            remove_environment(self._temporary)
            self._temporary = self.interpreter = None


def share_dependencies(sides: Sequence[Target]) -> None:
    """Have each built side get what earlier runs of repros left in the other.

    Otherwise a job could find numpy on one side only, and the upgrade would take the blame.
    """
    built = [side for side in sides if not side.environment.interpreter]
    builders = [Builder(side.environment, extra=side.extra_packages) for side in built]
    for side in built:
        side.more_dependencies = {each for builder in builders for each in builder.dependencies}


def choose_targets(options: Options, matrix: Environments) -> list[Target]:
    """Return the chosen environments, oldest first so that a flip shows as early as it can."""
    chosen = [environment for group in options.groups for environment in matrix.group(group)]
    chosen += [_named(name, matrix) for name in options.environments]
    chosen += [with_torch(version, matrix) for version in options.torches]
    if options.groups and not chosen:
        raise UsageError("--group: there is no matrix.yaml here; give one with --matrix")
    unnamed = []
    for python in options.pythons or ([] if chosen else [sys.executable]):
        executable = given_interpreter(python)
        if listed := _listed(executable, matrix):
            chosen.append(listed)
        else:
            unnamed.append(executable)
    # A lone interpreter, compared with no other, is allowed to take its torch from PYTHONPATH.
    if len(chosen) + len(unnamed) > 1 or any(not e.interpreter or matrix.current for e in chosen):
        refuse_torch_on_pythonpath()
    targets = [Target(environment) for environment in dict.fromkeys(chosen)]
    targets += _probe_all(list(dict.fromkeys(unnamed)))
    _tell_apart(targets, recording=options.record)
    return oldest_first(targets)


def oldest_first(targets: Sequence[Target]) -> list[Target]:
    return sorted(targets, key=lambda target: (target.release is None, target.release or 0))


def choose_sides(
    old: str, new: str, matrix: Environments, *, may_be_one: bool = False
) -> list[Target]:
    """Resolve FROM and TO, each as an entry of matrix.yaml, a torch version or an interpreter."""
    sides = [environment_or_interpreter(text, matrix) for text in (old, new)]
    if sides[0] == sides[1] and not may_be_one:
        raise UsageError(f"{old} and {new} are one environment; give two to compare")
    probed = iter(_probe_all([side for side in sides if isinstance(side, str)]))
    targets = [next(probed) if isinstance(side, str) else Target(side) for side in sides]
    for target in targets:
        if isinstance(target._probed, BrokenEnvironment):
            raise target._probed
    if sides[0] == sides[1]:
        return [targets[0]] * 2
    _tell_apart(targets, recording=False)
    return targets


def environment_or_interpreter(text: str, matrix: Environments) -> Environment | str:
    """Return the environment that a name or a version means, or the path of an interpreter."""
    if found := matrix.find(text):
        return found
    with contextlib.suppress(UsageError):
        return with_torch(text, matrix)
    if executable := locate(text):
        return _listed(executable, matrix) or executable
    names = [environment.name for environment in matrix.environments]
    raise UsageError(
        f"'{text}' is not a torch version, an entry of matrix.yaml or an interpreter"
        + (f"; {suggest(text, names)}" if names and "/" not in text else "")
    )


def _listed(executable: str, matrix: Environments) -> Environment | None:
    return next((e for e in matrix.environments if locate(e.interpreter or "") == executable), None)


def _named(name: str, matrix: Environments) -> Environment:
    if found := matrix.find(name):
        return found
    names = [environment.name for environment in matrix.environments]
    raise UsageError(f"--env {name}: not in matrix.yaml; {suggest(name, names)}")


def with_torch(text: str, matrix: Environments) -> Environment:
    try:
        version = torch_version(text)
    except ValueError as error:
        raise UsageError(f"--torch: {error}") from None
    listed = [environment for environment in matrix.environments if environment.torch == version]
    named = [environment for environment in listed if environment.name == version]
    return next(iter(named + listed), Environment(torch=version, name=without_label(version)))


def _probe_all(executables: Sequence[str]) -> list[Target]:
    """Probe interpreters that have no name yet, and name each after the torch that it holds."""
    cancelled = threading.Event()

    def probed(executable: str) -> Target:
        try:
            interpreter = probe(executable, cancelled)
        except BrokenEnvironment as error:
            return Target(Environment(name="no-torch", interpreter=executable), error)
        name = str(release_of(interpreter.torch))
        return Target(Environment(name=name, interpreter=executable), interpreter)

    with ThreadPoolExecutor(max_workers=4) as pool:
        try:
            return list(pool.map(probed, executables))
        finally:
            cancelled.set()


def _tell_apart(targets: Sequence[Target], *, recording: bool) -> None:
    """Number the environments that would share a name."""
    names = [target.name for target in targets]
    for index, target in enumerate(targets):
        if earlier := names[:index].count(target.name):
            if recording:
                raise UsageError(
                    f"--record: two environments would be recorded as {target.name}; "
                    "give each a name in matrix.yaml"
                )
            renamed = {"name": f"{target.name}-{earlier + 1}"}
            target.environment = target.environment.model_copy(update=renamed)
