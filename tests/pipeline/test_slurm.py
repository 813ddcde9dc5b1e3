"""`--slurm`, against the real cluster that `nox -s slurm` starts."""

import json
import os
import signal
import subprocess
import time
from pathlib import Path

import psutil
import pytest

from devtools.local_index import add_torch
from devtools.slurm_cluster import MARK
from harness._catalogue.discovery import is_bundled
from tests.cli.support import upgrade
from tests.jobs.support import TRAIN
from tests.scale_support import FRESH, answers, read, two_environments
from tests.support import Ran, eventually, is_alive, venv_beside

pytestmark = pytest.mark.skipif(MARK not in os.environ, reason="run it with 'nox -s slurm'")


def slurm(*command):
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout.split()


def queue_empties():
    return eventually(lambda: not slurm("squeue", "--noheader"), 30)


def configure(project, python, settings):
    (project.folder / "matrix.yaml").write_text(
        f"environments: [{{name: prod, interpreter: {python}}}]\nslurm: {settings}"
    )


def configure_a_build(project, python, monkeypatch):
    """List one environment, which the harness builds from a local index. Return its release."""
    release = add_torch(project.folder / "index", python)
    monkeypatch.setenv("XDG_CACHE_HOME", str(project.folder / "cache"))
    monkeypatch.setenv("UV_DEFAULT_INDEX", (project.folder / "index").as_uri())
    (project.folder / "matrix.yaml").write_text(
        f"environments: [{{torch: {release}, python: {python}}}]\nslurm: {{shards: 2}}"
    )
    return release


def add_waiting(project, name):
    """Add a repro that passes once the file `go` exists. Return a function that awaits its rank."""
    mark, go = project.folder / f"{name}.pid", project.folder / "go"
    project.add(
        name,
        FRESH,
        f"import os, time\nopen({str(mark)!r}, 'w').write(str(os.getpid()))",
        f"while not os.path.exists({str(go)!r}): time.sleep(0.05)",
    )
    return lambda: psutil.Process(int(eventually(lambda: mark.exists() and mark.read_text())))


def task_of(rank):
    return next(each for each in rank.parents() if "submitit.core._submit" in each.cmdline())


def job_of(rank):
    variables = task_of(rank).environ()
    return f"{variables['SLURM_ARRAY_JOB_ID']}_{variables['SLURM_ARRAY_TASK_ID']}"


def ended(project, process):
    output, _ = process.communicate()
    results = json.loads((project.folder / "out.json").read_text())["results"]
    return Ran(process.returncode, output, results)


def test_the_cluster_listens_only_on_loopback():
    folder = Path(os.environ["SLURM_CONF"]).parent
    for name in ("slurmctld", "slurmd"):
        daemon = psutil.Process(int((folder / f"{name}.pid").read_text()))
        addresses = [each.laddr.ip for each in daemon.net_connections() if each.status == "LISTEN"]
        assert addresses and all(address.startswith("127.") for address in addresses)


def test_the_results_are_those_of_a_plain_run(project, torch_python, monkeypatch):
    two_environments(project, torch_python, "slurm: {shards: 2, partition: main, time: 10}")
    project.add(
        "sees_no_job",
        FRESH,
        "import os\nassert not {'SLURM_PROCID', 'SLURM_JOB_ID'} & set(os.environ), 'wrong result'",
    )
    plain = project.run("--group=default")
    for name, value in (("SLURM_JOB_ID", "999"), ("SBATCH_JOB_NAME", "x"), ("SQUEUE_USERS", "bin")):
        monkeypatch.setenv(name, value)
    ran = project.run("--group=default", "--slurm", "--record")
    assert (ran.status, answers(ran)) == (1, answers(plain)), ran.output
    assert "Submitted 4 tasks" in ran.output
    assert ran["flips_back", "new"]["fresh_attempts"] == 5  # By a task of a second round.
    (recorded,) = project.ledger.read().values()
    assert [len(records) for records in recorded.values()] == [4, 4]
    assert "Worse: breaks 1, fixes 1" in project.call("report").output


def test_a_recorded_repro_that_our_own_build_skips_is_missing(project, torch_python, monkeypatch):
    release = configure_a_build(project, torch_python, monkeypatch)
    name = "c10d/new_group_different_ranks"
    assert is_bundled(name)  # Only such a repro may be skipped by a team's interpreter.
    project.add(name, 'needs = {modules = ["absent"]}', "pass")
    project.seen(name, release, "passes")
    project.add("runs", FRESH, "pass")
    plain, ran = project.run("--group=default"), project.run("--group=default", "--slurm")
    assert (ran.status, ran[name]["change"]) == (3, "missing"), ran.output
    assert answers(ran) == answers(plain)


def test_tasks_that_are_cancelled_killed_or_run_twice(project, torch_python):
    configure(project, torch_python, "{shards: 3}")
    waiting = [add_waiting(project, name) for name in ("cancelled", "killed", "twice")]
    with project.start("run", "--env=prod", "--slurm", "--json=out.json") as process:
        cancelled, killed, twice = (rank() for rank in waiting)
        again = job_of(twice)
        slurm("scancel", job_of(cancelled))
        task_of(killed).kill()
        slurm("scontrol", "requeue", again)
        assert eventually(lambda: not any(map(is_alive, (cancelled, killed, twice))))
        (project.folder / "go").touch()
        assert eventually(lambda: slurm("squeue", "-hr", "-tPD", "-o%i") == [again])
        time.sleep(3)  # Slurm can fail a launch in the second in which it ended the last one.
        slurm("scontrol", "update", f"job={again}", "StartTime=now")  # Or it waits two minutes.
        ran = ended(project, process)
    assert ran.status == 3, ran.output
    assert [(r["repro"], r["outcome"], r["change"]) for r in ran.results] == [
        ("cancelled", "error", "missing"),
        ("killed", "error", "missing"),
        ("twice", "passes", "new"),
    ]
    assert "CANCELLED" in ran["cancelled"]["reason"] and "FAILED" in ran["killed"]["reason"]


def test_ctrl_c_cancels_the_tasks_and_the_night_resumes(project, torch_python, monkeypatch):
    configure_a_build(project, torch_python, monkeypatch)
    attempts = project.folder / "attempts"
    project.add("quick", FRESH, f"open({str(attempts)!r}, 'a').write('.')")
    waiting = add_waiting(project, "slow")
    with project.start("nightly", "--slurm", "--json=out.json") as process:
        rank = waiting()
        assert eventually(lambda: list(project.folder.glob(".repro/tasks/**/quick/result.json")))
        process.send_signal(signal.SIGINT)
        first = ended(project, process)
    assert (first.status, first.output.count("installing torch")) == (130, 1)
    assert queue_empties() and not is_alive(rank)
    (project.folder / "go").touch()
    second = read(project, "nightly", "--slurm")
    assert (second.status, len(second.results), attempts.read_text()) == (0, 2, ".")
    assert "Resuming nightly-" in second.output


@pytest.mark.parametrize(
    ("settings", "reason"),
    [("{partition: closed, wait: '0:02'}", "PENDING"), ("{time: 1-0}", "PENDING (Partition")],
)
def test_a_task_that_never_starts_is_missing(project, torch_python, settings, reason):
    configure(project, torch_python, settings)
    project.add("a", FRESH, "pass")
    ran = project.run("--env=prod", "--slurm")
    assert (ran.status, ran["a"]["change"]) == (3, "missing") and reason in ran["a"]["reason"]
    assert queue_empties()


@pytest.mark.parametrize(
    ("settings", "message"), [("{partition: absent}", "partition"), ("{gpus: 1}", "gres")]
)
def test_a_refused_job_is_an_error(project, torch_python, settings, message):
    configure(project, torch_python, settings)
    project.add("a", FRESH, "pass")
    ran = project.call("run", "--env=prod", "--slurm")
    assert ran.status == 2 and message in ran.output and "Traceback" not in ran.output


def test_a_job_under_srun_is_followed_on_every_task(project, torch_python, monkeypatch):
    monkeypatch.setenv("PLANT_ON_NEW", "rate")
    old, new = (venv_beside(torch_python, project.folder / name) for name in ("old", "new"))
    (project.folder / "train.py").write_text(TRAIN)
    ran, answer = upgrade(project, old, new, "--job=srun --ntasks=2 python train.py", "--steps=5")
    (job,) = answer["jobs"]
    assert (ran.status, job["step"], job["what"]) == (1, 4, "learning rate"), ran.output
    assert queue_empties()
