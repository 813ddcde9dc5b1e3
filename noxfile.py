# /// script
# requires-python = ">=3.11"
# dependencies = ["nox>=2026.10", "packaging>=24", "pydantic>=2.9", "pyyaml>=6", "uv>=0.8"]
# ///
"""The project's sessions. `nox -l` lists them."""

import os
import shutil
import sys
import time
from functools import partial
from pathlib import Path

import nox
from nox.command import CommandFailed

sys.path.insert(0, str(Path(__file__).parent))

from harness._base.errors import BAD_USAGE, UsageError
from harness._environments.matrix import DEFAULT_GROUP
from harness._pipeline.matrix import MATRIX_FILE, load_matrix

# nox reads this line before it runs the file. An older one would not install the imports above.
nox.needs_version = ">=2026.10"
nox.options.default_venv_backend = "uv"
nox.options.reuse_venv = "yes"
nox.options.error_on_missing_interpreters = True

try:
    MATRIX = load_matrix(MATRIX_FILE)
except UsageError as error:
    sys.exit(f"error: {error}")

TIME_TO_CANCEL = 30  # Seconds after Ctrl-C, for Slurm's jobs. nox would allow half of one.
DEFAULTS = [environment.name for environment in MATRIX.group(DEFAULT_GROUP)]
# The sessions of one nox command are the steps of one run, and share its folder.
RUN = f"{time.strftime('%Y%m%d-%H%M%S', time.gmtime())}-{os.getpid()}"
SPREAD: list[str] = []  # A shard or a job array takes the chosen environments all at once.

# One at a time: each uses every core, and the report is queued behind them.
serial_session = partial(nox.session, allow_parallel=False)


def install(session: nox.Session, *groups: str) -> None:
    options = [f"--group={group}" for group in groups]
    extras = "[slurm]" if "--slurm" in session.posargs else ""
    session.install("--quiet", "--compile-bytecode", f"--editable=.{extras}", *options)
    # uv does not compile an editable package, and a container may forbid Python to.
    session.run_install("python", "-m", "compileall", "-q", "harness", log=False)


def run_repros(session: nox.Session, environment: str) -> None:
    """Run the repros in one environment of matrix.yaml."""
    if any(word.partition("=")[0] in ("--shard", "--slurm") for word in session.posargs):
        SPREAD.append(f"--env={environment}")
        session.notify("spread")
        return
    step = [] if "--resume" in session.posargs else [f"--step-of={RUN}"]
    verbose = [word for word in session.posargs if word in ("-v", "--verbose")]
    session.notify("report", posargs=[*step, *verbose])
    install(session)
    try:
        session.run("repro", "run", f"--env={environment}", *step, *session.posargs)
    except CommandFailed as failure:
        if failure.return_code == BAD_USAGE:  # Every other session would repeat the message.
            sys.exit(1)
        raise


# `nox -s repro` selects every parameter, so the other environments are sessions of their own.
serial_session(name="repro")(
    nox.parametrize("environment", [nox.param(name, id=name) for name in DEFAULTS])(run_repros)
)
for other in (each.name for each in MATRIX.environments if each.name not in DEFAULTS):

    @serial_session(name=f"repro({other})", default=False)
    def _(session: nox.Session, environment: str = other) -> None:
        """Run the repros in one environment of matrix.yaml."""
        run_repros(session, environment)


@serial_session(default=False)
def report(session: nox.Session) -> None:
    """Print the summary of the last run."""
    install(session)
    session.run("repro", "report", *session.posargs)


@serial_session(default=False)
def spread(session: nox.Session) -> None:
    """Run the environments in one command. `repro` hands over to it for --shard and --slurm."""
    install(session)
    environments = SPREAD or [f"--group={DEFAULT_GROUP}"]
    session.run("repro", "run", *environments, *session.posargs, interrupt_timeout=TIME_TO_CANCEL)


@serial_session(default=False)
def nightly(session: nox.Session) -> None:
    """Run the group `nightly`, and report what changed since each environment's last night."""
    install(session)
    session.run("repro", "nightly", *session.posargs, interrupt_timeout=TIME_TO_CANCEL)


@serial_session(default=False)
def sweep(session: nox.Session) -> None:
    """Run the group `all`, freeing each environment. Options such as --record go after --."""
    install(session)
    session.run("repro", "run", "--group=all", "--free", *session.posargs)


@serial_session(default=False)
def tests(session: nox.Session) -> None:
    """Test the harness, with real processes and a real torch."""
    install(session, "tests")
    # By file, since the tests of one file may share a long run. The files keep their order, since
    # xdist would put those with few tests last, and those are the slow ones.
    workers = min(len(os.sched_getaffinity(0)) + 1, 4)  # One more, since many tests wait.
    spread = f"--numprocesses={workers}", "--dist=loadfile", "--no-loadscope-reorder"
    session.run("pytest", *spread, *session.posargs)


@serial_session(default=False)
def slurm(session: nox.Session) -> None:
    """Test --slurm against a one-node cluster that is started on loopback."""
    install(session, "tests")
    pytest = ["pytest", "tests/pipeline/test_slurm.py", *session.posargs]
    session.run("python", "-m", "devtools.slurm_cluster", *pytest, interrupt_timeout=TIME_TO_CANCEL)


@serial_session(default=False)
def lint(session: nox.Session) -> None:
    """Check style, layers and types, and that the catalogue's pages are current."""
    install(session, "tests", "lint")
    session.run("ruff", "check", ".")
    session.run("ruff", "format", "--check", ".")
    session.run("lint-imports", "--no-cache")
    session.run("mypy", "--strict", "harness", "devtools", "noxfile.py")
    session.run("python", "-m", "devtools.catalogue_page", "--check")


@serial_session(default=False)
def docs(session: nox.Session) -> None:
    """Write docs/catalogue.md and docs/catalogue/ from the headers and the ledger."""
    install(session)
    session.run("python", "-m", "devtools.catalogue_page")


@serial_session(default=False)
def changes(session: nox.Session) -> None:
    """List what changed in torch's source and has no repro yet. Add OLD NEW after --."""
    install(session)
    session.run("python", "-m", "devtools.changes", *session.posargs)


@serial_session(default=False)
def bench(session: nox.Session) -> None:
    """Measure speed or accuracy. Add NAME and its options after --, or --help for the names."""
    install(session, "tests")
    command = ["python", "-m", "devtools.bench", *session.posargs]
    session.run(*command, interrupt_timeout=TIME_TO_CANCEL)


@serial_session(default=False)
def gpu(session: nox.Session) -> None:
    """Check the GPU repros and a set of jobs on one GPU, with the torch of `python3`."""
    python = shutil.which("python3")  # On nox's own PATH, which lacks the session's environment.
    install(session, "tests")
    command = ["python", "-m", "devtools.gpu", f"--python={python}", *session.posargs]
    session.run(*command, interrupt_timeout=TIME_TO_CANCEL)
