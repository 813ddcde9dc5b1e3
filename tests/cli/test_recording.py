"""What is recorded is what ran, and only if the machine was in a state to run it."""

import signal
import subprocess
from pathlib import Path

import pytest

from devtools.local_index import add_torch
from tests.scale_support import FRESH, read
from tests.strategies import RECORD
from tests.support import PLATFORM, REPRO, eventually, site_packages, venv_beside


@pytest.fixture
def prod(project, torch_python):
    matrix = f"environments: [{{name: prod, interpreter: {torch_python}}}]"
    (project.folder / "matrix.yaml").write_text(matrix)
    return project


def recorded(project):
    return project.ledger.read().get(PLATFORM, {}).get("prod", {})


def test_a_healthy_night_clears_a_bad_one(prod, monkeypatch):
    prod.add("a", FRESH, "import os\nassert os.environ['NIGHT'] == 'good', 'wrong result'")
    changes = []
    for night in ("good", "bad", "good", "bad"):
        monkeypatch.setenv("NIGHT", night)
        changes.append(read(prod, "nightly")["a"]["change"])
    assert changes == ["new", "worse", "same", "worse"]


def test_a_full_temporary_folder_is_an_error_that_names_it(prod):
    small = prod.folder / "small"
    small.mkdir()
    mount = f'mount -t tmpfs -o size=4m none {small} && TMPDIR={small} exec "$@"'
    in_small_disk = ["unshare", "--map-root-user", "--mount", "sh", "-c", mount, "sh"]
    if subprocess.run([*in_small_disk, "true"]).returncode:
        pytest.skip("this system lets no user mount a small disk")
    fills = "import os\nos.system('head -c 8000000 /dev/zero > file')"
    prod.add("a", FRESH, fills, "assert os.path.getsize('file') == 8000000, 'wrong result'")
    ran = prod.run("--env=prod", "--record", command=[*in_small_disk, *REPRO])
    assert (ran.status, ran["a"]["outcome"], recorded(prod)) == (3, "error", {})
    assert f"the disk of {small} is full" in ran.output


def test_any_other_full_disk_is_an_error_unless_it_is_the_symptom(prod):
    writes = "open('/dev/full', 'wb', buffering=0).write(b'checkpoint')"
    prod.add("canary", "ranks = 1", writes)
    prod.add("declared", 'ranks = 1\nsymptom = {raises = "OSError", match = "No space"}', writes)
    ran = prod.run("--env=prod")
    assert [ran[name]["outcome"] for name in ("canary", "declared")] == ["error", "reproduces"]


@pytest.mark.parametrize("edited", ["b.py", "helper.py"])
def test_a_repro_that_is_edited_during_a_run_is_not_recorded(prod, edited):
    (prod.catalogue / "helper.py").write_text("WORKS = False")
    prod.add("b", FRESH, "from helper import WORKS\nassert WORKS, 'wrong result'")
    path = prod.catalogue / edited
    mended = path.read_text().replace("False", "True").replace("assert WORKS", "assert True")
    # Its two ranks make it the one that starts first.
    prod.add("a", "fresh = true", f"open({str(path)!r}, 'w').write({mended!r})")
    ran = prod.run("--env=prod", "--record", "-j1")
    assert (ran.status, ran["b"]["reason"]) == (3, "it was edited during the run; run it again")
    assert list(recorded(prod)) == ["a"]


def test_an_edited_helper_makes_the_record_stale_and_is_not_resumed(prod):
    (prod.catalogue / "helper.py").write_text("WORKS = False")
    prod.add("a", FRESH, "from helper import WORKS\nassert WORKS, 'wrong result'")
    assert prod.run("--env=prod", "--record")["a"]["outcome"] == "reproduces"
    (prod.catalogue / "helper.py").write_text("WORKS = True")
    ran = prod.run("--env=prod", "--resume")
    assert (ran.status, ran.answer("a")) == (3, ("passes", "unproven", "missing"))
    again = prod.run("--env=prod", "--record")  # As the message advises.
    assert (again.status, recorded(prod)["a"].outcome) == (3, "passes"), again.output
    assert "this run replaces the record" in again.output and "--record" not in again.output
    assert prod.run("--env=prod").status == 0


def test_a_stale_record_gives_way_only_to_a_skip_by_the_bound_on_torch(prod):
    for name, needed in (("bound", "torch>=99"), ("lacking", "not-installed")):
        prod.add(name, FRESH, "pass", dependencies=f'dependencies = ["{needed}"]')
        prod.seen(name, "prod", "reproduces", RECORD.build, fingerprint="stale")
    prod.run("--env=prod", "--record")
    outcomes = {name: record.outcome for name, record in recorded(prod).items()}
    assert outcomes == {"bound": "skipped", "lacking": "reproduces"}
    assert prod.run("--env=prod")["bound"]["change"] == "same"


@pytest.mark.parametrize(
    "arguments",
    [
        ["upgrade", "old/bin/python", "new/bin/python", "repros"],
        ["run", "--python=old", "--python=new"],
        ["run", "--torch=2.6"],
        ["bisect", "a"],
    ],
)
def test_a_torch_on_pythonpath_is_refused(project, torch_python, monkeypatch, arguments):
    for name in ("old", "new"):
        venv_beside(torch_python, project.folder / name)
    (project.folder / "source").mkdir()
    (project.folder / "source/torch").symlink_to(site_packages(torch_python) / "torch")
    monkeypatch.setenv("PYTHONPATH", "source")
    project.add("a", FRESH, "pass")
    ran = project.call(*arguments)
    assert (ran.status, ran.output.count("\n")) == (
        2,
        1,
    ) and "PYTHONPATH holds a torch" in ran.output


def test_an_index_wins_over_the_torch_backend(local_index, project, monkeypatch):
    add_torch(project.folder / "nightly", local_index.python, "98.0.0")
    (project.folder / "matrix.yaml").write_text(
        "environments:\n- name: next\n  torch: latest\n  index: ./nightly\n"
        f"  python: {local_index.python}"
    )
    monkeypatch.setenv("UV_TORCH_BACKEND", "cpu")
    monkeypatch.setenv("UV_OFFLINE", "1")  # If the backend won, uv would ask its host.
    project.add("a", FRESH, "pass")
    assert project.run("--env=next")["a"]["outcome"] == "passes"
    assert list(project.folder.glob("cache/torch-repro-harness/**/torch-98.0.0.dist-info"))


def test_the_next_run_sweeps_what_a_killed_one_left_and_nothing_else(prod, monkeypatch):
    temporary, named = prod.folder / "tmp", prod.folder / "segment"
    (temporary / "repro-of-the-users").mkdir(parents=True)
    monkeypatch.setenv("TMPDIR", str(temporary))
    shares = f"""
        import time
        from multiprocessing.shared_memory import SharedMemory
        memory = SharedMemory(create=True, size=8)
        time.sleep(1)
        open({str(named)!r}, "w").write(memory.name)
        time.sleep(1000)
    """
    prod.add("killed", FRESH + "\ntimeout = 900", shares)
    prod.add("next", FRESH, "pass")
    with prod.start("run", "--env=prod", "-k", "killed") as controller:
        segment = Path("/dev/shm", eventually(lambda: named.exists() and named.read_text()))
        assert prod.run("--env=prod", "-k", "next").status == 0
        assert segment.exists() and len(list(temporary.glob("repro-*"))) == 2
        controller.send_signal(signal.SIGKILL)
    assert prod.run("--env=prod", "-k", "next").status == 0
    assert not segment.exists()
    assert [path.name for path in temporary.glob("repro-*")] == ["repro-of-the-users"]
