"""`repro upgrade` between two interpreters that share one real torch and differ in a package."""

import pytest

from tests.cli.support import (
    HANDOFF,
    NEEDS_STACK,
    ONE,
    REMEDY,
    SIDE,
    WRITE,
    misreads,
    old_to_new,
    upgrade,
)
from tests.support import WRONG_RESULT, Project


def add_failing(project, name, *, on):
    """Add a repro that fails on these sides, with a remedy that works."""
    code = f"assert side not in {on} or '--around' in sys.argv, 'wrong result'"
    project.add(name, ONE + WRONG_RESULT + REMEDY, SIDE, code, dependencies=NEEDS_STACK)


def test_it_lists_what_breaks_is_fixed_and_remains_in_that_order(project, torch_python):
    add_failing(project, "breaks", on=["new"])
    add_failing(project, "fixed", on=["old"])
    add_failing(project, "remains", on=["old", "new"])
    warns = "import warnings\nif side == 'new': warnings.warn('going away')"
    project.add("back", HANDOFF + WRONG_RESULT, SIDE, warns, WRITE, misreads("new", "old"))
    ran, summary = old_to_new(project, torch_python, "-v")

    assert ran.status == 1, ran.output
    assert summary["breaks"] == ["breaks"]
    assert (summary["fixes"], summary["remains"]) == (["fixed"], ["remains"])
    assert ran["fixed", "new"]["fresh_attempts"] >= 5
    assert "remedy (passes): Work around it" in ran.output
    assert "workaround that can go: Work around it" in ran.output
    titles = ["Breaks", "Rollback", "Fixes", "Remains", "Other packages", "Warnings", "Coverage"]
    places = [ran.output.index(f"\n{title}") for title in titles]
    assert places == sorted(places)
    assert "Worse: breaks 1, fixes 1\nUpgrade from old" in ran.output
    assert project.ledger.read() == {}


def test_accept_entries_are_honoured_and_unused_ones_pointed_out(project, torch_python):
    add_failing(project, "accepted", on=["new"])
    add_failing(project, "fixed", on=["old"])
    add_failing(project, "remains", on=["old", "new"])
    accept = (
        "accept:\n- {repro: accepted, reason: we never do that}\n- {repro: fixed, reason: later}\n"
        "- {repro: gone, reason: typo}\n- {repro: remains, torch: '<1', reason: old}"
    )
    ran, summary = old_to_new(project, torch_python, settings=accept)

    assert (ran.status, summary["breaks"]) == (0, ["accepted"]), ran.output
    assert ran["accepted", "new"]["change"] == "same"
    assert ran.output.partition("no longer apply\n")[2].splitlines()[:3] == [
        "  fixed (later): it passes on new",
        "  gone (typo): no repro has that name",
        "  remains (old): its bound, <1, leaves out new",
    ]


def test_it_says_what_was_not_tested_and_escapes_what_ranks_say(project, torch_python):
    project.add("gpu/big", ONE + "needs = {gpus = 64}\ntags = ['cuda']")
    code = "assert side == 'old', '<b>|\\x1b[2J\\x1bc'"
    project.add("canary", ONE, SIDE, code, dependencies=NEEDS_STACK)
    ran, summary = old_to_new(project, torch_python, "--markdown=upgrade.md", "--require=CUDA")

    assert (ran.status, summary["breaks"]) == (1, ["canary"]), ran.output
    assert "1 of 2 repros ran on both" in ran.output
    assert "1 skipped, needs 64 GPUs: gpu/big" in ran.output
    assert "Untested: NCCL, all of gpu/" in ran.output
    assert "required, but skipped or on no repro: CUDA" in ran.output
    markdown = (project.folder / "upgrade.md").read_text()
    assert r"\<b\>\|\\x1bc" in markdown
    assert "\x1b" not in markdown + ran.output


def test_it_shows_packages_warnings_and_memory_that_differ(project, torch_python):
    project.add(
        "hungry",
        ONE,
        SIDE,
        "import warnings; warnings.warn(f'step {os.getpid()}')",
        "if side == 'new': warnings.warn('going away', FutureWarning); held = b'x' * 300_000_000",
    )
    project.add("steady", ONE, "pass")
    ran, summary = old_to_new(project, torch_python)

    assert summary["packages"] == {"stack": ["1.0", "2.0"]}
    assert "FutureWarning: going away" in ran.output and "step" not in ran.output
    assert ran["hungry", "new"]["peak_memory"] > 290e6 > 50e6 > ran["hungry", "old"]["peak_memory"]
    assert ran.output.count(" MB on new") == 1


@pytest.fixture(scope="module")
def handed(tmp_path_factory, torch_python):
    """An upgrade of four handoffs, each of which fails in its own way."""
    project = Project(tmp_path_factory.mktemp("handoffs"))
    keys = HANDOFF + WRONG_RESULT
    project.add("forward", keys + REMEDY, SIDE, WRITE, misreads("old", "new"))
    project.add("back", keys, SIDE, WRITE, misreads("new", "old"))
    project.add("never", keys, SIDE, "assert 'write' in sys.argv, 'wrong result'")
    project.add("unwritten", HANDOFF, SIDE, "assert sys.argv[1:] != ['write'], 'disk full'")
    return project, *old_to_new(project, torch_python)


def test_misreading_old_files_breaks_the_upgrade(handed):
    _, ran, summary = handed
    assert (ran.status, summary["breaks"]) == (1, ["forward"]), ran.output
    assert ran.answer(("forward", "old-to-new")) == ("reproduces", "regressed", "worse")
    assert ran["forward", "old-to-new"]["remedies"][0]["outcome"] == "passes"
    assert ran["forward", "new"]["outcome"] == "passes"
    assert ran["forward", "new-to-old"]["outcome"] == "passes"


def test_misreading_new_files_is_only_a_rollback_risk(handed):
    _, ran, summary = handed
    assert ran.answer(("back", "new-to-old")) == ("reproduces", "regressed", "same")
    assert summary["rollback_risks"] == ["back", "unwritten"]


def test_files_that_no_side_can_read_are_a_failure_that_remains(handed):
    _, _, summary = handed
    assert (summary["fixes"], summary["remains"]) == ([], ["never"])


def test_a_writer_that_fails_gives_no_answer(handed):
    _, ran, summary = handed
    assert ran.answer(("unwritten", "old-to-new")) == ("error", "error", "missing")
    assert summary["unanswered"] == ["unwritten"]
    assert "writing failed on old" in ran.output


def test_a_keyword_that_selects_one_side_of_a_handoff_gives_no_answer(handed):
    ran, summary = upgrade(handed[0], "old", "new", "-k", "forward and new")
    assert (ran.status, summary["unanswered"]) == (3, ["forward"]), ran.output
