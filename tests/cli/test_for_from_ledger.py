"""A live `upgrade --for` runs what touches the code, and the ledger answers for the rest."""

import pytest

from tests.cli.support import ONE, offer_releases, upgrade
from tests.code.support import write
from tests.support import WRONG_RESULT

OLD, NEW = "2.0.1", "2.1.0"
CALLS = {"touches": "cat", "spared": "flip", "edited": "flip", "unrecorded": "flip"}


@pytest.fixture
def team(project, torch_python, monkeypatch):
    """Every repro breaks, and leaves a file when it runs."""
    offer_releases(project.folder, torch_python, monkeypatch, {OLD: "good", NEW: "bad"})
    write(project.folder, {"src/train.py": "import torch\ntorch.cat([])"})
    for name, call in CALLS.items():
        header = f'{ONE}tags = ["{name}"]\ntrigger = {{uses = "torch.{call}()"}}\n{WRONG_RESULT}'
        code = f"open('{project.folder / name}.ran', 'w').close()\nfrom relabel import state\n"
        path = project.add(name, header, f"{code}assert state == 'good', 'wrong result'")
        if name != "unrecorded":
            project.seen(name, OLD, "passes", attempts=5)
            project.seen(name, NEW, "reproduces")
        if name == "edited":
            path.write_text(f"{path.read_text()}\nprint()\n")
    return project


def were_run(project):
    return {path.stem for path in project.folder.glob("*.ran")}


def test_only_what_touches_the_code_or_lacks_a_record_is_run(team):
    ran, answer = upgrade(team, OLD, NEW, "--for=src")
    assert (ran.status, answer["from_ledger"]) == (1, ["spared"]), ran.output
    assert (were_run(team), set(answer["breaks"])) == (set(CALLS) - {"spared"}, set(CALLS))
    assert "3 of 4 repros ran on both" in ran.output
    assert "The ledger answers for 1 with no sign in your code" in ran.output
    assert "spared" in answer["code"]["no_sign"]


def test_a_required_repro_is_run(team):
    ran, answer = upgrade(team, OLD, NEW, "--for=src", "--require=Spared")
    assert (were_run(team), answer["from_ledger"]) == (set(CALLS), []), ran.output
