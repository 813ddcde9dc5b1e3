"""The end of a run: coverage, what needs attention, and last what an upgrade changes."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import starmap

import typer

from harness._base.files import shown
from harness._base.terminal import Colour, coloured, printable, say
from harness._base.versions import release_of
from harness._base.words import counted, first_few
from harness._code.touches import Findings, may_touch
from harness._code.wording import code_coverage
from harness._explore.rules import Exploration
from harness._explore.wording import outline
from harness._jobs.rules.result import JobResult
from harness._jobs.wording import colour_of, job_headline, job_items, job_title
from harness._report.news import kind_of
from harness._report.outline import Item, Section, as_text, section_as_text
from harness._report.text import (
    COLOURS,
    ONLY_OWN_REPROS,
    explain,
    notes_of,
    with_both_builds,
)
from harness._report.upgrade import counts_of
from harness._report.upgrade_lists import Lists
from harness._rules.outcome import OBSERVED
from harness._rules.result import Result, Results
from harness._rules.upgrade import Upgrade, upgrades_in
from harness._store.run_folder import RunFolder

_MARKS = {"worse": "!", "better": "+", "missing": "?"}
_SKIP_REASONS_SHOWN = 3
_ROWS_SHOWN = 30  # A longer grid is printed only on request.
_MORE = "'repro report -v' prints the grid of every repro"


def summary(
    run: Results,
    findings: Mapping[str, Findings] | None = None,
    folder: RunFolder | None = None,
    *,
    verbose: bool = False,
    drops_bundled: bool = False,
) -> str:
    """Return the end of a run. `findings` are of the team's code, by environment."""
    findings = findings or {}
    if run.left_out and not run.results and not run.interrupted:
        return f"{_left_out(run)}\nNothing to run: the ledger has a record of every repro"
    columns = _columns(run)
    has_grid = verbose or len({result.repro for result in run.results}) <= _ROWS_SHOWN
    place = [printable(f"Results and logs: {shown(folder.path)}")] if folder else []
    upgrades = sorted(upgrades_in(run), key=lambda each: list(columns).index(each.new.name))
    sections = [
        [*starmap(_coverage, columns.items()), *[ONLY_OWN_REPROS] * drops_bundled],
        [_left_out(run)] if run.left_out else [],
        list(_grid(columns, run.current)) if has_grid else [],
        list(_attention([r for r in run.results if may_touch(r, findings)])),
        [_bottom_line(run, findings), *place, *[_MORE] * (not has_grid)],
        *(list(_upgrade(each, findings.get(each.new.name), verbose)) for each in upgrades),
        *(list(_job(job)) for job in run.jobs),
    ]
    return _joined(sections)


def night_summary(
    run: Results,
    earlier_news: Sequence[Result] = (),
    explored: Sequence[Exploration] = (),
    *,
    drops_bundled: bool = False,
) -> str:
    """Return only coverage and news, with any news from before an interruption."""
    columns = _columns(run)
    earlier = list(_attention(earlier_news))
    is_quiet = not earlier and all(
        result.change == "same" and kind_of(result) != "refused" for result in run.results
    )
    is_quiet = is_quiet and not any(job.status for job in run.jobs)
    is_quiet = is_quiet and not any(each.status for each in explored)
    is_whole = not run.interrupted and any(result.outcome in OBSERVED for result in run.results)
    sections = [
        [*starmap(_coverage, columns.items()), *[ONLY_OWN_REPROS] * drops_bundled],
        ["Found before the interruption, and not seen again:", *earlier] if earlier else [],
        list(_attention(run.results)),
        *(list(_job(job)) if job.status else [printable(job_title(job))] for job in run.jobs),
        *([as_text(outline(each, only_news=True))] for each in explored),
        [
            coloured("No news", "green", bold=True)
            if is_quiet and is_whole
            else _bottom_line(run, {}, explored)
        ],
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
    return (
        bool(results[0].handoff),
        torch is None,
        release_of(torch or "0"),
        results[0].environment,
    )


def _coverage(environment: str, results: Sequence[Result]) -> str:
    outcomes = Counter(result.outcome for result in results)
    torch = next((f" (torch {result.torch})" for result in results if result.torch), "")
    name = f"{environment}{torch}"
    if pair := results[0].handoff:
        name = f"Written on {pair.writer} and read on {pair.reader}"
    line = (
        f"{name}: {sum(outcomes[outcome] for outcome in OBSERVED)} ran, "
        f"{outcomes['skipped']} skipped"
    )
    reasons = Counter(result.reason for result in results if result.outcome == "skipped")
    if reasons:
        counts = [f"{count} {reason}" for reason, count in reasons.most_common()]
        line += f" ({first_few(counts, _SKIP_REASONS_SHOWN)})"
    if outcomes["error"]:
        line += f", {outcomes['error']} gave no answer"
    return printable(line)


def _left_out(run: Results) -> str:
    counts = ", ".join(f"{count} in {name}" for name, count in run.left_out.items())
    return printable(f"Left out as already recorded: {counts}")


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


def _upgrade(upgrade: Upgrade, findings: Findings | None, verbose: bool) -> Iterator[str]:
    upgrade = replace(upgrade, findings=findings)
    results = list(upgrade.after.values())
    compared = sum(result.is_compared for result in results)
    yield coloured(
        f"Upgrading from {upgrade.old.name} to {upgrade.new.name}: {compared} compared, "
        f"{len(results) - compared} not; {counts_of(upgrade)}",
        bold=True,
    )
    lists = Lists(upgrade, verbose=verbose, flag="'repro report -v'")
    read = starmap(Item, code_coverage(findings, results) if findings else ())
    sections = [*lists.breaks(), lists.rollback_risks(), *lists.others()]
    for section in (*sections, Section("Coverage", list(read))):
        yield from section_as_text(section) if section.items else ()


def _job(job: JobResult) -> Iterator[str]:
    return section_as_text(Section(job_title(job), list(job_items(job)), colour_of(job)))


def _attention(results: Sequence[Result]) -> Iterator[str]:
    for reason in dict.fromkeys(result.reason for result in results if result.never_started):
        yield f"{coloured('error:', 'red')} {printable(reason)}"
    for result in results:
        if kind_of(result) and not result.never_started:
            yield explain(result, with_both_builds(result) if result.change_reason else None)
    for note in notes_of(r for r in results if not kind_of(r)):  # News has its notes with it.
        yield printable(f"note: {note}")


def _bottom_line(
    run: Results, findings: Mapping[str, Findings], explored: Sequence[Exploration] = ()
) -> str:
    changes = Counter(r.change for r in run.results if r.change == "same" or may_touch(r, findings))
    no_sign = len(run.results) - changes.total()
    gone = sum(not v.accepted for each in findings.values() if each.gates for v in each.vanished)
    counts = ", ".join(
        f"{changes[change]} {change}"
        for change in ("worse", "better", "missing", "new", "same")
        if changes[change] or change == "worse"
    )
    counts += f", {no_sign} changed with no sign in your code" * bool(no_sign)
    counts += f"; your code loses {counted(gone, 'name')}" * bool(gone)
    if run.left_out:
        counts += f", {sum(run.left_out.values())} left out"
    counts += "".join(f"; job {job_headline(job)}" for job in run.jobs if job.status)
    colours = {colour_of(job) for job in run.jobs if job.status}
    for page in (outline(each) for each in explored if each.status):
        counts += f"; explore says: {page.answer}"
        colours.add(page.colour)
    is_worse = changes["worse"] or gone or "red" in colours
    colour: Colour = "red" if is_worse else "yellow" if changes["missing"] or colours else "green"
    start = "Interrupted. So far: " if run.interrupted else ""
    return coloured(f"{start}{counts}", colour, bold=True)


def print_answer(text: str, folder: RunFolder | None) -> None:
    """Print a command's answer, which is already safe for a terminal, and where its logs are."""
    typer.echo(text)
    if folder:
        say(f"Results and logs: {shown(folder.path)}")
