"""The repros that `--unrecorded` leaves out of each environment."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence

from harness._base.errors import BrokenEnvironment
from harness._base.versions import release_of
from harness._base.words import counted
from harness._environments.interpreter import Interpreter, cpu_platform
from harness._environments.targets import Target
from harness._report.progress import Progress
from harness._rules.state import ReproState
from harness._rules.unrecorded import is_needed_for_a_flip, valid_record

_Platforms = dict[str, str]  # By repro: the platform of the record that stands in for a run.


class LeftOut:
    """Decides what to leave out, without building an environment that has nothing to run."""

    def __init__(
        self, prepare: Callable[[Target], Interpreter | BrokenEnvironment], progress: Progress
    ) -> None:
        self._prepare, self._progress = prepare, progress
        self._platforms: dict[str, _Platforms] = defaultdict(dict)  # By environment.

    @property
    def counts(self) -> dict[str, int]:
        """Return how many repros are left out of each environment that has any."""
        return {name: len(repros) for name, repros in self._platforms.items() if repros}

    def has(self, repro: str, environment: str) -> bool:
        return repro in self._platforms.get(environment, ())

    def choose(self, target: Target, states: Sequence[ReproState]) -> None:
        """Leave out the repros that have a valid record in this environment."""
        recorded = _recorded_at_a_glance(target, states)
        doubtful = sum(_may_run_now(state, target) for state in states)
        if len(recorded) < len(states) or (doubtful and target.is_installed):
            interpreter = self._prepare(target)
            if isinstance(interpreter, Interpreter):
                recorded = _recorded_in(interpreter, target.name, states)
            elif len(recorded) == len(states):
                recorded = {}  # Or nothing would say that the environment is broken.
        elif doubtful:
            self._progress.announce(
                f"{target.name} is not built only to see whether "
                f"{counted(doubtful, 'skipped repro')} can run now"
            )
        self._platforms[target.name] = recorded
        self._progress.expect(-len(recorded))

    def take_back(self, target: Target, states: Mapping[str, ReproState]) -> bool:
        """Take back the repros that must run here to confirm a flip. Tell whether any must."""
        left_out = self._platforms[target.name]
        needed = [
            name
            for name, platform in left_out.items()
            if is_needed_for_a_flip(states[name], platform, target.name)
        ]
        for name in needed:
            del left_out[name]
        self._progress.expect(len(needed))
        return bool(needed)


def _recorded_at_a_glance(target: Target, states: Sequence[ReproState]) -> _Platforms:
    """Return what is recorded, going by the ledger alone. Only torch can name a GPU's platform."""
    return {
        state.repro.name: platform
        for state in states
        for platform in (
            state.records.platforms if state.repro.header.needs.gpus else [cpu_platform()]
        )
        if valid_record(state, platform, target.name, target.release)
    }


def _may_run_now(state: ReproState, target: Target) -> bool:
    """Tell whether a record needs the environment to confirm it, as skips and GPU records do."""
    header = state.repro.header
    record = state.records.on(cpu_platform()).get(target.name)
    is_doubtful = header.needs.gpus or (record and record.outcome == "skipped")
    return bool(is_doubtful) and (target.release is None or header.admits(str(target.release)))


def _recorded_in(interpreter: Interpreter, name: str, states: Sequence[ReproState]) -> _Platforms:
    recorded = {}
    for state in states:
        header = state.repro.header
        platform = interpreter.platform_for(header)
        record = valid_record(state, platform, name, release_of(interpreter.torch))
        if record and (record.outcome != "skipped" or interpreter.unmet_requirement(header)):
            recorded[state.repro.name] = platform
    return recorded
