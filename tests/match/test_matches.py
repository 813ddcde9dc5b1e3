import pytest

from harness._catalogue.discovery import bundled_catalogue
from tests.logs.support import LOGS, PEER, traceback, watchdog
from tests.match.support import FAILURE, RAISES, WORDS, matches

SEGFAULT = (LOGS / "segfault.log").read_text()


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
def test_unrelated_failures_match_bundled_repros_with_low_confidence_at_most(tmp_path, log):
    found = matches(tmp_path, log.read_text(), bundled_catalogue())
    assert {confidence for _, confidence in found} <= {"low"}


@pytest.mark.parametrize(
    ("keys", "expected"),
    [
        (RAISES, {"first": "medium", "second": "medium"}),
        (RAISES.replace("}", ', at = "step"}'), {"first": "medium", "second": "high"}),
        ('symptom = {prints = "the loader was restarted"}', {"first": "high", "second": "medium"}),
        (f'reported_as = "{WORDS}"', {"first": "high", "second": "medium"}),
    ],
    ids=["same message", "and its stack", "another line", "weaker"],
)
def test_one_message_is_sure_evidence_for_one_repro_at_most(project, keys, expected):
    project.add("first", RAISES)
    project.add("second", keys)
    found = matches(project.folder, f"the loader was restarted\n{FAILURE}", project.catalogue)
    assert dict(found) == expected
    assert found == sorted(found, key=lambda match: match[1] != "high")
