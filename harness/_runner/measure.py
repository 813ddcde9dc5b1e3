"""One repro across the environments of a run: measure it, confirm its flips, judge it."""

import shutil
import threading
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from harness._base.errors import BrokenEnvironment, HeaderError
from harness._catalogue.discovery import ReproFile
from harness._catalogue.fresh_ranks import is_read_at_import, needs_fresh_ranks
from harness._catalogue.header import Header, Remedy
from harness._environments.interpreter import Interpreter
from harness._environments.matrix import Matrix
from harness._launch.job import Job
from harness._launch.launcher import Launched, Launcher
from harness._rules.attempts import Trial, evidence_of
from harness._rules.baseline import History, history_of
from harness._rules.confirmation import Owed, next_attempt
from harness._rules.measurement import Measurement
from harness._rules.outcome import is_decided, outcome_of
from harness._rules.result import Result, result_of
from harness._store.ledger_file import Records
from harness._store.run_folder import RunFolder


@dataclass(frozen=True)
class Repro:
    """A repro file as it was when the run began."""

    file: ReproFile
    header: Header | None = None
    fingerprint: str | None = None
    needs_fresh: bool = False
    invalid: str | None = None

    @classmethod
    def read(cls, file: ReproFile) -> "Repro":
        try:
            script = file.read()
        except HeaderError as error:
            return cls(file, invalid=str(error))
        return cls(file, script.header, script.fingerprint, needs_fresh_ranks(script))

    @property
    def name(self) -> str:
        return self.file.name


@dataclass(frozen=True)
class Bench:
    """What the rows of a run share."""

    matrix: Matrix
    folder: RunFolder
    always_fresh: bool
    launcher_for: Callable[[str], Launcher]
    nightly: bool = False


class Row:
    """One thread at a time works on a row."""

    def __init__(
        self, repro: Repro, ledger: Mapping[str, Mapping[str, Records]], bench: Bench
    ) -> None:
        self.repro = repro
        self.measurements: dict[str, Measurement] = {}
        self.results: dict[str, Result] = {}
        self.drafts: dict[str, Measurement] = {}  # To go on from, if the build is still the same.
        self.complete = threading.Event()
        self.seconds = 0.0
        self._ledger = ledger
        self.bench = bench

    def measure(
        self, environment: str, interpreter: Interpreter | BrokenEnvironment
    ) -> list[Result]:
        """Add an environment. Returns the results which that brought about or changed."""
        here = self.resumed(environment, interpreter) or self._blank(environment, interpreter)
        self.measurements = self._confirmed(self.measurements, here)
        return self.judge_all(newest=environment)

    def resumed(
        self, environment: str, interpreter: Interpreter | BrokenEnvironment
    ) -> Measurement | None:
        """The draft for this environment, if it still holds."""
        draft = self.drafts.get(environment)
        if draft is None or draft.trial.is_cut_short:
            return None
        blank = self._blank(environment, interpreter)
        holds = draft.is_alike(blank) and not blank.trial.is_cut_short
        return draft.model_copy(update={"python": blank.python}) if holds else None

    def judge_all(self, newest: str | None = None) -> list[Result]:
        changed = []
        for name, here in self.measurements.items():
            result = self._judge(here, self.measurements)
            if name == newest or result != self.results.get(name):
                self.keep(result, here)
                changed.append(result)
        return changed

    def keep(self, result: Result, here: Measurement) -> None:
        self.results[result.environment] = result
        self.bench.folder.save(result, here)

    def placed(self, here: Measurement) -> Measurement:
        """With this row's ledger as its past, where that has a record."""
        records = self._ledger.get(here.platform or "", {}).get(here.environment, {})
        past = {
            "prior": records.get(self.repro.name, here.prior),
            "environment_was_recorded": bool(records) or here.environment_was_recorded,
        }
        return here.model_copy(update=past)

    def owed(self, here: Measurement, row: Mapping[str, Measurement]) -> Owed | None:
        header = self.repro.header
        return (
            next_attempt(here, self._history(here, row), header) if header and here.build else None
        )

    def _confirmed(
        self, earlier: Mapping[str, Measurement], newest: Measurement
    ) -> dict[str, Measurement]:
        """On a copy, so that an interruption leaves nothing half confirmed."""
        row = {**earlier, newest.environment: newest}
        while owing := self._first_owed(row, newest=newest.environment):
            here, owed = owing
            row[here.environment] = self._attempt(here, owed)
        return row

    def _judge(self, here: Measurement, row: Mapping[str, Measurement]) -> Result:
        history = self._history(here, row)
        return result_of(
            self.repro.file, self.repro.header, here, history, self.bench.matrix.accept
        )

    def _blank(self, environment: str, interpreter: Interpreter | BrokenEnvironment) -> Measurement:
        header = self.repro.header
        if header is None or isinstance(interpreter, BrokenEnvironment):
            why = self.repro.invalid or str(interpreter)
            return Measurement(environment=environment, trial=Trial.without_running("error", why))
        unmet = interpreter.unmet_requirement(header)
        blank = Measurement(
            environment=environment,
            trial=Trial.without_running("skipped", unmet) if unmet else Trial(),
            fingerprint=self.repro.fingerprint,
            platform=interpreter.platform_for(header),
            build=interpreter.build_for(header),
            python=interpreter.executable,
        )
        return self.placed(blank)

    def _first_owed(
        self, row: Mapping[str, Measurement], newest: str
    ) -> tuple[Measurement, Owed] | None:
        """A flip has two sides, so the newest environment can put an earlier one in debt."""
        for here in sorted(row.values(), key=lambda each: each.environment != newest):
            still_there = here.environment == newest or shutil.which(here.python or "")
            if still_there and (owed := self.owed(here, row)):
                return here, owed
        return None

    def _history(self, here: Measurement, row: Mapping[str, Measurement]) -> History:
        matrix, name = self.bench.matrix, self.repro.name
        recorded = self._ledger.get(here.platform or "", {})
        return history_of(
            here,
            run=row,
            ledger={env: records[name] for env, records in recorded.items() if name in records},
            current=matrix.current,
            is_candidate=any(
                e.candidate and e.name == here.environment for e in matrix.environments
            ),
            is_nightly=self.bench.nightly,
        )

    def _attempt(self, here: Measurement, owed: Owed) -> Measurement:
        header, remedy = self.repro.header, owed.remedy
        assert header and here.python
        job = job_for(self.repro.file.path, header, remedy)
        fresh = (
            owed.fresh
            or self.bench.always_fresh
            or self.repro.needs_fresh
            or is_read_at_import(job.env)
        )
        observation, fresh, seconds = self._launch(here.python, job, fresh=fresh)
        self.seconds += seconds
        outcome = outcome_of(observation, header.symptom)
        trial = here.remedies.get(remedy.key, Trial()) if remedy else here.trial
        evidence = None
        if outcome not in trial.evidence:
            label = f"remedy-{header.remedy.index(remedy) + 1}-{outcome}" if remedy else outcome
            below = Path(here.environment, self.repro.name, label)
            logs = self.bench.folder.save_logs(below, observation)
            evidence = evidence_of(observation, outcome, logs, header.symptom)
        trial = trial.plus(outcome, evidence, fresh=fresh)
        update = {"remedies": {**here.remedies, remedy.key: trial}} if remedy else {"trial": trial}
        return here.model_copy(update=update)

    def _launch(self, python: str, job: Job, *, fresh: bool) -> Launched:
        return self.bench.launcher_for(python).launch(job, fresh=fresh)


def job_for(script: Path, header: Header, remedy: Remedy | None = None) -> Job:
    parts = list(header.symptom_parts)
    return Job(
        script=script,
        ranks=header.ranks,
        timeout=header.timeout,
        is_decided=partial(is_decided, symptoms=header.symptom),
        decides_by_stacks=any(part.hangs for part in parts),
        args=remedy.args if remedy else (),
        env={**header.env, **(remedy.env if remedy else {})},
        gpus=header.needs.gpus > 0,
        sought_in_output=tuple(
            pattern for part in parts if not part.raises and (pattern := part.prints or part.match)
        ),
    )
