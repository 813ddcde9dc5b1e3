"""The known failures whose triggers are on the lines that a job ran."""

from collections.abc import Collection, Iterator
from pathlib import Path

from harness._code.ran import touches_in
from harness._jobs.rules.result import Place, Touched
from harness._jobs.rules.runs import JobRun
from harness._jobs.rules.trust import Installation
from harness._logs.report import Report
from harness._match.known import KnownFailures
from harness._rules.finding import Site

_SITES_KEPT = 10


def touched_by(
    run: JobRun, lines: Collection[Site], known: KnownFailures, old: Installation, new: Installation
) -> Iterator[Touched]:
    files = [path for path in map(Path, sorted({site.file for site in lines})) if path.is_file()]
    used = (f"{device} {backend}" for p in run.processes for device, backend in p.backends.items())
    touches = touches_in(files, known.repros, new.torch, lines, " ".join(used))
    for repro in known.repros:
        if touch := touches.get(repro.name):
            yield Touched(
                repro=repro.name,
                title=repro.header.title,
                certainty=touch.certainty,
                sites=tuple(Place(file=s.file, line=s.line) for s in touch.sites[:_SITES_KEPT]),
                doubt=touch.doubt,
                effect=known.effect(repro, old, new),
                is_silent="silent" in repro.header.tags,
                remedy=known.remedy(repro, new),
            )


def breaks_in(
    failure: Report, known: KnownFailures, old: Installation, new: Installation
) -> set[str]:
    """Name the changes whose triggers are in the files of a failure's stack, other than torch's."""
    files = {frame.file for frame in (failure.cause.stack if failure.cause else ())}
    paths = [Path(file) for file in sorted(files) if "/torch/" not in file and Path(file).is_file()]
    return set(touches_in(paths, known.changed_between(old, new), new.torch)) if paths else set()
