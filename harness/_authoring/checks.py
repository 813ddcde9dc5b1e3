"""The questions that `repro check` asks of a repro, each answered as a Remark."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import Literal, NamedTuple

from harness._authoring.draft import symptom_table
from harness._authoring.overlap import Overlap
from harness._authoring.redaction import Redactor
from harness._authoring.runner import STALL_SECONDS, ScriptRunner, tally
from harness._authoring.symptoms import TOO_WIDE, generic_match, is_placeholder, symptom_of_run
from harness._base.words import counted, first_few
from harness._catalogue.header import Header, Remedy
from harness._catalogue.repro import Repro
from harness._code.review import fires_on_its_own_script
from harness._launch.job import job_for
from harness._report.catalogue import describe_symptom
from harness._report.triggers import describe_trigger
from harness._rules.attempts import Attempt
from harness._rules.outcome import has_failed_or_stalled
from harness._rules.proof import attempts_at_rate

# A run is up to `attempts` attempts, as in `repro run`.
_WARM_RUNS = 10
_FRESH_RUNS = 2
_RUNS_IF_ONLY_FRESH = 4
_WARM_ATTEMPTS_OF_A_REMEDY = 3
_NAMES_LISTED = 8


class Remark(NamedTuple):
    level: Literal["ok", "note", "problem"]
    text: str
    details: Sequence[str] = ()
    attempt: Attempt | None = None  # The attempt whose logs explain the remark.


def repeat(runner: ScriptRunner, repro: Repro) -> list[list[Attempt]]:
    header, job = repro.header, job_for(repro.file.path, repro.header)
    if _has_no_symptom_yet(header):  # A hang would otherwise take the whole timeout.
        job = replace(job, is_decided=partial(has_failed_or_stalled, seconds=STALL_SECONDS))
    first, *rest = (
        [True] * _RUNS_IF_ONLY_FRESH
        if repro.needs_fresh
        else [False] * _WARM_RUNS + [True] * _FRESH_RUNS
    )
    runs = [runner.reproduce(job, header, fresh=first)]
    outcome = tally(runs[0]).outcome
    if outcome in ("skipped", "error"):
        return runs
    if outcome == "differs":  # Each run may take the whole timeout.
        rest = rest[-1:]
    return runs + runner.map(lambda fresh: runner.reproduce(job, header, fresh=fresh), rest[::-1])


def repeatability(runs: Sequence[list[Attempt]], header: Header, source: str) -> Remark:
    attempts = [attempt for run in runs for attempt in run]
    total = tally(attempts)
    wanted = "reproduces" if header.symptom or total.reproduces else "passes"
    ranks = {
        kind: [attempt for attempt in attempts if attempt.fresh == (kind == "fresh")]
        for kind in ("warm", "fresh")
    }
    hits = {kind: sum(a.outcome == wanted for a in made) for kind, made in ranks.items() if made}
    score = " and ".join(f"{hits[kind]} of {len(ranks[kind])} {kind}" for kind in hits)
    score = f"{wanted} in {score} attempts"
    example = next((attempt for attempt in attempts if attempt.outcome == wanted), None)
    misses = [run[-1] for run in runs if tally(run).outcome != wanted]
    if example and not misses:
        return Remark("ok", score, [example.reason])
    miss = next((attempt for attempt in misses if attempt.outcome != "passes"), misses[0])
    if example is None and miss.outcome == "refused":
        return Remark("problem", f"{score}: this torch refuses the code", [miss.reason], miss)
    if example is None and miss.outcome != "differs":
        return Remark("problem", f"{score}: it passes here", [miss.reason], miss)
    if example is None:
        how = "while its symptom is a TODO" if _has_no_symptom_yet(header) else "in another way"
        details = [miss.reason]
        if total.passes:
            share = f"{total.passes} of {len(attempts)}"
            details.append(f"It passed in {share}, so this may be chance.")
        details += _proposal(miss, header, source)
        return Remark("problem", f"{score}: it fails {how}", details, miss)
    rate = total.reproduces / total.attempts
    enough = max(attempts_at_rate(rate) if 0 < rate < 1 else 1, 2 * header.attempts)
    cure = [f"If it is a race, set attempts = {enough}, or make it certain with a gate or a loop."]
    if 0 in hits.values():
        cure.insert(0, "Warm and fresh ranks disagree. Fresh ones are real: set fresh = true.")
    details = [f"a miss: {miss.reason}", *cure]
    return Remark("problem", f"{score}, so a run can miss it", details, miss)


def _has_no_symptom_yet(header: Header) -> bool:
    return bool(header.symptom) and all(map(is_placeholder, header.symptom))


def _proposal(attempt: Attempt, header: Header, source: str) -> list[str]:
    """Return a symptom that holds for the attempt, as lines to paste into the header."""
    seen = symptom_of_run(attempt.observation, source, Redactor())
    if is_placeholder(seen):
        return []
    lines = ["Only if that is the failure meant, replace the header's symptom with:"]
    lines += [f"# {line}" for line in symptom_table(seen)]
    if match := generic_match(seen, "", header.ranks):
        lines.append(f"Then narrow it, since it also holds for {match}")
    return lines


def about_remedy(runner: ScriptRunner, repro: Repro, remedy: Remedy) -> Remark:
    header, job = repro.header, job_for(repro.file.path, repro.header, remedy)
    only_fresh = repro.needs_fresh
    # An uncured race needs as many attempts to show as in the repro itself.
    count = max(header.attempts, 1 if only_fresh else _WARM_ATTEMPTS_OF_A_REMEDY)
    attempts = runner.map(
        lambda fresh: runner.attempt(job, header, fresh=fresh), [True, *[only_fresh] * count]
    )
    passes = tally(attempts).passes
    score = f"remedy passes in {passes} of {len(attempts)} attempts: {remedy.summary}"
    if miss := next((attempt for attempt in attempts if attempt.outcome != "passes"), None):
        return Remark("problem", score, [miss.reason], miss)
    return Remark("ok", score)


def against_generic_failures(repro: Repro) -> list[Remark]:
    cure = "Narrow it with words of the message, or with 'at' and the name of a function."
    matches = [
        Remark("problem", f"{TOO_WIDE} {match}", [describe_symptom(symptom), cure])
        for symptom in repro.header.failures
        if (match := generic_match(symptom, repro.shown_path, repro.header.ranks))
    ]
    return matches or [Remark("ok", "the symptom holds for no peer error, timeout or wait")]


def about_triggers(repro: Repro) -> Iterator[Remark]:
    triggers = repro.header.trigger
    if triggers and fires_on_its_own_script(repro):
        yield Remark("ok", "a trigger fires on its own script")
    elif triggers:
        details = [f"not found: {describe_trigger(trigger)}" for trigger in triggers]
        yield Remark("problem", "no trigger fires on its own script", details)
    elif repro.header.symptom:
        yield Remark("note", "it declares no trigger, so --for will say that it may touch any code")


def against_other_repros(found: Overlap) -> Iterator[Remark]:
    for name, reason in sorted(found.overlapping.items()):
        details = [reason, "Narrow it or, if the two are one failure, keep one repro."]
        yield Remark("problem", f"the symptom also holds for the failure of {name}", details)
    for name in sorted(set(found.claiming) - set(found.overlapping)):
        yield Remark("note", f"the symptom of {name} holds for this failure, and may be too wide")
    if found.distinct:
        others = counted(len(found.distinct), "other repro")
        yield Remark("ok", f"the symptom does not hold for the failures of {others}, run here")
    reasons = {
        "ran, but did not reproduce on this torch": found.not_failing,
        "cannot run here": found.cannot_run,
        "not run in the time allowed (--all runs them)": found.out_of_time,
    }
    details = [
        f"{len(names)} {why}: {first_few(sorted(names), _NAMES_LISTED)}"
        for why, names in reasons.items()
        if names
    ]
    if found.ruled_out:
        details.append(
            f"{len(found.ruled_out)} not run, since by their header and code they fail in "
            "another way (--all runs them)"
        )
    if details:
        left = len(found.ruled_out) + sum(map(len, reasons.values()))
        yield Remark("note", f"not compared with {counted(left, 'other repro')}", details)
    elif not found.distinct and not found.overlapping:
        yield Remark("note", "there is no other repro here to compare it with")
