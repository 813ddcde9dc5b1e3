"""`repro report`."""

import gc
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from harness._base.errors import FINE, UsageError
from harness._base.files import check_writable, shown, write_output
from harness._base.schema import suggest
from harness._base.terminal import say
from harness._catalogue.discovery import find_repros, find_repros_that_ran
from harness._cli._options import LedgerFolder, MatrixFile, StepOf, Verbose
from harness._pipeline.matrix import Matrix, find_matrix
from harness._pipeline.stored import answer_of
from harness._report.grid import grids_of
from harness._report.html import as_html
from harness._report.junit import as_junit
from harness._report.markdown import as_markdown
from harness._report.overview import Overview
from harness._report.rerun import Reruns
from harness._report.strips import NIGHTS_SHOWN
from harness._report.summary import print_answer
from harness._rules.answer import Answer
from harness._rules.result import Result
from harness._rules.state import ReproState
from harness._store.records import RecordStore
from harness._store.run_folder import HISTORY, RunFolder

_NO_RESULTS = "there are no results under .repro/runs; make some with 'repro run'"


def command(
    paths: Annotated[
        list[Path] | None,
        Argument(metavar="PATH", help="Files or folders. Default: the run's catalogues."),
    ] = None,
    html: Annotated[Path | None, Option(metavar="FILE", help="Write one offline page.")] = None,
    markdown: Annotated[Path | None, Option(metavar="FILE", help="Write a CI summary.")] = None,
    junit: Annotated[Path | None, Option(metavar="FILE", help="Write JUnit XML.")] = None,
    run: Annotated[
        Path | None,
        Option(metavar="DIR", help="A run's folder, or its name. Default: the last run."),
    ] = None,
    ledger: LedgerFolder = None,
    matrix: MatrixFile = None,
    verbose: Verbose = False,
    step_of: StepOf = None,
) -> int:
    """Print the answer of a run, or write a report of it and the ledger."""
    gc.disable()  # A large report makes millions of objects, and no cycles worth the search.
    formats = [(html, as_html), (markdown, as_markdown), (junit, as_junit)]
    outputs = [(path, render) for path, render in formats if path]
    if len({path.resolve() for path, _ in outputs}) < len(outputs):
        raise UsageError("two formats would be written to one file; give each its own")
    if ledger and not ledger.is_dir():
        raise UsageError(f"--ledger {ledger}: no such folder")
    check_writable(html, markdown, junit)

    folder = _chosen(run) if run else RunFolder.named(step_of) if step_of else RunFolder.latest()
    everything = folder.saved() if folder else []
    loaded = find_matrix(matrix)
    answer = answer_of(folder, [r for r, _ in everything], loaded.current) if folder else None
    has_checks = bool(answer and any(each.subject for each in answer.checked))
    if folder and not everything and not has_checks:
        raise UsageError(f"{shown(folder.path)}: there are no results in it; give one run's folder")
    files = find_repros(paths) if paths else None
    names = {file.name for file in files or ()}
    saved = [pair for pair in everything if files is None or pair[0].repro in names]
    results = tuple(result for result, _ in saved)
    if not saved and not has_checks:
        if junit or not outputs:
            raise UsageError("the run has no results for these paths" if folder else _NO_RESULTS)
        answer = None
    caveats = []
    if left_out := len(everything) - len(saved):
        caveats.append(f"{left_out} of the run's results are of other repros, and are left out.")
        answer = answer and answer.without(
            f for f in answer.findings if f.cell and f.name not in names
        )
    if answer and not outputs:
        for caveat in caveats:
            say(caveat)
        print_answer(answer, results, folder, verbose=verbose)
        return FINE

    if files is None:
        files = find_repros_that_ran({(result.repro, result.file) for result in results})
    if not files and not answer:
        raise UsageError("no repro here; a repro is a .py file with a '# /// script' header")
    store = RecordStore(ledger)
    repros = (file.read_even_if_invalid() for file in files)
    states = {repro.name: ReproState(repro, store.records_for(repro)) for repro in repros}
    past, unreadable = (folder.history if folder else HISTORY).recent(NIGHTS_SHOWN)
    caveats += [f"{shown(path)} is damaged or of a later format." for path in unreadable]
    given = {"--ledger": ledger, "--matrix": matrix}
    upgrades = answer.upgrades if answer else {}
    overview = Overview(
        folder=folder.path if folder and answer else None,
        answer=answer,
        results=results,
        grids=grids_of(states, saved, past, _torches(loaded, answer, results)),
        past=past,
        current=next((old.name for old, _ in upgrades.values()), loaded.current),
        reruns=Reruns(loaded.environments, [f"{o}={shown(p)}" for o, p in given.items() if p]),
        caveats=caveats,
        verbose=verbose,
    )
    for path, render in outputs:
        write_output(path, render(overview))
        say(f"Wrote {path}", err=True)  # The file may be /dev/stdout.
    return FINE


def _torches(matrix: Matrix, answer: Answer | None, results: Sequence[Result]) -> dict[str, str]:
    """Return each environment's torch: the one that the run found, else the one that is pinned."""
    sides = (side for pair in (answer.upgrades.values() if answer else ()) for side in pair)
    torches = {each.name: str(each.pinned) for each in matrix.environments if each.pinned}
    torches |= {side.name: side.torch for side in sides if side.torch}
    return torches | {r.environment: r.torch for r in results if r.torch and not r.handoff}


def _chosen(run: Path) -> RunFolder:
    named = RunFolder.named(str(run))
    folder = RunFolder(run) if run.is_dir() else named
    if not folder.path.is_dir():
        names = sorted((path.name for path in named.path.parent.glob("*/")), reverse=True)
        raise UsageError(f"--run {run}: no such folder; {suggest(run.name, names)}")
    return folder
