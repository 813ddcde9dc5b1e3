"""Bringing the logs of a part into the folder of the whole run."""

import shutil
from pathlib import Path

from harness._rules.attempts import Evidence, RankSummary, Trial
from harness._rules.measurement import Measurement


def with_logs_in(folder: Path, repro: str, here: Measurement, part: Path) -> Measurement:
    """A log is looked for in the part's folder, which may have moved, then where it was made."""

    def moved(rank: RankSummary) -> RankSummary:
        written = Path(rank.log or "")
        below = Path(here.environment, repro, written.parent.name, f"rank-{rank.rank}.log")
        places = [part / below, written.with_name(below.name)] if rank.log else []
        source, copy = next(filter(Path.is_file, places), None), folder / below
        if source and source != copy:
            copy.parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(source, copy)
        return rank.model_copy(update={"log": str(copy) if source else None})

    def in_evidence(evidence: Evidence) -> Evidence:
        return evidence.model_copy(update={"ranks": tuple(map(moved, evidence.ranks))})

    def in_trial(trial: Trial) -> Trial:
        evidence = {outcome: in_evidence(seen) for outcome, seen in trial.evidence.items()}
        return trial.model_copy(update={"evidence": evidence})

    remedies = {key: in_trial(trial) for key, trial in here.remedies.items()}
    return here.model_copy(update={"trial": in_trial(here.trial), "remedies": remedies})
