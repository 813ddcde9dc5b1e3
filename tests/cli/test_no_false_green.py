"""A failure that was seen is never a fix, nor "nothing gets worse"."""

import json

import pytest

from tests.cli.support import NEEDS_STACK, ONE, REMEDY, SIDE, counting, old_to_new, upgrade
from tests.support import GLOO, WRONG_RESULT

REFUSAL = '\nrefusal = {raises = "ValueError", match = "not supported"}'


def add(project, name, keys, *code):
    """Add a repro of one rank that knows its `side`, and its `count` of earlier attempts there."""
    counted = counting(project.folder / f"count-{name}-")
    project.add(name, ONE + keys, SIDE, counted, *code, dependencies=NEEDS_STACK)


def test_a_crash_after_the_last_line_breaks_if_it_is_more_frequent_and_is_a_note_if_not(
    project, torch_python
):
    at_exit = "import atexit, ctypes\nif {}: atexit.register(ctypes.string_at, 0)"
    add(project, "always", "", at_exit.format("side == 'new'"))
    add(project, "at_times", "", at_exit.format("side == 'new' and count % 3 == 0"))
    add(project, "rarely", "", at_exit.format("side == 'new' and count == 0"))
    aborts = "if side == 'old': atexit.register(os.abort)"
    symptom = 'symptom = {signal = "SIGABRT", phase = "exit"}'
    add(project, "altered", symptom, at_exit.format("side == 'new'"), aborts)
    ran, answer = old_to_new(project, torch_python, "--markdown=upgrade.md")

    assert (answer["breaks"], answer["fixes"]) == (["altered", "always", "at_times"], [])
    assert ran["rarely", "new"]["outcome"] == "passes"
    project.call("report", "--markdown=report.md")
    written = [(project.folder / name).read_text() for name in ("upgrade.md", "report.md")]
    for text in (ran.output, project.call("report").output, *written):
        assert "attempts, after the script's last line, rank 0 died of SIGSEGV" in text


@pytest.mark.parametrize(("fails", "status"), [("True", 1), ("count == 0", 0)])
def test_diagnose_counts_a_crash_after_the_last_line_if_it_repeats(project, fails, status):
    code = f"{counting(project.folder / 'count')}\nimport atexit, os\n"
    (project.folder / "train.py").write_text(f"{code}if {fails}: atexit.register(os.abort)")
    ran = project.call("diagnose", "-n1", "train.py")
    assert ran.status == status and "last line, rank 0 died of SIGABRT" in ran.output


def test_a_canary_that_dies_on_both_sides_has_no_answer_and_shows_why(project, torch_python):
    add(project, "module", "tags = ['ours']", "import our_model")
    add(project, "data", "tags = ['ours']", "open('shard-0.bin')")
    add(project, "checks", "", "assert False, 'the loss is too high'")
    ran, answer = old_to_new(project, torch_python, "--require=ours")

    assert (ran.status, answer["unanswered"], answer["remains"]) == (
        3,
        ["data", "module"],
        ["checks"],
    )
    for words in ("1 of 3 repros ran on both", "required, but", "'our_model'", "'shard-0.bin'"):
        assert words in ran.output
    assert "AssertionError: the loss is too high" in project.call("report", "-v").output
    project.run("--env=old", "--env=new", "--record")
    assert upgrade(project, "old", "new", "--offline")[1]["unanswered"] == ["data", "module"]


def test_a_race_that_both_sides_have_is_no_flip(project, torch_python):
    # Its first attempts fail on one side only, and pass on the other for longer than five.
    for side in ("old", "new"):
        race = f"assert count % 4 if side == '{side}' else count != 11, 'wrong result'"
        add(project, f"first_on_{side}", WRONG_RESULT, race)
    ran, answer = old_to_new(project, torch_python)
    assert (ran.status, answer["remains"]) == (0, ["first_on_new", "first_on_old"])


def test_a_canary_is_repeated_and_a_rare_failure_stands(project, torch_python):
    add(project, "rare", "", "assert side == 'old' or count % 4 != 3")
    ran, answer = old_to_new(project, torch_python)
    assert (ran.status, answer["breaks"]) == (1, ["rare"]) and "in 7 of 30 attempts" in ran.output


def test_a_crash_in_one_attempt_of_six_is_no_fix(project, torch_python):
    crashes = "import ctypes\nif count % 6 == 2: ctypes.string_at(0)"
    add(project, "crashes", WRONG_RESULT, "assert side == 'new', 'wrong result'", crashes)
    ran, answer = old_to_new(project, torch_python)
    assert (ran.status, answer["breaks"], answer["fixes"]) == (1, ["crashes"], [])


def test_refused_is_not_fixed_and_keeps_its_workaround(project, torch_python):
    refuses = "if side == 'new' and '--around' not in sys.argv: raise ValueError('not supported')"
    wrong = "assert '--around' in sys.argv, 'wrong result'"
    add(project, "was_wrong", WRONG_RESULT + REFUSAL + REMEDY, refuses, wrong)
    add(project, "was_right", WRONG_RESULT + REFUSAL, refuses)
    ran, answer = old_to_new(project, torch_python, settings="current: old")

    assert (answer["refused"], answer["breaks"], answer["fixes"]) == (
        ["was_wrong"],
        ["was_right"],
        [],
    )
    assert ran.answer(("was_wrong", "new")) == ("refused", "refused", "same")
    assert "remedy (passes)" in ran.output.partition("Refused (1)")[2]
    assert "can go" not in ran.output
    assert "Refused (1)\n  was_wrong" in project.call("report").output
    assert "## Refused" in project.call("report", "--markdown=/dev/stdout").output
    (history,) = project.folder.glob(".repro/history/*.json")
    assert {each["outcomes"] for each in json.loads(history.read_text())["environments"]} == {
        "pr",
        "ff",
    }


@pytest.mark.parametrize(("keys", "count"), [("ranks = 4", 4), ("ranks = 1\nattempts = 3", 3)])
def test_no_two_ranks_or_attempts_share_a_hash_seed(project, torch_python, keys, count):
    # In a string, so that reading the script cannot tell: a library could do this.
    note = f"open({str(project.folder / 'seeds')!r}, 'a').write(str(eval('hash')('a')) + ' ')"
    project.add("seeds", keys, GLOO, note, "dist.barrier(); time.sleep(0.15)")
    assert project.run(f"--python={torch_python}")["seeds"]["outcome"] == "passes"
    assert len(set((project.folder / "seeds").read_text().split())) >= count
