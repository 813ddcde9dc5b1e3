"""The smallest case that still shows a repro's symptom, and what happens around it."""

import contextlib
import itertools
import time
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from hypothesis import strategies as st

from harness._authoring.shrinking import find_smallest, temporary_cache
from harness._authoring.value_patterns import values_to_run
from harness._base.errors import Cancelled
from harness._catalogue.header import Header
from harness._rules.outcome import Outcome

_CASES_TO_FIND_ONE = 200
_CASES_ON_FEWER_RANKS = 30

# An index into each axis's values, with the ranks' axis first. Smaller cases sort first.
Case = tuple[int, ...]


class Axis(NamedTuple):
    name: str
    values: Sequence[int | str]


class CaseResult(NamedTuple):
    outcome: Outcome
    reason: str


@dataclass(frozen=True)
class Space:
    ranks: range
    parameters: tuple[Axis, ...]

    @classmethod
    def of(cls, header: Header) -> "Space":
        fewest = min(
            max(part.rank + 1 if isinstance(part.rank, int) else 1 for part in symptom.parts)
            for symptom in header.symptom
        )
        parameters = (Axis(f"--{name}", each.values) for name, each in header.parameters.items())
        return cls(range(fewest, header.ranks + 1), tuple(parameters))

    @property
    def axes(self) -> tuple[Axis, ...]:
        return (Axis("ranks", self.ranks), *self.parameters)

    def ranks_of(self, case: Case) -> int:
        return self.ranks[case[0]]

    def arguments(self, case: Case) -> tuple[str, ...]:
        positions = zip(self.parameters, case[1:], strict=True)
        return tuple(f"{axis.name}={axis.values[position]}" for axis, position in positions)


class CaseSearch:
    """Runs each case at most once. The answers so far stay valid if a run raises."""

    def __init__(
        self,
        space: Space,
        run: Callable[[Case], CaseResult],
        map_cases: Callable[[Callable[[Case], CaseResult], Iterable[Case]], object],
    ) -> None:
        self.space = space
        self.answers: dict[Case, CaseResult] = {}
        self.was_cut_short = False
        self._run = run
        self._map_cases = map_cases

    @property
    def smallest(self) -> Case | None:
        failing = (case for case, answer in self.answers.items() if answer.outcome == "reproduces")
        return min(failing, default=None)

    def shrink(self, deadline: float) -> None:
        """Find the smallest case. No case starts once `time.monotonic()` passes `deadline`."""
        with temporary_cache():
            self._find(len(self.space.ranks), _CASES_TO_FIND_ONE, deadline)
            # Fewer ranks may need larger values, which shrinking would never try.
            best = None
            while best != self.smallest and (best := self.smallest) and best[0]:
                self._find(best[0], _CASES_ON_FEWER_RANKS, deadline)

    def survey(self, centre: Case) -> None:
        """Vary each axis in turn, with the others held at `centre`."""
        axes = range(len(centre))
        while True:
            # In turns, so that every axis has its share if time runs out.
            turns = itertools.zip_longest(*(self._wanted(centre, axis) for axis in axes))
            cases = [case for turn in turns for case in turn if case]
            if not cases:
                return
            self._map_cases(self._answer, cases)

    def along(self, centre: Case, axis: int) -> dict[int, CaseResult]:
        """Return by position the results that differ from `centre` only on this axis."""
        return {
            case[axis]: answer
            for case, answer in sorted(self.answers.items())
            if _moved(case, axis, centre[axis]) == centre
        }

    def _wanted(self, centre: Case, axis: int) -> list[Case]:
        values, known = self.space.axes[axis].values, self.along(centre, axis)
        if isinstance(values, range):
            seen = {values[position]: answer.outcome for position, answer in known.items()}
            positions = [values.index(value) for value in values_to_run(values, seen)]
        else:
            positions = [position for position in range(len(values)) if position not in known]
        return [_moved(centre, axis, position) for position in positions]

    def _find(self, rank_counts: int, cases: int, deadline: float) -> None:
        def shows_the_symptom(case: Case) -> bool:
            if case not in self.answers and time.monotonic() < deadline:
                with contextlib.suppress(Cancelled):
                    self._answer(case)
            self.was_cut_short |= case not in self.answers
            return case in self.answers and self.answers[case].outcome == "reproduces"

        sizes = [rank_counts, *(len(axis.values) for axis in self.space.parameters)]
        positions = st.tuples(*(st.integers(0, size - 1) for size in sizes))
        find_smallest(positions, shows_the_symptom, draws=cases, seed=0)

    def _answer(self, case: Case) -> CaseResult:
        if case not in self.answers:
            self.answers[case] = self._run(case)
        return self.answers[case]


def _moved(case: Case, axis: int, position: int) -> Case:
    return (*case[:axis], position, *case[axis + 1 :])
