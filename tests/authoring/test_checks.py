"""The checks behind `repro check`: symptoms that are too wide, overlap or do not hold."""

import pytest

from harness._authoring.checks import repeatability
from harness._authoring.draft import symptom_table
from harness._authoring.overlap import could_overlap
from harness._authoring.redaction import Redactor
from harness._authoring.symptoms import generic_match, symptom_of_run
from harness._catalogue.discovery import bundled_catalogue, find_repros
from harness._catalogue.header import parse_header
from harness._catalogue.repro import ReproFile
from harness._rules.observation import Frame, Observation, Rank
from harness._rules.outcome import outcome_of
from harness._rules.records import Build
from tests.support import WRONG_RESULT, source

ASSERT = 'raises = "AssertionError"'
BUILD = Build(torch="2.6.0", python="3.11.0")


def header_with(lines):
    return parse_header(source().replace("# ///\n", "\n".join([*lines, "# ///\n"])))


def pasted(finding):
    return header_with(line for line in finding.details if line.startswith("#"))


@pytest.mark.parametrize(
    ("symptom", "expected"),
    [
        ('raises = "RuntimeError"', "any RuntimeError at all"),
        ('raises = "AssertionError", match = ".*"', "any AssertionError at all"),
        ('raises = "RuntimeError", match = "by peer"', "Connection closed by peer"),
        ('raises = "RuntimeError", match = "Timed out", at = "barrier"', "in barrier"),
        ('raises = "RuntimeError", at = "one.py"', "any RuntimeError at all"),
        ('raises = "RuntimeError", phase = "exit"', "any RuntimeError at all"),
        ('signal = "SIGSEGV", rank = 1', "any SIGSEGV at all"),
        ('hangs = "all_reduce", rank = "all"', "any rank that waits in all_reduce"),
        ("exits = 1", "any exit with status 1"),
        ('prints = "Rank"', "any output that says"),
    ],
)
def test_a_wide_symptom_holds_for_a_generic_failure(symptom, expected):
    (parsed,) = parse_header(source(f"symptom = {{{symptom}}}")).symptom
    assert expected in generic_match(parsed, "one.py", 2)


def test_no_bundled_symptom_holds_for_a_generic_failure():
    headers = {file: file.read_header() for file in find_repros([bundled_catalogue()])}
    wide = [
        file.name
        for file, header in headers.items()
        if any(generic_match(symptom, str(file.path), header.ranks) for symptom in header.symptom)
    ]
    assert headers and not wide


@pytest.mark.parametrize(
    ("ours", "theirs", "expected"),
    [
        (f'{ASSERT}, match = "sum"', f'{ASSERT}, match = "is off"', True),
        (f'{ASSERT}, match = "mean"', f'{ASSERT}, match = "is off"', False),
        (f'{ASSERT}, match = "mean"', f'{ASSERT}, match = "said by torch"', True),
        ('raises = "RuntimeError", match = "a"', 'raises = "DistBackendError", match = "b"', True),
        ('raises = "LookupError", match = "a"', 'raises = "KeyError", match = "b"', True),
        ('raises = "ValueError", match = "a"', 'raises = "KeyError", match = "a"', False),
        ('signal = "SIGSEGV", at = "a"', 'signal = "SIGSEGV", at = "b"', True),
        ('signal = "SIGSEGV", at = "a"', 'signal = "SIGABRT", at = "a"', False),
        ('hangs = "a"', 'exits = 3, also = [{hangs = "b"}]', True),
        ('prints = "the sum"', "exits = 3", True),
    ],
)
def test_which_other_repros_are_worth_running(project, ours, theirs, expected):
    other = project.add("other", f"symptom = {{{theirs}}}", "assert False, 'the sum is off'")
    header = parse_header(source(f"symptom = {{{ours}}}"))
    assert could_overlap(header, ReproFile(other, project.catalogue).read()) is expected


def test_an_undeclared_failure_gets_a_suggested_symptom(on_python):
    code = "raise ValueError('there are 3 labels too few')"
    runs = [[on_python(WRONG_RESULT, code)]]
    finding = repeatability(runs, parse_header(source(WRONG_RESULT)), code)
    assert (finding.level, "it fails in another way" in finding.text) == ("problem", True)
    (symptom,) = pasted(finding).symptom
    assert (symptom.raises, symptom.match) == ("ValueError", r"there are -?\d+ labels too few")


@pytest.mark.parametrize("in_barrier", [0, 1])
def test_the_symptom_proposed_for_a_hang_is_narrow_and_holds(in_barrier):
    code = "dist.barrier()  # WRONG\ntime.sleep(600)\n"
    barrier, sleep = (Frame("one.py", 1, "<module>", line) for line in code.splitlines())
    ranks = [Rank(n, "hung", stack=(barrier if n == in_barrier else sleep,)) for n in range(2)]
    observation = Observation(tuple(ranks), blocked_seconds=10)
    symptom = symptom_of_run(observation, code, Redactor())
    header = header_with(f"# {line}" for line in symptom_table(symptom))
    assert outcome_of(observation, header.symptom) == "reproduces"
    assert generic_match(*header.symptom, "one.py", 2) is None
    assert "WRONG" not in str(symptom)


def test_a_symptom_proposed_from_a_rare_failure_comes_with_a_warning(on_python):
    runs = [[on_python(WRONG_RESULT, code)] for code in ("pass", "raise ValueError('by luck')")]
    finding = repeatability(runs, parse_header(source(WRONG_RESULT)), "")
    assert "It passed in 1 of 2, so this may be chance." in finding.details


def test_a_proposed_symptom_that_is_too_wide_says_so(on_python):
    code = "raise RuntimeError('Connection closed by peer')"
    header = parse_header(source('symptom = {hangs = "TODO: unknown"}'))
    finding = repeatability([[on_python(WRONG_RESULT, code)]], header, "")
    assert finding.text.endswith("while its symptom is a TODO")
    assert finding.details[-1].startswith("Then narrow it")
