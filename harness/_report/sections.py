"""An answer as an outline: the headline, and then its findings in lists, the most urgent first."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from harness._base.words import Colour, first_few
from harness._report.headline import COLOURS, headline, lead, records_called, with_remark
from harness._report.outline import Outline
from harness._rules.answer import STATUSES, Answer, exit_status
from harness._rules.finding import CALLS, Checked, Finding, Item, Section

_SHORT = 5  # An urgent list of up to this many has every detail.
_FEW = 3  # The entries shown of a list that is not urgent.
_SITES_SHOWN, _NAMES_SHOWN, _AREAS_SHOWN = 3, 3, 8


class _List(NamedTuple):
    title: str
    colour: Colour
    shown: int  # Without -v, the rest are only counted or, if they touch the code, named.


_LISTS = {
    "calls": _List("Calls that differ", "red", 50),
    "breaks your code": _List("Breaks your code", "red", 1000),
    "worse": _List("Worse than {records}", "red", 50),
    "breaks": _List("Breaks", "red", 8),
    "doubt": _List("May break your code", "yellow", 8),
    "unanswered": _List("No answer", "yellow", 15),
    "accepted": _List("Accepted", None, _SHORT),
    "checked": _List("Checked on this run's inputs", "green", _FEW),
    "rollback risk": _List("Rollback risks", "yellow", _FEW),
    "flaky": _List("Flaky", "yellow", 15),
    "better": _List("Better than {records}", "green", 50),
    "refused": _List("Refused", "yellow", _FEW),
    "recorded": _List("Known breaks", None, _SHORT),
    "fixes": _List("Fixes", "green", _FEW),
    "not compared": _List("Not compared", None, 2),
    # These do not bear on the decision, so only -v prints them.
    "told": _List("Told on an earlier night", None, 0),
    "no sign": _List("Breaks with no sign in your code", None, 0),
    "remains": _List("Remains", None, 0),
}
_FIRST = ("calls", "breaks your code")


def outline(answer: Answer, *, verbose: bool = False) -> Outline:
    lists = list(_lists(answer, verbose))
    in_code = [section for key, section in lists if key in _FIRST]
    is_quiet = answer.mode == "nightly" and not verbose
    background = (section for each in answer.checked for section in each.background)
    sections = [
        *in_code,
        *(_own_section(each, is_quiet) for each in answer.checked if each.summary),
        *(section for key, section in lists if key not in _FIRST),
        *(section if verbose or section.is_minor else _cut(section) for section in background),
        Section("Coverage", list(_coverage(answer))),
    ]
    filled = [section for section in sections if section.items]
    return Outline(headline(answer), COLOURS[answer.status], list(lead(answer)), filled)


def item_of(finding: Finding, *, in_full: bool = True, all_sites: bool = False) -> Item:
    details = finding.details if in_full or finding.brief is None else finding.brief
    sites = list(map(str, finding.sites))
    # Each certain site has to be changed. Doubtful ones can be hundreds.
    if all_sites and not finding.doubt:
        where = [f"at {site}" for site in sites]
    else:
        more = f" and {len(sites) - _SITES_SHOWN} more" if sites[_SITES_SHOWN:] else ""
        where = [f"at {', '.join(sites[:_SITES_SHOWN])}{more}"] if sites else []
    doubt = [f"if {finding.doubt}"] if finding.doubt else []
    accepted = [f"accepted: {finding.accepted}"] if finding.accepted else []
    if finding.check == CALLS and sites:
        also = [f"also at {first_few(sites[1:], len(sites) if all_sites else _SITES_SHOWN)}"]
        text = f"{sites[0]}  {finding.summary}: {details[0]}"
        return Item(text, [*(also if sites[1:] else ()), *accepted, *details[1:]])
    if finding.standing == "checked":
        return Item(finding.summary, where, finding.cell)
    return Item(finding.summary, [*where, *doubt, *accepted, *details], finding.cell)


def lines_of_findings(findings: Sequence[Finding]) -> list[str]:
    """Describe the findings of one pytest item or JUnit case, those that count first."""
    ordered = sorted(findings, key=lambda finding: finding.standing not in STATUSES)
    items = (item_of(finding, all_sites=True) for finding in ordered)
    return [line for item in items for line in (item.text, *item.details)]


def lines_of_check(checked: Checked) -> list[str]:
    """Describe all that a check says of one subject."""
    if not checked.summary:
        return lines_of_findings(checked.findings)
    details = (line for item in checked.details for line in (item.text, *item.details))
    return [*lines_of_findings(checked.listed_findings), with_remark(checked), *details]


def _list_of(finding: Finding, answer: Answer) -> str | None:
    """Return the key of the list that a finding belongs in, if any."""
    standing, effect = finding.standing, finding.effect
    if standing in ("no sign", "recorded") and effect != "breaks":
        return effect if standing == "recorded" and effect in _LISTS else None
    if standing not in ("fails", "noted"):
        is_old_news = standing == "recorded" and answer.mode == "nightly"
        return None if standing == "repeat" else "told" if is_old_news else standing
    if finding.check == CALLS:
        return "calls"
    if finding.against == "records":
        return {"breaks": "worse", "fixes": "better"}.get(effect, effect)
    if answer.mode == "nightly" and finding.is_in_ledger and standing == "noted":
        return None
    return "breaks your code" if effect == "breaks" and finding.sites else effect


def _lists(answer: Answer, verbose: bool) -> Iterator[tuple[str, Section]]:
    members: dict[tuple[str, str], list[tuple[Finding, str | None]]] = defaultdict(list)
    said: set[object] = set()
    for each in answer.checked:
        for finding in each.listed_findings:
            call = finding.environment, finding.summary, finding.sites  # Of a job and of tests.
            if (key := _list_of(finding, answer)) in _LISTS and call not in said:
                said.update([call] if key == "calls" else [])
                members[str(key), finding.environment].append((finding, each.rerun))
    for key, kind in _LISTS.items():
        for environment in [environment for each, environment in members if each == key]:
            found = members[key, environment]
            title = kind.title.format(records=records_called(answer))
            if environment and answer.mode != "upgrade":
                title += f" on {environment}"
            items = _items(found, kind.shown, verbose)
            yield key, Section(f"{title} ({len(found)})", items, kind.colour, not kind.shown)


def _items(found: Sequence[tuple[Finding, str | None]], most: int, verbose: bool) -> list[Item]:
    # A broken environment gives every repro the same lack of an answer.
    alike: dict[object, list[Finding]] = defaultdict(list)
    for index, (finding, _) in enumerate(found):
        alike[finding.details if finding.effect == "missing" and finding.cell else index].append(
            finding
        )
    groups = sorted(alike.values(), key=lambda group: group[0].rank + 1 if group[0].doubt else 0)
    reruns = {finding.check: rerun for finding, rerun in found}
    shown = groups if verbose or not most else groups[:most]
    in_full = verbose or len(groups) <= _SHORT < most
    items = []
    for first, *others in shown:
        item = item_of(first, in_full=in_full, all_sites=verbose)
        names = first_few([each.name for each in (first, *others)], _NAMES_SHOWN)
        together = Item(f"{1 + len(others)} repros: {names}", first.details)
        items.append(together if others else item._replace(rerun=reruns[first.check]))
    if rest := [finding for group in groups[len(shown) :] for finding in group]:
        items.append(_the_rest(rest))
    return items


def _the_rest(findings: Sequence[Finding]) -> Item:
    """Name the findings that touch the code, each with its first site, or else count by area."""
    if any(finding.sites for finding in findings):
        named = [f"{f.name} at {f.sites[0]}" if f.sites else f.name for f in findings]
        return Item(f"{len(findings)} more:", named)
    areas = Counter(finding.name.rpartition("/")[0] or "no area" for finding in findings)
    counts = [f"{area} {count}" for area, count in areas.most_common()]
    return Item(f"{len(findings)} more, which -v lists: {first_few(counts, _AREAS_SHOWN)}")


def _own_section(checked: Checked, is_quiet: bool) -> Section:
    findings = checked.own_findings
    status = exit_status(findings)
    accepted = dict.fromkeys(f"accepted: {f.accepted}" for f in findings if f.accepted)
    first, *rest = checked.details
    first = first._replace(details=[*first.details, *accepted], rerun=checked.rerun)
    colour = "yellow" if findings and not status else COLOURS[status]
    title = f"On {checked.environment}, {with_remark(checked)}"
    is_minor = is_quiet and not findings
    return Section(title, [first, *rest], colour, is_minor, checked.losses, checked.step)


def _cut(section: Section) -> Section:
    more = [Item(f"{len(section.items) - 8} more, which -v lists")] if section.items[8:] else []
    return section._replace(items=[*section.items[:8], *more])


def _coverage(answer: Answer) -> Iterator[Item]:
    said: list[Item] = []
    for item in (item for each in answer.checked for item in each.coverage):
        if item not in said:  # One team's code is read for several upgrades.
            said.append(item)
            yield item
    unseen = Counter(
        finding.environment
        for finding in answer.findings
        if (finding.standing, finding.effect, finding.against) == ("no sign", "breaks", "current")
    )
    for environment, count in unseen.items():
        yield Item(
            f"{count} more break on {environment}, with no sign in your code. That is no proof "
            "that they spare it"
        )
