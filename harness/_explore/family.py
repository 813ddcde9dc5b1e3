"""Reading a family's file, and drawing and shrinking its cases."""

import contextlib
import itertools
import random
import runpy
import traceback
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Annotated, NamedTuple

from hypothesis.strategies import SearchStrategy
from pydantic import Field, ValidationError

from harness._authoring.shrinking import find_smallest
from harness._base.errors import UsageError
from harness._base.files import shown
from harness._base.schema import Frozen, first_problem, suggest
from harness._explore.rules import OPERATORS, Case, DottedName

BUNDLED = {
    path.stem: path for path in sorted(Path(__file__).with_name("families").glob("[!_]*.py"))
}
_MIN_DRAWS, _DRAWS_IN_A_ROUND = 5, 30


class Drawn(NamedTuple):
    call: str
    case: Case
    seed: str  # It draws this case again, which is how Hypothesis gets to shrink it.


class _Settings(Frozen):
    CALLS: Annotated[tuple[DottedName, ...], Field(min_length=1, max_length=10_000)]
    WEIGHT: Annotated[float, Field(gt=0, allow_inf_nan=False)] = 1
    cases: Callable[[str], object]


class Family:
    """A family's file. Whatever is wrong in it is a UsageError."""

    def __init__(self, path: Path) -> None:
        self.name = path.stem
        self._path = path
        with self._errors_named():
            settings = _Settings.model_validate(runpy.run_path(str(path)))
        self.calls = set(settings.CALLS)
        self._turns = settings.CALLS
        self.weight = settings.WEIGHT
        self._cases = settings.cases
        self._draws = max(_MIN_DRAWS, _DRAWS_IN_A_ROUND // len(self.calls))

    def draw(self, seed: int) -> Iterator[Drawn]:
        """Yield a few cases of each call in turn, until a whole round brings no new one."""
        seen: set[int] = set()
        calls = random.Random(seed).sample(self._turns, len(self._turns))
        for round_number in itertools.count():
            seen_before = len(seen)
            for turn, call in enumerate(calls):
                batch_seed = f"{seed} {round_number} {turn}"
                for case in self._batch(call, batch_seed):
                    if (key := hash((call, case))) not in seen:
                        seen.add(key)
                        yield Drawn(call, case, batch_seed)
            if len(seen) == seen_before:
                return

    def shrink(self, drawn: Drawn, fails: Callable[[Case], bool]) -> Case:
        """Return the simplest case that fails. It has no trait that the drawn one lacks."""
        answers = {drawn.case: True}
        is_reached = False

        def fails_too(case: Case) -> bool:
            nonlocal is_reached
            is_reached |= case == drawn.case
            if case not in answers:
                is_simpler = is_reached and set(case.traits) <= set(drawn.case.traits)
                answers[case] = is_simpler and fails(case)
            return answers[case]

        return self._find(drawn.call, fails_too, drawn.seed) or drawn.case

    def _batch(self, call: str, seed: str) -> list[Case]:
        batch: list[Case] = []

        def keep(case: Case) -> bool:
            batch.append(case)
            return False

        self._find(call, keep, seed)
        return batch

    def _find(self, call: str, fails: Callable[[Case], bool], seed: str) -> Case | None:
        with self._errors_named():
            if not isinstance(strategy := self._cases(call), SearchStrategy):
                raise TypeError("cases(call) must return a strategy; decorate it with st.composite")
            cases = strategy.map(Case.model_validate)
            return find_smallest(cases, fails, draws=self._draws, seed=seed)

    @contextlib.contextmanager
    def _errors_named(self) -> Iterator[None]:
        try:
            yield
        except (Exception, SystemExit) as raised:
            error = raised.exceptions[0] if isinstance(raised, ExceptionGroup) else raised
            frames = traceback.extract_tb(error.__traceback__)
            lines = [f":{each.lineno}" for each in frames if each.filename == str(self._path)]
            why = (
                first_problem(error)
                if isinstance(error, ValidationError)
                else f"{type(error).__name__}: {error}"
            )
            raise UsageError(f"{shown(self._path)}{''.join(lines[-1:])}: {why}") from None


class Chosen(NamedTuple):
    drawn: list[Family]
    has_operators: bool  # That family has no file: its cases are torch's own samples.


def choose_families(names: Sequence[str | Path]) -> Chosen:
    words = [str(name).lower() for name in names or ["bundled"]]
    others = [name for name in names if str(name).lower() != OPERATORS]
    drawn = load_families(others) if others or not names else []
    return Chosen(drawn, OPERATORS in words or "bundled" in words)


def load_families(names: Sequence[str | Path]) -> list[Family]:
    """Load families by their bundled name or their file. 'bundled' or none means all of ours."""
    paths: list[Path] = []
    for name in map(str, names or ["bundled"]):
        if name.lower() == "bundled":
            paths += BUNDLED.values()
        elif (path := BUNDLED.get(name.lower().replace("-", "_"), Path(name))).is_file():
            paths.append(path.resolve())
        else:
            raise UsageError(
                f"family {name}: no such file; {suggest(name, [*BUNDLED, OPERATORS, 'bundled'])}"
            )
    families = [Family(path) for path in dict.fromkeys(paths)]
    for name in (names := [family.name for family in families]):
        if names.count(name) > 1:
            raise UsageError(f"two families are called {name}; rename one of the files")
    return families
