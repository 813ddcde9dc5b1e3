"""One row of a report's grid: a repro's results in a run, and its records for the rest."""

from collections.abc import Mapping, Sequence
from functools import cache
from itertools import permutations, starmap
from typing import Literal, NamedTuple

from harness._rules.baseline import baseline_of
from harness._rules.effect import Effect, SideOutcome, effect_of
from harness._rules.from_ledger import recalled, recalled_handoff
from harness._rules.measurement import Measurement
from harness._rules.outcome import FAILURES, Outcome
from harness._rules.policy import Pair
from harness._rules.records import Record, is_stale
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
    # For `effect_of`: the cell as the old side of an upgrade, and as the new side.
    as_old: SideOutcome = SideOutcome("error")
    as_new: SideOutcome = SideOutcome("error")


def cells_of(
    state: ReproState | None, platform: str, saved: Sequence[tuple[Result, Measurement]]
) -> dict[str, Cell]:
    """Return a repro's cells by environment. `state` is None if the repro's file is gone."""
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
        name = measurement.environment
        cells[name] = cells[name]._replace(
            as_old=SideOutcome.before(state.start_of_upgrade(platform, name)),
            as_new=SideOutcome.after(measurement, baseline_of(measurement, state)),
        )
    recorded = {name: r for name, r in state.records.on(platform).items() if name not in cells}
    return cells | {name: _from_ledger(state, platform, name, r) for name, r in recorded.items()}


def handoffs_of(
    state: ReproState | None, platform: str, saved: Sequence[tuple[Result, Measurement]]
) -> dict[Pair, Outcome]:
    """Return a repro's outcomes across two environments: a run's, and else the ledger's."""
    if state is None or not state.repro.header.handoff:
        return {}
    state = state.plus(*(recalled(state, platform, name) for name in state.records.on(platform)))
    state = state.plus(*(measurement for _, measurement in saved))
    alone = [name for name, each in state.measurements.items() if each.build and not each.handoff]
    found = {
        pair: state.measurements.get(pair.name) or recalled_handoff(state, pair)
        for pair in starmap(Pair, permutations(alone, 2))
    }
    return {pair: each.outcome for pair, each in found.items() if each}


def effects_between(
    cells: Sequence[Cell | None], handoffs: Mapping[tuple[int, int], Outcome] | None = None
) -> list[list[Effect]]:
    """Return the effect of an upgrade from each cell to each cell. A None cell was never run.

    `handoffs` are by the indexes of the writer and the reader.
    """
    never_run = SideOutcome("error")
    news = [cell.as_new if cell else never_run for cell in cells]
    from_each = cache(lambda old: [effect_of(old, new) for new in news])
    olds = [cell.as_old if cell else never_run for cell in cells]
    effects = [from_each(old) for old in olds]
    for (writer, reader), outcome in (handoffs or {}).items():
        if outcome in FAILURES and effect_of(olds[writer], SideOutcome(outcome)) == "breaks":
            effects[writer] = [*effects[writer]]  # Copied, since equal rows share one list.
            effects[writer][reader] = "breaks"
    return effects


def _from_ledger(state: ReproState, platform: str, environment: str, record: Record) -> Cell:
    facts = record.outcome, record.build.torch, record.hits, record.attempts, record.remedies
    if state.records.is_stale(record):
        return Cell("stale", *facts)
    measurement = recalled(state, platform, environment)
    baseline = baseline_of(measurement, state)
    return Cell(
        verdict_of(measurement, baseline, state.repro.header),
        *facts,
        as_old=SideOutcome.before(record),
        as_new=SideOutcome.after(measurement, baseline),
    )
