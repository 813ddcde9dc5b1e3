"""The ledger's records: what they hold, when one is stale, and how a new one replaces an old."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from typing import Annotated

from packaging.version import Version
from pydantic import ConfigDict, Field

from harness._base.schema import Frozen, parsed_by
from harness._base.versions import release_of
from harness._rules.outcome import OBSERVED, Outcome


class BuildFacts(Frozen):
    """What a torch build needs of the machine that runs it.

    Kept apart from `Build`, so that learning one more fact does not make a build new. A field is
    empty where the build does not say: a build from source has no wheel tag.
    """

    torch: str
    cuda: str | None = None
    architectures: tuple[str, ...] = ()  # Such as `sm_80` for a cubin, and `compute_90` for PTX.
    cxx11_abi: bool | None = None
    oldest_python: str | None = None
    oldest_glibc: str | None = None


class Build(Frozen):
    """What a repro ran on. Two builds that differ only in Python's patch release are equal."""

    torch: Annotated[str, parsed_by(Version, "a version")]
    python: str
    packages: dict[str, str] = Field(default_factory=dict)  # The repro's other dependencies.
    cuda: str | None = None
    cudnn: str | None = None
    nccl: str | None = None

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Build) and self._identity() == other._identity()

    def _identity(self) -> dict[str, object]:
        return {**vars(self), "python": self.python.split(".")[:2]}


class BuildOutcome(Frozen):
    """What one repro did on one build."""

    outcome: Outcome
    build: Build
    hits: Annotated[int, Field(ge=0)]
    attempts: Annotated[int, Field(ge=0)]
    remedies: dict[str, Outcome] = Field(default_factory=dict)  # By `Remedy.key`.
    died: bool = False  # A canary failed in every attempt, and not by an assertion.

    @property
    def release(self) -> Version:
        return release_of(self.build.torch)


class Record(BuildOutcome):
    model_config = ConfigDict(extra="allow")  # Fields of a later version survive our writes.

    fingerprint: str
    # For an environment whose build changes: the last build that had each other outcome.
    earlier: tuple[BuildOutcome, ...] = ()
    written_by: str | None = None  # Of a handoff: the writer's torch. `build` is the reader's.
    # Of a new skip, for `merged`: the repro's own bound on torch rules this release out.
    is_out_of_bounds: bool = Field(default=False, exclude=True)


def is_stale(made_with: str | None, fingerprint: str | None) -> bool:
    """Tell whether a repro has been edited since a record or a measurement was made of it."""
    # Older records have no digest of the helpers, and stay valid until the script changes.
    return made_with not in (fingerprint, fingerprint and fingerprint.partition("+")[0])


@dataclass(frozen=True)
class Records:
    """What the ledger holds about one repro."""

    fingerprint: str | None = None  # Of the repro as it is now.
    # By platform, then by environment from the oldest release. Stale records are among them.
    platforms: Mapping[str, Mapping[str, Record]] = field(default_factory=dict)
    # The pairs of platform and environment in which any repro has been recorded.
    recorded_environments: Collection[tuple[str, str]] = ()
    # The repro's runs across two environments: by platform, then by the name of the pair.
    handoffs: Mapping[str, Mapping[str, Record]] = field(default_factory=dict)

    def on(self, platform: str | None) -> Mapping[str, Record]:
        return self.platforms.get(platform or "", {})

    def is_stale(self, record: Record) -> bool:
        return is_stale(record.fingerprint, self.fingerprint)

    def valid_on(self, platform: str | None) -> dict[str, Record]:
        return {name: r for name, r in self.on(platform).items() if not self.is_stale(r)}


def merged(old: Record | None, new: Record) -> Record | None:
    """Return what the ledger holds once `new` has been recorded over `old`."""
    if new.outcome == "error":
        return old
    if new.outcome == "skipped":
        return old if old and _outlasts_a_skip(old, new) else new
    if old is None or is_stale(old.fingerprint, new.fingerprint) or old.outcome not in OBSERVED:
        return new
    keys = ("outcome", "build", "remedies", "died", "written_by")
    if all(getattr(old, key) == getattr(new, key) for key in keys):
        # A race's hits vary from run to run, which is no news. More attempts are better evidence.
        counts = {"hits": new.hits, "attempts": new.attempts} if new.attempts > old.attempts else {}
        return old.model_copy(update={"fingerprint": new.fingerprint, **counts})
    earlier = {each.outcome: each for each in old.earlier}
    if old.build != new.build:
        earlier[old.outcome] = BuildOutcome.model_validate(vars(old))
    earlier.pop(new.outcome, None)
    return new.model_copy(update={"earlier": tuple(earlier[each] for each in sorted(earlier))})


def _outlasts_a_skip(old: Record, skip: Record) -> bool:
    if old.outcome not in OBSERVED:
        return all(
            getattr(old, key) == getattr(skip, key) for key in ("outcome", "build", "fingerprint")
        )
    # No machine could renew such a record. After any other skip, another machine can.
    return not (skip.is_out_of_bounds and is_stale(old.fingerprint, skip.fingerprint))
