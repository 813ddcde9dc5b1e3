"""`repro bisect`, over releases from a local index."""

import json

import pytest

from harness._environments.builder import built_environments
from tests.cli.support import offer_releases
from tests.released.support import fields, stored
from tests.support import WRONG_RESULT

RELEASES = {"2.0.0": "good", "2.0.1": "bad", "2.1.0": "odd", "2.2.0": "good"}


@pytest.fixture
def came_and_went(tmp_path, project, torch_python, monkeypatch):
    """A bug that starts in 2.0.1, fails in another way in 2.1.0 and is gone in 2.2.0."""
    offer_releases(tmp_path, torch_python, monkeypatch, RELEASES)
    code = (
        "from relabel import state\nassert state != 'odd'\nassert state == 'good', 'wrong result'"
    )
    project.add("bug", f"ranks = 1\n{WRONG_RESULT}", code)
    return project


def test_it_goes_past_a_release_that_differs_and_removes_what_it_built(came_and_went):
    came_and_went.seen("bug", "2.0.0", "passes", attempts=5)
    ran = came_and_went.call("bisect", "bug", "--first=2.0.1", "--json=b.json")
    assert ran.status == 3, ran.output
    assert "It starts reproducing in 2.0.1." in ran.output
    assert "It stops reproducing in one of 2.1.0 to 2.2.0." in ran.output
    assert "3 releases were run, and 3 installed." in ran.output
    document = json.loads((came_and_went.folder / "b.json").read_text())
    assert [edge["doubtful"] for edge in document["edges"]] == [[], ["2.1.0"]]
    assert document["results"][-1]["fresh_attempts"] >= 5
    assert fields(stored("outputs/bisect.json")) - fields(document) == set()
    assert not built_environments()


def test_releases_in_the_ledger_are_not_installed(came_and_went):
    for release, state in RELEASES.items():
        outcome = "passes" if state == "good" else "reproduces"
        came_and_went.seen("bug", release, outcome, attempts=5 if state == "good" else 1)
    ran = came_and_went.call("bisect", "bug")
    assert ran.status == 0, ran.output
    assert "stops reproducing in 2.2.0." in ran.output and "0 installed" in ran.output


@pytest.mark.parametrize("attempts", [1, 5], ids=["one pass", "five for a race"])
def test_a_pass_with_too_few_attempts_does_not_bound_the_range(came_and_went, attempts):
    for release, state in RELEASES.items():
        outcome = "passes" if state == "good" else "reproduces"
        came_and_went.seen("bug", release, outcome, attempts=attempts)
    ran = came_and_went.call("bisect", "bug", "--max-installs=0")
    assert ran.status == 3
    assert "reproducing in" not in ran.output and "raise --max-installs" in ran.output


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        (["bgu"], "is not the name of one repro"),
        (["bug", "--from=two"], "--from: 'two' is not a release"),
        (["bug", "--to=2.9"], "--to: the package index has no torch 2.9.0"),
        (["bug", "--from=2.2", "--to=2.0"], "must leave two releases"),
    ],
)
def test_a_mistake_gets_one_message(came_and_went, arguments, expected):
    ran = came_and_went.call("bisect", *arguments)
    assert (ran.status, len(ran.output.splitlines())) == (2, 1)
    assert expected in ran.output
