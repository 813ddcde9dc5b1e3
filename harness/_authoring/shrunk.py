"""What a search found, in words."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence

from harness._authoring.search import Case, CaseResult, CaseSearch, Space
from harness._authoring.value_patterns import rule
from harness._base.words import as_spans, counted
from harness._rules.outcome import Outcome

_LABELS: dict[Outcome, str] = {
    "reproduces": "fails",
    "passes": "passes",
    "refused": "is refused",
    "differs": "fails in another way",
    "skipped": "skips itself",
    "error": "gives no answer",
}


def describe_case(space: Space, case: Case) -> str:
    arguments, ranks = " ".join(space.arguments(case)), counted(space.ranks_of(case), "rank")
    return f"{arguments} on {ranks}" if arguments else ranks


def describe_misses(search: CaseSearch) -> Iterator[str]:
    """Say what happened, if no case showed the symptom."""
    for outcome, label in _LABELS.items():
        if cases := [case for case, a in sorted(search.answers.items()) if a.outcome == outcome]:
            example = f"{describe_case(search.space, cases[0])}: {search.answers[cases[0]].reason}"
            yield f"    {label}: {counted(len(cases), 'case')}, such as {example}"


def describe_surroundings(search: CaseSearch, centre: Case) -> Iterator[str]:
    axes = search.space.axes
    varied = [index for index, axis in enumerate(axes) if len(axis.values) > 1]
    for index in varied:
        axis, answers = axes[index], search.along(centre, index)
        whole = len(answers) == len(axis.values)
        share = f"all {len(answers)}" if whole else f"{len(answers)} of {len(axis.values)}"
        held = ", with the rest as in that case" if len(varied) > 1 else ""
        yield f"\n{axis.name}: {share} values were run{held}"
        yield from _table(axis.values, answers)
        if isinstance(axis.values, range):
            found = rule({axis.values[position]: a.outcome for position, a in answers.items()})
            if found:
                yield f"    {found.capitalize()}." if whole else f"    Of those run, {found}."
        if index and whole and all(a.outcome == "reproduces" for a in answers.values()):
            yield "    It makes no difference here, or the script does not read it."
    if centre[0]:
        fewer = sum(case[0] < centre[0] for case in search.answers)
        yield f"\nOn fewer ranks, {counted(fewer, 'case')} ran, and none showed the symptom."


def _table(values: Sequence[int | str], answers: Mapping[int, CaseResult]) -> Iterator[str]:
    positions = defaultdict(list)
    for position, answer in answers.items():
        positions[answer.outcome].append(position)
    width = max(len(_LABELS[outcome]) for outcome in positions)
    for outcome, label in _LABELS.items():
        if chosen := positions.get(outcome):
            yield f"    {label:<{width}}  {_listed(values, chosen)}"
            if outcome not in ("reproduces", "passes"):
                yield f"    {'':<{width}}  at {values[chosen[0]]}: {answers[chosen[0]].reason}"


def _listed(values: Sequence[int | str], positions: Sequence[int]) -> str:
    """List values, with a..b only where all between were run."""
    if isinstance(values, range):
        return as_spans((values[position] for position in positions), "..")
    return ", ".join(str(values[position]) for position in positions)
