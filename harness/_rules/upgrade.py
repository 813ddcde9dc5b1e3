"""Two sides' results, sorted into what an upgrade breaks, fixes and leaves."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

from harness._environments.matrix import Acceptance
from harness._environments.targets import crossing_name
from harness._rules.outcome import OBSERVED
from harness._rules.printed_warnings import gist
from harness._rules.result import Result
from harness._rules.verdict import exit_status

_WIDE_RATIO, _WIDE_BYTES = 1.5, 100 * 10**6


@dataclass(frozen=True)
class Side:
    name: str
    torch: str | None
    packages: Mapping[str, str] = field(default_factory=dict)
    import_warnings: Sequence[str] = ()
    conflict: str | None = None  # Why the team's stack would not install.


@dataclass(frozen=True)
class Comparison:
    old: Side
    new: Side
    measured: Sequence[Result]
    tags: Mapping[str, Sequence[str]]  # Of every selected repro.
    required_tags: Sequence[str] = ()
    is_whole: bool = True

    def _in(self, environment: str) -> dict[str, Result]:
        return {r.repro: r for r in self.measured if r.environment == environment}

    @cached_property
    def before(self) -> dict[str, Result]:
        """The old side is the reference, so how it compares with the ledger decides nothing."""
        return {
            name: _changed(result, "missing" if result.outcome == "error" else "same")
            for name, result in self._in(self.old.name).items()
        }

    @cached_property
    def after(self) -> dict[str, Result]:
        """Without an answer on the old side, the ledger must not stand in for it."""
        answered = {name for name, result in self.before.items() if result.outcome != "error"}
        return {
            name: result if name in answered else _changed(result, "missing")
            for name, result in self._in(self.new.name).items()
        }

    @cached_property
    def handed_over(self) -> list[Result]:
        return list(self._in(crossing_name(self.old.name, self.new.name)).values())

    @cached_property
    def handed_back(self) -> list[Result]:
        return list(self._in(crossing_name(self.new.name, self.old.name)).values())

    @property
    def results(self) -> list[Result]:
        return [*self.before.values(), *self.after.values(), *self.handed_over, *self.handed_back]

    @cached_property
    def compared(self) -> dict[str, tuple[Result, Result]]:
        return {
            name: (self.before[name], result)
            for name, result in self.after.items()
            if result.change != "missing"
            and {result.outcome, self.before[name].outcome} <= OBSERVED
        }

    @property
    def breaks(self) -> list[Result]:
        """Accepted ones too. A handoff is left out if its repro breaks without one."""
        alone = [r for r in self.after.values() if r.change == "worse" or r.accepted]
        named = {result.repro for result in alone}
        return alone + [
            r
            for r in self.handed_over
            if (r.change == "worse" or r.accepted) and r.repro not in named
        ]

    @property
    def fixes(self) -> list[Result]:
        return [result for result in self.after.values() if result.change == "better"]

    @property
    def remains(self) -> list[Result]:
        return [
            result
            for result in self.after.values()
            if result.change == "same" and not result.accepted
            if result.outcome in OBSERVED
            and (result.outcome != "passes" or result.verdict == "flaky")
        ]

    @property
    def rollback_risks(self) -> list[Result]:
        """Without those that the old side has with its own files too."""
        return [
            result
            for result in self.handed_back
            if result.outcome not in ("passes", "skipped")
            and (own := self.before.get(result.repro))
            and result.outcome != own.outcome
        ]

    @property
    def unanswered(self) -> list[Result]:
        """Each repro once, on the side that gave no answer."""
        found: dict[str, Result] = {}
        for result in self.results:
            if result.change == "missing":
                found.setdefault(result.repro, result)
        return list(found.values())

    @property
    def skipped(self) -> dict[str, list[str]]:
        """The repros that one side or both could not run, by reason."""
        reasons: dict[str, str] = {}
        for result in self.results:
            if result.outcome == "skipped" and result not in self.handed_back:
                reasons.setdefault(result.repro, result.reason)
        by_reason = defaultdict(list)
        for repro, reason in reasons.items():
            by_reason[reason].append(repro)
        return dict(sorted(by_reason.items(), key=lambda entry: -len(entry[1])))

    def _tagged(self, repros: Iterable[str]) -> set[str]:
        return {tag.lower() for repro in repros for tag in self.tags[repro]}

    @property
    def untested(self) -> list[str]:
        """The areas of which no repro ran on both sides, and NCCL unless one with its tag did."""
        areas = {name.rpartition("/")[0] for name in self.tags}
        idle = areas - {name.rpartition("/")[0] for name in self.compared} - {""}
        return ["NCCL"] * ("nccl" not in self._tagged(self.compared)) + [
            f"all of {area}/" for area in sorted(idle)
        ]

    @property
    def unmet_tags(self) -> list[str]:
        """Required, but skipped somewhere or on no repro at all."""
        skipped = self._tagged(repro for repros in self.skipped.values() for repro in repros)
        met = self._tagged(self.compared) - skipped
        return [tag for tag in self.required_tags if tag.lower() not in met]

    @property
    def package_changes(self) -> dict[str, tuple[str | None, str | None]]:
        old, new = self.old.packages, self.new.packages
        names = sorted((old.keys() | new.keys()) - {"torch"})
        return {n: (old.get(n), new.get(n)) for n in names if old.get(n) != new.get(n)}

    @property
    def new_warnings(self) -> dict[str, list[str]]:
        """With where each was seen. Where a repro fails, what it prints is the failure's."""
        known = set(map(gist, self.old.import_warnings))
        known.update(gist(text) for result in self.before.values() for text in result.warnings)
        printed = {"import torch": self.new.import_warnings} | {
            name: new.warnings
            for name, (old, new) in self.compared.items()
            if old.outcome == new.outcome == "passes"
        }
        wording: dict[str, str] = {}
        places = defaultdict(list)
        for place, warnings in printed.items():
            for text in (text for text in warnings if gist(text) not in known):
                places[wording.setdefault(gist(text), text)].append(place)
        return dict(places)

    @property
    def memory_changes(self) -> dict[str, tuple[int, int]]:
        """Only of repros that got equally far on both sides."""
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

    def idle_acceptances(
        self, accept: Sequence[Acceptance], catalogue: Collection[str]
    ) -> list[tuple[Acceptance, str]]:
        """The entries that no longer apply, and why."""
        idle = []
        for entry in accept:
            results = [
                r for r in (*self.after.values(), *self.handed_over) if r.repro == entry.repro
            ]
            if entry.repro not in catalogue:
                idle.append((entry, "no repro has that name"))
            elif not results or not self.new.torch:
                continue
            elif all(r.outcome == "passes" and r.verdict != "flaky" for r in results):
                idle.append((entry, f"it passes on {self.new.name}"))
            elif not any(each.covers(entry.repro, self.new.torch) for each in accept):
                idle.append((entry, f"its bound, {entry.torch}, leaves out {self.new.name}"))
        return idle

    @property
    def stack_breaks(self) -> bool:
        return bool(self.new.conflict and not self.old.conflict)

    @property
    def status(self) -> int:
        if self.stack_breaks:
            return 1
        # Where the stack would not go with the old torch, the two were not compared as asked.
        is_whole = self.is_whole and bool(self.compared) and not self.unmet_tags
        answers = [(result.outcome, result.change) for result in self.results]
        return exit_status(answers, strict=False, is_whole=is_whole and not self.old.conflict)


def _changed(result: Result, change: str) -> Result:
    return result.model_copy(update={"change": change, "change_reason": None, "accepted": None})
