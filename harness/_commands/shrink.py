"""`repro shrink`: the smallest values and the fewest ranks that still show a repro's symptom."""

import shlex
import time
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from harness._authoring.search import Answer, Case, Search, Space
from harness._authoring.shrunk import describe_case, describe_misses, describe_surroundings
from harness._authoring.workbench import Workbench, tally, workbench
from harness._base.errors import INTERRUPTED, Cancelled, UsageError
from harness._base.options import Options
from harness._base.terminal import say
from harness._base.words import counted
from harness._catalogue.discovery import ReproFile, Script, find_repro, shown
from harness._catalogue.fresh_ranks import needs_fresh_ranks
from harness._report.catalogue import command_by_hand
from harness._runner.measure import job_for

_SHARE_FOR_SHRINKING = 0.6  # The rest of the budget confirms the case and maps what is around it.


def shrink(name: str, paths: Sequence[Path], options: Options, *, budget: float) -> int:
    file = find_repro(name, paths)
    script = file.read()
    if not script.header.symptom:
        raise UsageError(
            f"{shown(file.path)}: declares no symptom, so its failure cannot be told from another; "
            "add a [[tool.repro.symptom]]"
        )
    space = Space.of(script.header)
    if all(len(axis.values) == 1 for axis in space.axes):
        raise UsageError(
            f"{shown(file.path)}: nothing to shrink; declare what may vary, as in "
            "parameters = {size = {min = 1, max = 64}}, and read --size=N in the script"
        )
    with workbench(options, script.header) as bench:
        if unmet := bench.unmet_requirement(script.header):
            say(f"{file.name} cannot run on {bench}: it {unmet}.", "yellow")
            return 3
        say(f"Shrinking {file.name} on {bench}, for at most {budget:g} s.")
        shrinker = _Shrinker(file, script, space, bench, fresh=options.fresh)
        try:
            with bench.for_at_most(budget):
                shrinker.work(time.monotonic() + budget * _SHARE_FOR_SHRINKING)
        except Cancelled:
            shrinker.search.was_cut_short = True
        except KeyboardInterrupt:
            shrinker.search.was_cut_short = True
            bench.close()  # So that no answer arrives while they are being read.
            shrinker.report()
            return INTERRUPTED
    return shrinker.report()


class _Shrinker:
    def __init__(
        self, file: ReproFile, script: Script, space: Space, bench: Workbench, *, fresh: bool
    ) -> None:
        self._file = file
        self._script = script
        self._space = space
        self._bench = bench
        self._on_fresh_ranks: dict[Case, Answer] = {}
        fresh = fresh or needs_fresh_ranks(script)
        self.search = Search(space, lambda case: self._run(case, fresh=fresh), bench.each)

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
            lines = list(describe_misses(search))
            answered = any(a.outcome in ("passes", "differs") for a in search.answers.values())
            status = 1 if answered and not search.was_cut_short else 3
        else:
            status = self._report_smallest(case)
            lines = [
                *describe_surroundings(search, case),
                f"\nRun it by hand\n  {self._by_hand(case)}",
            ]
        for line in lines:
            say(line)
        if search.was_cut_short:
            say(
                "\nIt stopped before it had run every case that it wanted; raise --budget.",
                "yellow",
            )
        return status

    def _report_smallest(self, case: Case) -> int:
        headline = f"\nSmallest case found: {describe_case(self._space, case)}"
        fresh = self._on_fresh_ranks.get(case)
        if fresh and fresh.outcome == "reproduces":
            say(f"{headline}, confirmed on fresh ranks", "green", bold=True)
            say(f"    {fresh.reason}")
            return 0
        say(f"{headline}, NOT confirmed on fresh ranks", "red", bold=True)
        say(f"    on warm ranks, {self.search.answers[case].reason}")
        if fresh is None:
            return 3
        say(f"    on fresh ranks, {fresh.reason}")
        say("    If it is a race, raise 'attempts' in the header. Otherwise add --fresh.")
        return 1

    def _run(self, case: Case, *, fresh: bool) -> Answer:
        header = self._script.header
        job = replace(
            job_for(self._file.path, header),
            ranks=self._space.ranks_of(case),
            args=self._space.arguments(case),
        )
        attempts = self._bench.seek(job, header, fresh=fresh)
        outcome = tally(attempts).outcome
        example = next(attempt for attempt in attempts if attempt.outcome == outcome)
        answer = Answer(outcome, example.reason)
        if example.fresh:
            self._on_fresh_ranks[case] = answer
        return answer

    def _by_hand(self, case: Case) -> str:
        header = self._script.header.model_copy(update={"ranks": self._space.ranks_of(case)})
        command = command_by_hand(shown(self._file.path), replace(self._script, header=header))
        return f"{command} {shlex.join(self._space.arguments(case))}".rstrip()
