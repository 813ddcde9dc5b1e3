"""Making a plan's checks, besides the repros, on each upgrade from `current`."""

import contextlib
import shlex
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from packaging.version import Version

from harness._base.errors import BrokenEnvironment
from harness._base.files import shown
from harness._base.versions import release_of
from harness._code.check import SUBJECT as CODE
from harness._environments.targets import Target
from harness._pipeline.plan import Plan
from harness._rules.finding import Checked, Touch
from harness._rules.result import Result
from harness._runner.check import Upgrade
from harness._store.run_folder import RunFolder

_NO_DOUBT = ("passes", "fixes", "remains", "skipped")


def upgrades_of(plan: Plan) -> Iterator[Target]:
    """Yield the environments that may be upgrades, as far as is known before they are built."""
    policy, current = plan.setup.policy, plan.current
    for target in plan.setup.targets if current else ():
        old, new = current and current.release, target.release
        is_ruled_out = old and new and new != old and not policy.is_upgrade(target.name, new, old)
        if target is not current and not is_ruled_out:
            yield target


class Checker:
    """Makes each check once, and keeps its answer in the run's folder."""

    def __init__(self, plan: Plan, folder: RunFolder | None) -> None:
        self._plan, self._folder = plan, folder
        self._earlier = folder.checked() if folder else []  # Of other steps, parts or tries.
        self._made: dict[tuple[str, str], Checked | None] = {}
        self._last: Target | None = None

    @property
    def checked(self) -> list[Checked]:
        everything = (*self._earlier, *filter(None, self._made.values()))
        return list({(each.environment, each.subject): each for each in everything}.values())

    def has_made(self, subject: str, target: Target) -> bool:
        return (subject, target.name) in self._made

    def check(self, subject: str, target: Target, results: Sequence[Result]) -> Checked | None:
        """Return a subject's answer in an environment, or None if that is no upgrade."""
        if not self.has_made(subject, target):
            if self._last and self._last is not target:
                self._last.free()
            self._last = target
            self._keep(subject, target, self._run(subject, target, results))
        return self._made[subject, target.name]

    def check_the_rest(self, subjects: Iterable[str], results: Sequence[Result]) -> None:
        """Make the checks that the run's folder has no answer for."""
        done = {(each.subject, each.environment) for each in self._earlier}
        for target in upgrades_of(self._plan):
            for subject in (each for each in subjects if (each, target.name) not in done):
                self.check(subject, target, results)

    def touches(self, target: Target, results: Sequence[Result]) -> Checked | None:
        """Return which repros touch the team's code, where the code is not selected itself.

        Otherwise `-k` or a shard would change which of the repros can fail a run.
        """
        is_known = any(c.touches is not None and c.environment == target.name for c in self.checked)
        is_compared = any(r.effect and r.environment == target.name for r in results)
        if CODE in self._plan.subjects and is_compared and not is_known:
            only_touches = {"subject": "", "findings": ()}
            self._keep("", target, self._read_code(target, results).model_copy(update=only_touches))
        return self._made.get(("", target.name))

    def touched(self, target: Target) -> set[str]:
        """Return the repros that may touch the team's code, before any has run."""
        return set(self._read_code(target, ()).touches or ())

    def close(self) -> None:
        """Remove the environments that were built only for the checks."""
        for target in filter(None, (self._last, self._plan.current)):
            target.free()

    def _read_code(self, target: Target, results: Sequence[Result]) -> Checked:
        upgrade = replace(self._upgrade(CODE, target, results), may_install=False)
        return self._plan.subjects[CODE].run(CODE, upgrade)

    def _keep(self, subject: str, target: Target, checked: Checked | None) -> None:
        self._made[subject, target.name] = checked
        if checked and self._folder:
            self._folder.save_checked(checked)

    def _upgrade(self, subject: str, target: Target, results: Sequence[Result]) -> Upgrade:
        plan = self._plan
        assert plan.current
        told = plan.told.get(f"{target.name}/{subject}", ())
        results = [*results, *plan.from_ledger]
        upgrade = Upgrade(plan.current, target, plan.repros, results, plan.options, self._folder)
        may_install = not plan.options.offline or bool(self._folder or target.extra_packages)
        return replace(upgrade, told=told, may_install=may_install)

    def _run(self, subject: str, target: Target, results: Sequence[Result]) -> Checked | None:
        plan, upgrade = self._plan, self._upgrade(subject, target, results)
        policy = plan.setup.policy
        if target.name not in policy.candidates:
            old, new = (_release(side, upgrade) for side in (upgrade.old, target))
            if old and old == new and subject != CODE and not _has_upgrade(plan, target, old):
                why = f"it has the torch release of {policy.current}; mark it as a candidate"
                summary = f"{subject} was not checked on {target.name}"
                return upgrade.checked(subject).with_finding("missing", summary, details=[why])
            if not new and any(result.environment == target.name for result in results):
                return None  # The environment is broken, and its repros' results say why.
            if old and new and not policy.is_upgrade(target.name, new, old):
                return None
        if plan.options.nightly and (untold := self._found_before_an_interruption(subject, target)):
            return untold
        if subject != CODE:
            upgrade = replace(upgrade, doubts=self._doubts(target, results))
        checked = plan.subjects[subject].run(subject, upgrade)
        if checked.rerun or subject in plan.asked_for:
            return checked
        words = ["repro", "upgrade", upgrade.old.typed, target.typed]
        words += ["-k", f"{subject}[{target.name}]"]
        words += [f"--matrix={shown(plan.options.matrix)}"] if plan.options.matrix else []
        return checked.model_copy(update={"rerun": shlex.join(words)})

    def _doubts(self, target: Target, results: Sequence[Result]) -> dict[str, Touch]:
        """Return the doubts in the team's code that keep an upgrade's question open."""
        self.touches(target, results)
        here = (each.touches or {} for each in self.checked if each.environment == target.name)
        fine = {r.repro for r in results if r.reader == target.name and r.effect in _NO_DOUBT}
        fine -= {r.repro for r in results if r.reader == target.name and r.effect not in _NO_DOUBT}
        return {k: v for touches in here for k, v in touches.items() if v.doubt and k not in fine}

    def _found_before_an_interruption(self, subject: str, target: Target) -> Checked | None:
        """Return an answer with breaks that is still to be told. A new search may miss them."""
        own = (c for c in self._earlier if (c.subject, c.environment) == (subject, target.name))
        return next((c for c in own if any(f.effect == "breaks" for f in c.findings)), None)


def _has_upgrade(plan: Plan, besides: Target, current: Version) -> bool:
    """Tell whether matrix.yaml has another environment on which the checks may be made."""
    policy = plan.setup.policy
    others = (e for e in plan.matrix.environments if e.name not in (besides.name, policy.current))
    releases = (Target(environment).release for environment in others)
    return bool(policy.candidates) or any(not each or each > current for each in releases)


def _release(side: Target, upgrade: Upgrade) -> Version | None:
    """Return a side's release, building it if need be. A broken side has none."""
    if not upgrade.side(side).torch:
        with contextlib.suppress(BrokenEnvironment):
            upgrade.interpreter(side)
    torch = upgrade.side(side).torch
    return release_of(torch) if torch else None
