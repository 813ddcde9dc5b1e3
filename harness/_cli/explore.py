"""`repro explore`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from harness._base.errors import INTERRUPTED, UsageError
from harness._base.files import check_writable, write_output
from harness._catalogue.discovery import read_repros, with_bundled
from harness._cli._options import (
    DRAFTS,
    Drafts,
    JsonFile,
    MatrixFile,
    NewSide,
    OldSide,
    check_drafts,
    several,
)
from harness._environments.targets import choose_sides
from harness._explore import search
from harness._explore.family import choose_families
from harness._explore.findings import with_search
from harness._explore.settings import DEFAULT_BUDGET, MAX_BUDGET, ExploreSettings
from harness._explore.wording import as_json
from harness._launch.surroundings import refuse_torch_on_pythonpath
from harness._pipeline.matrix import find_matrix
from harness._report.progress import ProgressBar
from harness._report.summary import print_answer
from harness._rules.finding import Checked, Side
from harness._rules.gate import gate
from harness._rules.policy import Policy


def command(
    old: OldSide,
    new: NewSide,
    paths: Annotated[
        list[Path] | None,
        Argument(metavar="PATH", help="The known failures. Default: ./repros and 'bundled'."),
    ] = None,
    budget: Annotated[
        int, Option(metavar="SECONDS", min=1, max=MAX_BUDGET, help="How long it may search.")
    ] = DEFAULT_BUDGET,
    seed: Annotated[
        int | None, Option(metavar="N", help="Draw the cases of an earlier search.")
    ] = None,
    cases: Annotated[
        int | None,
        Option(metavar="N", min=1, max=10**9, help="Stop after this many of each family."),
    ] = None,
    family: Annotated[
        list[str] | None,
        several(
            "NAME", "operators, compile, dtensor, collectives, data_parallel, resuming or a file."
        ),
    ] = None,
    drafts: Drafts = DRAFTS,
    json: JsonFile = None,
    matrix: MatrixFile = None,
) -> int:
    """Search for failures that nobody has reported, and write each as a draft repro.

    Exit status: 0 nothing new is worse, 1 something is, 2 bad usage, 3 an answer is missing.
    """
    check_writable(json)
    check_drafts(drafts)
    refuse_torch_on_pythonpath()
    loaded = find_matrix(matrix)
    families = choose_families(family or (loaded.explore or ExploreSettings()).families)
    repros = read_repros(with_bundled(paths or ()))
    sides = choose_sides(old, new, loaded, may_be_one=True)
    seed = search.new_seed() if seed is None else seed
    request = search.Request(families, repros, budget, seed, drafts, cases)
    found = search.explore(sides, request, ProgressBar())
    if found.trouble and not all(side.interpreter for side in sides):
        raise UsageError(found.trouble)
    write_output(json, as_json(found))
    old_side, new_side = (Side(name=side.name, torch=side.torch) for side in sides)
    checked = with_search(Checked(check="explore", old=old_side, new=new_side), found)
    policy = Policy("upgrade", found.old, (found.new,), loaded.accept)
    answer = gate([checked], policy, {}, interrupted=found.was_interrupted)
    print_answer(answer, (), None, verbose=True)
    return INTERRUPTED if found.was_interrupted else answer.status
