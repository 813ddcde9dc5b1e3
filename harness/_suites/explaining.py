"""One cause of newly failing tests: where it lies, what is known of it, and how to rerun it."""

import os
import re
import shlex
from collections.abc import Iterator, Sequence
from pathlib import Path

from harness._agent.suite.exchange import function_of
from harness._base.files import shown
from harness._jobs.rules.result import Place
from harness._jobs.rules.trust import Installation
from harness._logs import report
from harness._match.known import KnownFailures
from harness._match.matches import Match
from harness._rules.diagnosis import one_line
from harness._suites.result import Broken
from harness._suites.rules.outcomes import EXIT, Difference, Failure, SuiteRun
from harness._suites.runner import SuiteRunner
from harness._suites.settings import PYTEST, Suite

_PLAIN_ID = re.compile(r"(?:[!-\[\]-~]| (?! )){1,160}")  # Any other would not survive a report.
_VARIABLES = re.compile(r"""(?:\s*\w+=(?:[^\s'"]|'[^']*'|"[^"]*")*)*\s*""")


class Explainer:
    def __init__(
        self, suite: Suite, runner: SuiteRunner, new: Installation, known: KnownFailures
    ) -> None:
        self._suite, self._runner, self._new, self._catalogue = suite, runner, new, known

    def explain(
        self,
        key: str,
        differences: Sequence[Difference],
        old_run: SuiteRun,
        new_run: SuiteRun,
        *,
        is_in_order: bool,
    ) -> Broken:
        folders, tests = self._runner.folders, [each.test for each in differences]
        failures = [each.failure for each in differences if each.failure]
        frames = filter(None, map(folders.site_of, failures))
        sites = [*dict.fromkeys(Place(file=shown(Path(f.file)), line=f.line) for f in frames)]
        matches = self._matches(failures[0])
        details = [*self._details(failures[0]), *self._catalogue.described(matches, self._new)]
        if is_in_order and tests != [EXIT]:
            details.append("it shows only after the tests that run before it")
        lost = {*tests}.__contains__
        return Broken(
            cause=failures[0].summary,
            tests=tuple(tests),
            site=sites[0] if sites else None,
            package=folders.package_of(failures[0]),
            repro=matches[0].file.name if matches else None,
            other_sites=tuple(sites[1:]),
            details=tuple(details),
            rerun=self._rerun(None if is_in_order or tests[0] == EXIT else tests[0]),
            log=failures[0].log,
            lost=sum(lost(new_run.collector_that_lost(test)) for test in old_run.tests),
            key=key,
        )

    def _details(self, failure: Failure) -> Iterator[str]:
        folders = self._runner.folders
        if package := folders.package_of(failure):
            frame = next(
                f for f in reversed(failure.stack) if folders.library_of(f.file) == package
            )
            file = re.sub(r".*/(site|dist)-packages/", "", frame.file)
            yield f"in {package}, at {file}:{frame.line}: {frame.source}".rstrip(": ")
        for link in failure.chain[1:][-1:]:
            yield f"after {link.types[0]}: {one_line(link.message)}"

    def _matches(self, failure: Failure) -> list[Match]:
        raised = failure.chain[0] if failure.chain else None
        cause = report.Cause(
            type=raised.types[0] if raised else None,
            signal=failure.signal,
            hang=failure.is_hang,
            message=raised.message if raised else None,
            stack=failure.stack,
        )
        shown_by = report.Failure(
            failure.summary, failure.chain, failure.signal, failure.stack, True
        )
        text = "\n".join(f"{link.types[0]}: {link.message}" for link in failure.chain)
        described = report.Report(cause, torch=self._new.torch, failures=(shown_by,), text=text)
        return self._catalogue.fitting(described, (), self._new)

    def _rerun(self, test: str | None) -> str:
        """Return a command that runs one test on the new side, or else the whole suite."""
        called, command = self._runner.invocation, self._suite.run
        assert called  # Tests have passed on the old side.
        words = list(called.arguments)
        if test:
            file, separator, rest = (
                test if _PLAIN_ID.fullmatch(test) else function_of(test)
            ).partition("::")
            path = os.path.relpath(os.path.join(called.root, file), called.directory)
            for each in called.paths:  # From the end, since an option's value may be the same word.
                if each in words:
                    del words[len(words) - 1 - words[::-1].index(each)]
            words.append(path + separator + rest)
        directory = shown(Path(called.directory))
        python = shown(Path(self._new.python)) if directory == "." else self._new.python
        found = PYTEST.search(command)
        before = re.split(r"&&|[;\n]", command[: found.start()])[-1].lstrip() if found else ""
        if _VARIABLES.fullmatch(before):
            start = f"{before}{shlex.quote(python)} -m pytest"
        else:  # A launcher, such as torchrun.
            assert found
            start = (
                f'PATH={shlex.quote(os.path.dirname(self._new.python))}:"$PATH" {before}{found[0]}'
            )
        enter = "" if directory == "." else f"cd {shlex.quote(directory)} && "
        return f"{enter}{start} {shlex.join(words)}".rstrip()
