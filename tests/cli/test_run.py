"""`repro run`, from the command line to the ledger."""

import json
import os
import signal
import subprocess
import sys

import psutil
import pytest

from devtools.environments import PROJECT
from harness._rules.records import Build
from tests.support import (
    GLOO,
    PLAIN,
    PLATFORM,
    WRONG_RESULT,
    Project,
    eventually,
    is_alive,
    site_packages,
    venv_beside,
)

FAILS = "import sys\nassert '--fix' in sys.argv, 'wrong result'"
REMEDY = '\nremedy = {summary = "Fix it", args = ["--fix"]}'
OLD = Build(torch="1.0.0", python="3.8.0")


def counting(path):
    """Code that sets `count` to the number of earlier attempts."""
    return f"f = open({str(path)!r}, 'a'); count = f.tell(); f.write('.'); f.close()"


@pytest.fixture(scope="module")
def mixed(tmp_path_factory, torch_python):
    """One recorded run, in the environment `prod`, of a repro for each answer."""
    project = Project(tmp_path_factory.mktemp("mixed"))
    (project.folder / "matrix.yaml").write_text(
        f"environments: [{{name: prod, interpreter: {torch_python}}}]\n"
        "accept: [{repro: accepted, torch: '>=2', reason: we never do that}]"
    )
    one = WRONG_RESULT + "\nranks = 1"
    for name in ("regressed", "accepted"):
        project.add(name, one + REMEDY, FAILS)
        project.seen(name, "prod", "passes", OLD)
    project.add("fixed", one, "pass")
    project.seen("fixed", "prod", "reproduces", OLD, hits=1, attempts=2)
    project.add(
        "lucky", one, counting(project.folder / "lucky"), "assert count < 3, 'wrong result'"
    )
    project.seen("lucky", "1.0.0", "reproduces")
    project.add(
        "race",
        one + "\nattempts = 4",
        counting(project.folder / "race"),
        "assert count % 2, 'wrong result'",
    )
    project.add("blip", one, counting(project.folder / "blip"), "1 / count")
    project.add("removed_api", one, "import torch\ntorch.symeig_that_is_gone()")
    project.seen("removed_api", "1.0.0", "reproduces")
    project.add(
        "warm_only",
        one,
        "import sys, torch\nassert 'torch._dynamo' not in sys.modules, 'wrong result'",
    )
    project.seen("warm_only", "prod", "passes", OLD)
    project.add("edited", one, "pass")
    project.seen("edited", "prod", "passes", OLD, fingerprint="older")
    project.add("no_gpu", "needs = {gpus = 99}", "pass")
    project.seen("no_gpu", "prod", "passes", OLD)
    project.add("no_module", 'needs = {modules = ["json", "absent"]}', "pass")
    project.add("no_program", 'needs = {programs = ["absent"]}', "pass")
    project.add("too_old", "", "pass", dependencies='dependencies = ["torch>=99"]')
    project.add("gives_up", "", "import sys\nprint('no \\x1b[31mfork[/b]')\nsys.exit(77)")
    project.add("invalid", "rnaks = 2", "pass")
    return project, project.run("--env=prod", "--record")


@pytest.mark.parametrize(
    ("name", "answer", "reason"),
    [
        ("regressed", ("reproduces", "regressed", "worse"), "rank 0 raised AssertionError: wrong"),
        ("accepted", ("reproduces", "regressed", "same"), "AssertionError"),
        ("fixed", ("passes", "fixed", "better"), "every rank ran"),
        ("lucky", ("reproduces", "reproduces", "new"), "AssertionError"),
        ("race", ("reproduces", "reproduces", "new"), "AssertionError"),
        ("blip", ("passes", "unproven", "new"), "every rank ran"),
        ("removed_api", ("differs", "changed", "new"), "AttributeError"),
        ("warm_only", ("reproduces", "flaky", "same"), "AssertionError"),
        ("edited", ("passes", "unproven", "missing"), "every rank ran"),
        ("no_gpu", ("skipped", "skipped", "missing"), "needs 99 GPUs"),
        ("no_module", ("skipped", "skipped", "new"), "needs the module absent"),
        ("no_program", ("skipped", "skipped", "new"), "needs the program absent"),
        ("too_old", ("skipped", "skipped", "new"), "needs torch>=99"),
        ("gives_up", ("skipped", "skipped", "new"), "fork[/b]"),
        ("invalid", ("error", "error", "missing"), "invalid.py: rnaks: unknown key; did you mean"),
    ],
)
def test_answers(mixed, name, answer, reason):
    _, ran = mixed
    assert ran.answer(name) == answer
    assert reason in ran[name]["reason"]


def test_attempts_remedies_and_notes(mixed):
    _, ran = mixed
    assert (ran["race"]["hits"], ran["race"]["attempts"]) == (2, 4)
    assert ran["fixed"]["attempts"] == 7  # 0.5 ** 7 is the first below 1%.
    assert (
        ran["regressed"]["remedies"][0].items()
        >= {"summary": "Fix it", "outcome": "passes"}.items()
    )
    assert "ZeroDivisionError" in ran["blip"]["notes"][0]
    (rank,) = ran["regressed"]["ranks"]
    assert (rank["rank"], rank["end"]) == (0, "raised")
    with open(rank["log"]) as log:
        assert "AssertionError: wrong result" in log.read()


def test_the_summary(mixed):
    project, ran = mixed
    assert ran.status == 1
    assert "): 9 ran, 5 skipped (" in ran.output
    assert "accepted: we never do that" in ran.output
    assert "\x1b" not in ran.output and "no \\x1b[31mfork[/b]" in ran.output
    assert project.call("report").output.strip() in ran.output


def test_only_observations_reach_the_ledger(mixed):
    project, _ = mixed
    records = project.ledger.read()[PLATFORM]["prod"]
    assert (records["regressed"].outcome, records["regressed"].remedies) == (
        "reproduces",
        {"--fix": "passes"},
    )
    assert records["no_gpu"].build == records["warm_only"].build == OLD
    assert "invalid" not in records


def test_a_second_partial_run_is_quiet_and_leaves_the_ledger_as_it_is(mixed):
    project, _ = mixed
    path = project.ledger.folder / PLATFORM / "prod.json"
    before = path.read_bytes()
    ran = project.run("--env=prod", "--record", "-k", "regressed or fixed or edited")
    assert (ran.status, [result["change"] for result in ran.results]) == (0, ["same"] * 3)
    assert ran["fixed"]["verdict"] == "fixed"
    assert path.read_bytes() == before


def test_steps_of_a_run_compare_a_candidate_with_current(project, torch_python):
    newer = site_packages(venv_beside(torch_python, project.folder / "next")) / "numpy-9.dist-info"
    newer.mkdir()
    (newer / "METADATA").write_text("Name: numpy\nVersion: 9\n")
    (project.folder / "matrix.yaml").write_text(
        f"current: now\nenvironments:\n- {{name: now, interpreter: {torch_python}}}\n"
        "- {name: next, interpreter: next/bin/python, candidate: true}"
    )
    is_next = "import sys\nis_next = sys.prefix.endswith('next')"
    project.add("breaks", WRONG_RESULT, is_next, "assert not is_next, 'wrong result'")
    needs_numpy = {"dependencies": 'dependencies = ["numpy"]'}  # Or both are the same build.
    project.add("mends", WRONG_RESULT, is_next, "assert is_next, 'wrong result'", **needs_numpy)
    assert project.run("--env=now", "--step-of=both").status == 0
    ran = project.run("--env=next", "--step-of=both")
    changes = [ran[name, "next"]["change"] for name in ("breaks", "mends")]
    assert (ran.status, changes) == (1, ["worse", "better"])
    report = project.call("report").output
    assert "Upgrading from now to next: 2 compared, 0 not; breaks 1, fixes 1, leaves 0" in report
    assert not list(project.ledger.folder.iterdir())


def test_an_interpreter_without_torch_gives_one_message_and_no_verdict(project):
    subprocess.run(
        [sys.executable, "-m", "venv", "--without-pip", project.folder / "bare"], check=True
    )
    for name in ("a", "b"):
        project.add(name, WRONG_RESULT, "pass")
        project.seen(name, "1.0.0", "reproduces")
    ran = project.run("--python=bare/bin/python", "--record")
    assert (ran.status, ran.answer("a")) == (3, ("error", "error", "missing"))
    assert ran.output.count("No module named 'torch'") == 1
    assert list(project.ledger.read()[PLATFORM]) == ["1.0.0"]


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_nothing_outlives_the_controller_and_results_are_kept(project, torch_python, number):
    started = project.folder / "started"
    project.add("quick", "", "pass")
    stubborn = f"""
        import signal, subprocess
        signal.signal(signal.SIGTERM, signal.SIG_IGN)
        subprocess.run("setsid sleep 1000 &", shell=True)
        open({str(started)!r}, "a").write(".")
        time.sleep(1000)
    """
    project.add("warm", "timeout = 900", GLOO if number == signal.SIGKILL else PLAIN, stubborn)
    project.add("fresh", "timeout = 900", PLAIN, stubborn)
    with project.start("run", f"--python={torch_python}", "--record", "-j3") as controller:
        try:
            assert eventually(lambda: started.exists() and started.stat().st_size == 4)
            assert eventually(
                lambda: list(project.folder.glob(".repro/runs/*/*/quick/result.json"))
            )
            family = controller.children(recursive=True)
        finally:
            controller.send_signal(number)
        assert len(family) >= 12
        assert eventually(lambda: not any(map(is_alive, family)), seconds=3)
        controller.communicate()
    assert controller.returncode == (-number if number == signal.SIGKILL else 130)
    report = project.call("report").output
    assert "quick" in report and "Interrupted" in report
    if number == signal.SIGINT:
        project.add("warm", "", "pass")
        project.add("fresh", "", "pass")
        resumed = project.run(f"--python={torch_python}", "--resume")
        assert len(resumed.results) == 3 and "quick [" not in resumed.output


def test_a_gigabyte_of_output_is_bounded_and_still_searched(project, torch_python):
    flood = r"""
        for index in range(1000):
            megabyte = (b"\xff\xfe" + b"text" * 12) * 20_000
            os.write(1 + index % 2, megabyte + b"needle" * (index == 500))
    """
    project.add("flood", 'ranks = 1\ntimeout = 250\nsymptom = {prints = "needle"}', PLAIN, flood)
    peak = 0
    with project.start("run", f"--python={torch_python}", "--json=out.json") as controller:
        while controller.poll() is None:
            peak = max(peak, controller.memory_info().rss)
            psutil.wait_procs([controller], timeout=0.1)
    (result,) = json.loads((project.folder / "out.json").read_text())["results"]
    assert result["outcome"] == "reproduces"
    assert result["reason"].startswith("rank 0 printed: needle")
    assert 0 < peak < 300e6
    assert os.path.getsize(result["ranks"][0]["log"]) < 2e6


def test_the_wheel_runs_its_catalogue_outside_the_checkout(tmp_path, torch_python):
    uv = [sys.executable, "-m", "uv", "--quiet"]
    subprocess.run([*uv, "build", "--out-dir", tmp_path, PROJECT], check=True)
    subprocess.run([*uv, "venv", "--python", sys.executable, tmp_path / "venv"], check=True)
    wheel = next(tmp_path.glob("*.whl"))
    subprocess.run([*uv, "pip", "install", "--python", tmp_path / "venv", wheel], check=True)
    installed = {path.name for path in tmp_path.glob("venv/lib/*/site-packages/*")}
    assert "harness" in installed and not installed & {"repros", "tests", "devtools", "torch"}

    user = Project(tmp_path / "user")
    user.ledger.folder.rmdir()
    user.catalogue.rmdir()
    repro = {"command": [tmp_path / "venv/bin/repro"]}
    ran = user.run(f"--python={torch_python}", "-k", "gloo/broadcast_strided", **repro)
    assert (ran.status, ran["gloo/broadcast_strided"]["outcome"]) == (0, "reproduces")
    assert "Outcomes on linux-x86_64-cpu" in user.call("show", "gather_strided", **repro).output
