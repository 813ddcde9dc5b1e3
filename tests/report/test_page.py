"""The HTML page, in a real browser."""

import re

import pytest

from tests.made_up import finish, nights, save
from tests.report.support import rows
from tests.support import PLATFORM, WRONG_RESULT, Project

RUN = "20260601-120000-ffff"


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


def groups(page):
    return {
        group.get_attribute("data-group"): group.locator("button").all_text_contents()
        for group in page.locator("[data-group]").all()
    }


def style(locator, name):
    return locator.evaluate("(element, name) => getComputedStyle(element)[name]", name)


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
