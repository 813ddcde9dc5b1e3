"""One row of a report's grid: a repro's results in a run, and its records for the rest."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import permutations
from typing import Literal, NamedTuple

from harness._base.versions import release_of
from harness._rules.baseline import baseline_of, last_pass_between
from harness._rules.effect import Effect, SideOutcome, effect_of
from harness._rules.from_ledger import answering_name, recalled, recalled_handoff
from harness._rules.measurement import Measurement
from harness._rules.outcome import FAILURES, Outcome
from harness._rules.policy import Pair
from harness._rules.records import BuildOutcome, Record, is_stale
from harness._rules.result import Result
from harness._rules.state import ReproState
from harness._rules.verdict import Verdict, verdict_of

State = Verdict | Literal["stale"]
NO_ANSWER_STATES: tuple[State, ...] = ("skipped", "error", "stale")


class Cell(NamedTuple):
    state: State
    outcome: Outcome
    torch: str | None
    hits: int
    attempts: int
    remedies: Mapping[str, Outcome]  # By `Remedy.key`.
    result: Result | None = None  # None if the cell is from the ledger.
    python: str | None = None  # The interpreter in which the repro ran.
    stand_in: str | None = None  # The recorded environment that answers, if that is another.
    # The cell as the old side of an upgrade, and as the new side with the outcomes before it.
    as_old: BuildOutcome | None = None
    earlier: tuple[BuildOutcome, ...] = ()
    as_new: SideOutcome = SideOutcome("error")


def cells_of(
    state: ReproState | None,
    platform: str,
    saved: Sequence[tuple[Result, Measurement]],
    torches: Mapping[str, str] | None = None,
) -> dict[str, Cell]:
    """Return a repro's cells by environment. `state` is None if the repro's file is gone.

    The environments in `torches` go by their releases where they did not run, as in `--offline`.
    """
    cells = {
        r.environment: Cell(
            r.verdict, r.outcome, r.torch, r.hits, r.attempts, each.remedy_outcomes, r, each.python
        )
        for r, each in saved
    }
    if state is None:
        return cells
    for result, measurement in saved:
        fingerprints = measurement.fingerprint, state.repro.fingerprint
        if all(fingerprints) and is_stale(*fingerprints):
            cells[result.environment] = cells[result.environment]._replace(state="stale")
    answered = [each for r, each in saved if cells[r.environment].state not in ("stale", "error")]
    state = state.plus(*answered)
    for measurement in answered:
        name, baseline = measurement.environment, baseline_of(measurement, state)
        cells[name] = cells[name]._replace(
            as_old=state.start_of_upgrade(platform, name),
            earlier=baseline.before,
            as_new=SideOutcome.after(measurement, baseline),
        )
    records = state.records.on(platform)
    known = {name: record.build.torch for name, record in records.items()}
    for name in {*records, *(torches or ())} - cells.keys():
        release = release_of(torches[name]) if torches and name in torches else None
        if recorded := answering_name(name, release, known):
            cell = _from_ledger(state, platform, recorded, records[recorded])
            cells[name] = cell if recorded == name else cell._replace(stand_in=recorded)
    return cells


def handoffs_of(
    state: ReproState | None,
    platform: str,
    saved: Sequence[tuple[Result, Measurement]],
    cells: Mapping[str, Cell],
) -> dict[Pair, Outcome]:
    """Return a repro's outcomes across two environments: a run's, and else the ledger's."""
    if state is None or not state.repro.header.handoff:
        return {}
    state = state.plus(*(recalled(state, platform, name) for name in state.records.on(platform)))
    state = state.plus(*(measurement for _, measurement in saved))
    built = {name for name, each in state.measurements.items() if each.build and not each.handoff}
    found = {}
    for sides in permutations(cells, 2):
        pair = Pair(*(cells[side].stand_in or side for side in sides))
        if built.issuperset(pair) and (
            made := state.measurements.get(pair.name) or recalled_handoff(state, pair)
        ):
            found[Pair(*sides)] = made.outcome
    return found


def effect_between(old: Cell | None, new: Cell | None) -> Effect:
    """Return the effect of an upgrade from one cell to another. A None cell was never run."""
    if old is None or new is None:
        return "missing"
    start = last_pass_between(old.as_old, new.earlier, new.outcome) or old.as_old
    return effect_of(SideOutcome.before(start), new.as_new)


def effects_between(
    cells: Sequence[Cell | None], handoffs: Mapping[tuple[int, int], Outcome]
) -> Iterator[list[Effect]]:
    """Yield the effects from each cell to each. `handoffs` are by writer's and reader's index."""
    alike: dict[object, list[Effect]] = {}  # Worked out once, since there can be thousands of rows.
    for writer, old in enumerate(cells):
        start = SideOutcome.before(old.as_old if old else None)
        key = start, old and start.outcome == "skipped" and old.torch
        if key not in alike:
            alike[key] = [effect_between(old, new) for new in cells]
        effects = alike[key].copy()
        for (source, reader), outcome in handoffs.items():
            is_failure = source == writer and outcome in FAILURES
            if is_failure and effect_of(start, SideOutcome(outcome)) == "breaks":
                effects[reader] = "breaks"
        yield effects


def _from_ledger(state: ReproState, platform: str, environment: str, record: Record) -> Cell:
    facts = record.outcome, record.build.torch, record.hits, record.attempts, record.remedies
    if state.records.is_stale(record):
        return Cell("stale", *facts)
    measurement = recalled(state, platform, environment)
    baseline = baseline_of(measurement, state)
    return Cell(
        verdict_of(measurement, baseline, state.repro.header),
        *facts,
        as_old=record,
        earlier=baseline.before,
        as_new=SideOutcome.after(measurement, baseline),
    )
