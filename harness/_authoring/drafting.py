"""Drafting a repro from a report, or from a script's failed run."""

import re
import textwrap
from collections.abc import Mapping
from dataclasses import replace
from pathlib import PureWindowsPath

from harness._authoring import review
from harness._authoring.draft import Body, Draft, parsed
from harness._authoring.patterns import main_line
from harness._authoring.redaction import Redactor
from harness._authoring.source_edits import function_at
from harness._authoring.symptoms import cause_of, library_path, symptom_of, symptom_of_run
from harness._authoring.triggers import triggers_for
from harness._base.errors import UsageError
from harness._base.versions import without_label
from harness._base.words import COLOUR_CODE
from harness._logs.report import Cause, Report
from harness._rules.observation import Frame, Observation
from harness._rules.proof import attempts_at_rate

MAX_SCRIPT_CHARACTERS = 200_000
_MAX_TEXT_TO_LEARN_FROM = 500_000
_MAX_RANKS = 8
_MAX_ATTEMPTS = 200
_MAX_TITLE = 100
_MAX_FRAMES = 8
_MAX_QUOTED = 300
_QUOTE_WIDTH = 92
_MAX_VARIABLES = 50
_EXPLAIN = f"{review.TODO}: explain the cause here, and give the title in your own words."
# Only torch's own switches: any other could load code, or describes the reporter's machine.
_TORCH_VARIABLE = re.compile(r"((PY)?TORCH[A-Z\d]*|NCCL|GLOO|USE|CUDA(?=_LAUNCH))_[A-Z\d_]{1,60}")
_OF_THE_MACHINE = re.compile(r"TORCHELASTIC|IFNAME|HCA|_DIR|_FILE|_PATH|_HOME|PLUGIN|ARCH|_ID$")
_PLAIN_VALUE = re.compile(r"[\w.,:+=-]{1,100}", re.ASCII)
_FOLDERS = re.compile(r"(?<![\w.:/])(?:/[\w.@+~-]+)+/(?=[\w.])")


def redactor_for(report: Report, *, user: str = "", host: str = "") -> Redactor:
    if len(report.script or "") > MAX_SCRIPT_CHARACTERS:
        raise UsageError(f"the script is over {MAX_SCRIPT_CHARACTERS:,} characters; cut it down")
    cause = report.cause or Cause()
    texts = [
        *(f"{name}={value}" for name, value in report.env.items()),
        *(frame.file for frame in cause.stack),
        cause.message or "",
        report.text,
    ]
    log = "\n".join(texts)[:_MAX_TEXT_TO_LEARN_FROM]
    return Redactor(log, report.script or "", user=user, host=host)


def draft_from_report(report: Report, redactor: Redactor) -> Draft:
    body = Body.of(report.script, redactor)
    if not report.script:
        advice = "the code of the report, below, cannot run as it is; work it in above."
        body = Body.skeleton("\n".join(report.fragments), advice, redactor)
    rate = report.failure_rate
    spawns, cause = bool(review.starts_ranks(body.tree)), _as_a_parent_sees(report.cause, body)
    reported = report.world_size or _fewest_ranks(report)
    env = {**threads_for(body), **_portable(report.env, redactor)}
    on_torch = f" on torch {without_label(report.torch)}" if report.torch else ""
    with_ranks = f" with {report.world_size} ranks" if report.world_size else ""
    prose = [_EXPLAIN, f"Reported{on_torch}{with_ranks}{':' if report.cause else '.'}"]
    if report.cause:
        prose.append(_excerpt(report.cause, redactor))
    if names := ", ".join(sorted(set(report.env) - set(env))):
        prose.append(f"The report also sets {_quoted(names, redactor)}, left out of the header.")
    return Draft(
        title=_title(report.cause, redactor),
        symptom=symptom_of(cause, body.source, redactor, spawns=spawns),
        ranks=ranks_for(body, reported, libraries_may_join=bool(reported)),
        prose=prose,
        body=body,
        env=env,
        attempts=min(attempts_at_rate(rate), _MAX_ATTEMPTS) if rate else None,
        triggers=triggers_for(body.source, report.cause),
    )


def draft_from_run(
    observation: Observation, torch: str, ranks: int, body: Body, redactor: Redactor
) -> Draft:
    cause = cause_of(observation)
    return Draft(
        title=_title(cause, redactor),
        symptom=symptom_of_run(observation, body.source, redactor),
        ranks=ranks,
        prose=[_EXPLAIN, f"Seen on torch {without_label(torch)}:", _excerpt(cause, redactor)],
        body=body,
        env=threads_for(body),
        triggers=triggers_for(body.source, cause),
    )


def ranks_for(body: Body, world_size: int | None = None, *, libraries_may_join: bool) -> int:
    """Return how many ranks to start: 1 for a plain script, whose copies would race on files."""
    has_peers = review.needs_peers(body.tree) or (libraries_may_join and body.modules)
    if review.starts_ranks(body.tree) or not has_peers:
        return 1
    return min(max(world_size or 0, review.mesh_size(body.tree) or 0) or 2, _MAX_RANKS)


def threads_for(body: Body) -> dict[str, str]:
    """Return the `env` that lets a script use several threads, if the script forks."""
    # A repro gets one thread by default, which hides the deadlocks of a fork after OpenMP starts.
    return {"OMP_NUM_THREADS": "2"} if review.forks_workers(body.tree) else {}


def _as_a_parent_sees(cause: Cause | None, body: Body) -> Cause | None:
    """Move a hang to where the script waits for its children, whose stacks a run does not see."""
    if not (cause and cause.hang) or any(frame.function == "<module>" for frame in cause.stack):
        return cause
    tree = parsed(body.source) or body.tree  # The lines of `body.tree` count a docstring too.
    waits = review.waits_for_children(tree)
    if len(waits) != 1:
        return cause
    line = waits[0].lineno
    source = body.source.split("\n")[line - 1]
    return replace(cause, stack=(Frame("script.py", line, function_at(tree, line), source),))


def _fewest_ranks(report: Report) -> int | None:
    named = [*((report.cause or Cause()).ranks or ()), *(report.collateral_ranks or ())]
    return max(2, max(named) + 1) if named else None


def _portable(env: Mapping[str, str], redactor: Redactor) -> dict[str, str]:
    return {
        name: value
        for name, value in list(env.items())[:_MAX_VARIABLES]
        if _TORCH_VARIABLE.fullmatch(name)
        and not _OF_THE_MACHINE.search(name)
        and _PLAIN_VALUE.fullmatch(value)
        and not redactor.spans(f"{name}={value}")
    }


def _title(cause: Cause | None, redactor: Redactor) -> str:
    is_known = cause and not cause.secondhand and (cause.type or cause.signal)
    what = _what(cause, redactor) if cause and is_known else ""
    opening = re.split(r"(?<=[a-z]{3})\. |: \[|: tensor\(", what)[0]
    title = textwrap.shorten(opening, _MAX_TITLE, placeholder="...")
    return title or f"{review.TODO}: say in one line what goes wrong"


def _excerpt(cause: Cause, redactor: Redactor) -> str:
    lines = [_frame(frame, redactor) for frame in cause.stack[-_MAX_FRAMES:]]
    victim = "As a victim saw it: " if cause.secondhand else ""
    lines += textwrap.wrap(victim + _what(cause, redactor), _QUOTE_WIDTH)
    return "\n".join(f"    {line}" for line in lines)


def _what(cause: Cause, redactor: Redactor) -> str:
    how = cause.type or cause.signal or (cause.status and f"Exit status {cause.status}")
    words = [how or ("A hang" if cause.hang else "A failure"), main_line(cause.message or "")]
    return _quoted(": ".join(filter(None, words)), redactor)


def _frame(frame: Frame, redactor: Redactor) -> str:
    file = library_path(frame.file) or PureWindowsPath(frame.file).name  # Splits at \ and at /.
    return _quoted(f"{file}:{frame.line} in {frame.function or '?'}", redactor)[:_QUOTE_WIDTH]


def _quoted(text: str, redactor: Redactor) -> str:
    """Redact and shorten text. Drop folders, which often name people and projects."""
    plain = _FOLDERS.sub(".../", redactor.text(COLOUR_CODE.sub("", text)[: 4 * _MAX_QUOTED]))
    return textwrap.shorten(plain, _MAX_QUOTED, placeholder="...")
