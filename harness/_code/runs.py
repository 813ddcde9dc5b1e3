"""`code:` in matrix.yaml: what each upgrade that a run has measured touches in that code."""

from collections.abc import Collection, Sequence
from dataclasses import replace

from harness._catalogue.repro import Repro
from harness._code.review import Code, Installed, installed
from harness._code.touches import Findings
from harness._environments.matrix import Environment
from harness._pipeline.matrix import Matrix
from harness._rules.result import Result
from harness._store.run_folder import RunFolder


def findings_of_run(
    matrix: Matrix, repros: Sequence[Repro], folder: RunFolder, only: Collection[str] | None = None
) -> dict[str, Findings]:
    """Return the findings for each environment that is an upgrade from `current`."""
    saved = folder.saved() if matrix.code else []
    upgrades = {r.environment for r, _ in saved if r.effect and not r.handoff}
    upgrades = upgrades if only is None else upgrades.intersection(only)
    if not upgrades:
        return {}
    code, results = Code(matrix.code, repros), [result for result, _ in saved]
    pythons = {
        measurement.environment: measurement.python
        for _, measurement in saved
        if measurement.python
    }
    old = _side(str(matrix.current), matrix, results, pythons)
    # As with breaks: an upgrade that the ledger knows is reported, and only a candidate fails.
    known = {each.environment for _, each in saved if each.environment_was_recorded}
    known -= set(matrix.policy().candidates)
    return {
        name: replace(
            code.findings(old, _side(name, matrix, results, pythons), matrix.accept),
            gates=name not in known,
        )
        for name in sorted(upgrades)
    }


def _side(
    name: str, matrix: Matrix, results: Sequence[Result], pythons: dict[str, str]
) -> Installed:
    python = pythons.get(name)
    environment = Environment(name=name, interpreter=python) if python else matrix.find(name)
    torch = next((r.torch for r in results if r.environment == name and r.torch), None)
    return installed(environment, torch) if environment else Installed(name, torch, None)
