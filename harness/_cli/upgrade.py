"""`repro upgrade`."""

import shlex
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

from typer import Option

from harness._base.errors import INTERRUPTED, UsageError
from harness._base.files import check_writable, write_output
from harness._base.options import Options
from harness._catalogue.discovery import (
    bundled_catalogue,
    default_catalogue,
    drops_bundled,
    find_repros,
    read_repros,
)
from harness._catalogue.repro import Repro
from harness._catalogue.sniff import is_repro
from harness._cli._options import (
    Fresh,
    Jobs,
    JsonFile,
    Keyword,
    LedgerFolder,
    MatrixFile,
    NewSide,
    OldSide,
    Paths,
    Verbose,
    several,
)
from harness._code.review import Code, Installed, installed
from harness._code.wording import findings_as_json
from harness._environments.requirements import Extra, extra_packages
from harness._environments.targets import Target, choose_sides, oldest_first, share_dependencies
from harness._jobs.options import (
    JobCommand,
    JobTimeout,
    MaxMemoryGrowth,
    MaxSlowdown,
    ResumeCommand,
    Steps,
    chosen_jobs,
)
from harness._jobs.upgrades import check_directories, check_upgrades, prepare_sides
from harness._launch.surroundings import refuse_torch_on_pythonpath
from harness._pipeline.matrix import find_matrix
from harness._report.build_change import builds_as_json
from harness._report.outline import as_markdown, as_text
from harness._report.progress import Progress, ProgressBar
from harness._report.summary import print_answer
from harness._report.upgrade import Asked, outline
from harness._rules.policy import Policy
from harness._rules.result import Results
from harness._rules.upgrade import Side, Upgrade
from harness._runner.offline import answer_offline
from harness._runner.pytest_session import Finished, run_repros, select
from harness._runner.run import Setup
from harness._store.records import RecordStore
from harness._store.run_folder import RunFolder


def command(
    old: OldSide,
    new: NewSide,
    paths: Paths = None,
    code_paths: Annotated[
        list[Path] | None, several("PATH", "Put first what touches the code here.", "--for")
    ] = None,
    job: JobCommand = None,
    job_resume: ResumeCommand = None,
    steps: Steps = None,
    job_timeout: JobTimeout = None,
    max_slowdown: MaxSlowdown = None,
    max_memory_growth: MaxMemoryGrowth = None,
    keyword: Keyword = None,
    require: Annotated[
        list[str] | None, several("TAG", "Exit 3 unless every repro with this tag runs.")
    ] = None,
    packages: Annotated[
        list[str] | None, several("PACKAGE", "Install this on both sides too.", "--with")
    ] = None,
    requirements: Annotated[
        list[Path] | None,
        several("FILE", "Install these on both sides too.", "-r", "--requirements"),
    ] = None,
    offline: Annotated[bool, Option("--offline", help="Answer from the ledger alone.")] = False,
    markdown: Annotated[
        Path | None, Option(metavar="FILE", help="Also write the answer as Markdown.")
    ] = None,
    json: JsonFile = None,
    jobs: Jobs = None,
    fresh: Fresh = False,
    ledger: LedgerFolder = None,
    matrix: MatrixFile = None,
    verbose: Verbose = False,
) -> int:
    """Say what an upgrade breaks, whether that touches your code, and whether your job trains.

    Exit status: 0 nothing is worse, 1 something is, 2 bad usage, 3 an answer is missing.
    """
    check_writable(json, markdown)
    extra = extra_packages(packages or (), requirements or ())
    if offline and (extra or fresh or job or steps):
        raise UsageError("--offline runs nothing, so it takes no --job, --fresh, --with or -r")
    if not offline:
        refuse_torch_on_pythonpath()
    loaded = find_matrix(matrix)
    limits = {"max_slowdown": max_slowdown, "max_memory_growth": max_memory_growth}
    settings = {"steps": steps, "timeout": job_timeout, **limits}
    own_jobs = [] if offline else chosen_jobs(job or (), job_resume or (), settings, loaded.jobs)
    check_directories(own_jobs)
    # Beside --job, the bundled repros run only on request: most do not concern that job.
    is_bundled = default_catalogue().resolve() == bundled_catalogue().resolve()
    only_job = job and is_bundled and not (paths or keyword or require or code_paths)
    _refuse_own_code_as_repros([each for each in paths or () if not (each / "ledger").is_dir()])
    repros = [] if only_job else read_repros(paths or ())
    sides = source, target = choose_sides(old, new, loaded)
    _install_too(extra, sides)
    if own_jobs:
        share_dependencies(sides)
    policy = Policy("upgrade", source.name, (target.name,), loaded.accept)
    code = Code(given, repros) if repros and (given := code_paths or loaded.code) else None

    if offline:
        setup = Setup(sides, Options(ledger=ledger), policy, Progress())
        chosen = select(repros, setup, keyword) if keyword else repros
        platform, both, results, stand_ins = answer_offline(
            chosen, sides, policy, RecordStore(ledger)
        )
        folder, signalled, job_results = None, False, []
    else:
        options = Options(ledger=ledger, jobs=jobs, fresh=fresh, needs_every_environment=True)
        if repros:
            setup = Setup(oldest_first(sides), options, policy, ProgressBar())
            finished = run_repros(repros, setup, keyword)
        else:
            prepare_sides(sides)
            finished = Finished(RunFolder.create(), Results(current=source.name, results=()), False)
        if own_jobs and not finished.signalled:
            finished = check_upgrades(
                finished, own_jobs, source, [target], repros, options, loaded.accept
            )
        job_results = list(finished.results.jobs)
        platform, results, stand_ins = None, list(finished.results.results), []
        both = list(map(_side, sides))
        folder, signalled = finished.folder, finished.signalled

    selected = {result.repro for result in results}
    before, after = both
    findings = None
    if code and not signalled:
        installs = _installed(source, before), _installed(target, after)
        findings = code.findings(*installs, loaded.accept)
    upgrade = Upgrade(
        before,
        after,
        results,
        tags={repro.name: repro.header.tags for repro in repros if repro.name in selected},
        required_tags=require or (),
        is_whole=not signalled,
        canaries={repro.name for repro in repros if not repro.header.symptom},
        findings=findings,
        jobs=job_results,
        handoffs=[repro.name for repro in repros if repro.header.handoff],
    )
    names = {*_all_names(repros), *(each.name for each in (*own_jobs, *loaded.jobs))}
    unused = upgrade.unused_acceptances(loaded.accept, names)
    is_only_own = drops_bundled(paths or (), repros)
    page = outline(upgrade, Asked(verbose, platform, stand_ins, is_only_own, unused))
    write_output(json, _document(upgrade, offline, stand_ins))
    write_output(markdown, as_markdown(page))
    print_answer(as_text(page), folder)
    return INTERRUPTED if signalled else upgrade.status


def _install_too(packages: Sequence[Extra], sides: Sequence[Target]) -> None:
    built = [side for side in sides if not side.environment.interpreter]
    if packages and not built:
        raise UsageError("--with and -r need a torch version: we never install into an interpreter")
    for side in built:
        side.extra_packages = packages


def _refuse_own_code_as_repros(paths: Sequence[Path]) -> None:
    for path in filter(Path.exists, paths):
        if not (find_repros([path]) if path.is_dir() else is_repro(path, in_catalogue=True)):
            script = shlex.join(["python", str(path / "train.py" if path.is_dir() else path)])
            raise UsageError(
                f"no repro in {path}. If this is your own code, read it with --for {path}, or run "
                f"it on both sides with --job {shlex.quote(script)}"
            )


def _side(target: Target) -> Side:
    if not (found := target.interpreter):
        return Side(target.name, None)
    packages = {"python": found.python, **found.packages}
    return Side(target.name, found.torch, packages, found.warnings, target.conflict, found.facts)


def _installed(target: Target, side: Side) -> Installed:
    if target.interpreter:  # It may have been built with the team's packages.
        return Installed(side.name, side.torch, target.interpreter.executable)
    return installed(target.environment, side.torch)


def _all_names(repros: Sequence[Repro]) -> set[str]:
    """Return every name that an `accept` entry could mean, whether or not it is selected."""
    roots = {bundled_catalogue(), *(repro.file.root for repro in repros)}
    return {file.name for root in roots for file in find_repros([root])}


def _document(
    upgrade: Upgrade, offline: bool, stand_ins: Sequence[tuple[str, str]]
) -> dict[str, object]:
    results = Results(
        current=upgrade.old.name,
        interrupted=not upgrade.is_whole,
        results=tuple(upgrade.in_order),
        jobs=tuple(upgrade.jobs),
    )
    groups = ("breaks", "fixes", "refused", "remains", "not_compared", "rollback_risks")
    answer = {
        "from": upgrade.old.name,
        "to": upgrade.new.name,
        "offline": offline,
        **{group: [result.repro for result in getattr(upgrade, group)] for group in groups},
        "unanswered": [result.repro for result in upgrade.unanswered],
        "not_handed_over": upgrade.not_handed_over,
        "stand_ins": [{"side": side, "recorded": recorded} for side, recorded in stand_ins],
        "conflicts": {s.name: s.conflict for s in (upgrade.old, upgrade.new) if s.conflict},
        "packages": upgrade.package_changes,
        **(findings_as_json(upgrade.findings, list(upgrade.tags)) if upgrade.findings else {}),
        "jobs": [job.model_dump(mode="json") for job in upgrade.jobs],
        "build": builds_as_json(upgrade.old, upgrade.new),
    }
    return {**results.model_dump(mode="json"), "upgrade": answer}
