"""`repro report`: a run's summary, or its report, from its folder and the ledger."""

from collections.abc import Sequence
from pathlib import Path

import typer

from harness._base.errors import UsageError
from harness._base.files import check_writable
from harness._base.schema import suggest
from harness._base.terminal import say
from harness._catalogue.discovery import find_repros, shown
from harness._environments.matrix import find_matrix
from harness._report.entries import files_behind, read_entries
from harness._report.grid import Answer, grids_of
from harness._report.html import html as as_html
from harness._report.junit import junit as as_junit
from harness._report.markdown import markdown as as_markdown
from harness._report.overview import Overview
from harness._report.strips import NIGHTS_SHOWN
from harness._report.summary import summary
from harness._rules.result import Results
from harness._store.run_folder import HISTORY, RunFolder

_NO_RESULTS = "there are no results under .repro/runs; make some with 'repro run'"


def report(
    matrix: Path | None,
    step_of: str | None,
    *,
    paths: Sequence[Path] = (),
    run: Path | None = None,
    ledger: Path | None = None,
    html: Path | None = None,
    markdown: Path | None = None,
    junit: Path | None = None,
) -> int:
    formats = [(html, as_html), (markdown, as_markdown), (junit, as_junit)]
    outputs = [(path, render) for path, render in formats if path]
    if len({path.resolve() for path, _ in outputs}) < len(outputs):
        raise UsageError("two formats would be written to one file; give each its own")
    if ledger and not ledger.is_dir():
        raise UsageError(f"--ledger {ledger}: no such folder")
    for path, _ in outputs:
        check_writable(path)

    folder = _chosen(run) if run else RunFolder.named(step_of) if step_of else RunFolder.latest()
    everything = folder.answers() if folder else []
    if folder and not everything:
        raise UsageError(f"{shown(folder.path)}: there are no results in it; give one run's folder")
    files = find_repros(paths) if paths else None
    names = {file.name for file in files or ()}
    answers = [answer for answer in everything if files is None or answer[0].repro in names]
    results = [result for result, _ in answers]
    if not answers and (junit or not outputs):
        raise UsageError("the run has no results for these paths" if folder else _NO_RESULTS)
    if folder and not outputs:
        _summarise(folder, answers, matrix)
        return 0

    entries = read_entries(files_behind(results) if files is None else files, results, ledger)
    if not entries:
        raise UsageError("no repro here; a repro is a .py file with a '# /// script' header")
    past, unreadable = (folder.history if folder else HISTORY).recent(NIGHTS_SHOWN)
    caveats = [f"{shown(path)} is damaged or of a later format." for path in unreadable]
    if left_out := len(everything) - len(answers):
        caveats.append(f"{left_out} of the run's results are of other repros, and are left out.")
    given = {"--ledger": ledger, "--matrix": matrix}
    overview = Overview(
        folder=folder.path if folder and answers else None,
        interrupted=bool(folder and answers and not folder.is_whole),
        results=results,
        grids=grids_of(entries, answers, past),
        past=past,
        matrix=find_matrix(matrix),
        options=[f"{option}={path}" for option, path in given.items() if path],
        caveats=caveats,
    )
    for path, render in outputs:
        path.write_text(render(overview), encoding="utf-8")
        say(f"Wrote {path}", err=True)  # The file may be /dev/stdout.
    return 0


def _chosen(run: Path) -> RunFolder:
    named = RunFolder.named(str(run))
    folder = RunFolder(run) if run.is_dir() else named
    if not folder.path.is_dir():
        names = sorted((path.name for path in named.path.parent.glob("*/")), reverse=True)
        raise UsageError(f"--run {run}: no such folder; {suggest(run.name, names)}")
    return folder


def _summarise(folder: RunFolder, answers: Sequence[Answer], matrix: Path | None) -> None:
    results = tuple(result for result, _ in answers)
    current = find_matrix(matrix).current
    typer.echo(summary(Results(current=current, interrupted=not folder.is_whole, results=results)))
    say(f"Results and logs: {shown(folder.path)}")
