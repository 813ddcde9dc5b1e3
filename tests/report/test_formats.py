import re
import shutil
from pathlib import Path
from xml.etree import ElementTree

import pytest
from hypothesis import given
from hypothesis import strategies as st

from harness._base.errors import UsageError
from harness._catalogue.header import Handoff, Header, Symptom
from harness._cli.report import command as report
from harness._report.excerpts import log_of
from harness._report.grid import grids_of
from harness._report.strips import is_unsteady
from harness._rules.from_ledger import offline_results
from tests.made_up import finish, folder_of, nights, save, state_with
from tests.strategies import records
from tests.support import PLATFORM, WRONG_RESULT

RUN = "20260601-120000-ffff"


@pytest.fixture
def write(project, monkeypatch):
    """A function that writes the report in one format and returns its text."""
    monkeypatch.chdir(project.folder)

    def written(kind, **options):
        assert report(**{kind: project.folder / "out"}, **options) == 0
        return (project.folder / "out").read_text()

    return written


def cases_in(xml):
    return {case.get("name"): case for case in ElementTree.fromstring(xml).iter("testcase")}


def test_with_no_run_everything_is_from_the_ledger(project, write):
    for name in ("mended", "lucky", "edited", "never"):
        project.add(name, WRONG_RESULT)
    for name, attempts in (("mended", 5), ("lucky", 1), ("edited", 5)):
        project.seen(name, "2.9.0", "reproduces")
        project.seen(name, "2.10.0", "passes", attempts=attempts)
    project.add("edited", WRONG_RESULT, "pass")
    text = write("markdown")
    assert text.startswith("# No run: everything is from the ledger")
    assert text.endswith(
        "| repro | 2.9.0 | 2.10.0 |\n|---|---|---|\n"
        "| edited | (stale) | (stale) |\n"
        "| lucky | (reproduces) | (unproven) |\n"
        "| mended | (reproduces) | (fixed) |\n"
        "| never | not run | not run |\n"
    )
    with pytest.raises(UsageError, match="there are no results"):
        write("junit")


# The attributes and children that the junit-10 schema allows in each element that we write.
JUNIT_10 = {
    "testsuites": ("name time tests failures errors", "testsuite"),
    "testsuite": ("name time tests failures errors skipped", "properties testcase"),
    "properties": ("", "property"),
    "property": ("name value", ""),
    "testcase": ("name time classname", "skipped error failure system-out"),
    "system-out": ("", ""),
    **dict.fromkeys(("skipped", "error", "failure"), ("type message", "")),
}
KINDS = [Header(title="t", symptom=(Symptom(exits=1),)), Header(title="t")]
KINDS += [KINDS[0].model_copy(update={"handoff": Handoff(write=("w",), read=("r",))})]


@given(st.dictionaries(st.sampled_from("abcde"), records(), min_size=1), st.sampled_from(KINDS))
def test_a_ledger_cell_has_the_verdict_that_a_run_would_give(ledger, header):
    state = state_with(header, ledger)
    (grid,) = grids_of({"a": state}, [], [], {})
    for column, cell in zip(grid.columns, grid.rows[0].cells, strict=True):
        (result,) = offline_results(state, PLATFORM, [column.name])
        is_current = ledger[column.name].fingerprint == "now"
        assert cell.state == (result.verdict if is_current else "stale")


def test_news_comes_first_in_order_and_junit_agrees_with_pytest(project, write):
    made = {
        "a_flaky": ("passes", "passes", {"verdict": "flaky"}, None),
        "b_missing": ("skipped", "passes", {}, "error"),
        "c_better": ("passes", "reproduces", {}, None),
        "d_worse": ("differs", "passes", {}, "failure"),
        "e_known": ("reproduces", "reproduces", {}, "skipped"),
    }
    for name, (outcome, was, fields, _) in made.items():
        project.add(name, WRONG_RESULT)
        save(project, RUN, name, "2.6.0", outcome, was=was, **fields)
    finish(project, RUN)
    text = write("markdown")
    assert text.startswith("# Worse: 1 worse than recorded; 1 better than recorded; 1 flaky; 1 wi")
    assert re.findall(r"^- (\w)\\_", text.partition("## Unsteady")[0], re.MULTILINE) == list("dbac")
    assert "` repro run --torch 2.6.0 repros/d_worse.py -v `" in text
    xml = write("junit")
    tags = {name: [c.tag for c in case] for name, case in cases_in(xml).items()}
    assert tags == {f"{name}[2.6.0]": [row[3]] * bool(row[3]) for name, row in made.items()}
    assert 'tests="5" failures="1" errors="1" skipped="1"' in xml
    root = ElementTree.fromstring(xml)
    assert root.find(".//property[@name='d_worse[2.6.0].change']").get("value") == "worse"
    for element in root.iter():
        attributes, children = JUNIT_10[element.tag]
        assert set(element.attrib) <= set(attributes.split())
        assert {child.tag for child in element} <= set(children.split())


def test_a_run_without_answers_is_never_reported_as_good(project, write):
    for name in ("a", "b"):
        project.add(name, WRONG_RESULT)
        save(project, RUN, name, "2.6.0", "passes", was="passes")
    assert write("markdown").startswith("# Interrupted. No full answer")
    assert cases_in(write("junit"))["reaches its end"].find("error") is not None
    assert "Interrupted. No full answer" in write("html")
    broken = {"ranks": (), "platform": None, "reason": "no torch"}
    for name in ("a", "b"):
        save(project, RUN, name, "2.6.0", "error", **broken)
    finish(project, RUN)
    text = write("markdown")
    assert text.startswith("# No full answer: 2 without an answer") and text.count("no torch") == 1
    assert "| a | **error, missing** |" in text


def test_junit_names_stay_unique_after_escaping(project, write):
    for name in ("a\x01", "a\\x01", "b\ufffe", "b\uffff"):
        project.add(name)
        save(project, RUN, name, "2.6.0", "passes")
    finish(project, RUN)
    assert len(cases_in(write("junit"))) == 4


def test_every_format_is_bounded_however_much_is_wrong(project, write):
    project.add("one", WRONG_RESULT)
    result = save(project, RUN, "one", "2.6.0", "differs", was="passes", log="<" * 100_000)
    folder = folder_of(project, RUN)
    ((_, here),) = folder.saved()
    long = {"title": "😀@a" * 300, "reason": "|" * 900, "file": None}
    for index in range(900):
        change = ("worse", "better", "missing")[index % 3]
        update = {"repro": f"{index}{'_' * 240}", "change": change, **long}
        folder.save(result.model_copy(update=update), here)
    finish(project, RUN)
    text = write("markdown")
    assert len(text.encode()) < 1 << 20 and "left out, for size" in text
    assert "## No answer" in text and "## Every repro" in text
    assert len(write("junit").encode()) < 24 << 20 and len(write("html").encode()) < 13 << 20


def test_a_moved_run_keeps_its_logs_and_nothing_else_is_read(project, tmp_path_factory):
    project.add("area/one", WRONG_RESULT)
    result = save(project, RUN, "area/one", "2.6.0", "differs", log="ours\r\n")
    elsewhere = tmp_path_factory.mktemp("elsewhere")
    moved = shutil.copytree(folder_of(project, RUN).path, elsewhere / "artifact")
    (rank,) = result.ranks
    assert log_of(moved, result, rank) == "ours\n"
    (elsewhere / "other").write_text("not ours")
    log = moved / "2.6.0/area/one/differs/rank-0.log"
    log.unlink()
    assert log_of(moved, result, rank) is None  # Though the original is still there.
    log.symlink_to(elsewhere / "other")
    for path in (rank.log, str(elsewhere / "other"), "2.6.0/area/../../../other", "a\0" * 9, None):
        assert log_of(moved, result, rank.model_copy(update={"log": path})) is None


def test_choosing_a_run_and_its_repros(project, write, tmp_path_factory, capsys):
    for name in ("x/a", "y/b"):
        project.add(name, WRONG_RESULT)
        project.seen(name, "2.5.0", "passes")
        save(project, RUN, name, "2.6.0", "differs", was="passes", file=None)
    finish(project, RUN)
    save(project, "later", "x/a", "2.6.0", "passes", was="passes")
    finish(project, "later")
    assert write("markdown").startswith("# No news")
    artifact = tmp_path_factory.mktemp("downloaded") / "artifact"
    shutil.copytree(folder_of(project, RUN).path, artifact)
    for run in (artifact, Path(RUN)):
        text = write("markdown", run=run)
        assert text.startswith("# Worse: 2 worse")
        assert "| y/b | (unproven) | **changed, worse** |" in text
    text = write("markdown", run=artifact, paths=[project.catalogue / "x"])
    assert (
        text.startswith("# Worse: 1 worse") and "1 of the run's results are of other repros" in text
    )
    assert report(step_of=RUN) == 0 and "2 worse" in capsys.readouterr().out


def test_a_result_for_a_script_that_has_been_edited_is_stale(project, write):
    project.add("one", WRONG_RESULT)
    save(project, RUN, "one", "2.6.0", "passes")
    project.add("one", WRONG_RESULT, "pass")
    assert "| one | **stale** |" in write("markdown")


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({"run": "20260601-120000-fff"}, f"did you mean '{RUN}'"),
        ({"run": ".repro"}, "there are no results in it"),
        ({"ledger": "absent"}, "no such folder"),
        ({"html": "out"}, "give each its own"),
        ({"html": "repros"}, "cannot write there"),
    ],
)
def test_a_mistake_gets_one_message_and_no_file(project, write, options, expected):
    project.add("one")
    save(project, RUN, "one", "2.6.0", "passes")
    with pytest.raises(UsageError, match=expected):
        write("markdown", **{key: Path(value) for key, value in options.items()})
    assert not (project.folder / "out").exists()


def test_unsteady_repros_are_found_from_nightly_runs_only(project, write):
    for name in ("race", "broke"):
        project.add(name, WRONG_RESULT)
    nights(project, "next", race="rp-rep", broke="pperrr")
    for minute in range(35):
        save(project, run := f"20260201-10{minute:02}00-aaaa", "race", "next", "passes", torch="3")
        finish(project, run)
    (project.folder / ".repro/history/nightly-20250101-030000.json").write_text('{"format": 2}')
    text = write("markdown")
    assert "in the last 6 nights" in text and "- race in next: 3 flips\n  - rp-rep" in text, text
    assert "broke in next" not in text and "is damaged or of a later format" in text
    assert is_unsteady("ppP") and not is_unsteady("rsr-e")


def test_an_environment_that_is_recorded_for_a_few_repros_is_not_counted(project, write):
    for number in range(11):
        project.add(f"r{number}", WRONG_RESULT)
        project.seen(f"r{number}", "2.6.0", "passes")
    project.seen("r0", "2.5.1", "reproduces")
    counts, _, grid = write("markdown").partition("## Every repro")
    assert "| 2.6.0 |" in counts and "| 2.5.1 |" not in counts and "| 2.5.1 |" in grid
