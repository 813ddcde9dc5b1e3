"""A run as JUnit XML, by the junit-10 schema, with the statuses that pytest would give."""

import itertools
import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from harness._base.errors import NO_ANSWER, PROBLEM
from harness._base.terminal import printable
from harness._report.excerpts import clipped, log_of
from harness._report.overview import Overview
from harness._report.sections import lines_of_check, lines_of_findings
from harness._report.text import headline, what_happened
from harness._rules.answer import STATUSES, exit_status
from harness._rules.finding import Finding
from harness._rules.result import Result

_ROOM_FOR_LOGS = 4 << 20
_COUNTED = {"failure": "failures", "error": "errors", "skipped": "skipped"}
_NOT_XML = re.compile("[\ufffe\uffff]")  # `printable` spells out the others.


def as_junit(overview: Overview) -> str:
    root = Element("testsuites", name="repro")
    logs = _logs(overview)
    taken: set[str] = set()
    answer = overview.answer
    assert answer
    by_cell = defaultdict(list)
    for finding in (f for each in answer.checked if not each.subject for f in each.findings):
        by_cell[finding.cell].append(finding)
    ordered = sorted(overview.results, key=lambda result: result.environment)
    for environment, results in itertools.groupby(ordered, lambda result: result.environment):
        suite = SubElement(root, "testsuite", name=clipped(environment))
        properties = SubElement(suite, "properties")  # The schema allows none in a case.
        for result in results:
            name = _unique(f"{result.repro}[{environment}]", taken)
            for fact in ("outcome", "verdict", "change", "torch", "platform"):
                if value := getattr(result, fact):
                    SubElement(properties, "property", name=f"{name}.{fact}", value=clipped(value))
            case = SubElement(suite, "testcase", classname=clipped(environment), name=name)
            _describe(case, result, by_cell.pop((result.repro, environment), []))
            if log := logs.get((result.repro, environment)):
                SubElement(case, "system-out").text = log
    others = sorted((each for each in answer.checked if each.subject), key=lambda each: each.check)
    for check, subjects in itertools.groupby(others, lambda each: each.check):
        suite = SubElement(root, "testsuite", name=check)
        for each in subjects:
            name = _unique(f"{each.subject.partition(':')[2]}[{each.environment}]", taken)
            case, lines = (
                SubElement(suite, "testcase", classname=check, name=name),
                lines_of_check(each),
            )
            if not _fail(case, each.findings, lines, (each.data or {}).get("outcome")):
                SubElement(case, "system-out").text = "\n".join(map(clipped, lines))
    unplaced = [f for findings in by_cell.values() for f in findings if f.standing in STATUSES]
    if unplaced or answer.interrupted:
        suite = SubElement(root, "testsuite", name="the run")
        for finding in unplaced:
            name = _unique(clipped(finding.summary), taken)
            case = SubElement(suite, "testcase", classname="the run", name=name)
            _fail(case, [finding], lines_of_findings([finding]))
    if answer.interrupted:  # Or what did arrive would read as a green run.
        case = SubElement(suite, "testcase", classname="the run", name="reaches its end")
        SubElement(case, "error", message="the run was interrupted, so answers are missing")
    for group in (root, *root):
        tags = Counter(element.tag for element in group.iter())
        group.set("tests", str(tags["testcase"]))
        group.attrib.update({attribute: str(tags[tag]) for tag, attribute in _COUNTED.items()})
    del root.attrib["skipped"]  # The schema has it only for one suite.
    indent(root)
    return _for_xml(f'<?xml version="1.0" encoding="utf-8"?>\n{tostring(root, "unicode")}\n')


def _for_xml(text: str) -> str:
    return _NOT_XML.sub("\ufffd", text)


def _unique(name: str, taken: set[str]) -> str:
    """Number a name if need be: two can be alike once control characters are spelt out."""
    name = _for_xml(printable(name))
    numbered = (f"{name} ({number})" for number in itertools.count(2))
    name = next(each for each in itertools.chain([name], numbered) if each not in taken)
    taken.add(name)
    return name


def _fail(
    case: Element, findings: Sequence[Finding], lines: Sequence[str], kind: str | None = None
) -> bool:
    """Mark a case as a failure or an error if its findings say so, and tell whether they do."""
    status = exit_status(findings)
    if tag := {PROBLEM: "failure", NO_ANSWER: "error"}.get(status):
        first = next(each for each in findings if STATUSES.get(each.standing) == status)
        element = SubElement(case, tag, type=kind or first.effect, message=clipped(first.summary))
        element.text = "\n".join(map(clipped, lines))
    return bool(tag)


def _describe(case: Element, result: Result, findings: Sequence[Finding]) -> None:
    if _fail(case, findings, [headline(result), *lines_of_findings(findings)], result.verdict):
        return
    if result.outcome == "skipped":
        SubElement(case, "skipped", message=clipped(result.reason))
    elif result.outcome != "passes":
        message = clipped(f"{result.verdict}: {result.reason}")
        element = SubElement(case, "skipped", type="pytest.xfail", message=message)
        element.text = "\n".join(map(clipped, what_happened(result)[1:]))


def _logs(overview: Overview) -> dict[tuple[str, str], str]:
    logs, room = {}, _ROOM_FOR_LOGS
    for result in overview.by_urgency():
        if overview.folder and result.change in ("worse", "missing"):
            parts = []
            for rank in result.ranks:
                if room > 0 and (log := log_of(overview.folder, result, rank)):
                    parts.append(f"--- rank {rank.rank}, {rank.end} ---\n{log}")
                    room -= len(parts[-1].encode())
            logs[result.repro, result.environment] = "\n".join(parts)
    return logs
