"""The search: which case runs next, and when a suspect is looked into instead."""

import contextlib
import itertools
import random
import threading
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from harness._authoring.shrinking import temporary_cache
from harness._base.errors import BrokenEnvironment, Cancelled, HarnessError, UsageError
from harness._base.files import shown
from harness._catalogue.repro import Repro
from harness._environments.interpreter import Interpreter
from harness._environments.targets import Target
from harness._explore import operators, rules
from harness._explore.confirming import Confirmed, Confirmer, Suspect
from harness._explore.drafts import write_draft
from harness._explore.family import Chosen, Drawn, Family
from harness._explore.ranks import Sides
from harness._report.progress import Progress
from harness._runner.executor import Executor

_SHARE_TO_CONFIRM, _SECONDS_TO_CONFIRM = 0.25, 30  # The lesser is kept for confirming.
_SHARE_FOR_WRONG_ON_BOTH = 0.3
_TRIES_THAT_DO_NOT_REPEAT = 3  # Of one call and ending.
_MAX_WAITING = 5000
# Once so many cases of a family were right on FROM, FROM runs only the cases that fail on TO.
_RIGHT_ON_FROM = 5


@dataclass(frozen=True)
class Request:
    families: Chosen
    repros: Sequence[Repro]
    budget: float
    seed: int
    drafts: Path
    cases: int | None = None  # Of each family.
    told: Sequence[rules.FoundFailure] = field(default_factory=tuple)  # On earlier nights.


class _FamilyRun:
    def __init__(self, family: Family, request: Request) -> None:
        self.family = family
        self.cases = itertools.islice(family.draw(request.seed), request.cases)
        self.is_over = False
        self.seconds = 0.0
        self._calls: set[str] = set()
        self._cases_run = self._right_before = self._right_after = 0
        self._first_failure = ""

    def try_case(self, drawn: Drawn, sides: Sides) -> rules.Trial | None:
        """Run and count a case. Return its trial, unless TO alone ran it and was right."""
        run = sides.run if self._right_before < _RIGHT_ON_FROM else sides.run_unless_right
        endings = run(drawn.call, drawn.case)
        self._calls.add(drawn.call)
        self._cases_run += 1
        if endings is None:
            self._right_after += 1
            return None
        before, after = endings
        self._right_before += before.outcome == "right"
        self._right_after += after.outcome == "right"
        self._first_failure = self._first_failure or before.reason
        return rules.Trial(
            family=self.family.name, call=drawn.call, case=drawn.case, before=before, after=after
        )

    @property
    def coverage(self) -> rules.Coverage:
        calls = len(self.family.calls), len(self._calls)
        counts = self._cases_run, self._right_before, self._right_after
        return rules.Coverage(self.family.name, *calls, *counts, self._first_failure)


def new_seed() -> int:
    return random.randrange(10**6)


def explore(
    targets: Sequence[Target], request: Request, progress: Progress, *, temporary: bool = False
) -> rules.Exploration:
    """Search from the first environment to the second. The budget starts when ranks are up."""
    names, sides = [target.name for target in targets], []
    for target in targets:
        target.more_dependencies = {*target.more_dependencies, "numpy"}  # For object collectives.
        found = target.prepare(announce=progress.announce, temporary=temporary)
        if isinstance(found, BrokenEnvironment):
            return rules.Exploration(
                names[0], names[1], request.seed, 0, [], [], [], [], str(found)
            )
        sides.append(found)
    nothing = rules.Exploration(names[0], names[1], request.seed, 0, [], [], [], [])
    swept = _sweep(nothing, sides, request, progress) if request.families.has_operators else nothing
    if swept.was_interrupted or not request.families.drawn:
        return swept
    budget = max(
        request.budget - swept.seconds, request.budget * (1 - _share_of_operators(request))
    )
    drawn = _draw(names, sides, replace(request, budget=round(budget)), progress)
    return drawn._replace(
        seconds=swept.seconds + drawn.seconds,
        coverage=[*swept.coverage, *drawn.coverage],
        findings=[*swept.findings, *drawn.findings],
    )


def _share_of_operators(request: Request) -> float:
    return operators.WEIGHT / (operators.WEIGHT + sum(f.weight for f in request.families.drawn))


def _sweep(
    found: rules.Exploration, sides: Sequence[Interpreter], request: Request, progress: Progress
) -> rules.Exploration:
    seconds, began = request.budget * _share_of_operators(request), time.monotonic()
    progress.announce(
        f"Comparing torch's operators for up to {seconds:.0f} s, with seed {request.seed}"
    )
    try:
        swept = operators.Operators(sides, seconds, request.seed, request.cases)
    except KeyboardInterrupt:
        return found._replace(trouble="it was interrupted", was_interrupted=True)
    findings = swept.findings(request.repros, request.told, request.drafts)
    return found._replace(
        seconds=time.monotonic() - began, coverage=[swept.coverage], findings=findings
    )


def _draw(
    names: Sequence[str], sides: Sequence[Interpreter], request: Request, progress: Progress
) -> rules.Exploration:
    # Ranks that wait for their next case must not block others.
    executor = Executor(4 * rules.MAX_RANKS)
    timer = threading.Timer(request.budget, executor.cancelled.set)
    search, trouble = _Search(Confirmer(executor, sides, request.repros), request), None
    label = f"Exploring {names[0]} to {names[1]} for {request.budget:g} s, with seed {request.seed}"
    began, was_interrupted = time.monotonic(), False
    with contextlib.ExitStack() as owned:
        for step in (executor.close, search.confirmer.close, executor.cancelled.set, timer.cancel):
            owned.callback(step)  # The steps run in reverse.
        owned.enter_context(temporary_cache())
        try:
            search.confirmer.warm.start(rules.USUAL_RANKS)
            began = time.monotonic()
            timer.start()
            search.run(began, owned.enter_context(progress.steps_of(label, int(request.budget))))
        except Cancelled:
            pass
        except UsageError:
            raise
        except HarnessError as error:
            trouble = str(error)
        except KeyboardInterrupt:
            trouble, was_interrupted = "it was interrupted", True
        seconds = time.monotonic() - began
    return rules.Exploration(
        names[0],
        names[1],
        request.seed,
        seconds,
        [run.coverage for run in search.runs.values()],
        search.with_drafts(sides),
        [suspect.trial for suspect in search.waiting],
        search.not_repeated,
        trouble,
        was_interrupted,
    )


class _Search:
    def __init__(self, confirmer: Confirmer, request: Request) -> None:
        self.confirmer = confirmer
        self.runs = {family.name: _FamilyRun(family, request) for family in request.families.drawn}
        self.waiting: list[Suspect] = []  # The suspects that are worse come first.
        self.not_repeated: list[rules.Trial] = []
        self._request = request
        self._findings = [each for each in request.told if each.trial.family != rules.OPERATORS]
        self._confirmed: dict[rules.Trial, Confirmed] = {}

    def run(self, began: float, show: Callable[[int], None]) -> None:
        budget, on_wrong_on_both = self._request.budget, 0.0
        last_draw = began + budget - min(budget * _SHARE_TO_CONFIRM, _SECONDS_TO_CONFIRM)
        # A told finding that has been fixed is forgotten, so that its return is news.
        self._findings = [f for f in self._findings if self.confirmer.repeats_alone(f.trial)]
        while True:
            now = time.monotonic()
            show(int(now - began))
            runs = [run for run in self.runs.values() if not run.is_over and now < last_draw]
            is_due = not runs or on_wrong_on_both < _SHARE_FOR_WRONG_ON_BOTH * (now - began)
            if self.waiting and self.waiting[0].trial.is_worse:
                self._look_into_first(last_draw + (began + budget - last_draw) / 4)
            elif self.waiting and is_due:
                self._look_into_first(began + budget)
                on_wrong_on_both += time.monotonic() - now
            elif runs:
                run = min(runs, key=lambda run: run.seconds / run.family.weight)
                self._try_next(run)
                run.seconds += time.monotonic() - now
            else:
                return

    def with_drafts(self, sides: Sequence[Interpreter]) -> list[rules.FoundFailure]:
        findings = []
        for finding in self._findings:
            if not (finding.known_as or finding.was_told):
                _, symptom, attempts = self._confirmed[finding.trial]
                path = write_draft(finding, symptom, attempts, sides, self._request.drafts)
                finding = finding.model_copy(update={"draft": shown(path)})
            findings.append(finding)
        return findings

    def _try_next(self, run: _FamilyRun) -> None:
        if (drawn := next(run.cases, None)) is None:
            run.is_over = True
            return
        if (trial := run.try_case(drawn, self.confirmer.warm)) is None:
            return
        is_wanted = trial.is_worse or (trial.is_wrong_on_both and len(self.waiting) < _MAX_WAITING)
        if is_wanted and not self._is_accounted_for(trial):
            suspect = Suspect(run.family, drawn, trial)
            self.waiting.insert(0 if trial.is_worse else len(self.waiting), suspect)

    def _look_into_first(self, deadline: float) -> None:
        """Confirm the first suspect. It goes on waiting if the time runs out meanwhile."""
        confirmed = self.confirmer.confirm(self.waiting[0], deadline)
        trial = self.waiting.pop(0).trial
        if confirmed is None:
            self.not_repeated.append(trial)
        elif same := [i for i, f in enumerate(self._findings) if f.is_same_as(confirmed.finding)]:
            self._findings[same[0]] = self._findings[same[0]].with_call(trial.call)
        else:
            self._findings.append(confirmed.finding)
            self._confirmed[confirmed.finding.trial] = confirmed
        self.waiting = [each for each in self.waiting if not self._is_accounted_for(each.trial)]

    def _is_accounted_for(self, trial: rules.Trial) -> bool:
        """Tell whether a trial needs no look of its own. If a finding explains it, add it there."""
        for index, finding in enumerate(self._findings):
            if not finding.explains(trial):
                continue
            # A repro of one call's failure must not hide that of another.
            name, known = finding.known_as, self.confirmer.known
            if name and trial.call not in finding.calls and not known.is_about(name, trial):
                continue
            self._findings[index] = finding.with_call(trial.call)
            return True
        tries = sum(t.call == trial.call and t.ends_like(trial) for t in self.not_repeated)
        return tries >= _TRIES_THAT_DO_NOT_REPEAT
