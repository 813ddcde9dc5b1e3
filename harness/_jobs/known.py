"""What the catalogue knows about a job: the failures that it touches, or that its crash is like."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from harness._base.versions import answering_release
from harness._catalogue.discovery import bundled_catalogue, read_repros
from harness._catalogue.repro import Repro
from harness._jobs.rules.result import Place, Touched
from harness._jobs.rules.runs import Process
from harness._jobs.rules.triggers import Seen, watched_for
from harness._jobs.rules.trust import Installation
from harness._logs.report import Report
from harness._match.evidence import Confidence
from harness._match.matches import Match, find_matches
from harness._rules.cells import NO_ANSWER_STATES, Cell, cells_of, effect_between
from harness._rules.effect import Effect
from harness._rules.result import Result
from harness._rules.state import ReproState
from harness._store.records import RecordStore

_SITES_KEPT = 10
_MATCHES_SHOWN = 2


class JobCatalogue:
    """A run's repros and the bundled ones, with that run's results and else the ledger's."""

    def __init__(
        self, repros: Sequence[Repro], results: Sequence[Result], ledger: Path | None
    ) -> None:
        names = {repro.name for repro in repros}
        bundled = read_repros([bundled_catalogue()])
        self._repros = [*repros, *(each for each in bundled if each.name not in names)]
        self._effects = {(r.repro, r.environment): r.effect for r in results if r.is_compared}
        self._ledger = ledger
        self._store = RecordStore(ledger)
        self.watched = watched_for(t for repro in self._repros for t in repro.header.trigger)

    def touched_by(
        self, processes: Sequence[Process], old: Installation, new: Installation
    ) -> Iterator[Touched]:
        seen = Seen(processes)
        for repro in self._repros:
            if touch := seen.touch(repro.header.trigger):
                yield Touched(
                    repro=repro.name,
                    title=repro.header.title,
                    certainty=touch.certainty,
                    sites=tuple(Place(file=s.file, line=s.line) for s in touch.sites[:_SITES_KEPT]),
                    doubt=touch.doubt,
                    effect=self._effect(repro, old, new),
                    is_silent="silent" in repro.header.tags,
                    remedy=self._remedy(repro, new),
                )

    def like(self, report: Report, touched: Sequence[Touched], side: Installation) -> Iterator[str]:
        """Describe the repros that a failure is like."""
        return self.described(self.fitting(report, touched, side), side)

    def fitting(
        self, report: Report, touched: Sequence[Touched], side: Installation
    ) -> list[Match]:
        """Return the best matches of a failure. Weak evidence needs a trigger to fire too."""
        breaks = {each.repro for each in touched if each.effect in ("breaks", "refused")}
        matches = find_matches(report, [each.file for each in self._repros], self._ledger).found
        fitting = [
            match
            for match in matches
            if match.known.reproduces_on(side.torch) is not False
            and (match.evidence.confidence > Confidence.LOW or match.file.name in breaks)
        ]
        fitting.sort(key=lambda m: (-m.evidence.confidence, m.file.name not in breaks))
        best = fitting[:_MATCHES_SHOWN]
        return [each for each in best if each.evidence.confidence == best[0].evidence.confidence]

    def described(self, matches: Sequence[Match], side: Installation) -> Iterator[str]:
        repros = {repro.name: repro for repro in self._repros}
        for match in matches:
            word = "known failure" if match.evidence.confidence is Confidence.HIGH else "may be"
            yield f"{word} {match.file.name}: {match.header.title}"
            yield f"remedy: {self._remedy(repros[match.file.name], side) or 'none known'}"

    def _effect(self, repro: Repro, old: Installation, new: Installation) -> Effect:
        if effect := self._effects.get((repro.name, new.name)):
            return effect
        before, after = self._recorded(repro, old), self._recorded(repro, new)
        return effect_between(before, after)

    def _remedy(self, repro: Repro, side: Installation) -> str | None:
        """Return the first remedy that is not known to fail on this side."""
        outcomes = cell.remedies if (cell := self._recorded(repro, side)) else {}
        usable = (r for r in repro.header.remedy if outcomes.get(r.key, "passes") == "passes")
        return next((remedy.summary for remedy in usable), None)

    def _recorded(self, repro: Repro, side: Installation) -> Cell | None:
        state = ReproState(repro, self._store.records_for(repro))
        cells = {
            cell.torch: cell
            for platform in state.records.platforms
            for cell in cells_of(state, platform, ()).values()
            if cell.torch and (cell.state == "skipped" or cell.state not in NO_ANSWER_STATES)
        }
        nearest = answering_release(side.torch, list(cells))
        return cells[nearest] if nearest else None
