"""The HTML page, in a real browser."""

import re

import pytest

from tests.made_up import finish, nights, save
from tests.report.support import rows
from tests.support import PLATFORM, WRONG_RESULT

RUN = "20260601-120000-ffff"


def with_page(project):
    ran = project.call("report", "--html=report.html")
    assert ran.status == 0, ran.output
    return project


def add_old_failure(project, name):
    """Add a repro that the ledger has as reproducing on 2.9.0."""
    project.add(name, WRONG_RESULT)
    project.seen(name, "2.9.0", "reproduces")


def add_fixed(project, name):
    add_old_failure(project, name)
    project.seen(name, "2.10.0", "passes", attempts=5)


def add_flaky(project, name):
    """Add a repro that passes in RUN on a 2.10.0 where it has reproduced."""
    add_old_failure(project, name)
    project.seen(name, "2.10.0", "reproduces")
    save(project, RUN, name, "2.10.0", "passes", verdict="flaky")


def add_regressed(project, name, keys=""):
    """Add a repro that passed on 2.9.0, and reproduces on 2.10.0 in RUN."""
    project.add(name, f"{WRONG_RESULT}\n{keys}")
    project.seen(name, "2.9.0", "passes", attempts=5)
    save(project, RUN, name, "2.10.0", "reproduces", was="passes", log="its log")


def groups(page):
    return {
        group.get_attribute("data-group"): group.locator("button").all_text_contents()
        for group in page.locator("[data-group]").all()
    }


def groups_of_the_downgrade(page):
    page.select_option("#from", "2.10.0")
    page.select_option("#to", "2.9.0")
    return groups(page)


def plotted(page):
    return page.locator("#plot b").all_text_contents()


def style(locator, name):
    return locator.evaluate("(element, name) => getComputedStyle(element)[name]", name)


def test_the_content_security_policy_blocks_an_added_script(browser, project):
    add_fixed(project, "fixed")
    html = (with_page(project).folder / "report.html").read_text()
    added = project.folder / "added.html"
    added.write_text(html.replace("<main>", "<script>window.ran = true</script><main>"))
    with browser.new_page() as page:
        page.goto(added.as_uri())
        assert rows(page) and page.evaluate("window.ran") is None


def test_a_catalogue_that_was_never_run_has_a_page(show, project):
    project.add("one")
    page = show(with_page(project))
    assert rows(page) == ["one"] and page.inner_text("h1").startswith("No run")
    assert not groups(page)


def test_only_a_confirmed_pass_is_a_fix(show, project):
    add_fixed(project, "fixed")
    add_old_failure(project, "lucky")
    project.seen("lucky", "2.10.0", "passes")
    add_old_failure(project, "stale")
    project.seen("stale", "2.10.0", "passes", attempts=5, fingerprint="old")
    page = show(with_page(project))

    assert groups(page) == {"Breaks": [], "Fixes": ["fixed"], "Not compared": ["lucky", "stale"]}
    back = groups_of_the_downgrade(page)
    assert (back["Breaks"], back["Fixes"]) == (["fixed", "lucky"], [])
    assert plotted(page) == ["3", "0"]


def test_a_repro_with_no_answer_on_one_release_is_not_compared(show, project):
    for name in ("error", "skipped", "unrun"):
        add_old_failure(project, name)
    save(project, RUN, "error", "2.10.0", "error")
    project.seen("skipped", "2.10.0", "skipped")
    save(project, RUN, "unrun", "2.9.0-to-2.10.0", "passes", torch="2.10.0")  # Only its handoff.
    finish(project, RUN)
    page = show(with_page(project))

    assert page.locator("#to option").all_text_contents() == ["2.9.0", "2.10.0"]
    assert groups(page) == {
        "Breaks": [],
        "Fixes": [],
        "Not compared": ["error", "skipped", "unrun"],
    }
    back = groups_of_the_downgrade(page)
    assert (back["Breaks"], back["Fixes"]) == ([], [])
    assert plotted(page) == ["3", "\N{EN DASH}"]


def test_a_new_or_different_failure_breaks_and_a_flaky_one_remains(show, project):
    add_old_failure(project, "altered")
    project.seen("altered", "2.10.0", "differs")
    add_regressed(project, "broken")
    add_flaky(project, "flaky")
    finish(project, RUN)
    page = show(with_page(project))

    assert groups(page) == {"Breaks": ["altered", "broken"], "Fixes": [], "Remains": ["flaky"]}
    back = groups_of_the_downgrade(page)
    assert (back["Breaks"], back["Fixes"]) == (["altered", "flaky"], ["broken"])
    assert plotted(page) == ["2", "1"]


def test_a_long_grid_grows_on_scrolling_and_on_request(show, project):
    for index in range(119):
        add_old_failure(project, f"area/{index}")
    page = show(with_page(project))

    assert len(rows(page)) == 50
    page.locator("tbody tr").last.scroll_into_view_if_needed()
    page.locator("tbody tr").nth(99).wait_for()
    page.click("#more")
    assert len(rows(page)) == 119 and page.is_hidden("#more")


def test_rows_are_filtered_by_text_verdict_and_area(show, project):
    add_fixed(project, "end/fixed")
    add_flaky(project, "end/flaky")
    add_regressed(project, "start/broken", 'tags = ["needle"]')
    nights(project, "2.10.0", **{"end/flaky": "rprp", "start/broken": "pppr"})
    finish(project, RUN)
    page = show(with_page(project))

    page.fill("#text", " NEEDLE start")
    assert rows(page) == ["start/broken"]
    page.fill("#text", "")
    for verdict, name in (("fixed", "end/fixed"), ("unsteady", "end/flaky")):
        page.select_option("#verdict", verdict)
        assert rows(page) == [name]
    label = page.get_attribute("tbody .strip", "aria-label")
    assert label == "2.10.0, last 4 nights: 2 reproduces, 2 passes"
    page.select_option("#area", "start")
    assert rows(page) == [] and page.inner_text("#count") == "0 of 3"


def test_each_platform_has_its_own_grid_and_verdicts(show, project):
    add_fixed(project, "fixed")
    add_old_failure(project, "cpu_only")
    passing = project.ledger.read()[PLATFORM]["2.10.0"]["fixed"]
    project.ledger.record("linux-x86_64-h100", "2.10.0", {"fixed": passing})
    page = show(with_page(project))

    page.select_option("#platform", "linux-x86_64-h100")
    labels = page.locator("tbody button").evaluate_all("all => all.map(each => each.ariaLabel)")
    assert labels == ["fixed in 2.10.0: unproven, from the ledger"]


def test_the_keyboard_alone_opens_a_cell(show, project):
    add_fixed(project, "end/fixed")
    add_old_failure(project, "end/unrun")
    save(project, RUN, "end/unrun", "2.9.0-to-2.10.0", "passes", torch="2.10.0")
    add_regressed(project, "start/broken")
    finish(project, RUN)
    page = show(with_page(project))

    page.focus("#verdict")
    for key in ("Tab", "ArrowDown", "ArrowDown", "End", "ArrowLeft", "Enter"):
        page.keyboard.press(key)
    assert page.inner_text("dialog h2") == "start/broken" and page.inner_text(".log") == "its log"
    page.keyboard.press("Escape")
    assert page.is_hidden("dialog")
    focused = page.get_attribute(":focus", "aria-label")
    assert focused == "start/broken in 2.10.0: regressed, worse, measured in this run"
    for key in ("ArrowUp", "ArrowRight", "Enter"):
        page.keyboard.press(key)
    assert page.inner_text(".command") == "repro upgrade 2.9.0 2.10.0 repros/end/unrun.py -v"


@pytest.mark.parametrize("theme", ["light", "dark"])
def test_it_is_legible_without_colour_in_both_themes(show, project, theme):
    add_fixed(project, "fixed")
    add_flaky(project, "flaky")
    add_regressed(project, "broken")
    add_old_failure(project, "error")
    save(project, RUN, "error", "2.10.0", "error")
    nights(project, "2.10.0", flaky="rprp", broken="pppr")
    finish(project, RUN)
    page = show(with_page(project))

    page.emulate_media(color_scheme=theme)
    glyphs = page.locator("#legend .mark").all_text_contents()[:-2]
    assert len(set(glyphs)) == len(glyphs) == 12
    measured, recorded = (page.locator(f"tbody .mark{m}").first for m in (".measured", ".fixed"))
    assert [style(mark, "borderTopWidth") for mark in (measured, recorded)] == ["2px", "0px"]
    pairs = page.locator("h1, .muted, .name, .kind, .mark, small").evaluate_all(COLOURS)
    assert min(contrast(*pair) for pair in pairs) >= 4.5
    assert (luminance(pairs[0][1]) < 0.5) == (theme == "dark")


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
