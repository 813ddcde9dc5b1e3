"""A `handoff` repro across two environments: one writes, and the other reads."""

import tempfile
from dataclasses import replace
from pathlib import Path

from harness._environments.targets import crossing_name
from harness._launch.job import Job
from harness._launch.launcher import Launched
from harness._rules.attempts import Trial, evidence_of
from harness._rules.baseline import History
from harness._rules.measurement import Measurement
from harness._rules.outcome import outcome_of
from harness._rules.result import Result
from harness._runner.measure import Row


def measure_handoff(row: Row, old: str, new: str) -> list[Result]:
    """There and back. Only the way there gates: the way back is a risk to know of."""
    there, back = (_Crossing(row, *pair).settle() for pair in ((old, new), (new, old)))
    results = [there[0], back[0].model_copy(update={"change": "same", "change_reason": None})]
    for result, (_, measurement) in zip(results, (there, back), strict=True):
        row.keep(result, measurement)
    return results


class _Crossing(Row):
    """Its reference is the writer reading its own files."""

    def __init__(self, row: Row, writer: str, reader: str) -> None:
        super().__init__(row.repro, {}, row.bench)
        left_out = Trial.without_running("error", "-k leaves out one of its two environments")
        self._writer, self._reader = (
            row.measurements.get(name) or Measurement(environment=name, trial=left_out)
            for name in (writer, reader)
        )

    def settle(self) -> tuple[Result, Measurement]:
        writer, reader = self._writer, self._reader
        unable = [side for side in (writer, reader) if side.trial.is_cut_short]
        here = Measurement(  # With no fingerprint, it can never reach the ledger.
            environment=crossing_name(writer.environment, reader.environment),
            trial=unable[0].trial if unable else Trial(),
            platform=reader.platform,
            build=reader.build,
            python=reader.python,
        )
        (here,) = self._confirmed({}, here).values()
        return self._judge(here, {}), here

    def _history(self, here: Measurement, row: object) -> History:
        own_files = self._writer.as_record()
        if own_files is None or here.outcome == "passes":
            return History()
        return History(before=(own_files,), reference=own_files, on_current=own_files)

    def _launch(self, python: str, job: Job, *, fresh: bool) -> Launched:
        header = self.repro.header
        assert header and header.handoff and self._writer.python
        with tempfile.TemporaryDirectory(prefix="repro-") as folder:
            write, read = (
                replace(job, args=(*half, *job.args), directory=Path(folder))
                for half in (header.handoff.write, header.handoff.read)
            )
            written = super()._launch(self._writer.python, write, fresh=fresh)
            observation = written.observation
            outcome = outcome_of(observation, symptoms=())
            if outcome == "passes":
                return super()._launch(python, read, fresh=fresh)
        if outcome == "skipped":
            return written
        why = evidence_of(observation, outcome, [""] * len(observation.ranks)).reason
        trouble = f"nothing to read, as writing failed on {self._writer.environment}: {why}"
        return written._replace(observation=replace(observation, trouble=trouble))
