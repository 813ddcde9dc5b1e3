"""The search of a nightly run."""

from collections.abc import Iterator, Sequence

from harness._base.files import write_output
from harness._catalogue.repro import Repro
from harness._environments.targets import Target, current_and_candidates
from harness._explore.family import Family
from harness._explore.rules import Exploration
from harness._explore.search import Request, explore, new_seed
from harness._explore.wording import as_json
from harness._pipeline.matrix import Matrix
from harness._report.progress import ProgressBar
from harness._store.night import findings_told
from harness._store.run_folder import RunFolder


def explore_tonight(
    matrix: Matrix,
    families: Sequence[Family],
    targets: Sequence[Target],
    repros: Sequence[Repro],
    folder: RunFolder,
    *,
    free: bool,
) -> Iterator[Exploration]:
    """Search from `current` to each candidate, and keep the answers in the night's folder."""
    if not matrix.explore:
        return
    current, candidates = current_and_candidates(matrix, targets)
    for target in candidates:
        below, told = folder.path / "explore" / target.name, findings_told().get(target.name, ())
        request = Request(families, repros, matrix.explore.budget, new_seed(), below, told=told)
        found = explore([current, target], request, ProgressBar(), temporary=free)
        target.free()
        below.mkdir(parents=True, exist_ok=True)
        write_output(below / "findings.json", as_json(found))
        yield found
        if found.was_interrupted:
            break
    current.free()
