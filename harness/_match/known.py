"""What the catalogue knows of a failure in a team's job or tests."""

from collections.abc import Collection, Iterator, Sequence
from pathlib import Path
from typing import Protocol

from harness._base.versions import answering_release
from harness._catalogue.discovery import bundled_catalogue, read_repros
from harness._catalogue.repro import Repro
from harness._logs.report import Report
from harness._match.evidence import Confidence
from harness._match.matches import Match, find_matches
from harness._rules.cells import NO_ANSWER_STATES, Cell, cells_of, effect_between
from harness._rules.effect import Effect
from harness._rules.result import Result
from harness._rules.state import ReproState
from harness._store.records import RecordStore

_MATCHES_SHOWN = 2


class Side(Protocol):
    @property
    def name(self) -> str: ...
    @property
    def torch(self) -> str | None: ...


class KnownFailures:
    """A run's repros and the bundled ones, with that run's results and else the ledger's."""

    def __init__(
        self, repros: Sequence[Repro], results: Sequence[Result], ledger: Path | None
    ) -> None:
        names = {repro.name for repro in repros}
        bundled = read_repros([bundled_catalogue()])
        self.repros = [*repros, *(each for each in bundled if each.name not in names)]
        self._effects = {(r.repro, r.environment): r.effect for r in results if r.is_compared}
        self._ledger = ledger
        self._store = RecordStore(ledger)

    def fitting(self, report: Report, breaks: Collection[str], side: Side) -> list[Match]:
        """Return a failure's best matches. Weak evidence counts only for the repros in `breaks`."""
        matches = find_matches(report, [each.file for each in self.repros], self._ledger).found
        fitting = [
            match
            for match in matches
            if match.known.reproduces_on(str(side.torch)) is not False
            and (match.evidence.confidence > Confidence.LOW or match.file.name in breaks)
        ]
        fitting.sort(key=lambda m: (-m.evidence.confidence, m.file.name not in breaks))
        best = fitting[:_MATCHES_SHOWN]
        return [each for each in best if each.evidence.confidence == best[0].evidence.confidence]

    def described(self, matches: Sequence[Match], side: Side) -> Iterator[str]:
        repros = {repro.name: repro for repro in self.repros}
        for match in matches:
            word = "known failure" if match.evidence.confidence is Confidence.HIGH else "may be"
            yield f"{word} {match.file.name}: {match.header.title}"
            yield f"remedy: {self.remedy(repros[match.file.name], side) or 'none known'}"

    def changed_between(self, old: Side, new: Side) -> list[Repro]:
        """Return the repros that an upgrade changes, or of which that is not known."""
        changes = ("breaks", "fixes", "refused", "missing")
        return [each for each in self.repros if self.effect(each, old, new) in changes]

    def effect(self, repro: Repro, old: Side, new: Side) -> Effect:
        if effect := self._effects.get((repro.name, new.name)):
            return effect
        before, after = self._recorded(repro, old), self._recorded(repro, new)
        return effect_between(before, after)

    def remedy(self, repro: Repro, side: Side) -> str | None:
        """Return the first remedy that is not known to fail on this side."""
        outcomes = cell.remedies if (cell := self._recorded(repro, side)) else {}
        usable = (r for r in repro.header.remedy if outcomes.get(r.key, "passes") == "passes")
        return next((remedy.summary for remedy in usable), None)

    def _recorded(self, repro: Repro, side: Side) -> Cell | None:
        state = ReproState(repro, self._store.records_for(repro))
        cells = {
            cell.torch: cell
            for platform in state.records.platforms
            for cell in cells_of(state, platform, ()).values()
            if cell.torch and (cell.state == "skipped" or cell.state not in NO_ANSWER_STATES)
        }
        nearest = answering_release(str(side.torch), list(cells))
        return cells[nearest] if nearest else None
