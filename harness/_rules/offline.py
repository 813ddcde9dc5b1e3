"""Both sides of an upgrade as the ledger recalls them."""

import platform
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from harness._base.errors import UsageError
from harness._base.schema import suggest
from harness._catalogue.discovery import LEDGER_FOLDER
from harness._environments.matrix import Matrix
from harness._rules.attempts import Trial
from harness._rules.baseline import history_of
from harness._rules.measurement import Measurement
from harness._rules.result import Result, result_of
from harness._rules.verdict import attempts_for_fixed, attempts_to_catch
from harness._runner.measure import Repro
from harness._store.ledger_file import Ledger, Records


def recall(
    repros: Sequence[Repro], old: str, new: str, matrix: Matrix, ledger: Path | None
) -> tuple[str, list[Result]]:
    """The platform whose records answered, and the results."""
    folders = {repro.name: ledger or repro.file.root / LEDGER_FOLDER for repro in repros}
    ledgers = {folder: Ledger(folder).read() for folder in set(folders.values())}
    platforms = sorted(
        {name for each in ledgers.values() for name in each if name.endswith("-cpu")}
    )
    ours = f"linux-{platform.machine()}-cpu"
    chosen = ours if ours in platforms or not platforms else platforms[0]
    recorded = sorted({name for each in ledgers.values() for name in each.get(chosen, {})})
    for name in (old, new):
        if name not in recorded:
            raise UsageError(
                f"--offline: the ledger has no records of {name}; drop --offline to run it"
                + (f", or {suggest(name, recorded)}" if recorded else "")
            )
    return chosen, [
        result
        for repro in repros
        for result in _row(
            repro, old, new, chosen, ledgers[folders[repro.name]].get(chosen, {}), matrix
        )
    ]


def _row(
    repro: Repro, old: str, new: str, where: str, ledger: Mapping[str, Records], matrix: Matrix
) -> Iterator[Result]:
    records = {name: each[repro.name] for name, each in ledger.items() if repro.name in each}
    for name in (old, new):
        record = records.get(name)
        if record and record.fingerprint == repro.fingerprint:
            here = Measurement.recalled(name, where, record)
        else:
            why = "edited since it was recorded" if record else "not recorded"
            here = Measurement(
                environment=name, trial=Trial.without_running("error", repro.invalid or why)
            )
        history = history_of(here, run={}, ledger=records, current=old, is_candidate=name == new)
        result = result_of(repro.file, repro.header, here, history, matrix.accept)
        # In a downgrade, the failure is in a later release.
        needed = max(attempts_for_fixed(history), attempts_to_catch(history.after))
        if result.change == "better" and record and record.attempts < needed:
            why = f"recorded with {record.attempts} of the {needed} clean attempts that a fix needs"
            result = result.model_copy(update={"change": "missing", "change_reason": why})
        yield result
