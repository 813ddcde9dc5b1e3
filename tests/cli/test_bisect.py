import json
import math

import pytest
from hypothesis import given
from hypothesis import strategies as st

from devtools.local_index import add_wheel
from harness._environments.builder import built_environments
from harness._rules.bisect_search import edges, next_release
from tests.support import WRONG_RESULT, site_packages


def searched(truth, known=(), at_hand=()):
    seen = {index: truth[index] for index in known}
    while (index := next_release(len(truth), seen, at_hand)) is not None:
        assert index not in seen
        seen[index] = truth[index]
    return seen


@st.composite
def bugs(draw):
    count = draw(st.integers(2, 40))
    first = draw(st.integers(0, count - 1))
    last = draw(st.integers(first, count - 1))
    truth = ["reproduces" if first <= i <= last else "passes" for i in range(count)]
    some = st.sets(st.integers(0, count - 1), max_size=6)
    return truth, first, last, draw(some), draw(some)


@given(bugs())
def test_both_ends_of_a_bug_are_found_exactly(bug):
    truth, first, last, known, at_hand = bug
    start, stop = edges(searched(truth, known, at_hand))
    assert (start.starts, start.reproduces, start.passes) == (
        True,
        first,
        first - 1 if first else None,
    )
    assert (stop.reproduces, stop.passes) == (last, last + 1 if last + 1 < len(truth) else None)
    assert not start.doubtful(len(truth)) and not stop.doubtful(len(truth))


@given(bugs())
def test_installs_grow_with_the_logarithm_and_what_is_at_hand_costs_none(bug):
    truth, first, _, _, at_hand = bug
    installs = searched(truth, [first], at_hand).keys() - at_hand - {first}
    assert len(installs) <= 2 * (1 + math.ceil(math.log2(len(truth))))


@given(bugs())
def test_with_unclear_releases_the_range_holds_the_true_ends(bug):
    truth, first, last, unclear, at_hand = bug
    answers = ["unclear" if i in unclear else outcome for i, outcome in enumerate(truth)]
    found = list(edges(searched(answers, at_hand=at_hand)))
    assert len(found) == (2 if "reproduces" in answers else 0)
    for edge, end in zip(found, (first, last), strict=False):
        assert end == edge.reproduces or end in edge.doubtful(len(truth))


RELABEL = """\
import importlib.util, sys
spec = importlib.util.spec_from_file_location("torch.version", "{real}/torch/version.py")
sys.modules[spec.name] = version = importlib.util.module_from_spec(spec)
spec.loader.exec_module(version)
version.__version__ = "{release}"
state = "{state}"
"""
RELEASES = {"2.0.0": "good", "2.0.1": "bad", "2.1.0": "odd", "2.2.0": "good"}


@pytest.fixture
def came_and_went(tmp_path, project, torch_python, monkeypatch):
    """An index of releases that are all the one real torch, each under another number."""
    real = site_packages(torch_python)
    for release, state in RELEASES.items():
        files = {
            "real.pth": f"{real}\nimport relabel",
            "relabel.py": RELABEL.format(real=real, release=release, state=state),
        }
        add_wheel(tmp_path / "index", "torch", release, files)
    for name in ("numpy", "packaging"):
        add_wheel(tmp_path / "index", name, "1.0", {})
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    monkeypatch.setenv("UV_DEFAULT_INDEX", (tmp_path / "index").as_uri())
    code = (
        "from relabel import state\nassert state != 'odd'\nassert state == 'good', 'wrong result'"
    )
    project.add("bug", f"ranks = 1\n{WRONG_RESULT}", code)
    return project


def test_it_steps_over_differs_and_frees_what_it_built(came_and_went):
    came_and_went.seen("bug", "2.0.0", "passes", attempts=5)
    ran = came_and_went.call("bisect", "bug", "--first=2.0.1", "--json=b.json")
    assert ran.status == 3, ran.output
    assert "It starts reproducing in 2.0.1." in ran.output
    assert "It stops reproducing in one of 2.1.0 to 2.2.0." in ran.output
    assert "3 releases were run, and 3 installed." in ran.output
    document = json.loads((came_and_went.folder / "b.json").read_text())
    assert [edge["doubtful"] for edge in document["edges"]] == [[], ["2.1.0"]]
    assert document["results"][-1]["fresh_attempts"] >= 5
    assert not built_environments()


def test_what_the_ledger_knows_is_not_installed(came_and_went):
    for release, state in RELEASES.items():
        outcome = "passes" if state == "good" else "reproduces"
        came_and_went.seen("bug", release, outcome, attempts=5 if state == "good" else 1)
    ran = came_and_went.call("bisect", "bug")
    assert ran.status == 0, ran.output
    assert "stops reproducing in 2.2.0." in ran.output and "0 installed" in ran.output


@pytest.mark.parametrize("attempts", [1, 5], ids=["one pass", "five for a race"])
def test_a_pass_with_too_few_attempts_is_not_an_end(came_and_went, attempts):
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
