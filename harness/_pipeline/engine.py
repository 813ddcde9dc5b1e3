"""The pytest plugin that performs a plan: it starts the repros together, and then each check."""

import contextlib
import traceback
from collections.abc import Generator, Iterator, Mapping, Sequence
from typing import Any, NoReturn

import pytest
import typer

from harness._base.errors import UsageError
from harness._base.files import check_writable
from harness._base.terminal import printable
from harness._catalogue.discovery import refuse_shared_names
from harness._catalogue.repro import Repro
from harness._code.check import SUBJECT as CODE
from harness._environments.targets import Target
from harness._pipeline.checker import Checker
from harness._pipeline.conclusion import Finished, conclude
from harness._pipeline.plan import Plan
from harness._report.outline import as_text
from harness._report.sections import outline
from harness._repros.check import check_environments
from harness._rules.answer import STATUSES, Answer
from harness._rules.finding import Checked, Finding
from harness._rules.gate import gate
from harness._rules.result import Result, Results
from harness._runner.run import Run, RunFailed

_SECONDS_TO_INSTALL = 3600
_MOST_ATTEMPTS_TO_CONFIRM = 100
_LONGEST_BACKSTOP = 30 * 86_400


class Work(pytest.Item):
    """One repro, or one subject of another check, in one environment."""

    def __init__(self, *, engine: "Engine", what: Repro | str, target: Target, **rest: Any) -> None:
        super().__init__(**rest)
        self.engine, self.what, self.target = engine, what, target


class Engine:
    def __init__(self, plan: Plan) -> None:
        if plan.options.jobs is not None and plan.options.jobs < 1:
            raise UsageError("the number of jobs must be at least 1")
        check_writable(plan.options.json)
        self.plan = plan
        self.finished: Finished | None = None
        self._begun: tuple[Run, Checker] | None = None
        self._subjects: list[tuple[str, Target]] = []

    @pytest.hookimpl(wrapper=True)
    def pytest_runtestloop(self, session: pytest.Session) -> Generator[None, object, object]:
        items = [item for item in session.items if isinstance(item, Work)]
        if not items or session.config.option.collectonly or hasattr(session.config, "workerinput"):
            return (yield)
        try:
            with self._running(items):
                return (yield)
        except (UsageError, OSError) as error:
            _exit_pytest(error)

    def results_of(self, repro: Repro, target: Target) -> tuple[list[Result], list[Finding]]:
        """Wait for a repro's results in an environment, and return them with their findings."""
        with self._waiting() as (run, checker):
            results = run.results_of(repro.name)
            own = [r for r in results if r.reader == target.name]
            policy = self.plan.setup.policy
            of_repro = Results(current=policy.current, results=tuple(results))
            checked = check_environments(of_repro, policy.mode)
            here = [each for each in checked if each.environment == target.name]
            findings = self._gate(here).findings
            if any(finding.standing in STATUSES for finding in findings):
                # The team's code decides whether these findings count, so only now is it read.
                is_selected = (CODE, target) in self._subjects
                code = self.checked(CODE, target) if is_selected else checker.touches(target, own)
                answer = self._gate([*here, *filter(None, [code])])
                if any(
                    each.standing == "doubt" for each in answer.findings
                ):  # A run may settle it.
                    runs = (self.checked(*each) for each in self._subjects if each[1] is target)
                    answer = self._gate([*here, *filter(None, [code, *runs])])
                findings = [finding for finding in answer.findings if finding.cell]
            return own, findings

    def checked(self, subject: str, target: Target) -> Checked | None:
        """Make a check, once the repros have left the machine to it, and return it gated."""
        with self._waiting() as (run, checker):
            run.wait()
            self.plan.setup.progress.end()
            checked = checker.check(subject, target, run.results.results)
            return checked and self._gate([checked]).checked[0]

    def _gate(self, checked: Sequence[Checked]) -> Answer:
        return gate(checked, self.plan.setup.policy, self.plan.told)

    @contextlib.contextmanager
    def _waiting(self) -> Iterator[tuple[Run, Checker]]:
        """End pytest on an error that is no item's own, or the rest would be reported as fine."""
        if self._begun is None:
            pytest.fail("repros already run side by side; turn xdist off with -n 0", pytrace=False)
        try:
            yield self._begun
        except (UsageError, OSError) as error:
            _exit_pytest(error)
        except pytest.exit.Exception:
            raise
        except Exception as error:
            fault = error.__cause__ if isinstance(error, RunFailed) else error
            trace = "".join(traceback.format_exception(fault))
            pytest.exit(trace, returncode=pytest.ExitCode.INTERNAL_ERROR)

    @contextlib.contextmanager
    def _running(self, items: Sequence[Work]) -> Iterator[None]:
        setup, chosen = self.plan.setup, {item.target for item in items}
        if setup.options.needs_every_environment:
            chosen = set(setup.targets)
        work: dict[Target, list[Repro]] = {each: [] for each in setup.targets if each in chosen}
        for item in items:
            if isinstance(item.what, Repro):
                work[item.target].append(item.what)
            else:
                self._subjects.append((item.what, item.target))
        refuse_shared_names(repro.file for repros in work.values() for repro in repros)
        if items[0].config.pluginmanager.hasplugin("timeout"):
            # 0 is no limit. Jobs and searches keep deadlines of their own.
            backstop = pytest.mark.timeout(0 if self._subjects else _backstop_seconds(work))
            for item in items:
                item.add_marker(backstop)
        run = Run(work, setup)
        checker = Checker(self.plan, run.folder)
        self._begun = run, checker
        setup.progress.begin(len(items) - len(self._subjects))
        try:
            run.start()
            yield
        finally:
            run.finish()
            checker.close()
            setup.progress.end()
            results = run.results
            if not all(checker.has_made(*each) for each in self._subjects):
                results = results.model_copy(update={"interrupted": True})
            self.finished = Finished(run.folder, results, checker, record=run.record)


class PlainEngine(Engine):
    """The engine under a team's own `pytest` command, which has to end the run too."""

    _answer: Answer | None = None

    def pytest_sessionfinish(self) -> None:
        if self.finished:
            self._answer = conclude(self.plan, self.finished)

    def pytest_terminal_summary(self, terminalreporter: Any) -> None:
        if self._answer and self.finished and self.finished.folder:
            page = outline(self._answer)
            # pytest has shown each failure. Lists that fail no item would go unseen.
            rest = [each for each in page.sections if each.title in ("Notes", "Coverage")]
            text = as_text(page._replace(sections=rest), headline_last=True)
            typer.echo(text)  # Which drops the colours outside a terminal.
            terminalreporter.write_line(f"repro results and logs: {self.finished.folder.path}")


def _backstop_seconds(work: Mapping[Target, Sequence[Repro]]) -> float:
    """Return a limit for pytest-timeout that is above the repros' own deadlines.

    The repros run side by side, so any item may have to wait for all of them.
    """
    own = sum(
        header.timeout * (header.attempts + _MOST_ATTEMPTS_TO_CONFIRM) * (1 + len(header.remedy))
        for repros in work.values()
        for header in (repro.header for repro in repros)
    )
    return min(own + _SECONDS_TO_INSTALL * len(work), _LONGEST_BACKSTOP)


def _exit_pytest(error: Exception) -> NoReturn:
    pytest.exit(printable(str(error)), returncode=pytest.ExitCode.USAGE_ERROR)
