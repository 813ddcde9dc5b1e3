"""`repro match`, as a user runs it."""

import gzip
import json
import shutil
import subprocess

import pytest

from tests.logs.support import PEER, traceback
from tests.match.support import FAILURE, RAISES, WORDS
from tests.support import PLAIN, REPRO


def answer(project, text, *arguments):
    (project.folder / "job.log").write_text(text)
    ran = project.call("match", "job.log", "--json=out.json", *arguments)
    assert ran.status == 0, ran.output
    return ran.output, json.loads((project.folder / "out.json").read_text())


@pytest.mark.parametrize(
    ("torch", "reproduces", "confidence"),
    [
        ("2.4", True, "high"),
        ("2.4.0", True, "high"),
        ("2.6.0+cpu", False, "medium"),
        ("2.5.1", None, "high"),
    ],
)
def test_the_answer_holds_releases_and_remedy(project, torch, reproduces, confidence):
    project.add("team/shards", RAISES + '\nremedy = {summary = "Pad them", args = ["--pad"]}')
    project.seen("team/shards", "2.4.1", "reproduces", remedies={"--pad": "passes"})
    project.seen("team/shards", "2.6.0", "passes", attempts=5)
    output, document = answer(project, f"torch=={torch}\n{FAILURE}")
    assert (document["format"], document["torch"]) == (1, torch)
    cause = {"type": "RuntimeError", "signal": None, "message": WORDS, "ranks": [1]}
    assert cause.items() <= document["cause"].items()
    (match,) = document["matches"]
    assert {
        "repro": "team/shards",
        "confidence": confidence,
        "evidence": f"RuntimeError: {WORDS}",
        "reproduces_on": ["2.4.1"],
        "reproduces_on_torch": reproduces,
        "remedies": [{"summary": "Pad them", "passes_on": ["2.4.1"]}],
    }.items() <= match.items()
    assert "reproduces on: 2.4.1" in output
    assert ("there, going by 2.4.1" in output) == torch.startswith("2.4")
    assert "remedy: Pad them" in output


def test_the_ledger_option_replaces_the_catalogues_ledger(project):
    project.add("known", RAISES)
    project.seen("known", "2.3.1", "reproduces")
    shutil.move(project.ledger.folder, project.folder / "other")
    project.seen("known", "2.4.1", "reproduces")
    _, document = answer(project, FAILURE, "--ledger=other")
    assert [match["reproduces_on"] for match in document["matches"]] == [["2.3.1"]]


def test_the_bundled_catalogue_is_searched_too_unless_one_is_given(project):
    project.add("known", RAISES)
    text = traceback("RuntimeError: expect_autograd_hooks_ INTERNAL ASSERT FAILED \x07")
    output, _ = answer(project, text)
    assert "repro show ddp/static_graph_no_sync bundled" in output
    assert "\x07" not in output
    output, document = answer(project, text, "--catalogue=repros")
    assert "No known failure" in output
    assert document["matches"] == []


def test_a_bad_header_or_a_runaway_regex_spoils_only_its_own_repro(project):
    project.add("known", RAISES)
    project.add("invalid", "rankz = 2")
    project.add("runaway", "reported_as = '(a+)+$'")
    _, document = answer(project, f"{'a' * 80}!\n{FAILURE}", "--catalogue=repros")
    assert [match["repro"] for match in document["matches"]] == ["known"]
    assert [why.partition(":")[0] for why in document["not_compared"]] == [
        "repros/invalid.py",
        "repros/runaway.py",
    ]


def test_it_reads_the_logs_of_a_run_folder(project, torch_python):
    project.add("known", RAISES)
    script = project.folder / "train.py"
    script.write_text(f"{PLAIN}if rank: raise RuntimeError('{WORDS}')\ntime.sleep(100)")
    assert project.call("diagnose", script, f"--python={torch_python}").status == 1
    output = project.call("match", ".repro/runs").output
    assert "Cause: rank 1 raised RuntimeError" in output
    assert "collateral: rank 0" in output
    assert "known [high]" in output


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("srun: error: n1: tasks 2-3: Out Of Memory", "ranks 2, 3 were killed for running out of"),
        ("Received 15 death signal", "Cause: the launcher got SIGTERM from outside"),
        (f"I get: {WORDS}", "Cause: the text has no exception, signal or exit status"),
        ("NCCL error in: a.cpp:1\nLast error:\nno NIC", "Cause: a rank logged an error"),
        ("(raylet) A worker died or was killed", "Cause: a worker died"),
        (
            traceback("RuntimeError: NCCL error in: a.cpp:1\nadvice\nLast error:\nno route to n2"),
            "    because: no route to n2\n",
        ),
    ],
)
def test_the_deciding_fact_is_printed(project, text, words):
    project.add("known", RAISES)
    output, _ = answer(project, text, "--catalogue=repros")
    assert words in output


@pytest.mark.parametrize("byte", b"<I")
def test_nothing_advises_an_unsafe_load_of_a_damaged_file(project, byte):
    project.add(
        "known",
        'symptom = {raises = "UnpicklingError", match = "Weights only load failed"}\n'
        'remedy = {summary = "Pass weights_only=False", args = ["--unsafe"]}',
    )
    error = f"Weights only load failed. Set `weights_only` to `False`.\nUnsupported operand {byte}"
    output, document = answer(project, traceback(f"UnpicklingError: {error}"), "--catalogue=repros")
    assert "no checkpoint" in output
    assert "False" not in output
    assert document["matches"] == []


def test_a_file_that_cannot_be_read_is_named(project):
    project.add("known", RAISES)
    (project.folder / "logs").mkdir()
    (project.folder / "logs/rank-1.log.gz").write_bytes(gzip.compress(FAILURE.encode()))
    output, document = answer(project, traceback(PEER), "logs", "--catalogue=repros")
    assert "logs/rank-1.log.gz: not UTF-8 text" in output
    assert [why.partition(":")[0] for why in document["not_read"]] == ["logs/rank-1.log.gz"]


def test_stdin(tmp_path):
    command = [*REPRO, "match", "-"]
    ran = subprocess.run(command, cwd=tmp_path, input=FAILURE, capture_output=True, text=True)
    assert ran.stdout.startswith("Cause: rank 1 raised RuntimeError")


@pytest.mark.parametrize(
    ("arguments", "words"),
    [(["absent.log"], "no such file"), (["a.log", "--json=a.log"], "would overwrite")],
)
def test_bad_usage(project, arguments, words):
    ran = project.call("match", *arguments)
    assert ran.status == 2
    assert words in ran.output


def test_a_name_that_torch_lacks_points_to_the_check_of_names(project):
    project.add("team/shards", RAISES)
    output, _ = answer(
        project, traceback("AttributeError: module 'torch.nn' has no attribute 'Old'")
    )
    assert "this torch has no torch.nn.Old" in output and "--for PATH" in output
