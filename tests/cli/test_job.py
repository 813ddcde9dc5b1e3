"""`--job`, and `jobs:` in matrix.yaml."""

import json
import re
import signal
from xml.etree import ElementTree

import psutil
import pytest

from tests.cli.support import ONE, upgrade
from tests.jobs.support import TRAIN
from tests.support import WRONG_RESULT, eventually, is_alive, site_packages, venv_beside

RESUMING = ["--job=python train.py out={out}", "--job-resume=python train.py saved={saved}"]
ON_NEW = "import os, sys, time, torch\nis_new = sys.prefix.endswith('new')\n"


@pytest.fixture
def sides(project, torch_python):
    """The environments `old` and `new`, which share a torch, and a repro that is quick to run."""
    for side in ("old", "new"):
        venv_beside(torch_python, project.folder / side)
    (project.folder / "matrix.yaml").write_text(
        "current: old\nenvironments:\n- {name: old, interpreter: old/bin/python}\n"
        "- {name: new, interpreter: new/bin/python, candidate: true}\n"
    )
    project.add("quick", f"{ONE}fresh = true", "pass")
    (project.folder / "train.py").write_text(TRAIN)
    return project


def checked(project, *arguments, only_job=True):
    if only_job:
        project.catalogue.rename(project.folder / "unused")
    ran, answer = upgrade(project, "old", "new", *arguments)
    assert answer, ran.output
    return ran, answer["jobs"][0]


def test_a_checkpoint_that_loads_and_trains_otherwise_does_not_cross(sides, monkeypatch):
    monkeypatch.setenv("PLANT_ON_NEW", "forgets_momentum")
    ran, job = checked(sides, *RESUMING, "--steps=4")
    assert (ran.status, job["outcome"]) == (1, "agrees"), ran.output
    assert job["resume"] == {"forward": "fails", "own": "passes", "back": "passes"}
    assert "it loads, and then goes on otherwise: at step 1 the update differs" in ran.output
    assert not list(sides.folder.rglob("last.pt"))


def test_a_job_in_the_matrix_gates_a_run_and_reaches_every_report(sides, monkeypatch):
    monkeypatch.setenv("PLANT_ON_NEW", "rate")
    with (sides.folder / "matrix.yaml").open("a") as matrix:
        matrix.write("jobs:\n- {name: small, run: 'python train.py', steps: 5}\n")
    ran = sides.run("--env=new")
    assert ran.status == 1, ran.output
    assert "Worse: small diverges at step 4 (learning rate)" in ran.output
    (job,) = json.loads((sides.folder / "results.json").read_text())["jobs"]
    assert (job["name"], job["step"], job["what"]) == ("small", 4, "learning rate")

    sides.call("report", "--markdown=report.md", "--junit=report.xml", "--html=report.html")
    assert "0.01 on old, 0.0101 on new" in (sides.folder / "report.md").read_text()
    failure = ElementTree.parse(sides.folder / "report.xml").find(
        ".//*[@name='small[new]']/failure"
    )
    assert failure.get("type") == "diverges"
    page = (sides.folder / "report.html").read_text()
    assert "repro upgrade old new -k" in page
    old, new, difference = map(str.split, re.findall(r'<polyline class="\w+" points="(.*?)"', page))
    assert (old[:4], len(difference)) == (new[:4], 5)
    assert old[4] != new[4]
    assert '<polygon class="band"' in page


def test_cost_gates_past_a_limit_and_new_warnings_are_listed(sides, monkeypatch):
    monkeypatch.setenv("PLANT_ON_NEW", "slow")
    ran, job = checked(sides, "--job=python train.py", "--steps=6", "--max-slowdown=100%")
    assert (ran.status, job["outcome"]) == (1, "agrees"), ran.output
    assert job["costs"]["step_time"]["new"]["middle"] > 0.3
    assert "over the limit of 100%" in ran.output
    assert job["warnings"] == ["FutureWarning: this is new"]


def test_a_crash_in_a_library_gets_its_entry_even_if_the_script_hides_it(sides):
    keys = f"""{ONE}fresh = true
symptom = {{raises = "RuntimeError", match = "is invalid for input of size"}}
remedy = {{summary = "Count the elements first", args = ["--count"]}}
trigger = {{uses = "torch.nn.functional.pad(mode@2='circular')"}}
"""
    code = "if is_new and not sys.argv[1:]: torch.ones(3).view(2)"
    sides.add("mine/view", keys, ON_NEW, code)
    sides.add("mine/other", f"{ONE}{WRONG_RESULT}\ntrigger = {{uses = 'torch.qr()'}}", "pass")
    library = site_packages(sides.folder / "new/bin/python") / "library.py"
    library.write_text(
        "import torch\ngetattr(torch.nn.functional, 'pad')(torch.ones(1, 3), (1, 1), 'circular')\n"
        "torch.ones(3).view(2)\n"
    )
    (sides.folder / "train.py").write_text(f"{ON_NEW}if is_new: import library\n")
    ran, job = checked(sides, "--job=python train.py; echo done", "-kmine", only_job=False)
    assert (ran.status, job["outcome"]) == (1, "fails"), ran.output
    assert "rank 0 raised RuntimeError: shape '[2]' is invalid" in job["reason"]
    assert job["details"][1:3] == [
        "may be mine/view: a test",  # Its message has many causes.
        "remedy: Count the elements first",
    ]


def test_a_hang_that_spins_is_located_and_nothing_lingers(sides):
    code = """
import subprocess
child = subprocess.Popen(["sleep", "600"], start_new_session=True)
print(child.pid, file=open("pids", "a"), flush=True)
if is_new:
    while not os.path.exists("never"): pass
"""
    (sides.folder / "train.py").write_text(ON_NEW + code)
    ran, job = checked(sides, "--job=python train.py", "--may-write=.")
    assert (ran.status, job["outcome"]) == (1, "fails"), ran.output
    assert "hung: rank 0 " in job["reason"]
    assert "train.py:8" in job["reason"]
    pids = (sides.folder / "pids").read_text().split()
    assert len(pids) == 3
    assert not any(psutil.pid_exists(int(pid)) for pid in pids)


def test_an_interrupted_check_leaves_no_process_and_no_output(sides):
    sides.catalogue.rename(sides.folder / "unused")
    command = "--job=touch {out}/big; sleep 600 & echo $! > pid; wait"
    with sides.start("upgrade", "old", "new", command, "--may-write=.") as process:
        pid = sides.folder / "pid"
        child = psutil.Process(int(eventually(lambda: pid.exists() and pid.read_text())))
        process.send_signal(signal.SIGINT)
        output, _ = process.communicate()
    assert process.returncode == 130, output
    assert not is_alive(child)
    assert not list(sides.folder.rglob("big"))


@pytest.mark.parametrize(
    ("command", "reason"),
    [
        ("no-such-launcher train.py", "it does not start on old"),
        ("python -c pass", "no rank was seen on old"),
        ("new/bin/python -c 'import torch'", "on old it ran in"),
        ("python train.py out=. saved=.", "one run resumed from another's"),
    ],
)
def test_what_cannot_be_judged_is_no_answer(sides, command, reason):
    ran, job = checked(sides, f"--job={command}", "--steps=9", "--may-write=.")
    assert (ran.status, job["outcome"]) == (3, "unanswered"), ran.output
    assert reason in job["reason"]


def test_keys_in_the_command_or_the_environment_reach_no_output_or_file(sides, monkeypatch):
    monkeypatch.setenv("TRACKER_TOKEN", "Zq81LmPw44")
    command = "--job=echo $TRACKER_TOKEN --password hunter22x >&2; exit 1"
    ran, job = checked(sides, command, "--markdown=upgrade.md")
    assert "REDACTED --password REDACTED" in job["reason"]
    files = [*sides.folder.glob("upgrade.*"), *sides.folder.glob(".repro/**/*.*")]
    text = ran.output + "".join(path.read_text() for path in files if path.is_file())
    assert "Zq81LmPw44" not in text and "hunter22x" not in text


def test_a_thread_that_fails_at_times_or_only_after_a_resume_is_no_clean_bill(sides):
    code = """
import threading
torch.nn.PReLU()(torch.ones(1))
if sys.argv[1] == "save":
    torch.save(1, f"{sys.argv[2]}/last.pt")
else:
    torch.load(f"{sys.argv[2]}/last.pt")
if is_new and (sys.argv[1] == "load" or not os.path.exists("failed")):
    open("failed", "w").close()
    threading.Thread(target={}.popitem).start()
"""
    (sides.folder / "train.py").write_text(ON_NEW + code)
    commands = "--job=python train.py save {out}", "--job-resume=python train.py load {saved}"
    ran, job = checked(sides, *commands, "--may-write=.")
    assert (job["outcome"], job["resume"]["forward"]) == ("unanswered", "fails"), ran.output
    assert "in one of two runs on new, a thread raised KeyError" in job["reason"]


def test_a_resume_that_starts_over_does_not_pass(sides):
    code = """
if sys.argv[1] == "save":
    torch.save(1, f"{sys.argv[2]}/last.pt")
elif not is_new:
    torch.load(f"{sys.argv[2]}/last.pt")
"""
    (sides.folder / "train.py").write_text(ON_NEW + code)
    commands = "--job=python train.py save {out}", "--job-resume=python train.py load {saved}"
    ran, job = checked(sides, *commands)
    assert (ran.status, job["resume"]["forward"]) == (1, "fails"), ran.output
    assert "it read nothing from {saved}" in ran.output
    assert "nothing was compared" in job["reason"]


def test_the_environments_own_sitecustomize_still_runs(sides):
    for side in ("old", "new"):
        own = site_packages(sides.folder / side / "bin/python") / "sitecustomize.py"
        own.write_text("value = 7")
    code = "import torch, sitecustomize; torch.nn.Linear(7, 2)(torch.ones(sitecustomize.value))"
    ran, _ = checked(sides, f"--job=python -c '{code}'")
    assert (ran.status, "gives the same results to its end" in ran.output) == (0, True), ran.output


def test_a_night_tells_of_a_failing_job_once(sides):
    with (sides.folder / "matrix.yaml").open("a") as matrix:
        matrix.write("jobs:\n- {name: small, run: python train.py}\n")
    (sides.folder / "train.py").write_text(f"{ON_NEW}assert not is_new")
    first, second = (sides.call("nightly", "--env=new") for _ in range(2))
    assert (first.status, second.status) == (1, 0), first.output + second.output
    assert "small fails on new (as last night)" in second.output, second.output


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--steps=5"], "--steps needs --job"),
        (["--job=a", "--job=b"], "--job takes one job"),
        (["--job= "], "--job: must be a shell command"),
        (["--job=a", "--steps=0"], "--steps: must be greater than or equal to 1"),
        (["--job=a", "--max-slowdown=1.2"], "--max-slowdown: must be a percentage"),
        (["--job=a", "--job-resume=b {saved}"], "--job: must save its checkpoint in {out}"),
        (["--job=a {out}", "--job-resume=b"], "--job-resume: must read its checkpoint"),
        (["--job=a", "--offline", "--fresh"], "--offline runs no repro"),
    ],
)
def test_bad_usage(project, arguments, message):
    ran = project.call("upgrade", "2.13.0", "2.16.0", *arguments)
    assert ran.status == 2
    assert message in ran.output


def test_what_a_repro_had_installed_on_one_side_is_on_both_for_a_job(project, local_index):
    (project.folder / "matrix.yaml").write_text(
        f"environments:\n- {{name: old, torch: '{local_index.release}'}}\n"
        f"- {{name: new, torch: '{local_index.release}'}}\n"
    )
    project.add("quick", f"{ONE}fresh = true", "pass", dependencies='dependencies = ["extra"]')
    assert project.run("--env=old").status == 0
    ran, job = checked(
        project, "--job=python -c 'import extra, torch; torch.nn.PReLU()(torch.ones(1))'"
    )
    assert (ran.status, job["outcome"]) == (0, "agrees"), ran.output
    assert "extra: 1.0" not in ran.output


def test_a_rank_that_begins_after_the_others_have_stopped_is_waited_for(sides):
    late = "time.sleep(6 * (is_new and os.environ['RANK'] == '0'))\n"
    (sides.folder / "train.py").write_text(ON_NEW + late + TRAIN)
    command = "RANK=0 python train.py & RANK=1 python train.py; wait"
    ran, job = checked(sides, f"--job={command}", "--steps=3")
    assert (ran.status, job["outcome"]) == (0, "agrees"), ran.output
