"""`repro bisect`."""

import json
import platform
import threading
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name
from packaging.version import Version

from harness._base.errors import INTERRUPTED, BrokenEnvironment, UsageError
from harness._base.files import check_writable
from harness._base.terminal import say
from harness._catalogue.discovery import LEDGER_FOLDER, find_repro, shown
from harness._catalogue.header import Header
from harness._environments.builder import Builder
from harness._environments.matrix import Environment, admits, find_matrix, torch_version
from harness._rules.bisect_search import Edge
from harness._rules.result import FORMAT
from harness._rules.verdict import MIN_ATTEMPTS_FOR_FIXED
from harness._runner.bisection import Bisection, describe
from harness._runner.measure import Repro
from harness._store.ledger_file import Ledger, Record, Records


@dataclass(frozen=True)
class Request:
    name: str
    paths: Sequence[Path]
    oldest: str | None
    newest: str | None
    first: str | None
    max_installs: int
    keep: bool
    json: Path | None
    ledger: Path | None
    matrix: Path | None


def bisect(request: Request) -> int:
    if request.json:
        check_writable(request.json)
    matrix = find_matrix(request.matrix)
    repro = Repro.read(find_repro(request.name, request.paths))
    if repro.header is None:
        raise UsageError(repro.invalid)
    # One wrong pass sends the whole search astray, and the repro may be a race that nobody knew of.
    attempts = max(repro.header.attempts, MIN_ATTEMPTS_FOR_FIXED)
    header = repro.header.model_copy(update={"attempts": attempts, "remedy": ()})
    ledger = Ledger(request.ledger or repro.file.root / LEDGER_FOLDER).read()
    releases, first = _releases(request, header)
    recorded = _recorded(repro, header, ledger)
    known = sum(release in recorded for release in releases)
    say(f"{repro.name}: {len(releases)} releases, of which the ledger has {known}")

    bisection = Bisection(replace(repro, header=header), releases, ledger, recorded, matrix, say)
    interrupted = False
    try:
        bisection.search(first, request.max_installs, keep=request.keep)
    except KeyboardInterrupt:
        interrupted, bisection.gave_up = True, "it was interrupted"
    found = bisection.edges
    say("\n".join(["", *_answer(bisection, found)]))
    if bisection.results:
        say(f"Results and logs: {shown(bisection.folder.path)}")
    if request.json:
        request.json.write_text(json.dumps(_document(repro, bisection, found), indent=1), "utf-8")
    is_exact = found and not any(edge.doubtful(len(releases)) for edge in found)
    return INTERRUPTED if interrupted else 0 if is_exact and not bisection.gave_up else 3


def _releases(request: Request, header: Header) -> tuple[list[Version], int | None]:
    """Those to search, and the position of the one to try first."""
    given = {"--from": request.oldest, "--to": request.newest, "--first": request.first}
    versions = {}
    for option, text in given.items():
        try:
            versions[option] = Version(torch_version(text)) if text else None
        except ValueError:
            raise UsageError(f"{option}: '{text}' is not a release such as 2.13.0") from None
    builder = Builder(
        Environment(name="index", torch="latest"), cancelled=threading.Event(), announce=say
    )
    try:
        offered = builder.releases()
    except BrokenEnvironment as error:
        why = str(error).partition("will not install: ")[2]
        raise UsageError(f"the package index lists no torch: {why}") from None
    bounds = [
        requirement.specifier
        for requirement in map(Requirement, header.dependencies)
        if canonicalize_name(requirement.name) == "torch"
    ]
    oldest, newest, first = versions.values()
    releases = [
        release
        for release in offered
        if (oldest or release) <= release <= (newest or release)
        and all(admits(bound, str(release)) for bound in bounds)
    ]
    for option, version in versions.items():
        if version and version not in offered:
            raise UsageError(f"{option}: the package index has no torch {version} for this Python")
    if len(releases) < 2 or (first and first not in releases):
        raise UsageError(
            "--from, --to and the repro's bound on torch must leave two releases, and --first"
        )
    return releases, releases.index(first) if first else None


def _recorded(
    repro: Repro, header: Header, ledger: Mapping[str, Mapping[str, Records]]
) -> dict[Version, Record]:
    """What the ledger knows of plain releases. Which GPU this machine has is not known yet."""
    environments = {} if header.needs.gpus else ledger.get(f"linux-{platform.machine()}-cpu", {})
    return {
        record.release: record
        for name, records in environments.items()
        if (record := records.get(repro.name))
        and (record.fingerprint, str(record.release)) == (repro.fingerprint, name)
        and record.outcome != "skipped"  # What it lacked there may be here.
    }


def _answer(bisection: Bisection, found: Sequence[Edge]) -> Iterator[str]:
    releases = bisection.releases
    if not found:
        tried = ", ".join(str(releases[i]) for i in sorted(bisection.seen)) or "none"
        yield f"It reproduces on no release that was tried: {tried}."
        yield "If a report names one, give it with --first."
    for edge in found:
        yield _sentence(edge, releases)
        evidence = {edge.passes, edge.reproduces, *edge.doubtful(len(releases))}
        for index in sorted(i for i in bisection.seen if i in evidence):
            result = bisection.results.get(index)
            how = describe(result) if result else f"{bisection.seen[index]}, says the ledger"
            yield f"  {releases[index]!s:<8} {how}"
    if bisection.gave_up:
        yield f"The search is not finished: {bisection.gave_up}."
    yield f"{len(bisection.results)} releases were run, and {bisection.installs} installed."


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
    return {
        "format": FORMAT,
        "repro": repro.name,
        "edges": [
            {
                "edge": "starts" if edge.starts else "stops",
                "reproduces": releases[edge.reproduces],
                "passes": None if edge.passes is None else releases[edge.passes],
                "doubtful": [releases[i] for i in edge.doubtful(len(releases))],
            }
            for edge in found
        ],
        "results": [result.model_dump(mode="json") for result in bisection.results.values()],
    }
