"""What `run`, `nightly` and `merge` declare alike."""

from typing import Annotated

from typer import Option

Shard = Annotated[
    str | None, Option(metavar="I/N", help="Run one of N parts, for 'repro merge' to join.")
]
Slurm = Annotated[bool, Option("--slurm", help="Run as a Slurm job array, and wait for it.")]
Strict = Annotated[bool, Option("--strict", help="Also exit 1 if a repro got better.")]
