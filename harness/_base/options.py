"""What the user asked of a run, whether through `repro run` or pytest."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from harness._base.errors import UsageError


@dataclass(frozen=True)
class Options:
    pythons: Sequence[str] = ()
    torches: Sequence[str] = ()
    environments: Sequence[str] = ()
    groups: Sequence[str] = ()
    matrix: Path | None = None
    ledger: Path | None = None
    json: Path | None = None
    drafts: Path | None = None  # By default they go into the run's folder.
    jobs: int | None = None
    fresh: bool = False
    record: bool = False
    unrecorded: bool = False  # Leave out what the ledger already holds.
    strict: bool = False
    free: bool = False
    resume: bool = False
    shard: str | None = None  # As typed.
    slurm: bool = False
    nightly: bool = False  # Compare each environment with its own last night.
    offline: bool = False  # The ledger answers for the repros, which are not run.
    needs_every_environment: bool = False  # Refuse to start if one is broken.
    step_of: str | None = None  # The name of a run that several nox sessions make together.

    def __post_init__(self) -> None:
        """Refuse options that do not combine."""
        in_parts = self.shard is not None or self.slurm
        refusals = {
            "--unrecorded works on one machine; drop it, or --shard and --slurm": (
                self.unrecorded and in_parts
            ),
            "--unrecorded carries on from the ledger, not the last run; drop --resume": (
                self.unrecorded and self.resume
            ),
            "--unrecorded needs its environments in one command; use 'nox -s sweep' or "
            "'repro run'": self.unrecorded and self.step_of,
            "--slurm makes its own shards; set 'slurm: {shards: N}' in matrix.yaml": (
                self.slurm and self.shard is not None
            ),
            "a shard does not record; use 'repro merge --record'": (
                self.record and self.shard is not None
            ),
            "--slurm needs every environment at once, so it cannot --free them": (
                self.slurm and self.free
            ),
        }
        if refusal := next((why for why, applies in refusals.items() if applies), None):
            raise UsageError(refusal)

    @property
    def environments_given(self) -> int:
        return len(self.pythons) + len(self.torches) + len(self.environments)
