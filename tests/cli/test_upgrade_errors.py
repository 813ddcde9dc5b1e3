"""`repro upgrade` with bad arguments, or with packages that do not install."""

import sys

import pytest

from harness._agent.store import bound_socket
from tests.cli.support import upgrade


def test_packages_that_conflict_with_the_new_torch_break_the_upgrade(local_index, project):
    (project.folder / "requirements.txt").write_text("torch==1.0  # ours today\nextra>5\n")
    project.add("a", "ranks = 1", "pass")
    ran, summary = upgrade(
        project, local_index.python, local_index.release, "-r", "requirements.txt"
    )
    assert ran.status == 1, ran.output
    assert "extra>5" in summary["conflicts"][summary["to"]]
    assert "your packages do not install beside" in ran.output.partition("Breaks (1)")[2]


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        (["2.1", "2.1.0"], "are one environment"),
        (["2.1", "nxet"], "'nxet' is not a torch version, an entry of matrix.yaml or an interp"),
        (["2.1", sys.executable], "cannot run torch"),
        (["2.1", "2.99"], "environment 2.99.0 will not install"),
        (["2.1", "2.99", "--offline"], "the ledger has no records of torch 2.99.0"),
        (["2.1", "2.2", "--offline", "--fresh"], "--offline runs no repro"),
        (["2.1", "2.2", "--with=a b"], "--with: 'a b' is not a requirement"),
        (["2.1", "2.2", "-r", "absent.txt"], "absent.txt: No such file"),
        (["2.1", "2.2", "--markdown=repros"], "cannot write there"),
        (
            ["2.1", "2.2", __file__],
            f"read it with --for {__file__}, or run it on both sides with --job",
        ),
    ],
)
def test_a_mistake_gets_one_message_and_no_verdict(local_index, project, arguments, expected):
    project.add("a", "", "pass")
    project.seen("a", "2.1.0", "passes")
    ran, summary = upgrade(project, *arguments)
    assert (ran.status, summary) == (2, None)
    assert expected in ran.output.splitlines()[-1] and len(ran.output.splitlines()) <= 2


def test_an_unreachable_index_is_not_reported_as_a_conflict(local_index, project, monkeypatch):
    project.add("a", "", "pass")
    with bound_socket(0) as closed:
        monkeypatch.setenv("UV_DEFAULT_INDEX", f"http://127.0.0.1:{closed.getsockname()[1]}")
        monkeypatch.setenv("UV_HTTP_RETRIES", "0")
        ran, summary = upgrade(project, "2.1", "2.2", "--with=extra")
    assert (ran.status, summary) == (2, None)
    assert ran.output.count("will not install") == 1
