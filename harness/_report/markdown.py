"""A report in GitHub's Markdown, small enough for a job's summary."""

from collections.abc import Iterator, Sequence

from harness._report import outline
from harness._report.excerpts import clipped
from harness._report.grid import Grid
from harness._report.markup import markdown_text
from harness._report.outline import within
from harness._report.overview import Overview
from harness._rules.cells import Cell

# GitHub drops a summary of more than 1 MiB. These shares and the answer's add up to less.
_ROOM_FOR_COUNTS = 30_000
_ROOM_FOR_GRIDS = 420_000


def as_markdown(overview: Overview) -> str:
    page = overview.outline(verbose=overview.verbose)
    parts = [outline.as_markdown(page, level=1, verbose=overview.verbose)]
    parts += within(_ROOM_FOR_COUNTS, _counts(overview))
    parts += within(_ROOM_FOR_GRIDS, (line for grid in overview.grids for line in _grid(grid)))
    return "".join(parts)


def _text(words: str) -> str:
    return markdown_text(clipped(words))


def _counts(overview: Overview) -> Iterator[str]:
    for grid in (grid for grid in overview.grids if grid.columns):
        yield f"\n## Failures by release on {_text(grid.platform)}\n\n"
        yield _heading(
            ["environment", "torch", "reproduce", "of them regressed", "fixed", "answers", "source"]
        )
        for column in filter(grid.is_charted, grid.columns):
            current = " (current)" if column.name == overview.current else ""
            recorded = column.states.total() - column.measured
            sources = [f"{column.measured} this run"] if column.measured else []
            sources += [f"{recorded} ledger"] if recorded else []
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
    kind = cell.result.news
    return f"**{cell.state}, {kind}**" if kind and kind != cell.state else f"**{cell.state}**"


def _heading(cells: Sequence[str]) -> str:
    return _row(cells) + "|---" * len(cells) + "|\n"


def _row(cells: Sequence[str]) -> str:
    return f"| {' | '.join(cells)} |\n"
