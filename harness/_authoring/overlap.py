"""Running other repros, to see whether a symptom holds for their failures too."""

import ast
import builtins
import contextlib
import re
from collections.abc import Sequence
from dataclasses import dataclass, field

from harness._authoring.runner import ScriptRunner
from harness._base.errors import Cancelled, HeaderError
from harness._catalogue.header import Header, Symptom
from harness._catalogue.repro import Repro, ReproFile
from harness._launch.job import job_for
from harness._rules.observation import Observation
from harness._rules.outcome import OBSERVED, holding_symptom

_WORD = re.compile(r"[A-Za-z_]{4,}")


@dataclass
class Overlap:
    """The names of the other repros. Each is in exactly one of the first six fields."""

    overlapping: dict[str, str] = field(default_factory=dict)  # With how each repro failed.
    distinct: list[str] = field(default_factory=list)
    ruled_out: list[str] = field(default_factory=list)
    not_failing: list[str] = field(default_factory=list)
    cannot_run: list[str] = field(default_factory=list)
    out_of_time: list[str] = field(default_factory=list)
    # The other repros whose symptom holds for this repro's failure.
    claiming: list[str] = field(default_factory=list)


def compare(
    runner: ScriptRunner,
    header: Header,
    failure: Observation,
    others: Sequence[ReproFile],
    *,
    seconds: float | None,
) -> Overlap:
    """Run the repros that could overlap, or all of them if `seconds` is None."""
    found = Overlap()
    candidates: dict[ReproFile, Repro] = {}
    for file in others:
        try:
            repro = file.read()
        except HeaderError:
            found.cannot_run.append(file.name)
            continue
        if claims := holding_symptom(failure, repro.header.symptom):
            found.claiming.append(file.name)
        if not (claims or seconds is None or could_overlap(header, repro)):
            found.ruled_out.append(file.name)
        elif runner.unmet_requirement(repro.header):
            found.cannot_run.append(file.name)
        else:
            candidates[file] = repro

    def run(file: ReproFile) -> None:
        repro = candidates[file]
        job = job_for(file.path, repro.header)
        try:
            last = runner.reproduce(job, repro.header, fresh=repro.needs_fresh)[-1]
        except Cancelled:
            found.out_of_time.append(file.name)
            return
        if last.outcome != "reproduces":
            ran = last.outcome in OBSERVED
            (found.not_failing if ran else found.cannot_run).append(file.name)
        elif holding_symptom(last.observation, header.symptom):
            found.overlapping[file.name] = last.reason
        else:
            found.distinct.append(file.name)

    def likeliest_first(file: ReproFile) -> tuple[bool, int, bool]:
        repro = candidates[file]
        shared = _words(header) & _words(repro.header)
        return file.name not in found.claiming, -len(shared), repro.needs_fresh

    with runner.for_at_most(seconds) if seconds else contextlib.nullcontext():
        runner.map(run, sorted(candidates, key=likeliest_first))
    return found


def could_overlap(header: Header, other: Repro) -> bool:
    """Return False if the other repro's header and code show that it fails in another way."""
    return any(
        _could_be(ours, theirs, other)
        for ours in header.symptom
        for theirs in other.header.symptom_parts
    ) or any(ours.prints and _is_in_code(ours.prints, other) for ours in header.symptom)


def _could_be(ours: Symptom, theirs: Symptom, other: Repro) -> bool:
    if not (ours.raises and theirs.raises):
        return bool(
            (ours.signal and ours.signal == theirs.signal)
            or (ours.exits is not None and ours.exits == theirs.exits)
            or (ours.hangs and theirs.hangs)
            or (ours.prints and theirs.prints)
        )
    if _are_unrelated(ours.raises, theirs.raises):
        return False
    # The message of a script's own assert can be found in the script, unlike torch's messages.
    if theirs.raises == "AssertionError" and theirs.match and _is_in_code(theirs.match, other):
        return not ours.match or _is_in_code(ours.match, other)
    return True


def _are_unrelated(ours: str, theirs: str) -> bool:
    first, second = (getattr(builtins, name, None) for name in (ours, theirs))
    if isinstance(first, type) and isinstance(second, type):
        return not issubclass(first, second) and not issubclass(second, first)
    # torch derives its classes from RuntimeError and the like, and none from AssertionError.
    return "AssertionError" in (ours, theirs)


def _is_in_code(pattern: str, repro: Repro) -> bool:
    values = (node.value for node in ast.walk(repro.tree) if isinstance(node, ast.Constant))
    return any(isinstance(value, str) and re.search(pattern, value) for value in values)


def _words(header: Header) -> set[str]:
    patterns = (
        pattern
        for part in header.symptom_parts
        for pattern in (part.match, part.at, part.hangs, part.prints)
    )
    return set(_WORD.findall(" ".join(filter(None, patterns)).lower()))
