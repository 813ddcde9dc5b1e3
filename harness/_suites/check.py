"""A team's tests as a check: from a suite's result to findings."""

from collections.abc import Sequence

from harness._base.errors import BrokenEnvironment, UsageError
from harness._base.files import shown
from harness._base.secrets import without_secrets
from harness._jobs.findings import installation
from harness._report.progress import ProgressBar
from harness._rules.finding import Checked, Item, Site
from harness._runner.check import Upgrade
from harness._suites.comparing import compare_suite
from harness._suites.explaining import Explainer
from harness._suites.result import SuiteResult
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
        result = without_secrets(_result_of(suite, upgrade), suite.run)
        checked = upgrade.checked(
            subject,
            covered="your tests",
            summary=suite_headline(result),
            details=list(suite_items(result)) or [Item("No test was compared")],
            data=result.model_dump(mode="json", exclude={"broken": {"__all__": {"key"}}}),
        )
        for each in result.broken:
            checked = checked.with_finding(
                "breaks",
                cause_line(each),
                name=suite.name,
                cause=each.key,
                sites=[Site(p.file, 0, p.line) for p in (each.site, *each.other_sites) if p],
                details=cause_details(each),
                repros=[each.repro] if each.repro else [],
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


def _result_of(suite: Suite, upgrade: Upgrade) -> SuiteResult:
    result = SuiteResult(
        name=suite.name, command=suite.run, current=upgrade.old.name, environment=upgrade.new.name
    )
    try:
        old, new = (installation(side, upgrade) for side in (upgrade.old, upgrade.new))
        assert upgrade.folder
        folder = upgrade.folder.job_folder(new.name, f"{suite.name}.{CHECK}")
        result = result.model_copy(update={"logs": shown(folder)})
        runner = SuiteRunner(suite, folder, ProgressBar())
        return compare_suite(result, runner, (old, new), Explainer(suite, runner, new, upgrade))
    except (BrokenEnvironment, NotComparable) as error:
        return result.model_copy(update={"unanswered": (str(error),)})
