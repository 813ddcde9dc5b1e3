"""`repro bisect`."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Annotated

from packaging.version import Version
from typer import Option

from harness._base.errors import FINE, INTERRUPTED, NO_ANSWER, UsageError, UvFailed
from harness._base.files import check_writable, shown, write_output
from harness._base.terminal import printable, say
from harness._base.versions import LATEST, torch_version
from harness._catalogue.discovery import find_repro
from harness._catalogue.header import Header
from harness._catalogue.repro import Repro
from harness._cli._options import JsonFile, LedgerFolder, MatrixFile, Paths, ReproName
from harness._environments.builder import Builder
from harness._environments.matrix import Environment
from harness._launch.surroundings import refuse_torch_on_pythonpath
from harness._pipeline.matrix import find_matrix
from harness._report.text import attempts_in_words
from harness._rules.bisect_search import Edge
from harness._rules.result import FORMAT
from harness._runner.bisection import Bisection
from harness._store.records import RecordStore


def _release(name: str, purpose: str) -> object:
    return Option(name, metavar="VERSION", help=purpose)


def command(
    name: ReproName,
    paths: Paths = None,
    oldest: Annotated[str | None, _release("--from", "The oldest to search. Default: 2.0.")] = None,
    newest: Annotated[str | None, _release("--to", "The newest. Default: the latest.")] = None,
    first: Annotated[str | None, _release("--first", "One that is said to fail.")] = None,
    max_installs: Annotated[int, Option(min=0, metavar="N", help="Then give a range.")] = 12,
    keep: Annotated[bool, Option("--keep", help="Keep the environments that it builds.")] = False,
    json: JsonFile = None,
    ledger: LedgerFolder = None,
    matrix: MatrixFile = None,
) -> int:
    """Find the release in which a repro starts or stops reproducing.

    Exit status: 0 found, 2 bad usage, 3 only a range, or it reproduces nowhere.
    """
    check_writable(json)
    refuse_torch_on_pythonpath()
    loaded, repro = find_matrix(matrix), find_repro(name, paths or ()).read()
    records = RecordStore(ledger).records_for(repro)
    releases, start = _releases(repro.header, {"--from": oldest, "--to": newest, "--first": first})
    bisection = Bisection(repro, records, releases, loaded)
    recorded = len(bisection.recorded)
    say(f"{repro.name}: {len(releases)} releases, of which the ledger has {recorded}")
    interrupted = False
    try:
        bisection.search(start, max_installs, keep=keep)
    except KeyboardInterrupt:
        interrupted, bisection.gave_up = True, "it was interrupted"
    found = bisection.sightings.confirmed_edges
    text = printable("\n".join(["", *_answer(bisection, found)]))
    say(text)
    if bisection.results:
        say(f"Results and logs: {shown(bisection.folder.path)}")
    write_output(json, _document(repro, bisection, found))
    is_exact = found and not any(edge.doubtful(len(releases)) for edge in found)
    if interrupted:
        return INTERRUPTED
    return FINE if is_exact and not bisection.gave_up else NO_ANSWER


def _releases(header: Header, given: Mapping[str, str | None]) -> tuple[list[Version], int | None]:
    """Return the releases to search, and the position of the one to try first."""
    versions = {}
    for option, text in given.items():
        try:
            versions[option] = Version(torch_version(text)) if text else None
        except ValueError:
            raise UsageError(f"{option}: '{text}' is not a release such as 2.13.0") from None
    try:
        offered = Builder(Environment(name="index", torch=LATEST)).releases()
    except UvFailed as error:
        why = f"uv says: {error.explanation}"
        raise UsageError(f"the package index lists no torch: {why}") from None
    oldest, newest, first = versions.values()
    releases = [
        release
        for release in offered
        if (oldest or release) <= release <= (newest or release) and header.admits(str(release))
    ]
    for option, version in versions.items():
        if version and version not in offered:
            raise UsageError(f"{option}: the package index has no torch {version} for this Python")
    if len(releases) < 2 or (first and first not in releases):
        raise UsageError(
            "--from, --to and the repro's bound on torch must leave two releases, and --first"
        )
    return releases, releases.index(first) if first else None


def _answer(bisection: Bisection, found: Sequence[Edge]) -> Iterator[str]:
    releases, seen = bisection.releases, bisection.sightings.seen
    if not found:
        tried = ", ".join(str(releases[i]) for i in sorted(seen)) or "none"
        yield f"It reproduces on no release that was tried: {tried}."
        yield "If a report names one, give it with --first."
    for edge in found:
        yield _sentence(edge, releases)
        if _is_refused(edge, bisection):
            yield "That is no fix: torch refuses the code there, with an error."
        evidence = {edge.passes, edge.reproduces, *edge.doubtful(len(releases))}
        for index in sorted(i for i in seen if i in evidence):
            result, outcome = bisection.results.get(index), bisection.outcome_on(index)
            how = attempts_in_words(result) if result else f"{outcome}, says the ledger"
            yield f"  {releases[index]!s:<8} {how}"
    if bisection.gave_up:
        yield f"The search is not finished: {bisection.gave_up}."
    yield f"{len(bisection.results)} releases were run, and {bisection.installs} installed."


def _is_refused(edge: Edge, bisection: Bisection) -> bool:
    return edge.passes is not None and bisection.outcome_on(edge.passes) == "refused"


def _sentence(edge: Edge, releases: Sequence[Version]) -> str:
    doubtful = edge.doubtful(len(releases))
    known = releases[edge.reproduces]
    if edge.passes is None:
        end = "oldest" if edge.starts else "newest"
        beyond = "gives an answer" if doubtful else "was searched"
        return f"It reproduces on {known}, the {end} release that {beyond}."
    first, last = releases[doubtful.start], releases[doubtful.stop]
    verb = "starts" if edge.starts else "stops"
    where = f"one of {first} to {last}" if doubtful else str(last)
    return f"It {verb} reproducing in {where}."


def _document(repro: Repro, bisection: Bisection, found: Sequence[Edge]) -> dict[str, object]:
    releases = list(map(str, bisection.releases))
    names: dict[int | None, str] = dict(enumerate(releases))
    return {
        "format": FORMAT,
        "repro": repro.name,
        "edges": [
            {
                "edge": "starts" if edge.starts else "stops",
                "reproduces": releases[edge.reproduces],
                "passes": None if _is_refused(edge, bisection) else names.get(edge.passes),
                "refused": names.get(edge.passes) if _is_refused(edge, bisection) else None,
                "doubtful": [releases[i] for i in edge.doubtful(len(releases))],
            }
            for edge in found
        ],
        "results": [result.model_dump(mode="json") for result in bisection.results.values()],
    }
