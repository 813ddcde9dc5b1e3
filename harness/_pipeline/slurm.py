"""Tasks as one Slurm job array: submit it through submitit, wait for it, cancel what is left."""

import importlib.util
import math
import os
import re
import secrets
import shutil
import signal
import subprocess
import sys
import time
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple
from unittest import mock

from harness._base.errors import INTERRUPTED, HarnessError, UsageError
from harness._base.files import shown
from harness._base.terminal import say
from harness._base.words import counted
from harness._environments.matrix import SlurmSettings
from harness._pipeline.task import Task
from harness._report.progress import FullProgress

_COMMANDS = ("sbatch", "squeue", "scancel", "srun")
_COMMAND_SECONDS = 120
_LONGEST_PAUSE = 30
_ENDED = {
    *("BOOT_FAIL", "CANCELLED", "COMPLETED", "DEADLINE", "FAILED", "NODE_FAIL"),
    *("OUT_OF_MEMORY", "PREEMPTED", "REVOKED", "SPECIAL_EXIT", "TIMEOUT"),
}
# Reasons for pending that no amount of waiting clears.
_HOPELESS = re.compile(
    r"Partition(TimeLimit|Config)|BadConstraints|DependencyNeverSatisfied|Invalid(Account|QOS)"
    r"|\w+Max\w+PerJob\w*|launch failed requeued held"
)
# Variables of a Slurm job that we run inside, and variables that would rename or hide the array.
_MISLEADS_SLURM = re.compile(
    r"SLURM_(?!CONF|JWT).*|S(QUEUE|CANCEL)_.*"
    r"|SBATCH_(JOB_NAME|ARRAY_INX|WAIT|OUTPUT|ERROR|CLUSTERS)"
)


class _State(NamedTuple):
    name: str
    reason: str = ""

    @property
    def is_over(self) -> bool:
        is_stuck = self.name == "PENDING" and _HOPELESS.fullmatch(self.reason)
        return self.name in _ENDED or bool(is_stuck)

    def __str__(self) -> str:
        return f"PENDING ({self.reason})" if self.name == "PENDING" else self.name


def require_slurm() -> None:
    if not importlib.util.find_spec("submitit"):
        raise UsageError("--slurm needs submitit; install this package with its extra [slurm]")
    for command in _COMMANDS:
        if not shutil.which(command):
            raise UsageError(f"--slurm: there is no {command} here; run it on a Slurm login node")
    _ask("squeue", "--noheader", f"--user={os.getuid()}")


def run_array(
    tasks: Sequence[Task], folder: Path, settings: SlurmSettings, logs: Path
) -> list[str]:
    """Run tasks, and return how each ended, in words. None is left in the queue."""
    name = f"repro-{secrets.token_hex(6)}"  # Finds the array even if Ctrl-C loses its id.
    try:
        jobs = _submit(tasks, folder, settings, logs, name)
        say(f"Submitted {counted(len(jobs), 'task')} as job {jobs[0].split('_')[0]}")
        states = _wait(name, jobs, settings)
    finally:
        _cancel(name)
    return [
        f"Slurm task {job} was last seen as {states.get(job, 'gone')}; see {shown(logs)}/{job}_*"
        for job in jobs
    ]


def _submit(
    tasks: Sequence[Task], folder: Path, settings: SlurmSettings, logs: Path, name: str
) -> list[str]:
    import submitit

    executor = submitit.AutoExecutor(logs, cluster="slurm")  # Never falls back to this host.
    flags = {key: value.lower() == "true" or value for key, value in settings.options.items()}
    executor.update_parameters(
        name=name,
        timeout_min=math.ceil(settings.time / 60),
        cpus_per_task=settings.cpus,
        stderr_to_stdout=True,
        slurm_partition=settings.partition,
        slurm_gres=f"gpu:{settings.gpus}" if settings.gpus else None,
        slurm_wckey=None,
        slurm_use_srun=False,
        slurm_additional_parameters=flags,
    )
    try:
        with mock.patch.dict(os.environ, _env_for_slurm(), clear=True):
            jobs = executor.map_array(_perform, tasks, [folder] * len(tasks))
    except submitit.core.utils.FailedJobError:  # submitit has printed what sbatch said.
        raise UsageError("Slurm refused the job; check 'slurm' in matrix.yaml") from None
    finally:  # submitit leaves a link to its script, which would not survive being copied.
        for link in logs.glob(".submission_file_*"):
            link.unlink()
    return [job.job_id for job in jobs]


def _perform(task: Task, folder: Path) -> None:
    """Perform a task on the node."""
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # submitit would ignore SIGTERM.
    try:
        task.perform(folder, FullProgress())
    except KeyboardInterrupt:
        sys.exit(INTERRUPTED)
    except HarnessError as error:
        sys.exit(f"error: {error}")


def _wait(name: str, jobs: Sequence[str], settings: SlurmSettings) -> dict[str, _State]:
    """Wait by asking squeue. submitit asks sacct, and never returns without accounting."""
    states: dict[str, _State] = {}
    started = last_end = time.monotonic()
    left, patience, said = len(jobs), settings.wait, ""
    while time.monotonic() - last_end < patience:
        time.sleep(min(0.5 + (time.monotonic() - started) / 20, _LONGEST_PAUSE))
        try:
            states = _states(name)
        except UsageError as error:  # A controller may be restarting.
            news = str(error)
        else:
            unfinished = [state for state in states.values() if not state.is_over]
            if not unfinished:
                return states
            if len(unfinished) < left:
                left, patience, last_end = len(unfinished), settings.wait, time.monotonic()
            if any(state.name != "PENDING" for state in unfinished):
                patience = settings.wait + settings.time
            counts = Counter(map(str, unfinished))
            news = ", ".join(f"{count} {state}" for state, count in sorted(counts.items()))
        if news != said:
            say(said := news)
    say("No task has ended in the time that 'slurm.wait' allows, so the rest are cancelled")
    return states


def _states(name: str) -> dict[str, _State]:
    options = ("--noheader", "--all", "--array", "--states=all", "--format=%i|%T|%r")
    rows = (line.split("|", 2) for line in _ask("squeue", f"--name={name}", *options).splitlines())
    return {row[0]: _State(*row[1:]) for row in rows if len(row) == 3}


def _cancel(name: str) -> None:
    try:
        _ask("scancel", f"--name={name}")
    except UsageError as error:
        say(f"warning: {error}; end the tasks with 'scancel --name={name}'", err=True)


def _ask(*command: str) -> str:
    # Not `run`, and in a session of its own: a second Ctrl-C must not stop scancel.
    process = subprocess.Popen(
        command,
        env=_env_for_slurm(),
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        errors="replace",
        start_new_session=True,
    )
    try:
        output, complaints = process.communicate(timeout=_COMMAND_SECONDS)
    except subprocess.TimeoutExpired:
        process.kill()
        output, complaints = process.communicate()
    if process.returncode:
        why = complaints.strip().rpartition("\n")[2]
        raise UsageError(f"Slurm does not answer: {why or f'{command[0]} gave no reason'}")
    return output


def _env_for_slurm() -> dict[str, str]:
    return {
        name: value for name, value in os.environ.items() if not _MISLEADS_SLURM.fullmatch(name)
    }
