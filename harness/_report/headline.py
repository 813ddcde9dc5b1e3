"""An answer's first line, and the lines below it that say what was compared."""

from collections import Counter
from collections.abc import Iterator, Sequence

from harness._base.errors import FINE, NO_ANSWER, PROBLEM
from harness._base.words import Colour, first_few
from harness._rules.answer import STATUSES, Answer, exit_status
from harness._rules.finding import CALLS, REPROS, Checked, Finding

COLOURS: dict[int, Colour] = {FINE: "green", PROBLEM: "red", NO_ANSWER: "yellow"}
UNSEEN = ("no sign", "repeat")  # Findings of these standings are in no count or list.
_AGAINST_RECORDS = {"breaks": "worse", "fixes": "better", "refused": "refused", "flaky": "flaky"}
_SUMMARIES_SHOWN = 2


def headline(answer: Answer) -> str:
    news = [*_news_of_upgrades(answer), *_news_of_records(answer), *_lack_of_answers(answer)]
    # Except on a night, a check with a summary of its own is among the news.
    quiet = (c for c in answer.checked if not c.summary or answer.mode == "nightly")
    covered = list(dict.fromkeys(each.covered for each in quiet if each.covered))
    checked = [f"checked {', '.join(covered)}"] if covered and answer.status == FINE else []
    words = "; ".join([*news, *checked])
    line = ": ".join(filter(None, (_verdict(answer, has_news=bool(news)), words)))
    return f"Interrupted. {line}" if answer.interrupted else line


def lead(answer: Answer) -> Iterator[str]:
    """Yield a line for the records and one for each upgrade, so that neither is mistaken."""
    yield from (line for each in answer.checked for line in each.lead)
    for name, (old, new) in sorted(answer.upgrades.items()):
        line = f"Upgrade from {old} to {new}"
        if known := [f for f in _breaks(answer, name) if f.standing in ("recorded", "told")]:
            when = "on earlier nights" if answer.mode == "nightly" else "in the ledger"
            line += f": breaks {len(known)}, known {when}. Known breaks do not fail the run"
            if answer.mode == "run":
                line += f"; to make them, mark {name} as a candidate"
        found = _of_upgrade(answer, name)
        if draws := [f.name for f in found if f.effect == "other random numbers"]:
            line += f". A seed gives other random numbers, which is no break: {', '.join(draws)}"
        yield f"{line}."


def records_called(answer: Answer) -> str:
    return "last night" if answer.mode == "nightly" else "recorded"


def with_remark(checked: Checked) -> str:
    """Return a check's own summary, with a remark if its findings are accepted or told."""
    standings = {finding.standing for finding in checked.own_findings}
    if standings == {"accepted"}:
        return f"{checked.summary} (accepted)"
    return f"{checked.summary} (as last night)" if standings == {"told"} else checked.summary


def _verdict(answer: Answer, *, has_news: bool) -> str:
    counted = [finding for finding in answer.findings if finding.standing in STATUSES]
    if answer.status == PROBLEM:
        is_worse = any(f.standing == "fails" and f.effect != "fixes" for f in counted)
        return "Worse" if is_worse else "Better"
    if answer.status == NO_ANSWER:
        has_doubts = any(finding.standing == "doubt" for finding in counted)
        return "May be worse" if has_doubts else "No full answer"
    if not has_news:
        return "No news"
    if any(map(answer.has_read_code, answer.upgrades)):
        return "No sign that your code gets worse"
    return "Nothing that was tested gets worse"


def _breaks(answer: Answer, environment: str) -> list[Finding]:
    return [f for f in _of_upgrade(answer, environment) if f.effect == "breaks"]


def _of_upgrade(answer: Answer, environment: str) -> list[Finding]:
    """Return the findings that are listed for an upgrade, and not in a check's own section."""
    own = (each for each in answer.checked if each.environment == environment)
    findings = (finding for each in own for finding in each.listed_findings)
    return [f for f in findings if f.against == "current" and f.standing not in UNSEEN]


def _news_of_upgrades(answer: Answer) -> Iterator[str]:
    for name in sorted(answer.upgrades):
        own = [
            (exit_status(each.own_findings), with_remark(each))
            for each in answer.checked
            if each.summary and each.environment == name
            if answer.mode != "nightly" or exit_status(each.own_findings)
        ]
        calls = (f for f in _of_upgrade(answer, name) if f.check == CALLS and f.standing == "fails")
        causes = first_few(list(dict.fromkeys(f.summary for f in calls)), _SUMMARIES_SHOWN)
        parts = [*filter(None, [causes]), *(words for status, words in own if status == PROBLEM)]
        parts += _counts(answer, name)
        parts += [words for status, words in own if status != PROBLEM]
        where = f" (on {name})" if len(answer.upgrades) > 1 else ""
        yield from (f"{part}{where}" for part in parts)


def _counts(answer: Answer, environment: str) -> Iterator[str]:
    """Count what an upgrade newly does. Findings with no repro or site are named instead."""
    listed = _of_upgrade(answer, environment)
    found = [
        f for f in listed if f.standing != "checked" and (f.check, f.standing) != (CALLS, "fails")
    ]
    news = [
        f for f in found if f.standing in STATUSES or not (f.is_in_ledger or f.standing == "told")
    ]
    if named := [f.summary for f in news if f.standing == "fails" and not _is_countable(f)]:
        yield first_few(named, _SUMMARIES_SHOWN)
    counts = Counter(_verb(f) for f in news if _is_countable(f))
    verbs = ("breaks", "may break", "fixes", "refuses", "accepted:")
    if words := ", ".join(f"{verb} {counts[verb]}" for verb in verbs if counts[verb]):
        yield f"in your code it {words}" if answer.has_read_code(environment) else words


def _is_countable(finding: Finding) -> bool:
    return finding.effect != "missing" and bool(finding.cell or finding.sites)


def _verb(finding: Finding) -> str | None:
    if finding.standing == "accepted":
        return "accepted:"
    if finding.standing == "doubt":
        return "may break"
    return {"breaks": "breaks", "fixes": "fixes", "refused": "refuses"}.get(finding.effect)


def _news_of_records(answer: Answer) -> Iterator[str]:
    counts = Counter(
        "accepted" if f.standing == "accepted" else _AGAINST_RECORDS.get(f.effect)
        for f in answer.findings
        if f.against == "records" and f.standing not in UNSEEN
    )
    for word in filter(counts.__contains__, (*_AGAINST_RECORDS.values(), "accepted")):
        than = f" than {records_called(answer)}" if word in ("worse", "better") else ""
        yield f"{counts[word]} {word}{than}"


def _lack_of_answers(answer: Answer) -> Iterator[str]:
    lacking: Sequence[Finding] = [
        finding
        for each in answer.checked
        for finding in each.listed_findings
        if finding.standing == "unanswered"
    ]
    others = [f.summary for f in lacking if f.check != REPROS or not f.cell]
    if count := len(lacking) - len(others):
        yield f"{count} without an answer"
    if others:
        yield first_few(list(dict.fromkeys(others)), _SUMMARIES_SHOWN)
