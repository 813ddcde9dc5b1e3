"""A run as JUnit XML, by the junit-10 schema, with the statuses that pytest would give."""

import itertools
import re
from collections import Counter
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from harness._base.errors import NO_ANSWER, PROBLEM
from harness._base.terminal import printable
from harness._jobs.rules.result import JobResult
from harness._jobs.wording import job_headline, job_items
from harness._report.excerpts import clipped, log_of
from harness._report.news import News, kind_of
from harness._report.overview import Overview
from harness._report.text import headline, what_happened
from harness._rules.result import Result

_ROOM_FOR_LOGS = 4 << 20
_COUNTED = {"failure": "failures", "error": "errors", "skipped": "skipped"}
_NOT_XML = re.compile("[\ufffe\uffff]")  # `printable` spells out the others.


def as_junit(overview: Overview) -> str:
    root = Element("testsuites", name="repro")
    logs = _logs(overview)
    taken: set[str] = set()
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
            _describe(case, result)
            if log := logs.get((result.repro, environment)):
                SubElement(case, "system-out").text = log
    if overview.jobs:
        suite = SubElement(root, "testsuite", name="jobs")
        for job in overview.jobs:
            name = _unique(f"{job.name}[{job.environment}]", taken)
            _describe_job(SubElement(suite, "testcase", classname="jobs", name=name), job)
    if overview.interrupted:  # Or what did arrive would read as a green run.
        suite = SubElement(root, "testsuite", name="the run")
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


def _describe(case: Element, result: Result) -> None:
    kind = kind_of(result)
    if kind == "worse" or kind == "missing":
        news = News(kind, result)
        tag = "failure" if kind == "worse" else "error"
        element = SubElement(case, tag, type=result.verdict, message=clipped(news.movement))
        lines = [headline(result), result.title, news.movement, *news.details]
        element.text = "\n".join(clipped(line) for line in lines if line)
    elif result.outcome == "skipped":
        SubElement(case, "skipped", message=clipped(result.reason))
    elif result.outcome != "passes":
        message = clipped(f"{result.verdict}: {result.reason}")
        element = SubElement(case, "skipped", type="pytest.xfail", message=message)
        element.text = "\n".join(map(clipped, what_happened(result)[1:]))


def _describe_job(case: Element, job: JobResult) -> None:
    tag = {PROBLEM: "failure", NO_ANSWER: "error"}.get(job.status)
    facts = {"type": job.outcome, "message": clipped(job_headline(job))} if tag else {}
    lines = (line for text, details in job_items(job) for line in (text, *details))
    SubElement(case, tag or "system-out", facts).text = "\n".join(map(clipped, lines))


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
