"""The answer of `repro explore`, in words and as JSON."""

from collections.abc import Iterable, Iterator, Sequence

from harness._base.errors import FINE
from harness._base.terminal import Colour
from harness._base.words import counted, first_few
from harness._explore.rules import Case, CaseOutcome, Coverage, Exploration, FoundFailure, Trial
from harness._report.outline import Item, Outline, Section
from harness._report.text import ONLY_OWN_REPROS
from harness._rules.result import FORMAT

VERBS: dict[CaseOutcome, str] = {
    "right": "is right",
    "wrong": "is silently wrong",
    "raises": "raises",
    "hangs": "hangs",
    "crashes": "crashes",
}
_CALLS_SHOWN = 8
_MAX_REASON = 160


def short_name(call: str) -> str:
    """Return a call's last word, and the one before if that alone could be anything."""
    words = call.split(".")
    return ".".join(words[-2:]) if words[-1] in ("load", "save") else words[-1]


def subject_of(call: str, case: Case) -> str:
    """Describe a case, as in "mse_loss with uneven shards and a backward pass"."""
    *others, last = case.traits or [""]
    traits = f"{', '.join(others)} and {last}" if others else last
    return f"{short_name(call)} with {traits}" if traits else short_name(call)


def summary_of(trial: Trial) -> str:
    return f"{subject_of(trial.call, trial.case)} {VERBS[trial.after.outcome]} ({trial.family})"


def outline(found: Exploration, *, only_news: bool = False, drops_bundled: bool = False) -> Outline:
    cases = sum(each.outcomes.total() for each in found.coverage)
    lead = [
        f"Explored {found.old} to {found.new}: {cases:,} cases in {found.seconds:.0f} s, "
        f"with --seed {found.seed}.",
        *[f"The search ended early: {found.trouble}"] * bool(found.trouble),
        *[ONLY_OWN_REPROS] * drops_bundled,
    ]
    known = [f for f in found.findings if f.known_as]
    on_both = [] if only_news else _wrong_on_both(found)
    sections = [
        Section(f"Worse on {found.new}", [_finding(f, found) for f in found.news], "red"),
        Section("Wrong on both", [Item(f"{_with_calls(f)}: {f.draft}") for f in on_both]),
        Section("Already in the catalogue", [] if only_news else list(_known(known))),
        Section("Coverage", list(_coverage(found, only_news))),
    ]
    answer, colour = _answer(found)
    return Outline(answer, colour, lead, [section for section in sections if section.items])


def as_json(found: Exploration) -> dict[str, object]:
    return {
        "format": FORMAT,
        "from": found.old,
        "to": found.new,
        "seed": found.seed,
        "seconds": round(found.seconds, 1),
        "findings": list(map(_finding_as_json, found.news)),
        "wrong_on_both": list(map(_finding_as_json, _wrong_on_both(found))),
        "known": [
            {**_finding_as_json(f), "repro": f.known_as} for f in found.findings if f.known_as
        ],
        "unconfirmed": [_trial_as_json(t) for t in found.unconfirmed if t.is_worse],
        "not_repeated": list(map(_trial_as_json, found.not_repeated)),
        "coverage": [
            {
                "family": each.family,
                "calls": each.calls,
                "calls_run": each.calls_run,
                "cases": each.outcomes.total(),
                "right_before": each.right_before,
            }
            for each in found.coverage
        ],
        "trouble": found.trouble,
    }


def _answer(found: Exploration) -> tuple[str, Colour]:
    known = len({f.known_as for f in found.findings if f.known_as and f.trial.is_worse})
    told = sum(finding.was_told for finding in found.findings)
    more = f"; {known} in the catalogue" * bool(known) + f"; {told} told before" * bool(told)
    if found.news:
        return f"Worse: {counted(len(found.news), 'new failure')} on {found.new}{more}", "red"
    if found.status == FINE:
        return f"No new failure found on {found.new}{more}", "green"
    return f"No answer: the search is not complete{more}", "yellow"


def _wrong_on_both(found: Exploration) -> list[FoundFailure]:
    return [f for f in found.findings if f.trial.is_wrong_on_both and not f.known_as]


def _finding(finding: FoundFailure, found: Exploration) -> Item:
    trial = finding.trial
    reason = trial.after.reason
    cut = reason if len(reason) <= _MAX_REASON else f"{reason[:_MAX_REASON]}..."
    before = f"on {found.old} it {VERBS[trial.before.outcome]}"
    return Item(_with_calls(finding), [cut, f"{before}; draft: {finding.draft}"])


def _with_calls(finding: FoundFailure) -> str:
    others = _calls(finding.calls[1:])
    return summary_of(finding.trial) + f" (also {others})" * bool(others)


def _known(findings: Sequence[FoundFailure]) -> Iterator[Item]:
    for is_worse, words in ((True, "worse"), (False, "wrong on both")):
        if names := sorted({str(f.known_as) for f in findings if f.trial.is_worse == is_worse}):
            yield Item(f"{words}: {first_few(names, _CALLS_SHOWN)}")


def _coverage(found: Exploration, only_news: bool) -> Iterator[Item]:
    yield from (_family(each, found.old) for each in found.coverage)
    if worse := [trial.call for trial in found.unconfirmed if trial.is_worse]:
        yield Item(f"Worse, with no time left to confirm it: {_calls(worse)}. Raise --budget")
    if not only_news and (rest := [t.call for t in found.unconfirmed if not t.is_worse]):
        yield Item(f"Wrong on both, with no time left to look into it: {_calls(rest)}")
    if unsteady := [trial.call for trial in found.not_repeated if trial.is_worse]:
        yield Item(f"Worse once, but not each time that it ran again: {_calls(unsteady)}")


def _family(each: Coverage, old: str) -> Item:
    cases = each.outcomes.total()
    text = (
        f"{each.family}: {cases:,} case{'s' * (cases != 1)} of {each.calls_run} of its "
        f"{counted(each.calls, 'call')}; {each.right_before:,} right on {old}"
    )
    why = each.first_failure or "none had time to run; raise --budget"
    return Item(text, [] if each.right_before else [f"so nothing was compared: {why}"])


def _calls(calls: Iterable[str]) -> str:
    return first_few(list(dict.fromkeys(map(short_name, calls))), _CALLS_SHOWN)


def _trial_as_json(trial: Trial) -> dict[str, object]:
    return {
        "summary": summary_of(trial),
        "before": trial.before.outcome,
        "after": trial.after.outcome,
        "reason": trial.after.reason,
        "family": trial.family,
    }


def _finding_as_json(finding: FoundFailure) -> dict[str, object]:
    return {**_trial_as_json(finding.trial), "calls": finding.calls, "draft": finding.draft}
