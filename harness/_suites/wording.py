"""A suite's result in words."""

from collections.abc import Iterator, Sequence

from harness._base.words import counted, first_few
from harness._rules.finding import Item
from harness._suites.result import Broken, SuiteResult

_NAMES_SHOWN = 3
_CAUSES_IN_FULL = 15


def suite_headline(result: SuiteResult) -> str:
    """Return what became of a suite in a few words."""
    parts = []
    if result.broken:
        count = sum(map(_cost, result.broken))
        of_causes = f", of {counted(len(result.broken), 'cause')}" if count > 1 else ""
        parts.append(f"{_tests(count, 'newly fails', 'newly fail')}{of_causes}")
    if result.no_longer_run:
        parts.append(_tests(len(result.no_longer_run), "no longer runs", "no longer run"))
    if result.passed_on_both and not parts:
        parts.append(f"{_tests(result.passed_on_both, 'passes', 'pass')} on both")
    if result.unanswered:
        parts.append("others have no answer" if parts else "the tests have no answer")
    said = " and ".join(parts) or "no test newly fails"
    return said if result.name == "pytest" else f"in {result.name}, {said}"


def suite_items(result: SuiteResult) -> Iterator[Item]:
    """List the counts first, since the first item is given the command that repeats the check."""
    if counts := list(_counts(result)):
        yield Item(", ".join(counts))
    for reason in result.unanswered:
        yield Item(f"No answer: {reason}", [f"logs: {result.logs}"] if result.logs else [])
    for each in result.broken[:_CAUSES_IN_FULL]:
        yield Item(cause_line(each), [*_sites(each), *cause_details(each)])
    if rest := result.broken[_CAUSES_IN_FULL:]:
        lines = [" ".join([*_sites(each), cause_line(each)]) for each in rest]
        yield Item(counted(len(rest), "more cause"), lines)
    for why, tests in result.why_no_longer_run.items():
        yield Item(no_longer_run_line(why, tests, result), [_named(tests)])
    others = {
        "Flaky, with another result when run again": result.flaky,
        f"Fixed on {result.environment}": result.fixed,
        f"Left out, since they fail on {result.current} too": result.failed_on_both,
    }
    yield from (Item(f"{title}: {_named(tests)}") for title, tests in others.items() if tests)


def cause_line(broken: Broken) -> str:
    return f"{counted(_cost(broken), 'test')}: {broken.cause}"


def cause_details(broken: Broken) -> list[str]:
    tests = f"{'cannot collect' if broken.lost else 'fails'} {_named(broken.tests)}"
    return [*broken.details, tests, f"rerun: {broken.rerun}", f"log: {broken.log}"]


def no_longer_run_line(why: str, tests: Sequence[str], result: SuiteResult) -> str:
    return f"{_tests(len(tests), 'runs', 'run')} only on {result.current}: {why}"


def _counts(result: SuiteResult) -> Iterator[str]:
    counts = {
        "passed on both": result.passed_on_both,
        "newly failed": sum(map(_cost, result.broken)),
        "no longer run": len(result.no_longer_run),
        "flaky": len(result.flaky),
        "fixed": len(result.fixed),
        "failed on both": len(result.failed_on_both),
        "skipped on both": result.run_on_neither,
    }
    yield from (f"{count} {what}" for what, count in counts.items() if count)


def _cost(broken: Broken) -> int:
    """Count a cause's tests, with those in the files that no longer collect."""
    if not broken.lost:
        return len(broken.tests)
    return broken.lost + sum("::" in test for test in broken.tests)


def _sites(broken: Broken) -> list[str]:
    places = [f"{each.file}:{each.line}" for each in (broken.site, *broken.other_sites) if each]
    return [f"at {first_few(places, _NAMES_SHOWN)}"] if places else []


def _named(tests: Sequence[str]) -> str:
    more = f" and {len(tests) - _NAMES_SHOWN} more" if tests[_NAMES_SHOWN:] else ""
    return ", ".join(tests[:_NAMES_SHOWN]) + more


def _tests(count: int, singular: str, plural: str) -> str:
    return f"{counted(count, 'test')} {singular if count == 1 else plural}"
