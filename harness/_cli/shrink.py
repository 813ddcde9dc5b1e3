"""`repro shrink`."""

import shlex
import time
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Annotated

from typer import Option

from harness._authoring.runner import ScriptRunner, runner_for, tally
from harness._authoring.search import Case, CaseResult, CaseSearch, Space
from harness._authoring.value_patterns import rule
from harness._base.errors import FINE, INTERRUPTED, NO_ANSWER, PROBLEM, Cancelled, UsageError
from harness._base.options import Options
from harness._base.terminal import say
from harness._base.words import as_spans, counted
from harness._catalogue.discovery import find_repro
from harness._catalogue.repro import Repro
from harness._cli._options import ONE_ENVIRONMENT, Paths, ReproName, with_options
from harness._launch.job import job_for
from harness._pipeline.matrix import find_matrix
from harness._report.catalogue import command_by_hand
from harness._rules.outcome import OBSERVED, Outcome

_SHARE_FOR_SHRINKING = 0.6  # The rest of the budget confirms the case and maps what is around it.
_LABELS: dict[Outcome, str] = {
    "reproduces": "fails",
    "passes": "passes",
    "refused": "is refused",
    "differs": "fails in another way",
    "skipped": "skips itself",
    "error": "gives no answer",
}


@with_options("fresh matrix", **ONE_ENVIRONMENT)
def command(
    options: Options,
    name: ReproName,
    paths: Paths = None,
    budget: Annotated[
        int, Option(metavar="SECONDS", min=1, max=86_400, help="How long it may search.")
    ] = 120,
) -> int:
    """Find the smallest parameters and fewest ranks that fail, and show which values pass.

    Exit status: 0 found and confirmed, 1 not, 2 bad usage, 3 no answer in the time given.
    """
    repro = find_repro(name, paths or ()).read()
    if not repro.header.symptom:
        raise UsageError(
            f"{repro.shown_path}: declares no symptom, so its failure cannot be told from another; "
            "add a [[tool.repro.symptom]]"
        )
    space = Space.of(repro.header)
    if all(len(axis.values) == 1 for axis in space.axes):
        raise UsageError(
            f"{repro.shown_path}: nothing to shrink; declare what may vary, as in "
            "parameters = {size = {min = 1, max = 64}}, and read --size=N in the script"
        )
    with runner_for(options, find_matrix(options.matrix), repro.header) as runner:
        if unmet := runner.unmet_requirement(repro.header):
            say(f"{repro.name} cannot run on {runner}: it {unmet}.", "yellow")
            return NO_ANSWER
        say(f"Shrinking {repro.name} on {runner}, for at most {budget:g} s.")
        shrinker = _Shrinker(repro, space, runner, fresh=options.fresh)
        try:
            with runner.for_at_most(budget):
                shrinker.work(time.monotonic() + budget * _SHARE_FOR_SHRINKING)
        except Cancelled:
            shrinker.search.was_cut_short = True
        except KeyboardInterrupt:
            shrinker.search.was_cut_short = True
            runner.close()  # So that no result arrives during the report.
            shrinker.report()
            return INTERRUPTED
    return shrinker.report()


class _Shrinker:
    def __init__(self, repro: Repro, space: Space, runner: ScriptRunner, *, fresh: bool) -> None:
        self._repro = repro
        self._space = space
        self._runner = runner
        self._on_fresh_ranks: dict[Case, CaseResult] = {}
        fresh = fresh or repro.needs_fresh
        self.search = CaseSearch(space, lambda case: self._run(case, fresh=fresh), runner.map)

    def work(self, deadline: float) -> None:
        self.search.shrink(deadline)
        # The survey can turn up a smaller case, which then needs both steps too.
        centre = None
        while centre != self.search.smallest and (centre := self.search.smallest):
            if centre not in self._on_fresh_ranks:
                self._run(centre, fresh=True)
            self.search.survey(centre)

    def report(self) -> int:
        search, case = self.search, self.search.smallest
        if case is None:
            runs = counted(len(search.answers), "case")
            say(f"{runs} ran, and none showed the symptom.", "red", bold=True)
            for line in describe_misses(search):
                say(line)
            answered = any(a.outcome in OBSERVED for a in search.answers.values())
            status = PROBLEM if answered and not search.was_cut_short else NO_ANSWER
        else:
            status = self._report_smallest(case)
            for line in describe_surroundings(search, case):
                say(line)
            say(f"\nRun it by hand\n  {self._by_hand(case)}")
        if search.was_cut_short:
            advice = "It stopped before it had run every case that it wanted; raise --budget."
            say(f"\n{advice}", "yellow")
        return status

    def _report_smallest(self, case: Case) -> int:
        headline = f"\nSmallest case found: {describe_case(self._space, case)}"
        fresh = self._on_fresh_ranks.get(case)
        if fresh and fresh.outcome == "reproduces":
            say(f"{headline}, confirmed on fresh ranks", "green", bold=True)
            say(f"    {fresh.reason}")
            return FINE
        say(f"{headline}, NOT confirmed on fresh ranks", "red", bold=True)
        say(f"    on warm ranks, {self.search.answers[case].reason}")
        if fresh is None:
            return NO_ANSWER
        say(f"    on fresh ranks, {fresh.reason}")
        say("    If it is a race, raise 'attempts' in the header. Otherwise add --fresh.")
        return PROBLEM

    def _run(self, case: Case, *, fresh: bool) -> CaseResult:
        header = self._repro.header
        job = replace(
            job_for(self._repro.file.path, header),
            ranks=self._space.ranks_of(case),
            args=self._space.arguments(case),
        )
        attempts = self._runner.reproduce(job, header, fresh=fresh)
        outcome = tally(attempts).outcome
        example = next(attempt for attempt in attempts if attempt.outcome == outcome)
        answer = CaseResult(outcome, example.reason)
        if example.fresh:
            self._on_fresh_ranks[case] = answer
        return answer

    def _by_hand(self, case: Case) -> str:
        header = self._repro.header.model_copy(update={"ranks": self._space.ranks_of(case)})
        command = command_by_hand(replace(self._repro, header=header))
        return f"{command} {shlex.join(self._space.arguments(case))}".rstrip()


def describe_case(space: Space, case: Case) -> str:
    arguments, ranks = " ".join(space.arguments(case)), counted(space.ranks_of(case), "rank")
    return f"{arguments} on {ranks}" if arguments else ranks


def describe_misses(search: CaseSearch) -> Iterator[str]:
    """Say what happened, if no case showed the symptom."""
    for outcome, label in _LABELS.items():
        if cases := [case for case, a in sorted(search.answers.items()) if a.outcome == outcome]:
            example = f"{describe_case(search.space, cases[0])}: {search.answers[cases[0]].reason}"
            yield f"    {label}: {counted(len(cases), 'case')}, such as {example}"


def describe_surroundings(search: CaseSearch, centre: Case) -> Iterator[str]:
    axes = search.space.axes
    varied = [index for index, axis in enumerate(axes) if len(axis.values) > 1]
    for index in varied:
        axis, answers = axes[index], search.along(centre, index)
        whole = len(answers) == len(axis.values)
        share = f"all {len(answers)}" if whole else f"{len(answers)} of {len(axis.values)}"
        held = ", with the rest as in that case" if len(varied) > 1 else ""
        yield f"\n{axis.name}: {share} values were run{held}"
        yield from _table(axis.values, answers)
        if isinstance(axis.values, range):
            found = rule({axis.values[position]: a.outcome for position, a in answers.items()})
            if found:
                yield f"    {found.capitalize()}." if whole else f"    Of those run, {found}."
        if index and whole and all(a.outcome == "reproduces" for a in answers.values()):
            yield "    It makes no difference here, or the script does not read it."
    if centre[0]:
        fewer = sum(case[0] < centre[0] for case in search.answers)
        yield f"\nOn fewer ranks, {counted(fewer, 'case')} ran, and none showed the symptom."


def _table(values: Sequence[int | str], answers: Mapping[int, CaseResult]) -> Iterator[str]:
    positions = defaultdict(list)
    for position, answer in answers.items():
        positions[answer.outcome].append(position)
    width = max(len(_LABELS[outcome]) for outcome in positions)
    for outcome, label in _LABELS.items():
        if chosen := positions.get(outcome):
            yield f"    {label:<{width}}  {_listed(values, chosen)}"
            if outcome not in ("reproduces", "passes"):
                yield f"    {'':<{width}}  at {values[chosen[0]]}: {answers[chosen[0]].reason}"


def _listed(values: Sequence[int | str], positions: Sequence[int]) -> str:
    """List values, with a..b only where all between were run."""
    if isinstance(values, range):
        return as_spans((values[position] for position in positions), "..")
    return ", ".join(str(values[position]) for position in positions)
