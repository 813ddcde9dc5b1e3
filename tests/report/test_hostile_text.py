"""One real run whose names and output are full of markup, reported in every format."""

import re
import shlex
from xml.etree import ElementTree

import pytest

from harness._rules.records import Build
from harness._store.run_folder import RunFolder
from tests.report.support import PARSER, rows
from tests.support import PLAIN, WRONG_RESULT, Project

MARKUP = "</script><img src=x onerror=alert(1)> <!-- ]]> {{7*7}} | `a` **b** [c](d) @team &lt;"
NAME = "x/a'b\"<i>$(c) `d` & e"


@pytest.fixture(scope="module")
def hostile(tmp_path_factory, torch_python):
    project = Project(tmp_path_factory.mktemp("hostile"))
    keys = f"""
        ranks = 1
        source = "javascript:alert(1)"
        {WRONG_RESULT}
        remedy = {{summary = '{MARKUP}', args = ["--fix"]}}
    """
    script = rf"""
        text = {MARKUP!r} + "\x1bc\x1b[31m\x00\r\u202e\uffff\n\n# heading\n"
        os.write(2, text.encode() + b"\xff\xed\xa0\x80" + b"long" * 250_000)
        assert "--fix" in sys.argv, f"wrong result {{text}} {{'long' * 9000}} the last words"
    """
    path = project.add(NAME, keys, repr(MARKUP), PLAIN, script)
    path.write_text(path.read_text().replace('"a test"', f"'{MARKUP} {'long' * 9000}'"))
    project.seen(NAME, "prod", "passes", Build(torch="1.0.0", python="3.11.0"))
    matrix = f"environments: [{{name: prod, interpreter: {torch_python}}}]"
    (project.folder / "matrix.yaml").write_text(matrix)
    assert project.run("--env=prod").answer(NAME) == ("reproduces", "regressed", "worse")
    ran = project.call("report", "--html=report.html", "--markdown=report.md", "--junit=report.xml")
    assert ran.status == 0, ran.output
    return project


def test_hostile_text_stays_text_in_markdown(hostile):
    text = (hostile.folder / "report.md").read_text()
    tokens = PARSER.parse(text)
    inline = [child for token in tokens for child in token.children or ()]
    assert {child.type for child in inline} <= {
        *("text", "code_inline", "strong_open", "strong_close")
    }
    assert not {token.type for token in tokens} & {"html_block", "fence", "code_block"}
    words = " ".join(child.content for child in inline if child.type == "text")
    assert "</script><img src=x" in words and "\\x1bc" in words and "@team" not in words
    assert not re.search("[\x00-\x09\x0b-\x1f\u202e]", text)
    assert max(map(len, text.splitlines())) < 2000
    assert text.startswith("# Worse: 1 worse than recorded\n")
    assert "was 'passes' on torch 1.0.0; now 'repro" in text


def test_hostile_text_stays_text_in_junit(hostile):
    xml = (hostile.folder / "report.xml").read_bytes()
    (case,) = ElementTree.fromstring(xml).iter("testcase")
    assert [child.tag for child in case] == ["failure", "system-out"]
    assert "</script><img src=x" in case.findtext("failure")
    log = case.findtext("system-out")
    assert "]]>" in log and "\\x00" in log and "bytes left out" in log and "the last words" in log
    assert len(xml) < 100_000


def test_a_real_run_is_in_the_history(hostile):
    (past,), _ = RunFolder.latest(hostile.folder / ".repro/runs").history.recent(30)
    assert [(each.name, each.outcomes) for each in past.environments] == [("prod", "r")]


def test_hostile_text_stays_text_in_the_page(show, hostile):
    page = show(hostile)
    assert MARKUP in page.inner_text("section.answer") and rows(page) == [NAME]
    page.click("section.answer button")
    for part in ("Diagnosis", "Remedy", "Ranks", "Cause"):
        assert MARKUP in page.inner_text(f"dialog section:has(h3:text-is('{part}'))")
    log = page.inner_text(".log")
    assert "\\x1b[31m\\x00\\r\\u202e" in log and "the last words" in log and len(log) < 20_000
    assert "in <module>: assert" in page.inner_text("dialog")
    assert "seen to pass here" in page.inner_text("dialog")
    command = ["repro", "run", "--env", "prod", f"repros/{NAME}.py", "-v"]
    assert shlex.split(page.inner_text(".command")) == command
    assert page.locator("img, dialog a").count() == 0 and page.locator("script").count() == 4
    page.set_viewport_size({"width": 360, "height": 700})
    for element in ("html", "dialog"):
        assert page.locator(element).evaluate("each => each.scrollWidth <= each.clientWidth")
