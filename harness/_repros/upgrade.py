"""Two sides' results, sorted into what an upgrade breaks and fixes, and what remains."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

from harness._rules.effect import Effect, is_listed
from harness._rules.finding import Side
from harness._rules.outcome import FAILURES
from harness._rules.policy import Acceptance, Pair
from harness._rules.printed_warnings import warning_key
from harness._rules.records import BuildFacts
from harness._rules.result import Result

_WIDE_RATIO, _WIDE_BYTES = 1.5, 100 * 10**6


class SideInFull(Side):
    """A side with what only `repro upgrade` compares. An answer stores none of this."""

    packages: Mapping[str, str] = {}
    import_warnings: Sequence[str] = ()
    conflict: str | None = None  # Why the team's packages would not install.
    facts: BuildFacts | None = None


@dataclass(frozen=True)
class UpgradeResults:
    old: SideInFull
    new: SideInFull
    results: Sequence[Result]
    tags: Mapping[str, Sequence[str]]  # Of every selected repro.
    handoffs: Collection[str] = ()  # The repros that write on one side and read on the other.

    def _results_of(self, environment: str) -> dict[str, Result]:
        return {r.repro: r for r in self.results if r.environment == environment}

    @cached_property
    def before(self) -> dict[str, Result]:
        return self._results_of(self.old.name)

    @cached_property
    def after(self) -> dict[str, Result]:
        return self._results_of(self.new.name)

    @cached_property
    def forward(self) -> list[Result]:
        """Return the handoffs that were written on the old side and read on the new."""
        return list(self._results_of(Pair(self.old.name, self.new.name).name).values())

    @cached_property
    def back(self) -> list[Result]:
        return list(self._results_of(Pair(self.new.name, self.old.name).name).values())

    @property
    def in_order(self) -> list[Result]:
        return [*self.before.values(), *self.after.values(), *self.forward, *self.back]

    @cached_property
    def compared(self) -> dict[str, tuple[Result, Result]]:
        return {name: (self.before[name], r) for name, r in self.after.items() if r.is_compared}

    @property
    def breaks(self) -> list[Result]:
        """Return what breaks, accepted or not. A handoff counts unless its repro breaks anyway."""
        alone = [r for r in with_effect("breaks", self.after.values()) if not r.only_draws_differ]
        named = {result.repro for result in alone}
        return alone + [r for r in with_effect("breaks", self.forward) if r.repro not in named]

    @property
    def groups(self) -> dict[str, list[Result]]:
        """Return the lists that the JSON has."""
        after = self.after.values()
        missing = {r.repro: r for r in self.in_order if r.change == "missing"}
        return {
            "breaks": self.breaks,
            **{effect: with_effect(effect, after) for effect in ("fixes", "refused", "remains")},
            "other_random_numbers": [r for r in after if r.only_draws_differ],
            "not_compared": [r for r in with_effect("skipped", after) if r.outcome in FAILURES],
            "rollback_risks": [
                r for r in self.back if is_rollback_risk(r, self.before.get(r.repro))
            ],
            "unanswered": list(missing.values()),
        }

    @property
    def not_handed_over(self) -> list[str]:
        """Name the handoff repros that ran on each side, but have no answer across the two."""
        answered = {r.repro for r in self.forward if r.outcome != "error"}
        return [name for name in self.handoffs if name in self.compared and name not in answered]

    @property
    def skipped(self) -> dict[str, list[str]]:
        """Return the repros that one side or both could not run, by reason."""
        reasons: dict[str, str] = {}
        for result in self.in_order:
            if result.outcome == "skipped" and result not in self.back:
                reasons.setdefault(result.repro, result.reason)
        by_reason = defaultdict(list)
        for repro, reason in reasons.items():
            by_reason[reason].append(repro)
        return dict(sorted(by_reason.items(), key=lambda entry: -len(entry[1])))

    def _tagged(self, repros: Iterable[str]) -> set[str]:
        return {tag.lower() for repro in repros for tag in self.tags[repro]}

    @property
    def untested(self) -> list[str]:
        """Name the areas in which no repro ran on both sides, and NCCL if no NCCL repro did."""
        areas = {name.rpartition("/")[0] for name in self.tags}
        not_run = areas - {name.rpartition("/")[0] for name in self.compared} - {""}
        nccl = [] if "nccl" in self._tagged(self.compared) else ["NCCL"]
        return [*nccl, *(f"all of {area}/" for area in sorted(not_run))]

    def unmet_tags(self, required: Sequence[str]) -> list[str]:
        """Return the required tags that are on a skipped repro, or on none at all."""
        skipped = self._tagged(repro for repros in self.skipped.values() for repro in repros)
        met = self._tagged(self.compared) - skipped
        return [tag for tag in required if tag.lower() not in met]

    @property
    def package_changes(self) -> dict[str, tuple[str | None, str | None]]:
        old, new = self.old.packages, self.new.packages
        names = sorted((old.keys() | new.keys()) - {"torch"})
        return {n: (old.get(n), new.get(n)) for n in names if old.get(n) != new.get(n)}

    @property
    def new_warnings(self) -> dict[str, list[str]]:
        """Return where each new warning was seen. Failing repros are left out: they print more."""
        known = set(map(warning_key, self.old.import_warnings))
        known.update(
            warning_key(text) for result in self.before.values() for text in result.warnings
        )
        printed = {"import torch": self.new.import_warnings} | {
            name: new.warnings
            for name, (old, new) in self.compared.items()
            if old.outcome == new.outcome == "passes"
        }
        wording: dict[str, str] = {}
        places = defaultdict(list)
        for place, warnings in printed.items():
            for text in (text for text in warnings if warning_key(text) not in known):
                places[wording.setdefault(warning_key(text), text)].append(place)
        return dict(places)

    @property
    def memory_changes(self) -> dict[str, tuple[int, int]]:
        """Return the peaks that differ widely, for repros with one outcome on both sides."""
        peaks = {
            name: (old.peak_memory, new.peak_memory)
            for name, (old, new) in self.compared.items()
            if old.outcome == new.outcome
            and old.peak_memory is not None
            and new.peak_memory is not None
        }
        return {
            name: pair
            for name, pair in peaks.items()
            if max(pair) >= max(_WIDE_RATIO * min(pair), min(pair) + _WIDE_BYTES)
        }

    def unused_acceptances(
        self, accept: Sequence[Acceptance], catalogue: Collection[str]
    ) -> list[tuple[Acceptance, str]]:
        """Return the `accept` entries that no longer apply, and why."""
        unused = []
        for entry in accept:
            results = [r for r in (*self.after.values(), *self.forward) if r.repro == entry.repro]
            is_library = "." in entry.repro or entry.repro in self.new.packages
            if entry.repro not in catalogue and not is_library:
                unused.append((entry, "no repro has that name"))
            elif not results or not self.new.torch:
                continue
            elif all(r.outcome == "passes" and r.verdict != "flaky" for r in results):
                unused.append((entry, f"it passes on {self.new.name}"))
            elif not any(each.covers(entry.repro, self.new.torch) for each in accept):
                unused.append((entry, f"its bound, {entry.torch}, leaves out {self.new.name}"))
        return unused


def with_effect(effect: Effect, results: Iterable[Result]) -> list[Result]:
    return [r for r in results if r.effect == effect and is_listed(effect, r.kind)]


def is_rollback_risk(back: Result, on_old: Result | None) -> bool:
    """Tell whether a handoff fails on the way back, where the old side does not fail alone."""
    fails = back.outcome not in ("passes", "skipped")
    return fails and on_old is not None and back.outcome != on_old.outcome
