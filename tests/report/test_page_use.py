"""Finding things on the HTML page, and coming back to them, in a real browser."""

import pytest

from harness._rules.records import Build
from harness._store.ledger import Ledger
from tests.made_up import finish, save
from tests.report.support import rows
from tests.support import PLATFORM, WRONG_RESULT

RUN = "20260601-120000-ffff"
RELEASES = ("2.9.0", "2.10.0", "2.11.0")
CRASH = 'symptom = {signal = "SIGSEGV", match = \'setStorage\\(\'}\nsource = "https://example.org/issues/4711"'
OUTCOMES = {"r": "reproduces", "p": "passes", "s": "skipped"}


def add(project, name, letters, keys=WRONG_RESULT, *code):
    project.add(name, keys, *code)
    for release, letter in zip(RELEASES, letters, strict=True):
        project.seen(name, release, OUTCOMES[letter], attempts=5, hits=5 * (letter == "r"))


@pytest.fixture
def page_of(show, project):
    add(project, "fsdp/fixed", "rrp")
    add(project, "fsdp/regressed", "ppr", CRASH, "print('<the script>')\n" * 80)
    add(project, "fsdp/newer", "ssr", f"{WRONG_RESULT}\nneeds = {{modules = ['onnx']}}")

    def opened():
        assert project.call("report", "--html=report.html").status == 0
        return show(project)

    return opened


def listed(page, group):
    return page.locator(f"[data-group='{group}'] button").all_text_contents()


def open_cell(page, name, release):
    page.click(f"tbody button[aria-label^='{name} in {release}']")


def test_choices_survive_a_reload_and_back_closes_a_cell(page_of):
    page = page_of()
    page.select_option("#from", "2.11.0")
    page.select_option("#to", "2.9.0")
    page.fill("#text", "fixed")
    open_cell(page, "fsdp/fixed", "2.10.0")
    page.reload()
    assert page.inner_text("dialog h2") == "fsdp/fixed"
    page.go_back()
    page.wait_for_selector("dialog", state="hidden")
    page.goto("about:blank")
    page.go_back()
    assert [page.input_value(f"#{each}") for each in ("from", "to")] == ["2.11.0", "2.9.0"]
    assert listed(page, "Breaks") == rows(page) == ["fsdp/fixed"]


def test_closing_a_cell_leaves_no_step_in_the_history_and_a_bad_address_opens(page_of):
    page = page_of()
    for _ in range(2):
        open_cell(page, "fsdp/fixed", "2.10.0")
        page.click(".close")
        page.wait_for_url(lambda url: "repro=" not in url)
    address = page.url.partition("#")[0]
    page.go_back()
    assert page.url == "about:blank"
    page.goto(f"{address}#from=9&verdict=x&repro=gone&in=2.9.0&platform=__proto__")
    assert len(rows(page)) == 3 and page.is_hidden("dialog")


def test_a_verdict_is_of_the_target_until_a_release_is_chosen(page_of):
    page = page_of()
    for verdict in ("reproduces", "fails"):
        page.select_option("#verdict", verdict)
        assert page.input_value("#release") == "2.11.0"
        assert rows(page) == ["fsdp/newer", "fsdp/regressed"]
    page.select_option("#release", "2.10.0")
    assert rows(page) == ["fsdp/fixed"]


def test_search_finds_symptoms_and_issue_numbers_or_says_that_nothing_fits(page_of):
    page = page_of()
    pasted = "[rank1]: RuntimeError: setStorage(): sizes [8, 8] are out of bounds"
    for text in ("SIGSEGV", "setStorage(", "#4711", '"SIGSEGV"', "example.org#4711", pasted):
        page.fill("#text", text)
        assert rows(page) == ["fsdp/regressed"] and page.is_hidden("#nothing")
    page.fill("#text", "absent")
    assert page.inner_text("#nothing").startswith("No repro fits")


def test_a_cell_from_the_ledger_has_its_symptom_script_source_and_needs(page_of):
    page = page_of()
    open_cell(page, "fsdp/regressed", "2.11.0")
    text = page.inner_text("dialog")
    assert "dies of SIGSEGV" in text and "print('<the script>')" in text
    assert "Upstream source: https://example.org/issues/4711" in text
    page.click(".close")
    open_cell(page, "fsdp/newer", "2.9.0")
    assert "It needs the module onnx." in page.inner_text("dialog")


def test_not_compared_says_what_fails_on_the_target(page_of):
    text = page_of().text_content("[data-group='Not compared']")
    assert "of which 1 fail on 2.11.0" in text and "fails on 2.11.0, skipped on 2.10.0" in text


def test_news_says_that_the_current_release_has_the_failure_too(page_of, project):
    (project.folder / "matrix.yaml").write_text("current: 2.9.0\nenvironments: [{torch: 2.9.0}]")
    for name, before in (("fsdp/fixed", "reproduces"), ("fsdp/newer", "skipped")):
        save(project, RUN, name, "2.12.0", "reproduces", was="passes", outcome_on_current=before)
    finish(project, RUN)
    news = page_of().locator("section.answer[aria-label^=Worse] li").all_text_contents()
    assert ["current release has this failure too" in each for each in news] == [True, False]


def test_a_recorded_handoff_breaks_its_upgrade_and_an_untried_one_is_named(page_of, project):
    add(project, "resume", "ppp", "handoff = {write = ['w'], read = ['r']}")
    own = project.ledger.read()[PLATFORM]["2.11.0"]["resume"]
    assert own.build == Build(torch="2.11.0", python="3.11.0")
    across = own.model_copy(update={"outcome": "reproduces", "hits": 5, "written_by": "2.10.0"})
    Ledger(project.ledger.folder / "handoffs").record(
        PLATFORM, "2.10.0-to-2.11.0", {"resume": across}
    )
    page = page_of()
    assert "resume" in listed(page, "Breaks")
    page.select_option("#from", "2.9.0")
    assert "resume" not in listed(page, "Breaks")
    assert "Checkpoints were never run across" in page.inner_text("#comparison")


def test_lists_are_whole_and_a_filter_starts_at_the_top(page_of, project):
    for index in range(45):
        add(project, f"many/{index}", "ppr")
    page = page_of()
    is_cut = "list => list.scrollHeight > list.clientHeight"
    assert not page.locator("[data-group='Breaks'] ul").evaluate(is_cut)
    page.locator(".scroller").evaluate("box => box.scrollTo(0, 500)")
    page.fill("#text", "many")
    assert page.locator(".scroller").evaluate("box => box.scrollTop") == 0


def test_selecting_text_keeps_a_cell_open_and_close_stays_in_view_on_a_phone(page_of):
    page = page_of()
    open_cell(page, "fsdp/regressed", "2.11.0")
    title = page.locator("dialog h2").bounding_box()
    page.mouse.move(title["x"] + 60, title["y"] + 8)
    page.mouse.down()
    page.mouse.move(5, title["y"] + 8)
    page.mouse.up()
    assert page.is_visible("dialog")
    page.set_viewport_size({"width": 360, "height": 640})
    assert page.locator("dialog").evaluate("box => (box.scrollTop = 1e6, box.scrollTop)") > 640
    assert 0 <= page.locator(".close").bounding_box()["y"] < 100
    page.set_viewport_size({"width": 1280, "height": 720})
    page.mouse.click(5, 300)
    assert page.is_hidden("dialog")
