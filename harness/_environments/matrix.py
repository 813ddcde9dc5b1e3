"""matrix.yaml: the environments, which of them is current, and the failures that are accepted."""

import re
from typing import Annotated, Self

from packaging.version import Version
from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from harness._base.errors import UsageError
from harness._base.options import Options
from harness._base.schema import (
    FileName,
    OneOrMore,
    RequirementText,
    UserWritten,
    mistake,
    must,
    suggest,
)
from harness._base.shard import MAX_SHARDS
from harness._base.versions import LATEST, torch_version
from harness._rules.policy import Acceptance, Mode, Policy

_DURATION = re.compile(r"(?:([0-9]{1,4})-)?([0-9]{1,6}(?::[0-9]{1,2}){0,2})")
# The harness sets these itself, to find its tasks and wait for them.
_OURS = ("array", "chdir", "clusters", "error", "job-name", "output", "wait")
DEFAULT_GROUP = "default"
NIGHTLY_GROUP = "nightly"
_BUILD_KEYS = ("torch", "python", "packages", "index", "prerelease", "torch_backend")


def _seconds(text: object) -> int:
    """Read a duration as sbatch reads --time."""
    found = _DURATION.fullmatch(str(text))
    if not found:
        raise ValueError(f"'{text}' is not a time; write minutes, H:MM:SS or D-H")
    days, numbers = found[1], [int(number) for number in found[2].split(":")]
    units = (3600, 60, 1) if days or len(numbers) == 3 else (60, 1)
    return int(days or 0) * 86400 + sum(n * unit for n, unit in zip(numbers, units, strict=False))


def _option(text: str) -> str:
    name = text.lstrip("-").replace("_", "-")
    if not re.fullmatch("[a-z][a-z-]+", name):
        raise ValueError("is not the long name of an option of sbatch")
    if name in _OURS:
        raise ValueError("is set by the harness")
    return name


_Seconds = Annotated[int, BeforeValidator(_seconds), Field(gt=0)]
_Line = Annotated[str, must(str.isprintable, "must be one line")]


class SlurmSettings(UserWritten):
    partition: _Line | None = None
    gpus: Annotated[int, Field(ge=0)] = 0
    cpus: Annotated[int, Field(ge=1)] = 2
    time: _Seconds = 3600
    wait: _Seconds = 12 * 3600
    shards: Annotated[int, Field(ge=1, le=MAX_SHARDS)] = 1
    options: dict[Annotated[str, AfterValidator(_option)], _Line] = Field(default_factory=dict)


class Environment(UserWritten):
    """Either an `interpreter` that exists, or a `torch` that we install.

    The names of its fields go into the names of built folders, so they cannot change.
    """

    name: FileName = ""
    torch: Annotated[str, AfterValidator(torch_version)] | None = None
    python: str | None = None
    packages: Annotated[tuple[RequirementText, ...], OneOrMore] = ()
    index: str | None = None
    prerelease: bool = False
    torch_backend: Annotated[str, AfterValidator(str.lower)] | None = None
    interpreter: str | None = None
    groups: Annotated[tuple[Annotated[str, AfterValidator(str.lower)], ...], OneOrMore] = ()
    candidate: bool = False

    @model_validator(mode="after")
    def _is_complete(self) -> Self:
        if self.interpreter:
            for key in _BUILD_KEYS:
                if getattr(self, key):
                    raise mistake(
                        key, "is for environments that we build; drop it or 'interpreter'"
                    )
        elif not self.torch:
            raise ValueError("needs 'torch' (a version to install) or 'interpreter' (a path)")
        if not self.name:
            if self.torch in (None, LATEST):
                raise ValueError("needs a 'name', since it has no fixed torch version")
            object.__setattr__(self, "name", Version(str(self.torch)).public)
        return self

    @property
    def pinned(self) -> Version | None:
        return None if self.torch in (None, LATEST) else Version(str(self.torch))

    @property
    def moves(self) -> bool:
        """Tell whether the environment may hold another build each time that it is used."""
        return self.pinned is None

    @property
    def is_teams_interpreter(self) -> bool:
        """Tell whether the team installed the environment, so that it may lack what repros need."""
        return bool(self.interpreter)


class ResolvedAfresh(Environment):
    """An environment of a nightly run, whose packages are updated even beside a fixed torch."""

    @property
    def moves(self) -> bool:
        return True


class BuiltForTasks(Environment):
    """An environment that we have built, as Slurm tasks get it: by its interpreter alone."""

    @property
    def is_teams_interpreter(self) -> bool:
        return False


class Environments(UserWritten):
    """The keys of matrix.yaml that do not belong to one check."""

    current: str | None = None
    environments: tuple[Environment, ...] = ()
    accept: tuple[Acceptance, ...] = ()
    slurm: SlurmSettings = Field(default_factory=SlurmSettings)

    @model_validator(mode="after")
    def _names_resolve(self) -> Self:
        names = [environment.name for environment in self.environments]
        for index, environment in enumerate(self.environments):
            if environment.name in names[:index]:
                raise mistake(
                    ("environments", index),
                    f"'{environment.name}' is listed twice; give one of them another 'name'",
                )
            if environment.candidate and not self.current:
                raise mistake(
                    ("environments", index, "candidate"),
                    "needs a top-level 'current' to be compared with",
                )
        if self.current:
            if not (found := self.find(self.current)):
                raise mistake(
                    "current",
                    f"'{self.current}' is not under environments; {suggest(self.current, names)}",
                )
            object.__setattr__(self, "current", found.name)
        return self

    @property
    def candidates(self) -> tuple[str, ...]:
        return tuple(sorted(each.name for each in self.environments if each.candidate))

    def policy(self, options: Options) -> Policy:
        mode: Mode = "nightly" if options.nightly else "run"
        is_recorded = options.record or options.nightly
        return Policy(mode, self.current, self.candidates, self.accept, is_recorded, options.strict)

    def find(self, wanted: str) -> Environment | None:
        """Find an environment by its name or, failing that, by its torch version."""
        try:
            version = torch_version(wanted)
        except ValueError:
            version = wanted
        named = [e for e in self.environments if e.name.lower() in (wanted.lower(), version)]
        return next(iter(named or [e for e in self.environments if e.torch == version]), None)

    def usual_group(self, *, nightly: bool) -> str:
        """Return the group that a night or a run covers when it is given no environment."""
        has_own = nightly and any(NIGHTLY_GROUP in each.groups for each in self.environments)
        return NIGHTLY_GROUP if has_own else DEFAULT_GROUP

    def group(self, name: str) -> list[Environment]:
        members = [e for e in self.environments if name.lower() in e.groups]
        if not members and name.lower() != DEFAULT_GROUP:
            groups = {group for e in self.environments for group in e.groups}
            raise UsageError(
                f"no environment is in group '{name}'; {suggest(name, sorted(groups))}"
            )
        return members or list(self.environments)
