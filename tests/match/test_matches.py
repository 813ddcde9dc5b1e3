import json
import subprocess

import pytest

from harness._catalogue.discovery import bundled_catalogue, find_repros
from harness._logs.reader import read_report
from harness._match.matches import find_matches
from tests.logs.support import LOGS, PEER, traceback, watchdog
from tests.support import PLAIN, REPRO

WORDS = "the shards do not add up"
RAISES = f'symptom = {{raises = "RuntimeError", match = "{WORDS}"}}'
SEGFAULT = (LOGS / "segfault.log").read_text()
FAILURE = traceback(f"RuntimeError: {WORDS}", "[rank1]: ")


def matches(folder, text, catalogue):
    (folder / "job.log").write_text(text)
    found = find_matches(read_report([folder / "job.log"]), find_repros([catalogue])).found
    return [(match.file.name, str(match.evidence.confidence)) for match in found]


def answer(project, text, *arguments):
    (project.folder / "job.log").write_text(text)
    ran = project.call("match", "job.log", "--json=out.json", *arguments)
    assert ran.status == 0, ran.output
    return ran.output, json.loads((project.folder / "out.json").read_text())


@pytest.mark.parametrize(
    ("keys", "text", "confidence"),
    [
        (RAISES, FAILURE, "high"),
        (RAISES, traceback(f"torch.distributed.DistError: {WORDS}"), "high"),
        (RAISES, traceback("RuntimeError: the shards do\nnot add up"), "high"),
        (RAISES.replace("Runtime", "Shard"), traceback(f"a.ShardError: 1\n\n{WORDS}"), "high"),
        (RAISES, traceback(f"ValueError: {WORDS}"), "medium"),
        (RAISES, traceback("KeyError: 1") + "\n" + FAILURE, "medium"),
        (RAISES, f"```\nimport torch\nprint('{WORDS}')\n```", None),
        (RAISES, traceback("RuntimeError: another thing"), None),
        (RAISES.replace("}", ', at = "step"}'), FAILURE, "high"),
        (RAISES.replace("}", ', at = "in backward"}'), FAILURE, "medium"),
        ('symptom = {raises = "RuntimeError"}', FAILURE, "low"),
        ('symptom = {raises = "RuntimeError", match = "add"}', FAILURE, "low"),
        ('symptom = {raises = "RuntimeError", match = ".+"}', traceback(PEER), "low"),
        ('symptom = {raises = "RuntimeError", match = ".+peer"}', f"{FAILURE}\n{PEER}", None),
        ('symptom = {prints = "WorkNCCL.SeqNum=7, OpType"}', watchdog(1), "low"),
        ('symptom = {signal = "SIGKILL"}', (LOGS / "killed.log").read_text(), "low"),
        ('symptom = {signal = "SIGKILL"}', SEGFAULT, None),
        ('symptom = {signal = "SIGSEGV", at = "in step"}', SEGFAULT, "medium"),
        ('symptom = {signal = "SIGSEGV", at = "in send"}', SEGFAULT, None),
        (f'symptom = {{signal = "SIGABRT", match = "{WORDS}"}}', f"  what():  {WORDS}", "high"),
        (f'symptom = {{prints = "{WORDS}"}}', f"Warning: {WORDS}", "high"),
        ('symptom = {hangs = "step"}', traceback("KeyboardInterrupt"), "medium"),
        ('symptom = {hangs = "step"}', FAILURE, None),
        (f'reported_as = "{WORDS}"', FAILURE, "medium"),
        (f'reported_as = "{WORDS}"', f"{WORDS}\n{traceback('KeyError: 1')}", "low"),
        ('reported_as = "Watchdog caught collective"', watchdog(1), "low"),
        ("", FAILURE, None),
    ],
    ids=lambda value: str(value)[-30:],
)
def test_confidence(project, keys, text, confidence):
    project.add("known", keys)
    expected = [("known", confidence)] if confidence else []
    assert matches(project.folder, text, project.catalogue) == expected


@pytest.mark.parametrize("log", sorted(LOGS.glob("*.log")), ids=lambda path: path.stem)
def test_the_users_own_bugs_are_not_ours(tmp_path, log):
    found = matches(tmp_path, log.read_text(), bundled_catalogue())
    assert {confidence for _, confidence in found} <= {"low"}


@pytest.mark.parametrize(
    ("message", "repro"),
    [
        ("CUDA error: misaligned address", "memory/flat_buffer_misaligned"),
        ("CUDA error: an illegal memory access was encountered", "fsdp1/side_loss_segfault"),
        ("CUDA out of memory. Tried to allocate 2 GiB", "memory/activations_out_of_memory"),
    ],
)
def test_a_message_with_many_causes_finds_its_analogue(tmp_path, message, repro):
    found = dict(matches(tmp_path, traceback(f"RuntimeError: {message}"), bundled_catalogue()))
    assert found[repro] == "medium"
    assert "high" not in found.values()


@pytest.mark.parametrize(
    ("torch", "reproduces", "confidence"),
    [("2.4", True, "high"), ("2.6.0+cpu", False, "medium"), ("2.5.1", None, "high")],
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
    assert "remedy: Pad them" in output


def test_our_catalogue_counts_beside_the_teams_unless_one_is_given(project):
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


def test_the_harnesss_own_logs(project, torch_python):
    project.add("known", RAISES)
    script = project.folder / "train.py"
    script.write_text(f"{PLAIN}if rank: raise RuntimeError('{WORDS}')\ntime.sleep(100)")
    assert project.call("diagnose", script, f"--python={torch_python}").status == 1
    output = project.call("match", ".repro/runs").output
    assert "Cause: rank 1 raised RuntimeError" in output
    assert "collateral: rank 0" in output
    assert "known [high]" in output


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
