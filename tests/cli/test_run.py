"""`repro run`, from the command line to the ledger."""

import pytest

from harness._rules.records import Build
from tests.support import (
    PLATFORM,
    WRONG_RESULT,
    Project,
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
