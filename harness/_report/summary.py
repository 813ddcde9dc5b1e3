"""The end of a run in a terminal: a grid of its verdicts, and last its answer."""

from collections.abc import Iterator, Sequence

import typer

from harness._base.files import shown
from harness._base.terminal import coloured, printable, say
from harness._report.outline import as_text
from harness._report.sections import outline
from harness._report.text import COLOURS
from harness._rules.answer import Answer
from harness._rules.result import Result, by_environment
from harness._store.run_folder import RunFolder

_MARKS = {"worse": "!", "better": "+", "missing": "?"}
_ROWS_SHOWN = 30  # A longer grid is printed only on request.


def print_answer(
    answer: Answer, results: Sequence[Result], folder: RunFolder | None, *, verbose: bool = False
) -> None:
    """Print an answer, and where its logs are. An upgrade's verdict is first, and a run's last."""
    is_upgrade = answer.mode == "upgrade"
    is_small = answer.mode == "run" and len({result.repro for result in results}) <= _ROWS_SHOWN
    if not is_upgrade and (verbose or is_small):
        current = next((old.name for old, _ in answer.upgrades.values()), None)
        typer.echo("\n".join(_grid(by_environment(results), current)))
    page = outline(answer, verbose=verbose)
    typer.echo(as_text(page, verbose=verbose, headline_last=not is_upgrade))
    if folder:
        say(f"Results and logs: {shown(folder.path)}")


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
    yield ""
