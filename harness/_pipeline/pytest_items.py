"""Repros and the subjects of other checks as pytest items, which pass or fail as the gate says."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

import pytest

from harness._base.errors import NO_ANSWER, PROBLEM
from harness._base.terminal import printable
from harness._catalogue.repro import Repro
from harness._environments.targets import Target
from harness._pipeline.checker import upgrades_of
from harness._pipeline.engine import Engine, Work
from harness._report.sections import lines_of_check, lines_of_findings
from harness._report.text import headline
from harness._rules.answer import exit_status
from harness._rules.finding import Checked, Finding
from harness._rules.result import Result


class _GatedItem(Work):
    def reportinfo(self) -> tuple[Path, int, str]:
        return self.path, 0, self.name

    def _fail_at(self, status: int, findings: Sequence[Finding], lines: Sequence[str]) -> None:
        """Fail if the findings give this status. pytest calls a failure in `setup` an error."""
        if exit_status(findings) == status:
            pytest.fail(printable("\n    ".join(lines)), pytrace=False)

    def _xfail(self, reason: str) -> None:
        # With a traceback, pytest would parse the source of each of its own frames, for every item.
        raise pytest.xfail.Exception(printable(reason), pytrace=False)


class ReproItem(_GatedItem):
    what: Repro

    @cached_property
    def _judged(self) -> tuple[Result, list[Finding], list[str]]:
        results, findings = self.engine.results_of(self.what, self.target)
        own = next((result for result in results if not result.handoff), None)
        if own is None:
            pytest.skip("already recorded")
        return own, findings, [headline(own), *lines_of_findings(findings)]

    def setup(self) -> None:
        result, findings, lines = self._judged
        self.user_properties += [(k, getattr(result, k)) for k in ("outcome", "verdict", "change")]
        self._fail_at(NO_ANSWER, findings, lines)

    def runtest(self) -> None:
        result, findings, lines = self._judged
        self._fail_at(PROBLEM, findings, lines)
        if result.outcome == "skipped":
            raise pytest.skip.Exception(printable(result.reason), _use_item_location=True)
        if result.outcome != "passes":
            self._xfail(f"{result.verdict}: {result.reason}")


class CheckItem(_GatedItem):
    what: str

    @property
    def _checked(self) -> Checked:
        if checked := self.engine.checked(self.what, self.target):
            return checked
        pytest.skip(f"{self.target.name} is no upgrade from current")

    def setup(self) -> None:
        self._fail_at(NO_ANSWER, self._checked.findings, lines_of_check(self._checked))

    def runtest(self) -> None:
        self._fail_at(PROBLEM, self._checked.findings, lines_of_check(self._checked))
        if findings := self._checked.findings:
            self._xfail(f"{findings[0].standing}: {findings[0].summary}")


class _Collector(pytest.File):
    def __init__(self, *, engine: Engine, **rest: Any) -> None:
        super().__init__(**rest)
        self.engine = engine

    def _item(self, kind: type[Work], what: Repro | str, target: Target) -> Work:
        name = f"{what if isinstance(what, str) else what.name}[{target.name}]"
        # Spelt out, or pytest 9.2 would not find the id again in its cache of failures.
        nodeid = f"{self.nodeid}::{name}"
        return kind.from_parent(
            self, name=name, nodeid=nodeid, engine=self.engine, what=what, target=target
        )


class ReproCollector(_Collector):
    def __init__(self, *, repro: Repro, **rest: Any) -> None:
        super().__init__(**rest)
        self.repro = repro

    def collect(self) -> Iterator[Work]:
        for target in self.engine.plan.setup.targets:
            item = self._item(ReproItem, self.repro, target)
            item.extra_keyword_matches.update(self.repro.header.tags)
            yield item


class ChecksCollector(_Collector):
    """Stands for matrix.yaml, whose checks are made on each upgrade."""

    def collect(self) -> Iterator[Work]:
        plan = self.engine.plan
        for target in upgrades_of(plan):
            yield from (self._item(CheckItem, each, target) for each in plan.offered_subjects)
