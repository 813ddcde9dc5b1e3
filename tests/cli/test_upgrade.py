"""`repro upgrade` between two interpreters that share one real torch and differ in a package."""

import pytest

from tests.cli.support import upgrade
from tests.support import WRONG_RESULT, Project, site_packages, venv_beside

SIDE = "import os, sys\nfrom stack import side\n"
ONE = "ranks = 1\n"
REMEDY = '\nremedy = {summary = "Work around it", args = ["--around"]}'
HANDOFF = 'ranks = 1\nhandoff = {write = ["write"], read = ["read"]}\n'
WRITE = "if 'read' not in sys.argv: open('file', 'w').write(side)"


def fails_on(*sides):
    return f"assert side not in {sides} or '--around' in sys.argv, 'wrong result'"


def misreads(writer, reader):
    handed = f"(open('file').read(), side) != {(writer, reader)} or '--around' in sys.argv"
    return f"if 'write' not in sys.argv: assert {handed}, 'wrong result'"


@pytest.fixture(scope="module")
def compared(tmp_path_factory, torch_python):
    project = Project(tmp_path_factory.mktemp("upgrade"))
    for side, version in (("old", "1.0"), ("new", "2.0")):
        packages = site_packages(venv_beside(torch_python, project.folder / side))
        (packages / "stack.py").write_text(f"side = '{side}'")
        (packages / f"stack-{version}.dist-info").mkdir()
        (packages / f"stack-{version}.dist-info/METADATA").write_text(
            f"Name: stack\nVersion: {version}\n"
        )
    (project.folder / "matrix.yaml").write_text(
        "environments:\n- {name: old, interpreter: old/bin/python}\n"
        "- {name: new, interpreter: new/bin/python}\naccept:\n"
        "- {repro: accepted, reason: we never do that}\n- {repro: fixed, reason: later}\n"
        "- {repro: gone, reason: typo}\n- {repro: remains, torch: '<1', reason: old}"
    )
    stack = {"dependencies": 'dependencies = ["stack"]'}
    for name, sides in {
        "breaks": ["new"],
        "accepted": ["new"],
        "fixed": ["old"],
        "remains": ["old", "new"],
    }.items():
        project.add(name, ONE + WRONG_RESULT + REMEDY, SIDE, fails_on(*sides), **stack)
    project.add("canary", ONE, SIDE, "assert side == 'old', '<b>|\\x1b[2J'", **stack)
    project.add("gpu/big", ONE + "needs = {gpus = 64}\ntags = ['cuda']")
    project.add(
        "hungry",
        ONE,
        SIDE,
        "import warnings; warnings.warn(f'step {os.getpid()}')",
        "if side == 'new': warnings.warn('going away', FutureWarning); held = b'x' * 300_000_000",
    )
    project.add("forward", HANDOFF + WRONG_RESULT + REMEDY, SIDE, WRITE, misreads("old", "new"))
    project.add("back", HANDOFF + WRONG_RESULT, SIDE, WRITE, misreads("new", "old"))
    project.add("never", HANDOFF + WRONG_RESULT, SIDE, "assert 'write' in sys.argv, 'wrong result'")
    project.add("unwritten", HANDOFF, SIDE, "assert sys.argv[1:] != ['write'], 'disk full'")
    ran, summary = upgrade(project, "old", "new", "--markdown=upgrade.md", "--require=CUDA")
    return project, ran, summary


def test_it_sorts_what_breaks_from_what_is_fixed_and_remains(compared):
    _, ran, summary = compared
    assert ran.status == 1, ran.output
    assert summary["breaks"] == ["accepted", "breaks", "canary", "forward"]
    assert (summary["fixes"], summary["remains"]) == (["fixed"], ["never", "remains"])
    assert ran["fixed", "new"]["fresh_attempts"] >= 5
    assert "remedy (passes on new): Work around it" in ran.output
    assert "workaround that can go: Work around it" in ran.output
    titles = ["Coverage", "Breaks", "Rollback", "Fixed", "Remains", "Other packages", "Warnings"]
    places = [ran.output.index(f"\n{title}") for title in titles]
    assert places == sorted(places)


def test_a_handoff_gates_one_way_and_warns_the_other(compared):
    _, ran, summary = compared
    assert ran.answer(("forward", "old-to-new")) == ("reproduces", "regressed", "worse")
    assert ran["forward", "old-to-new"]["remedies"][0]["outcome"] == "passes"
    assert ran["forward", "new"]["outcome"] == ran["forward", "new-to-old"]["outcome"] == "passes"
    assert ran.answer(("back", "new-to-old")) == ("reproduces", "regressed", "same")
    assert summary["rollback_risks"] == ["back", "unwritten"]


def test_a_handoff_whose_writer_fails_has_no_answer(compared):
    _, ran, summary = compared
    assert ran.answer(("unwritten", "old-to-new")) == ("error", "error", "missing")
    assert summary["unanswered"] == ["unwritten"]
    assert "writing failed on old" in ran.output


def test_it_says_what_was_not_tested(compared):
    output = compared[1].output
    assert "10 of 11 repros ran on both" in output
    assert "1 skipped, needs 64 GPUs: gpu/big" in output
    assert "Untested: NCCL, all of gpu/" in output
    assert "Required, but skipped or on no repro: CUDA" in output


def test_it_shows_packages_warnings_and_memory_that_differ(compared):
    _, ran, summary = compared
    assert summary["packages"] == {"stack": ["1.0", "2.0"]}
    assert "FutureWarning: going away" in ran.output and "step" not in ran.output
    assert ran["hungry", "new"]["peak_memory"] > 290e6 > 50e6 > ran["hungry", "old"]["peak_memory"]
    assert ran.output.count(" MB on new") == 1


def test_accept_entries_are_honoured_and_idle_ones_pointed_out(compared):
    _, ran, _ = compared
    assert ran["accepted", "new"]["change"] == "same"
    assert ran.output.partition("no longer apply\n")[2].splitlines()[:4] == [
        "  fixed (later): it passes on new",
        "  gone (typo): no repro has that name",
        "  remains (old): its bound, <1, leaves out new",
        "",
    ]


def test_what_ranks_say_stays_text(compared):
    project, ran, _ = compared
    markdown = (project.folder / "upgrade.md").read_text()
    assert r"\<b\>\|\\x1b\[2J" in markdown
    assert "\x1b" not in markdown + ran.output


def test_a_keyword_that_selects_a_handoff_without_its_sides_has_no_answer(compared):
    ran, summary = upgrade(compared[0], "old", "new", "-k", "forward and old-to")
    assert (ran.status, summary["unanswered"]) == (3, ["forward"]), ran.output


def test_an_upgrade_leaves_the_ledger_alone(compared):
    assert compared[0].ledger.read() == {}
