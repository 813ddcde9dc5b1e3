"""The lists of an upgrade: breaks, fixes and the others, each in full or counted by area."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence

from harness._base.terminal import Colour
from harness._base.versions import without_label
from harness._code.wording import describe_vanished, where
from harness._report.outline import Item, Section
from harness._report.text import with_title
from harness._rules.outcome import DECLARED_FAILURES
from harness._rules.result import Result
from harness._rules.upgrade import Side, Upgrade, by_reach

_SHORT = 5  # A list of up to this many is shown in full.
_BREAKS_SHOWN = 15
_POSSIBLE_BREAKS_SHOWN = 8
_AREAS_SHOWN = 8


class Lists:
    """Holds only what touches the team's code, if that was read."""

    def __init__(self, upgrade: Upgrade, *, verbose: bool, flag: str = "-v") -> None:
        self._upgrade, self._findings = upgrade, upgrade.findings
        self._verbose, self._flag = verbose, flag

    def breaks(self) -> list[Section]:
        upgrade, findings = self._upgrade, self._findings
        breaks = self._chosen(upgrade.breaks)
        breaks.sort(key=lambda result: bool(result.accepted))
        first = conflict_of(upgrade.new)
        if not findings:
            items = [*first, *self._failures(breaks, _BREAKS_SHOWN)]
            return [Section(f"Breaks ({len(first) + len(breaks)})", items, "red")]
        yes = [each for each in breaks if findings.touches[each.repro].certainty == "yes"]
        maybe = [each for each in breaks if each not in yes]
        gone = [Item(*describe_vanished(each, verbose=self._verbose)) for each in findings.vanished]
        certain = [*first, *self._failures(yes, len(yes))]
        possible = self._failures(maybe, _POSSIBLE_BREAKS_SHOWN)
        return [
            Section(f"Breaks your code ({len(certain)})", certain, "red"),
            Section(f"Names that your code loses ({len(gone)})", gone, "red"),
            Section(f"May break your code ({len(maybe)})", possible, "yellow"),
        ]

    def rollback_risks(self) -> Section:
        risks = self._chosen(self._upgrade.rollback_risks)
        return Section(f"Rollback risks ({len(risks)})", self._failures(risks, _SHORT), "yellow")

    def others(self) -> Iterator[Section]:
        """Yield the short lists, and one section that counts the long ones."""
        upgrade = self._upgrade
        lists: list[tuple[str, list[Result], Callable[[Result], Item], Colour]] = [
            ("Refused", upgrade.refused, self._refusal, "yellow"),
            ("Fixes", upgrade.fixes, self._fix, "green"),
            ("Remains", upgrade.remains, self._remainder, None),
            ("Not compared", upgrade.not_compared, self._not_compared, None),
        ]
        counted = []
        for name, results, describe, colour in lists:
            chosen = self._chosen(results)
            title = f"{name} ({len(chosen)})"
            if self._verbose or len(chosen) <= _SHORT:
                items = [self._placed(each, describe(each)) for each in chosen]
                yield Section(title, items, colour, folded=len(items) > _SHORT)
            else:
                counted.append(Item(f"{title}: {_by_area(chosen)}"))
        yield Section(f"The rest, which {self._flag} lists", counted)

    def _chosen(self, results: Sequence[Result]) -> list[Result]:
        ordered = by_reach(results)
        return self._findings.touching(ordered) if self._findings else ordered

    def _placed(self, result: Result, item: Item) -> Item:
        """Add where the team's code meets it."""
        touch = self._findings.touches[result.repro] if self._findings else None
        sites = where(touch, verbose=self._verbose) if touch else []
        return Item(item.text, [*sites, *item.details])

    def _failures(self, results: Sequence[Result], most: int) -> list[Item]:
        shown = results if self._verbose else results[:most]
        in_full = self._verbose or len(results) <= _SHORT
        describe = self._failure if in_full else self._failure_in_brief
        items = [self._placed(each, describe(each)) for each in shown]
        if rest := results[len(shown) :]:
            items.append(Item(f"{len(rest)} more, which {self._flag} lists: {_by_area(rest)}"))
        return items

    def _failure(self, result: Result) -> Item:
        details = []
        if result.outcome_on_current not in ("passes", None) and result.change_reason:
            details.append(result.change_reason)
        details += [result.reason] if result.ranks or result.outcome == "error" else []
        details += [f"in {result.hits} of {result.attempts} attempts"] * (
            0 < result.hits < result.attempts
        )
        details += [f"accepted: {result.accepted}"] if result.accepted else []
        reader = result.handoff.reader if result.handoff else result.environment
        for remedy in result.remedies:
            seen = "passes" if remedy.outcome == "passes" else "does not pass"
            details.append(f"remedy ({seen} on {reader}): {remedy.summary}")
        if result.outcome in DECLARED_FAILURES and not result.handoff:
            fix = result.fixed_in
            details.append(f"fixed in {fix}" if fix else "no later release is known to fix it")
        return Item(_heading(result), details)

    def _failure_in_brief(self, result: Result) -> Item:
        if result.reach is None:  # A team's own repro, whose title may not say how it fails.
            return self._failure(result)
        passing = [each.summary for each in result.remedies if each.outcome == "passes"]
        remedy = f"remedy: {passing[0]}" if passing else "no remedy is known"
        remedy += f" (fixed in {result.fixed_in})" * bool(result.fixed_in)
        return Item(
            _heading(result), [f"accepted: {result.accepted}" if result.accepted else remedy]
        )

    def _refusal(self, result: Result) -> Item:
        text, details = (self._failure if self._verbose else self._failure_in_brief)(result)
        new = self._upgrade.new.name
        return Item(f"{text} (not fixed: {new} rejects this code with an error)", details)

    def _fix(self, result: Result) -> Item:
        before = self._upgrade.before.get(result.repro)
        gone = [f"workaround that can go: {r.summary}" for r in (before.remedies if before else ())]
        return Item(f"{result.repro}: {result.title}", gone)

    def _remainder(self, result: Result) -> Item:
        notes = [f"fixed in {result.fixed_in}"] if result.fixed_in else []
        notes += ["flaky"] * (result.verdict == "flaky")
        notes += ["fails in an undeclared way"] * (result.outcome == "differs")
        notes += ["refused with an error"] * (result.outcome == "refused")
        # No title says how a canary fails, or how anything fails in an undeclared way.
        is_undeclared = result.outcome == "differs" or result.repro in self._upgrade.canaries
        details = [result.reason] if is_undeclared and result.diagnosis else []
        remarks = f" ({', '.join(notes)})" * bool(notes)
        return Item(f"{result.repro}: {result.title}{remarks}", details)

    def _not_compared(self, result: Result) -> Item:
        old, new = self._upgrade.old.name, self._upgrade.new.name
        return Item(f"{with_title(result)} (fails on {new}, and cannot run on {old})")


def conflict_of(side: Side) -> list[Item]:
    title = f"Your packages do not install beside {named(side)}, which ran without them"
    return [Item(title, [side.conflict])] if side.conflict else []


def named(side: Side) -> str:
    is_plain = side.torch is None or without_label(side.torch) == side.name
    return side.name if is_plain else f"{side.name} (torch {side.torch})"


def _heading(result: Result) -> str:
    pair = result.handoff
    return with_title(result) + (f" (written on {pair[0]}, read on {pair[1]})" if pair else "")


def _by_area(results: Sequence[Result]) -> str:
    areas = Counter(result.repro.rpartition("/")[0] or "no area" for result in results)
    largest = areas.most_common(_AREAS_SHOWN)
    rest = len(results) - sum(count for _, count in largest)
    return ", ".join(
        [*(f"{area} {count}" for area, count in largest), *[f"others {rest}"] * bool(rest)]
    )
