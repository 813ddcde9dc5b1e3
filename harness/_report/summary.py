"""The end of a run: coverage, the grid, what an upgrade changes, and what needs attention."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence

from harness._base.terminal import Colour, coloured, printable
from harness._report.text import COLOURS, explain, remedy_lines
from harness._rules.outcome import OBSERVED
from harness._rules.result import Result, Results
from harness._store.ledger_file import release_of

_MARKS = {"worse": "!", "better": "+", "missing": "?"}
_SKIP_REASONS_SHOWN = 4


def summary(run: Results) -> str:
    columns = _columns(run)
    sections = [
        [_coverage(name, results) for name, results in columns.items()],
        list(_grid(columns, run.current)),
        *(list(_upgrade(run.current, name, results)) for name, results in columns.items()),
        list(_attention(run.results)),
        [_bottom_line(run)],
    ]
    return _joined(sections)


def night_summary(run: Results, overtaken: Sequence[Result] = ()) -> str:
    """Only coverage and news. `overtaken` is news from before an interruption."""
    columns = _columns(run)
    earlier = list(_attention(overtaken))
    is_quiet = all(result.change == "same" for result in run.results) and not earlier
    is_whole = not run.interrupted and any(result.outcome in OBSERVED for result in run.results)
    sections = [
        [_coverage(name, results) for name, results in columns.items()],
        ["Found before the interruption, and not seen again:", *earlier] if earlier else [],
        list(_attention(run.results)),
        [coloured("No news", "green", bold=True) if is_quiet and is_whole else _bottom_line(run)],
    ]
    return _joined(sections)


def _columns(run: Results) -> dict[str, list[Result]]:
    by_environment: dict[str, list[Result]] = defaultdict(list)
    for result in run.results:
        by_environment[result.environment].append(result)
    return dict(sorted(by_environment.items(), key=lambda entry: _age(entry[1])))


def _joined(sections: Sequence[Sequence[str]]) -> str:
    return "\n\n".join("\n".join(lines) for lines in sections if lines)


def _age(results: Sequence[Result]) -> tuple[object, ...]:
    torch = next((result.torch for result in results if result.torch), None)
    return (torch is None, release_of(torch or "0"), results[0].environment)


def _coverage(environment: str, results: Sequence[Result]) -> str:
    outcomes = Counter(result.outcome for result in results)
    torch = next((f" (torch {result.torch})" for result in results if result.torch), "")
    line = (
        f"{environment}{torch}: {sum(outcomes[outcome] for outcome in OBSERVED)} ran, "
        f"{outcomes['skipped']} skipped"
    )
    reasons = Counter(result.reason for result in results if result.outcome == "skipped")
    if reasons:
        shown = [f"{count} {reason}" for reason, count in reasons.most_common(_SKIP_REASONS_SHOWN)]
        line += f" ({', '.join(shown)}{', ...' * (len(reasons) > len(shown))})"
    if outcomes["error"]:
        line += f", {outcomes['error']} gave no answer"
    return printable(line)


def _grid(columns: dict[str, list[Result]], current: str | None) -> Iterator[str]:
    cells = {(r.repro, name): r for name, results in columns.items() for r in results if r.torch}
    repros = sorted({repro for repro, _ in cells})
    if not repros:
        return
    titles = {name: f"{name} (current)" if name == current else name for name in columns}
    left = max(len(printable(repro)) for repro in repros) + 2
    widths = {name: max(len(title), len("reproduces!")) + 2 for name, title in titles.items()}
    heading = "".join(titles[name].ljust(widths[name]) for name in columns)
    yield coloured((" " * left + heading).rstrip(), bold=True)
    for repro in repros:
        line = printable(repro).ljust(left)
        for name, width in widths.items():
            result = cells.get((repro, name))
            word = result.verdict + _MARKS.get(result.change, "") if result else "-"
            line += coloured(word, COLOURS[result.verdict] if result else None)
            line += " " * (width - len(word))
        yield line.rstrip()
    if any(result.change in _MARKS for result in cells.values()):
        yield "  ".join(f"{mark} {change}" for change, mark in _MARKS.items())


def _upgrade(current: str | None, environment: str, results: Sequence[Result]) -> Iterator[str]:
    if not any(result.outcome_on_current for result in results):
        return
    compared = [
        result
        for result in results
        if result.outcome in OBSERVED
        and result.outcome_on_current in OBSERVED
        and result.verdict != "flaky"
    ]
    moved = [result for result in compared if result.outcome != result.outcome_on_current]
    breaks = [result for result in moved if result.outcome_on_current == "passes"]
    fixes = [result for result in moved if result.outcome == "passes"]
    alters = [result for result in moved if result not in breaks and result not in fixes]
    remain = sum(result.outcome != "passes" for result in compared) - len(breaks)
    yield coloured(
        f"Upgrading from {current} to {environment}: {len(compared)} compared, "
        f"{len(results) - len(compared)} not; breaks {len(breaks)}, fixes {len(fixes)}, "
        f"leaves {remain}",
        bold=True,
    )
    for result in breaks:
        yield f"  {coloured('breaks', 'red')}  {printable(f'{result.repro}: {result.title}')}"
        yield from (printable(f"          {line}") for line in remedy_lines(result))
    for result in alters:
        yield printable(f"  alters  {result.repro}: {result.reason}")
    for result in fixes:
        yield f"  {coloured('fixes', 'green')}   {printable(f'{result.repro}: {result.title}')}"


def _attention(results: Sequence[Result]) -> Iterator[str]:
    unlaunched = [result for result in results if result.outcome == "error" and not result.ranks]
    for reason in dict.fromkeys(result.reason for result in unlaunched):
        yield f"{coloured('error:', 'red')} {printable(reason)}"
    for result in results:
        is_news = result.change_reason or result.change == "missing" or result.verdict == "flaky"
        if is_news and (result.outcome != "error" or result.ranks):
            yield explain(_with_both_builds(result))


def _with_both_builds(result: Result) -> Result:
    if not result.change_reason:
        return result
    reason = f"{result.change_reason}; now '{result.outcome}' on torch {result.torch}"
    return result.model_copy(update={"change_reason": reason})


def _bottom_line(run: Results) -> str:
    changes = Counter(result.change for result in run.results)
    counts = ", ".join(
        f"{changes[change]} {change}"
        for change in ("worse", "better", "missing", "new", "same")
        if changes[change] or change == "worse"
    )
    colour: Colour = "red" if changes["worse"] else "yellow" if changes["missing"] else "green"
    start = "Interrupted. So far: " if run.interrupted else ""
    return coloured(f"{start}{counts}", colour, bold=True)
