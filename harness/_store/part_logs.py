"""Bringing the logs of a part into the folder of the whole run."""

import shutil
from pathlib import Path

from harness._rules.attempts import Attempts, RankSummary
from harness._rules.measurement import Measurement


def with_logs_in(folder: Path, repro: str, measurement: Measurement, part: Path) -> Measurement:
    """Copy a measurement's logs from the part's folder, or else from where they were written."""

    def copied(rank: RankSummary) -> str | None:
        written = Path(rank.log or "")
        below = Path(measurement.environment, repro, written.parent.name, f"rank-{rank.rank}.log")
        places = [part / below, written.with_name(below.name)] if rank.log else []
        source, copy = next(filter(Path.is_file, places), None), folder / below
        if source and source != copy:
            copy.parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(source, copy)
        return str(copy) if source else None

    def moved(attempts: Attempts) -> Attempts:
        evidence = {o: e.with_logs(map(copied, e.ranks)) for o, e in attempts.evidence.items()}
        return attempts.model_copy(update={"evidence": evidence})

    remedies = {key: moved(attempts) for key, attempts in measurement.remedies.items()}
    return measurement.model_copy(update={"trial": moved(measurement.trial), "remedies": remedies})
