"""Every check reaches every command and every format. No torch is needed.

`stored/` holds what each check answered in a real night of the team in
`tests/released/format_1_checks`. Here each check gives that answer again, or finds nothing.
"""

import html
import json
import shutil
from pathlib import Path
from xml.etree import ElementTree

import pytest

from harness import _cli
from harness._code.check import CodeCheck
from harness._explore.check import ExploreCheck
from harness._jobs.findings import JobsCheck
from harness._rules.finding import Checked
from tests.released.support import WITH_CHECKS
from tests.report.support import PARSER

RUN = "20261230-045459-0b26"  # Its results are those of the repros.
CHECKS = {"code": CodeCheck, "jobs": JobsCheck, "explore": ExploreCheck}
SAYS = {
    "repros": "team/tracing: torch.jit.trace is gone",
    "code": "src/export.py:5",
    "jobs": "pretrain diverges at step 1",
    "explore": "clamp with a value on the bound is silently wrong",
}
BOTH, NO_REPROS = "--group=default", "-knot team/"


def repro(*arguments):
    with pytest.raises(SystemExit) as end:
        _cli._app(list(arguments))(list(arguments))
    return end.value.code


def in_shards(command, *arguments):
    for shard in (1, 2):
        repro(command, *arguments, f"--shard={shard}/2", f"--json=part-{shard}.json")
    return repro("merge", "part-1.json", "part-2.json", "--json=out.json")


def with_pytest():
    flags = ["-q", "-pno:xdist", "-pno:cacheprovider", "--repro-json=out.json", "--rootdir=."]
    return pytest.main([*flags, "repros", "--repro-env=next", "-k", "not team/"])


COMMANDS = {
    "run": lambda: repro("run", BOTH, NO_REPROS, "--json=out.json"),
    "step": lambda: repro("run", "--env=next", "--step-of=s", NO_REPROS, "--json=out.json"),
    "nightly": lambda: repro("nightly", NO_REPROS, "--json=out.json"),
    "merge": lambda: in_shards("run", BOTH, NO_REPROS),
    "merge of a night": lambda: in_shards("nightly", "--env=next", NO_REPROS),
    "pytest": with_pytest,
    "upgrade": lambda: repro(
        "upgrade", "prod", "next", "repros", "--offline", NO_REPROS, "--json=out.json"
    ),
    "resume": lambda: repro("run", BOTH, "--resume", "--json=out.json"),
}
CASES = [
    (check, command)
    for check in CHECKS
    for command in COMMANDS
    if command != "resume" and (check != "explore" or "night" in command)
] + [("repros", "resume")]


@pytest.fixture
def finds(tmp_path, monkeypatch):
    """Enter the team's folder, and return a set to which a test adds the checks that find."""
    shutil.copytree(WITH_CHECKS, tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)
    matrix = Path("matrix.yaml")
    pinned = matrix.read_text().replace("interpreter: /srv/envs/", "torch: ")
    matrix.write_text(pinned.replace("/bin/python", ""))
    finding = set()

    def run(self, subject, upgrade):
        path = Path(__file__).with_name("stored") / f"{subject.replace(':', '-')}.json"
        stored = Checked.model_validate_json(path.read_bytes())
        return stored if stored.check in finding else upgrade.checked(subject)

    for check in CHECKS.values():
        monkeypatch.setattr(check, "run", run)
    return finding


@pytest.mark.parametrize(("check", "command"), CASES)
def test_a_finding_fails_the_command_and_is_in_every_format(finds, capsys, check, command):
    finds.add(check)
    if check == "repros":
        shutil.copytree(f"state/runs/{RUN}", f".repro/runs/{RUN}")
    assert COMMANDS[command]() == 1
    answer = json.loads(Path("out.json").read_text())["answer"]
    assert (answer["status"], answer["headline"][:6]) == (1, "Worse:")
    assert {f["check"] for f in answer["findings"] if f["standing"] == "fails"} == {check}
    if command != "step":  # Its answer is printed once all steps are over.
        assert SAYS[check] in capsys.readouterr().out
    if command == "upgrade":  # --offline stores nothing.
        return

    shutil.rmtree("src")  # A report reads no source again.
    assert repro("report") == 0
    text = capsys.readouterr().out
    assert repro("report", "--markdown=r.md", "--html=r.html", "--junit=r.xml") == 0
    markdown = html.unescape(PARSER.render(Path("r.md").read_text()))
    for shown in (text, markdown, html.unescape(Path("r.html").read_text())):
        assert answer["headline"] in shown and SAYS[check] in shown
    (failure,) = ElementTree.parse("r.xml").iter("failure")
    assert SAYS[check] in failure.text


@pytest.mark.parametrize("command", [each for each in COMMANDS if each != "resume"])
def test_checks_that_find_nothing_pass(finds, command):
    assert COMMANDS[command]() == 0


@pytest.mark.parametrize("check", CHECKS)
def test_a_night_tells_each_check_once_and_a_merge_remembers_too(finds, check):
    finds.add(check)
    assert in_shards("nightly", "--env=next", NO_REPROS) == 1
    assert repro("merge", "part-1.json", "part-2.json", "--record") == 1
    assert COMMANDS["nightly"]() == 0
    finds.clear()
    assert COMMANDS["nightly"]() == 0
    finds.add(check)
    assert COMMANDS["nightly"]() == 1


def test_k_selects_one_subject_and_the_answer_names_the_others(finds, capsys):
    finds.update(["code", "jobs"])
    assert repro("run", BOTH, "-kjobs:pretrain[next]") == 1
    output = capsys.readouterr().out
    assert SAYS["code"] not in output and "Not checked in this run: code:names" in output
