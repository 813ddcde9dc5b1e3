"""`repro upgrade`."""

import shlex
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from harness._base.errors import UsageError
from harness._base.files import check_writable, write_output
from harness._base.options import Options
from harness._catalogue.discovery import (
    bundled_catalogue,
    default_catalogue,
    find_repros,
    read_repros,
    with_bundled,
)
from harness._catalogue.repro import Repro
from harness._catalogue.sniff import is_repro
from harness._cli._options import (
    DRAFTS,
    Drafts,
    Fresh,
    Jobs,
    JsonFile,
    Keyword,
    LedgerFolder,
    MatrixFile,
    NewSide,
    OldSide,
    Verbose,
    check_drafts,
    several,
)
from harness._code.check import SUBJECT as CODE
from harness._code.check import CodeCheck
from harness._environments.requirements import Extra, extra_packages
from harness._environments.targets import Target, choose_sides, oldest_first, share_dependencies
from harness._jobs.findings import JobsCheck
from harness._jobs.options import (
    JobCommand,
    JobTimeout,
    MaxMemoryGrowth,
    MaxSlowdown,
    MayWrite,
    ResumeCommand,
    Steps,
    chosen_jobs,
)
from harness._launch.surroundings import refuse_torch_on_pythonpath
from harness._pipeline.matrix import find_matrix
from harness._pipeline.plan import Plan
from harness._pipeline.upgrade import answer_upgrade
from harness._report.outline import as_markdown
from harness._report.progress import ProgressBar
from harness._report.sections import outline
from harness._report.summary import print_answer
from harness._rules.policy import Policy
from harness._runner.check import Check
from harness._runner.run import Setup
from harness._suites.check import SuitesCheck
from harness._suites.settings import chosen_suites, refuse_pytest_as_a_job

# A list, so that a second command is refused and not dropped.
TestsCommand = Annotated[
    list[str] | None,
    Option("--tests", metavar="COMMAND", help="Run your pytest command on both sides."),
]


def command(
    old: OldSide,
    new: NewSide,
    paths: Annotated[
        list[Path] | None,
        Argument(metavar="PATH", help="Files or folders. Default: ./repros and 'bundled'."),
    ] = None,
    code_paths: Annotated[
        list[Path] | None, several("PATH", "Put first what touches the code here.", "--for")
    ] = None,
    tests: TestsCommand = None,
    job: JobCommand = None,
    job_resume: ResumeCommand = None,
    steps: Steps = None,
    job_timeout: JobTimeout = None,
    may_write: MayWrite = None,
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
    offline: Annotated[bool, Option("--offline", help="Run no repro: the ledger answers.")] = False,
    markdown: Annotated[
        Path | None, Option(metavar="FILE", help="Also write the answer as Markdown.")
    ] = None,
    drafts: Drafts = DRAFTS,
    json: JsonFile = None,
    jobs: Jobs = None,
    fresh: Fresh = False,
    ledger: LedgerFolder = None,
    matrix: MatrixFile = None,
    verbose: Verbose = False,
) -> int:
    """Say what an upgrade breaks, in the catalogue and in your own code, tests and job.

    Exit status: 0 nothing is worse, 1 something is, 2 bad usage, 3 an answer is missing.
    """
    check_writable(json, markdown)
    extra = extra_packages(packages or (), requirements or ())
    if offline and fresh:
        raise UsageError("--offline runs no repro, so it takes no --fresh")
    refuse_pytest_as_a_job(job or ())
    if not offline or extra or tests or job:
        refuse_torch_on_pythonpath()
    loaded = find_matrix(matrix)
    limits = {"max_slowdown": max_slowdown, "max_memory_growth": max_memory_growth}
    settings: dict[str, object] = {"steps": steps, "timeout": job_timeout, **limits}
    suites = chosen_suites(tests or (), may_write, loaded.tests)
    if may_write and (job or loaded.jobs or not suites):
        settings["may_write"] = may_write
    own_jobs = chosen_jobs(job or (), job_resume or (), settings, loaded.jobs)
    code = code_paths or loaded.code
    checks: list[Check] = [CodeCheck(code)] if code else []
    checks += [SuitesCheck(suites), JobsCheck(own_jobs)]
    asked_for = [*([CODE] if code_paths else []), *(checks[-1].subjects() if job else [])]
    asked_for += checks[-2].subjects() if tests else []
    # Beside --tests or --job, the bundled repros run only on request: most do not concern them.
    is_wanted = offline or keyword or require or code
    repros = _repros(paths or (), only_own=bool(tests or job) and not is_wanted)
    sides = choose_sides(old, new, loaded)
    _install_too(extra, sides)
    if own_jobs or suites:
        check_drafts(drafts)
        share_dependencies(sides)
    options = Options(
        matrix=matrix,
        ledger=ledger,
        json=json,
        drafts=drafts,
        jobs=jobs,
        fresh=fresh,
        offline=offline,
        needs_every_environment=True,
    )
    policy = Policy("upgrade", sides[0].name, (sides[1].name,), loaded.accept)
    setup = Setup(oldest_first(sides), options, policy, ProgressBar())
    plan = Plan(setup, repros, checks, loaded, paths or (), keyword, asked_for)
    finished, answer = answer_upgrade(plan, sides, require or ())
    write_output(markdown, as_markdown(outline(answer, verbose=verbose), verbose=verbose))
    print_answer(answer, (), finished.folder, verbose=verbose)
    return finished.status(answer)


def _repros(paths: Sequence[Path], *, only_own: bool) -> list[Repro]:
    _refuse_own_code_as_repros([each for each in paths if not (each / "ledger").is_dir()])
    if paths or not only_own:
        return read_repros(with_bundled(paths))
    has_own = default_catalogue().resolve() != bundled_catalogue().resolve()
    return read_repros(()) if has_own else []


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
                f"it on both sides with --job {shlex.quote(script)} or with --tests COMMAND"
            )
