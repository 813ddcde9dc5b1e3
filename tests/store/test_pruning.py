import json
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from harness._store.history import KEPT_NIGHTS, KEPT_OTHER_RUNS
from harness._store.run_folder import RunFolder
from tests.made_up import age, finish, folder_of, save
from tests.support import WRONG_RESULT

NOW = "20260601-120000-ffff"
DAYS = [f"20260501-1000{index:02}-aaaa" for index in range(KEPT_OTHER_RUNS + 3)]
NIGHTS = [f"nightly-202601{day:02}-030000" for day in range(1, KEPT_NIGHTS + 3)]


@pytest.fixture
def old_runs(project):
    """More old run folders than are kept, none of them in the history yet, and one new run."""
    project.add("one", WRONG_RESULT)
    for run in (*NIGHTS, *DAYS):
        save(project, run, "one", "2.6.0", "reproduces")
        age(folder_of(project, run).path, days=2)
    save(project, NOW, "one", "2.6.0", "passes")
    return project


def kept(project):
    return {path.name for path in (project.folder / ".repro/runs").iterdir()}


def history(project):
    files = (project.folder / ".repro/history").iterdir()
    return {path.stem: json.loads(path.read_text()) for path in files}


def test_old_run_folders_are_removed_and_their_outcomes_stay_in_the_history(old_runs):
    finish(old_runs, NOW)
    assert kept(old_runs) == {*NIGHTS[-KEPT_NIGHTS:], *[*DAYS, NOW][-KEPT_OTHER_RUNS:]}
    past = history(old_runs)
    assert past.keys() == {*NIGHTS, *DAYS, NOW}
    assert (past[DAYS[0]]["format"], past[DAYS[0]]["repros"]) == (1, ["one"])
    assert [past[run]["environments"][0]["outcomes"] for run in (DAYS[0], NOW)] == ["r", "p"]
    assert not list((old_runs.folder / ".repro/trash").iterdir())
    recent, _ = folder_of(old_runs, NOW).history.recent(5)
    assert [each.run for each in recent] == NIGHTS[-5:]


def test_folders_that_are_in_use_damaged_renamed_or_linked_are_kept(old_runs, tmp_path):
    going_on, touched, damaged, unwanted = (folder_of(old_runs, run).path for run in DAYS[:4])
    (touched / "2.6.0/one/reproduces/rank-0.log").write_text("a task on another host")
    (damaged / "2.6.0/one/result.json").write_text("")
    shutil.copytree(unwanted, unwanted.with_name("keep-this"))
    shutil.copytree(unwanted, tmp_path / "elsewhere")
    unwanted.with_name("20200101-000000-link").symlink_to(tmp_path / "elsewhere")
    for path in (damaged, unwanted.with_name("keep-this"), tmp_path / "elsewhere"):
        age(path, days=2)
    hold = (
        "from harness._store.run_folder import *; f = RunFolder.create(input()); print(); input()"
    )
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([sys.executable, "-c", hold], cwd=old_runs.folder, **pipes) as process:
        print(going_on.name, file=process.stdin, flush=True)
        process.stdout.readline()
        finish(old_runs, NOW)
        process.communicate("\n")
    assert {*DAYS[:3], "keep-this", "20200101-000000-link"} <= kept(old_runs)
    assert not unwanted.exists() and (tmp_path / "elsewhere/2.6.0/one/result.json").exists()
    finish(old_runs, NOW)
    assert not going_on.exists()


def test_the_run_to_resume_is_kept_and_folders_with_only_logs_are_not(project):
    project.add("one", WRONG_RESULT)
    save(project, DAYS[0], "one", "2.6.0", "passes")
    for run in (*DAYS[1:], NOW):
        folder_of(project, run).path.mkdir()
        (folder_of(project, run).path / "rank-0.log").touch()
    age(project.folder / ".repro", days=2)
    finish(project, NOW)
    assert RunFolder.latest(project.folder / ".repro/runs").path.name == DAYS[0]
    assert DAYS[1] not in kept(project) and history(project).keys() == {DAYS[0]}


def test_an_interrupted_run_keeps_its_outcomes_and_prunes_nothing(old_runs):
    finish(old_runs, NOW, interrupted=True)
    assert history(old_runs)[NOW]["interrupted"] and DAYS[0] in kept(old_runs)


def test_the_steps_of_a_run_are_one_entry_even_if_the_last_was_killed(old_runs):
    finish(old_runs, DAYS[0], interrupted=True)
    save(old_runs, DAYS[0], "one", "2.7.0", "passes", verdict="flaky")
    age(folder_of(old_runs, DAYS[0]).path, days=2)
    finish(old_runs, NOW)
    environments = history(old_runs)[DAYS[0]]["environments"]
    assert {each["name"]: each["outcomes"] for each in environments} == {"2.6.0": "r", "2.7.0": "P"}


def test_runs_that_end_together_lose_nothing(old_runs, capsys):
    runs = [f"20260602-12000{index}-aaaa" for index in range(6)]
    for run in runs:
        save(old_runs, run, "one", "2.6.0", "passes")
    with ThreadPoolExecutor(len(runs)) as pool:
        list(pool.map(lambda run: finish(old_runs, run), runs))
    past = history(old_runs)
    assert past.keys() == {*NIGHTS, *DAYS, NOW, *runs} and not capsys.readouterr().err
    assert all(each["repros"] == ["one"] for each in past.values())
    assert set(runs) <= kept(old_runs) and DAYS[0] not in kept(old_runs)


def test_without_a_history_nothing_is_pruned_and_the_run_still_ends(old_runs, capsys):
    (old_runs.folder / ".repro/history").touch()
    finish(old_runs, NOW)
    assert "the history is not up to date" in capsys.readouterr().err
    assert DAYS[0] in kept(old_runs) and folder_of(old_runs, NOW).is_whole


def test_a_tasks_folder_is_not_a_run_and_its_copy_does_not_count_twice(old_runs):
    save(old_runs, f"{NOW}/tasks/0", "one", "2.6.0", "differs")
    finish(old_runs, f"{NOW}/tasks/0")
    assert not list(old_runs.folder.rglob("history"))
    assert [result.outcome for result, _ in folder_of(old_runs, NOW).saved()] == ["passes"]
