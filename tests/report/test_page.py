"""The page in a real browser, and one real run with hostile text in every format."""

import os
import re
import shlex
import shutil
from xml.etree import ElementTree

import pytest
from playwright.sync_api import sync_playwright

from harness._rules.records import Build
from harness._store.run_folder import RunFolder
from tests.made_up import finish, nights, save
from tests.report.support import PARSER
from tests.support import PLAIN, PLATFORM, WRONG_RESULT, Project

MARKUP = "</script><img src=x onerror=alert(1)> <!-- ]]> {{7*7}} | `a` **b** [c](d) @team &lt;"
NAME = "x/a'b\"<i>$(c) `d` & e"
RUN = "20260601-120000-ffff"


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
        text = {MARKUP!r} + "\x1b[31m\x00\r\u202e\uffff\n\n# heading\n"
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


@pytest.fixture(scope="module")
def varied(tmp_path_factory):
    """From 2.9.0 to 2.10.0, one repro for each way in which a failure can seem to end."""
    project = Project(tmp_path_factory.mktemp("varied"))
    for name in ("fixed", "lucky", "skipped", "error", "flaky", "unrun", "stale", "altered"):
        project.add(f"end/{name}", WRONG_RESULT)
        project.seen(f"end/{name}", "2.9.0", "reproduces")
    project.seen("end/fixed", "2.10.0", "passes", attempts=5)
    project.seen("end/lucky", "2.10.0", "passes")
    project.seen("end/skipped", "2.10.0", "skipped")
    project.seen("end/stale", "2.10.0", "passes", attempts=5, fingerprint="old")
    project.seen("end/altered", "2.10.0", "differs")
    project.add("start/broken", f'{WRONG_RESULT}\ntags = ["needle"]')
    project.seen("start/broken", "2.9.0", "passes", attempts=5)
    gpu = project.ledger.read()[PLATFORM]["2.10.0"]["end/fixed"]
    project.ledger.record("linux-x86_64-h100", "2.10.0", {"end/fixed": gpu})
    for index in range(110):
        project.add(f"zz/{index}")
    nights(project, "2.10.0", **{"end/flaky": "rprp", "start/broken": "pppr"})
    save(project, RUN, "end/error", "2.10.0", "error")
    project.seen("end/flaky", "2.10.0", "reproduces")
    save(project, RUN, "end/flaky", "2.10.0", "passes", verdict="flaky")
    save(project, RUN, "start/broken", "2.10.0", "reproduces", was="passes", log="its log")
    save(project, RUN, "end/unrun", "2.9.0-to-2.10.0", "passes", torch="2.10.0")
    finish(project, RUN)
    assert project.call("report", "--html=report.html").status == 0
    return project


@pytest.fixture(scope="module")
def browser():
    wanted = os.environ.get("REPRO_TEST_BROWSER")
    if not (executable := shutil.which(wanted or "chromium")):
        assert not wanted, f"REPRO_TEST_BROWSER: there is no {wanted}"
        pytest.skip("install chromium, or name a browser like it in REPRO_TEST_BROWSER")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=executable)


@pytest.fixture
def show(browser):
    """Open a project's page, which must then ask for nothing and complain of nothing."""
    page, trouble = browser.new_context(offline=True).new_page(), []
    page.on("console", lambda message: trouble.append(message.text))
    page.on("pageerror", trouble.append)
    page.on("dialog", trouble.append)
    page.on("request", lambda r: r.is_navigation_request() or trouble.append(r.url))

    def shown(project):
        page.goto((project.folder / "report.html").as_uri())
        return page

    yield shown
    page.context.close()
    assert not trouble


def groups(page):
    return {
        group.get_attribute("data-group"): group.locator("button").all_text_contents()
        for group in page.locator("[data-group]").all()
    }


def rows(page):
    return page.locator("tbody th").evaluate_all("all => all.map(th => th.firstChild.data)")


def style(locator, name):
    return locator.evaluate("(element, name) => getComputedStyle(element)[name]", name)


def test_hostile_text_stays_text_in_markdown(hostile):
    text = (hostile.folder / "report.md").read_text()
    tokens = PARSER.parse(text)
    inline = [child for token in tokens for child in token.children or ()]
    assert {child.type for child in inline} <= {
        *("text", "code_inline", "strong_open", "strong_close")
    }
    assert not {token.type for token in tokens} & {"html_block", "fence", "code_block"}
    words = " ".join(child.content for child in inline if child.type == "text")
    assert "</script><img src=x" in words and "\\x1b[31m" in words and "@team" not in words
    assert not re.search("[\x00-\x09\x0b-\x1f\u202e]", text)
    assert max(map(len, text.splitlines())) < 2000
    assert text.startswith("# 1 worse\n") and "was 'passes' on torch 1.0.0; now 'repro" in text


def test_hostile_text_stays_text_in_junit(hostile):
    xml = (hostile.folder / "report.xml").read_bytes()
    (case,) = ElementTree.fromstring(xml).iter("testcase")
    assert [child.tag for child in case] == ["properties", "failure", "system-out"]
    assert "</script><img src=x" in case.findtext("failure")
    log = case.findtext("system-out")
    assert "]]>" in log and "\\x00" in log and "bytes left out" in log and "the last words" in log
    assert len(xml) < 100_000


def test_a_real_run_is_in_the_history(hostile):
    (past,), _ = RunFolder.latest(hostile.folder / ".repro/runs").history.recent(30)
    assert [(each.name, each.outcomes) for each in past.environments] == [("prod", "r")]


def test_hostile_text_stays_text_in_the_page(show, hostile):
    page = show(hostile)
    assert MARKUP in page.inner_text("#news") and rows(page) == [NAME]
    page.click("#news button")
    for part in ("Diagnosis", "Remedy", "Ranks", "Cause"):
        assert MARKUP in page.inner_text(f"dialog section:has(h3:text-is('{part}'))")
    log = page.inner_text(".log")
    assert "\\x1b[31m\\x00\\r\\u202e" in log and "the last words" in log and len(log) < 20_000
    assert "in <module>: assert" in page.inner_text("dialog")
    assert "seen to pass here" in page.inner_text("dialog")
    command = ["repro", "run", "--env", "prod", f"repros/{NAME}.py"]
    assert shlex.split(page.inner_text(".command")) == command
    assert page.locator("img, dialog a").count() == 0 and page.locator("script").count() == 3
    page.set_viewport_size({"width": 360, "height": 700})
    for element in ("html", "dialog"):
        assert page.locator(element).evaluate("each => each.scrollWidth <= each.clientWidth")


def test_the_policy_refuses_a_script_that_is_not_ours(browser, varied, tmp_path):
    html = (varied.folder / "report.html").read_text()
    added = html.replace("<main>", "<script>window.ran = true</script><main>")
    (tmp_path / "added.html").write_text(added)
    with browser.new_page() as page:
        page.goto((tmp_path / "added.html").as_uri())
        assert rows(page) and page.evaluate("window.ran") is None


def test_a_catalogue_that_was_never_run_has_a_page(show, project):
    project.add("one")
    assert project.call("report", "--html=report.html").status == 0
    page = show(project)
    assert rows(page) == ["one"] and page.inner_text("h1").startswith("No run")
    assert not groups(page)


def test_only_a_confirmed_pass_is_a_fix(show, varied):
    page = show(varied)
    assert page.locator("#to option").all_text_contents() == ["2.9.0", "2.10.0"]
    found = groups(page)
    assert found.pop("Not compared")[:5] == [
        f"end/{name}" for name in ("error", "lucky", "skipped", "stale", "unrun")
    ]
    assert found == {
        "Breaks": ["end/altered", "start/broken"],
        "Fixes": ["end/fixed"],
        "Remains": ["end/flaky"],
    }
    page.select_option("#from", "2.10.0")
    page.select_option("#to", "2.9.0")
    back = groups(page)
    assert (back["Breaks"], back["Fixes"]) == (
        ["end/altered", "end/fixed", "end/lucky"],
        ["start/broken"],
    )
    assert page.locator("#plot b").all_text_contents() == ["8", "1"]


def test_filters_and_platforms(show, varied):
    page = show(varied)
    assert len(rows(page)) == 50
    page.locator("tbody tr").last.scroll_into_view_if_needed()
    page.locator("tbody tr").nth(99).wait_for()
    page.click("#more")
    assert len(rows(page)) == 119 and page.is_hidden("#more")
    page.fill("#text", " NEEDLE start")
    assert rows(page) == ["start/broken"]
    page.fill("#text", "")
    for verdict, name in (("fixed", "end/fixed"), ("unsteady", "end/flaky")):
        page.select_option("#verdict", verdict)
        assert rows(page) == [name]
    label = page.get_attribute("tbody .strip", "aria-label")
    assert label == "2.10.0, last 4 nights: 2 reproduces, 2 passes"
    page.select_option("#area", "start")
    assert rows(page) == [] and page.inner_text("#count") == "0 of 119"
    page.select_option("#platform", "linux-x86_64-h100")
    labels = page.locator("tbody button").evaluate_all("all => all.map(each => each.ariaLabel)")
    assert labels == ["end/fixed in 2.10.0: unproven, from the ledger"]


def test_the_keyboard_alone_opens_a_cell(show, varied):
    page = show(varied)
    page.focus("#verdict")
    for key in ("Tab", *["ArrowDown"] * 8, "End", "ArrowLeft", "Enter"):
        page.keyboard.press(key)
    assert page.inner_text("dialog h2") == "start/broken" and page.inner_text(".log") == "its log"
    page.keyboard.press("Escape")
    assert page.is_hidden("dialog")
    focused = page.get_attribute(":focus", "aria-label")
    assert focused == "start/broken in 2.10.0: regressed, worse, measured in this run"
    for key in ("ArrowUp", "ArrowRight", "Enter"):
        page.keyboard.press(key)
    assert page.inner_text(".command") == "repro upgrade 2.9.0 2.10.0 repros/end/unrun.py"


@pytest.mark.parametrize("theme", ["light", "dark"])
def test_it_is_legible_without_colour_in_both_themes(show, varied, theme):
    page = show(varied)
    page.emulate_media(color_scheme=theme)
    glyphs = page.locator("#legend .mark").all_text_contents()[:-2]
    assert len(set(glyphs)) == len(glyphs) == 11
    measured, recorded = (page.locator(f"tbody .mark{m}").first for m in (".measured", ".fixed"))
    assert [style(mark, "borderTopWidth") for mark in (measured, recorded)] == ["2px", "0px"]
    pairs = page.locator("h1, .muted, .name, .kind, .mark, small").evaluate_all(COLOURS)
    assert min(contrast(*pair) for pair in pairs) >= 4.5
    assert (luminance(pairs[0][0]) > 0.5) == (theme == "dark")


COLOURS = """all => all.map((element) => {
    let behind = element;
    while (getComputedStyle(behind).backgroundColor === "rgba(0, 0, 0, 0)")
        behind = behind.parentElement;
    return [getComputedStyle(element).color, getComputedStyle(behind).backgroundColor];
})"""


def luminance(colour):
    """As WCAG defines it, of `rgb(0, 0, 255)` or `color(srgb 0 0 1)`."""
    scale = 255 if colour.startswith("rgb") else 1
    channels = [float(number) / scale for number in re.findall(r"[\d.]+", colour)]
    linear = [c / 12.92 if c <= 0.04045 else ((c + 0.055) / 1.055) ** 2.4 for c in channels]
    return sum(c * weight for c, weight in zip(linear, (0.2126, 0.7152, 0.0722), strict=True))


def contrast(*colours):
    darker, lighter = sorted(map(luminance, colours))
    return (lighter + 0.05) / (darker + 0.05)
