"""A team's tests as a check: from a suite's result to findings."""

import contextlib
from collections.abc import Sequence

from harness._base.errors import BrokenEnvironment, UsageError
from harness._base.files import shown
from harness._base.secrets import without_secrets
from harness._calls.check import DOES_NOT_RUN, FAILS, PASSES, Calls
from harness._calls.known import repro_for
from harness._calls.recording import Recording
from harness._calls.replay import Replayed
from harness._calls.wording import summary_of
from harness._code.comments import comments_at
from harness._jobs.findings import installation
from harness._jobs.rules.trust import Installation
from harness._match.known import KnownFailures
from harness._report.progress import ProgressBar
from harness._rules.finding import Checked, Item, Site
from harness._runner.check import Upgrade
from harness._suites.comparing import compare_suite, first_runs
from harness._suites.explaining import Explainer
from harness._suites.result import Broken, SuiteResult
from harness._suites.rules.outcomes import SuiteRun
from harness._suites.runner import NotComparable, SuiteRunner
from harness._suites.settings import Suite
from harness._suites.wording import (
    cause_details,
    cause_line,
    no_longer_run_line,
    suite_headline,
    suite_items,
)

CHECK = "tests"
_RECORDED_OF_A_CAUSE = 3


class SuitesCheck:
    def __init__(self, suites: Sequence[Suite]) -> None:
        for suite in suites:  # Now, and not after the repros have run.
            if not suite.directory.is_dir():
                raise UsageError(f"tests {suite.name}: {suite.directory}: no such folder")
        self._suites = {f"{CHECK}:{suite.name}": suite for suite in suites}

    def subjects(self) -> Sequence[str]:
        return list(self._suites)

    def run(self, subject: str, upgrade: Upgrade) -> Checked:
        suite = self._suites[subject]
        names = {"current": upgrade.old.name, "environment": upgrade.new.name}
        result = SuiteResult.model_validate({"name": suite.name, "command": suite.run, **names})
        try:
            return _check(subject, suite, result, upgrade)
        except (BrokenEnvironment, NotComparable) as error:
            unanswered = result.model_copy(update={"unanswered": (str(error),)})
            return _as_checked(subject, suite, unanswered, upgrade)


def _check(subject: str, suite: Suite, result: SuiteResult, upgrade: Upgrade) -> Checked:
    old, new = sides = installation(upgrade.old, upgrade), installation(upgrade.new, upgrade)
    assert upgrade.folder
    folder = upgrade.folder.job_folder(new.name, f"{suite.name}.{CHECK}")
    known = KnownFailures(upgrade.repros, upgrade.results, upgrade.options.ledger)
    runner = SuiteRunner(suite, folder, ProgressBar())
    with contextlib.closing(Recording.beside(folder, upgrade.doubts)) as recording:
        _, on_new = runs = first_runs(runner, sides, recording)
        result = result.model_copy(update={"logs": shown(folder)})
        result = compare_suite(result, runs, runner, sides, Explainer(suite, runner, new, known))
        # Of a line that many tests run, the first recording has only a few calls.
        wrong = (each for each in result.broken if each.cause.startswith("AssertionError"))
        if tests := [test for each in wrong for test in each.tests[:_RECORDED_OF_A_CAUSE]]:
            purpose = "recording the tests that newly fail"
            runner.run(old, purpose, tests, collects_all=False, recording=recording)
        broken = {test for each in result.broken for test in each.tests}
        calls = Calls(recording, upgrade, lambda call: _fate(call.test, on_new, broken))
        lines = recording.lines_run().items()
    ran = {site for site, tests in lines if any(_has_passed(test, on_new) for test in tests)}
    explained = tuple(_with_its_call(each, calls.differing, known, sides) for each in result.broken)
    checked = _as_checked(subject, suite, result.model_copy(update={"broken": explained}), upgrade)
    return calls.added_to(checked, known, ran, trains_alike=False)


def _has_passed(test: str, run: SuiteRun) -> bool:
    """Tell whether a test or a file passed. What runs before any of them is given as ""."""
    outcome = run.outcomes.get(test)
    return outcome.has_passed if outcome else not test and not run.stopped_by


def _fate(test: str, on_new: SuiteRun, broken: set[str]) -> str:
    if test in broken or on_new.collector_that_lost(test) in broken:
        return FAILS
    outcome = on_new.outcome_of(test) if test else None
    return DOES_NOT_RUN if outcome and outcome.why_not_run else PASSES


def _with_its_call(
    broken: Broken,
    differing: Sequence[Replayed],
    known: KnownFailures,
    sides: tuple[Installation, Installation],
) -> Broken:
    """Name the call that differs in a cause's tests, unless their error already is that call's."""
    own = (each for each in differing if each.test in broken.tests and each.kind != "raises")
    if not (call := next(own, None)):
        return broken
    repro = repro_for(call, known.changed_between(*sides))
    details = (f"in it, {summary_of(call)} at {call.site}", *broken.details)
    return broken.model_copy(
        update={"details": details, "repro": broken.repro or (repro and repro.name)}
    )


def _as_checked(subject: str, suite: Suite, result: SuiteResult, upgrade: Upgrade) -> Checked:
    result = without_secrets(result, suite.run)
    checked = upgrade.checked(
        subject,
        covered="your tests",
        summary=suite_headline(result),
        details=list(suite_items(result)) or [Item("No test was compared")],
        data=result.model_dump(mode="json", exclude={"broken": {"__all__": {"key"}}}),
    )
    for each in result.broken:
        sites = [
            Site(place.file, 0, place.line) for place in (each.site, *each.other_sites) if place
        ]
        repros, comments = [each.repro] if each.repro else [], comments_at(sites)
        reasons = [comments.reason_at(site, [suite.name, *repros]) for site in sites]
        checked = checked.with_finding(
            "breaks",
            cause_line(each),
            name=suite.name,
            cause=each.key,
            sites=sites,
            details=cause_details(each),
            repros=repros,
            accepted=reasons[0] if reasons and all(reasons) else None,
        )
    for why, tests in result.why_no_longer_run.items():
        checked = checked.with_finding(
            "breaks",
            no_longer_run_line(why, tests, result),
            name=suite.name,
            cause=" ".join(tests),
            doubt=f"what they test no longer works on {result.environment}",
        )
    for reason in result.unanswered:
        checked = checked.with_finding("missing", reason, name=suite.name)
    return checked
