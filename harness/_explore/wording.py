"""The answer of `repro explore`, in words and as JSON."""

from collections.abc import Iterable, Iterator, Sequence

from harness._base.words import counted, first_few, shortened
from harness._explore.rules import OPERATORS, Case, CaseOutcome, Exploration, FoundFailure, Trial
from harness._rules.finding import Item, Section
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
    return ".".join(words[-2:]) if words[-1] in ("load", "save", "step") else words[-1]


def subject_of(call: str, case: Case) -> str:
    """Describe a case, as in "mse_loss with uneven shards and a backward pass"."""
    *others, last = case.traits or [""]
    traits = f"{', '.join(others)} and {last}" if others else last
    return f"{short_name(call)} with {traits}" if traits else short_name(call)


def summary_of(trial: Trial) -> str:
    # An operator's samples have no right answer but the old release's.
    has_changed = trial.family == OPERATORS and trial.after.outcome == "wrong"
    verb = "gives other numbers" if has_changed else VERBS[trial.after.outcome]
    return f"{subject_of(trial.call, trial.case)} {verb} ({trial.family})"


def summary_with_calls(failure: FoundFailure) -> str:
    others = _calls(c for c in failure.calls if short_name(c) != short_name(failure.trial.call))
    return f"{summary_of(failure.trial)} (also {others})" if others else summary_of(failure.trial)


def details_of(failure: FoundFailure, old: str) -> list[str]:
    cut = shortened(failure.trial.after.reason, _MAX_REASON)
    return [
        cut,
        f"on {old} it {VERBS[failure.trial.before.outcome]}; draft: {failure.draft or 'none'}",
    ]


def gaps_in(found: Exploration) -> Iterator[tuple[str, list[str]]]:
    """Yield each thing that keeps a search from being complete, with its details."""
    if found.trouble:
        yield "the search ended early", [found.trouble]
    for each in (each for each in found.coverage if not each.right_before):
        why = each.first_failure or "no case had time to run; raise --budget"
        yield f"nothing of {each.family} was compared", [f"no case is right on {found.old}: {why}"]
    if worse := [trial.call for trial in found.unconfirmed if trial.is_worse]:
        yield f"no time was left to confirm {_calls(worse)}", ["it was worse; raise --budget"]
    if unsteady := [trial.call for trial in found.not_repeated if trial.is_worse]:
        why = "it may be a rare race, or depend on an earlier case"
        yield f"{_calls(unsteady)} was worse once, but not when it ran again", [why]


def background_of(found: Exploration) -> Iterator[Section]:
    on_both = [Item(f"{summary_with_calls(f)}: {f.draft}") for f in _wrong_on_both(found)]
    if rest := [trial.call for trial in found.unconfirmed if not trial.is_worse]:
        on_both.append(Item(f"With no time left to look into it: {_calls(rest)}"))
    yield Section("Wrong on both", on_both)
    yield Section(
        "Already in the catalogue", list(_known([f for f in found.findings if f.known_as]))
    )


def coverage_of(found: Exploration) -> Iterator[Item]:
    families = [
        f"{each.family}: {counted(each.cases, 'case')} of {each.calls_run} of its "
        f"{counted(each.calls, 'call')}; {each.right_after} right on {found.new}"
        for each in found.coverage
    ]
    yield Item(
        f"Explored {found.new} for {found.seconds:.0f} s, with --seed {found.seed}", families
    )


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
                "cases": each.cases,
                "right_before": each.right_before,
                "right_after": each.right_after,
            }
            for each in found.coverage
        ],
        "trouble": found.trouble,
    }


def _wrong_on_both(found: Exploration) -> list[FoundFailure]:
    return [f for f in found.findings if f.trial.is_wrong_on_both and not f.known_as]


def _known(findings: Sequence[FoundFailure]) -> Iterator[Item]:
    for is_worse, words in ((True, "worse"), (False, "wrong on both")):
        if names := sorted({str(f.known_as) for f in findings if f.trial.is_worse == is_worse}):
            yield Item(f"{words}: {first_few(names, _CALLS_SHOWN)}")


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
