"""A report in GitHub's Markdown, small enough for a job's summary."""

from collections.abc import Iterable, Iterator, Sequence

from harness._jobs.wording import job_items, job_title
from harness._report.excerpts import clipped
from harness._report.grid import Grid
from harness._report.markup import markdown_code, markdown_text
from harness._report.news import News, kind_of
from harness._report.overview import Overview
from harness._report.strips import flips
from harness._report.text import notes_of
from harness._rules.cells import Cell

# GitHub drops a summary of more than 1 MiB. These shares, in bytes, add up to less.
_ROOM_FOR_EACH_KIND = 80_000
_ROOM_FOR_SMALL_SECTIONS = 30_000
_ROOM_FOR_GRIDS = 420_000


def as_markdown(overview: Overview) -> str:
    parts = [f"# {overview.headline}\n\n{_text(overview.coverage)}\n"]
    caveats = (f"\n> {_text(caveat)}\n" for caveat in overview.caveats)
    parts += _within(_ROOM_FOR_SMALL_SECTIONS, caveats)
    parts += _within(_ROOM_FOR_SMALL_SECTIONS, _jobs(overview))
    commands = _commands(overview)
    for kind, items in overview.news.items():
        parts.append(f"\n## {kind.capitalize()}\n\n")
        parts += _within(_ROOM_FOR_EACH_KIND, (_news(overview, item, commands) for item in items))
    if notes := notes_of(result for result in overview.results if not kind_of(result)):
        parts.append("\n## Notes\n\n")  # News has its notes with it.
        parts += _within(_ROOM_FOR_SMALL_SECTIONS, (f"- {_text(note)}\n" for note in notes))
    parts += _within(_ROOM_FOR_SMALL_SECTIONS, _unsteady(overview))
    parts += _within(_ROOM_FOR_SMALL_SECTIONS, _counts(overview))
    parts += _within(_ROOM_FOR_GRIDS, (line for grid in overview.grids for line in _grid(grid)))
    return "".join(parts)


def _text(words: str) -> str:
    return markdown_text(clipped(words))


def _within(room: int, pieces: Iterable[str]) -> Iterator[str]:
    for piece in pieces:
        room -= len(piece.encode())
        if room < 0:
            yield "\n**The rest is left out, for size.** `repro report --html` has it.\n"
            return
        yield piece


def _jobs(overview: Overview) -> Iterator[str]:
    for job in overview.jobs:
        yield f"\n## {_text(job_title(job))}\n\n"
        for text, details in job_items(job):
            yield f"- {_text(text)}\n" + "".join(f"  - {_text(line)}\n" for line in details)


def _commands(overview: Overview) -> dict[tuple[str, str], str]:
    return {
        (row.name, column.name): f"{overview.rerun_start(grid, row, index)} {end}"
        for grid in overview.grids
        for row in grid.rows
        for index, (column, cell) in enumerate(zip(grid.columns, row.cells, strict=True))
        if cell and cell.result and kind_of(cell.result)
        if (end := overview.rerun_end(row))
    }


def _news(overview: Overview, item: News, commands: dict[tuple[str, str], str]) -> str:
    result, is_one = item.result, item.count == 1
    title = f": {_text(result.title)}" if result.title and is_one else ""
    lines = [f"- **{_text(item.subject)}** in {_text(result.environment)}{title}"]
    lines += [f"  - {_text(line)}" for line in (item.movement, *overview.details_of(item))]
    if is_one and (command := commands.get((result.repro, result.environment))):
        lines.append(f"  - rerun: {markdown_code(command)}")
    return "\n".join(lines) + "\n"


def _unsteady(overview: Overview) -> Iterator[str]:
    if overview.unsteady:
        yield (
            f"\n## Unsteady in the {overview.period}\n\nOldest first: **r**eproduces, **p**asses, "
            "re**f**used, **d**iffers, **s**kipped, **e**rror; a capital is flaky.\n\n"
        )
        yield _heading(["repro", "environment", "flips", "outcomes"])
    for repro, environment, strip in overview.unsteady:
        yield _row([_text(repro), _text(environment), str(flips(strip)), f"`{strip}`"])


def _counts(overview: Overview) -> Iterator[str]:
    for grid in (grid for grid in overview.grids if grid.columns):
        yield f"\n## Failures by release on {_text(grid.platform)}\n\n"
        yield _heading(
            ["environment", "torch", "reproduce", "of them regressed", "fixed", "answers", "source"]
        )
        for column in filter(grid.is_charted, grid.columns):
            current = " (current)" * (column.name == overview.matrix.current)
            recorded = column.states.total() - column.measured
            sources = [f"{column.measured} this run"] * bool(column.measured)
            sources += [f"{recorded} ledger"] * bool(recorded)
            figures = [column.reproducing, column.states["regressed"], column.states["fixed"]]
            answers = f"{column.answered} of {len(grid.rows)}"
            names = [_text(column.name) + current, _text(column.torch or "unknown")]
            yield _row([*names, *map(str, figures), answers, ", ".join(sources)])


def _grid(grid: Grid) -> Iterator[str]:
    if grid.columns:
        yield (
            f"\n## Every repro on {_text(grid.platform)}\n\n"
            "**Bold** was measured in this run, and (brackets) are from the ledger.\n\n"
        )
        yield _heading(["repro", *(_text(column.name) for column in grid.columns)])
        yield from (_row([_text(row.name), *map(_cell, row.cells)]) for row in grid.rows)


def _cell(cell: Cell | None) -> str:
    if cell is None:
        return "not run"
    if cell.result is None:
        return f"({cell.state})"
    kind = kind_of(cell.result)
    return f"**{cell.state}, {kind}**" if kind and kind != cell.state else f"**{cell.state}**"


def _heading(cells: Sequence[str]) -> str:
    return _row(cells) + "|---" * len(cells) + "|\n"


def _row(cells: Sequence[str]) -> str:
    return f"| {' | '.join(cells)} |\n"
