"""`repro upgrade` between two interpreters that share one real torch and differ in a package."""

import json
import sys

import pytest

from harness._agent.store import bound_socket
from harness._rules.records import Build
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


def upgrade(project, *arguments):
    file = project.folder / "upgrade.json"
    file.unlink(missing_ok=True)
    ran = project.call("upgrade", f"--json={file}", *arguments)
    document = json.loads(file.read_text()) if file.exists() else {}
    return ran._replace(results=document.get("results")), document.get("upgrade")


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


@pytest.fixture
def recorded(project):
    for name, outcomes in {
        "breaks": ("passes", "reproduces", "passes"),
        "fixed": ("reproduces", "passes", "passes"),
        "gpu": ("skipped",) * 3,
    }.items():
        project.add(name, f"tags = ['{name}']\n{WRONG_RESULT}", "raise SystemExit('never run')")
        for release, outcome in zip(("2.1.0", "2.2.0", "2.3.0"), outcomes, strict=True):
            project.seen(name, release, outcome, attempts=5 if outcome == "passes" else 1)
    return project


def test_offline_answers_from_the_ledger_and_says_so(recorded):
    ran, summary = upgrade(recorded, "2.1", "2.2", "--offline")
    assert (ran.status, summary["breaks"], summary["fixes"]) == (1, ["breaks"], ["fixed"])
    assert "Nothing was run" in ran.output and "fixed in 2.3.0" in ran.output
    assert not (recorded.folder / ".repro").exists()


@pytest.mark.parametrize(("tag", "status"), [("fixed", 0), ("gpu", 3), ("nccl", 3)])
def test_require_turns_a_skip_into_a_missing_answer(recorded, tag, status):
    assert upgrade(recorded, "2.2", "2.3", "--offline", f"--require={tag}")[0].status == status


def test_offline_calls_nothing_fixed_on_thin_or_stale_records(recorded):
    for name in ("race", "edited", "half"):
        recorded.add(name, WRONG_RESULT)
        recorded.seen(name, "2.3.0", "passes", attempts=5)
    recorded.seen("race", "2.2.0", "reproduces", attempts=10)
    recorded.seen("edited", "2.2.0", "reproduces")
    recorded.add("edited", WRONG_RESULT, "changed = True")
    ran, summary = upgrade(recorded, "2.2", "2.3", "--offline")
    assert (ran.status, summary["fixes"]) == (3, ["breaks"])
    assert sorted(summary["unanswered"]) == ["edited", "half", "race"]


def test_offline_calls_no_race_fixed_by_a_downgrade_on_too_few_attempts(recorded):
    recorded.add("race", WRONG_RESULT)
    recorded.seen("race", "2.2.0", "passes", attempts=5)
    recorded.seen("race", "2.3.0", "reproduces", attempts=10)
    _, summary = upgrade(recorded, "2.3", "2.2", "--offline")
    assert (summary["fixes"], summary["unanswered"]) == ([], ["race"])


def test_each_catalogue_answers_from_its_own_ledger(project):
    project.add("ours", WRONG_RESULT)
    project.seen("ours", "2.6.0", "passes", Build(torch="2.6.0+cpu", python="3.11.0"))
    project.seen("ours", "2.16.0", "reproduces")
    ran, summary = upgrade(project, "2.6.0", "2.16.0", "repros", "bundled", "--offline")
    assert {"ours", "ddp/debug_detail_segfault"} <= set(summary["breaks"]), ran.output
    assert "gloo/gather_strided" in summary["fixes"]


def test_a_stack_that_conflicts_with_the_new_torch_is_a_finding(local_index, project):
    (project.folder / "requirements.txt").write_text("torch==1.0  # ours today\nextra>5\n")
    project.add("a", ONE, "pass")
    ran, summary = upgrade(
        project, local_index.python, local_index.release, "-r", "requirements.txt"
    )
    assert ran.status == 1, ran.output
    assert "extra>5" in summary["conflicts"][summary["to"]]
    assert "Your packages do not install beside" in ran.output.partition("Breaks (1)")[2]


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        (["2.1", "2.1.0"], "are one environment"),
        (["2.1", "nxet"], "'nxet' is not a torch version, an entry of matrix.yaml or an interp"),
        (["2.1", sys.executable], "cannot run torch"),
        (["2.1", "2.99"], "environment 2.99.0 will not install"),
        (["2.1", "2.99", "--offline"], "the ledger has no records of 2.99.0"),
        (["2.1", "2.2", "--offline", "--with=x"], "--offline runs nothing"),
        (["2.1", "2.2", "--with=a b"], "--with: 'a b' is not a requirement"),
        (["2.1", "2.2", "-r", "absent.txt"], "absent.txt: No such file"),
        (["2.1", "2.2", "--markdown=repros"], "cannot write there"),
    ],
)
def test_a_mistake_gets_one_message_and_no_verdict(local_index, recorded, arguments, expected):
    ran, summary = upgrade(recorded, *arguments)
    assert (ran.status, summary) == (2, None)
    assert expected in ran.output.splitlines()[-1] and len(ran.output.splitlines()) <= 2


def test_an_unreachable_index_is_no_conflict(local_index, recorded, monkeypatch):
    with bound_socket(0) as closed:
        monkeypatch.setenv("UV_DEFAULT_INDEX", f"http://127.0.0.1:{closed.getsockname()[1]}")
        monkeypatch.setenv("UV_HTTP_RETRIES", "0")
        ran, summary = upgrade(recorded, "2.1", "2.2", "--with=extra")
    assert (ran.status, summary) == (2, None)
    assert ran.output.count("will not install") == 1
