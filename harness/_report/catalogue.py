"""A repro as its header and the ledger describe it, for `repro show`."""

import ast
import itertools
import shlex
from collections import defaultdict
from collections.abc import Iterator

from packaging.version import Version

from harness._base.syntax import last_word
from harness._base.versions import release_of
from harness._base.words import counted
from harness._catalogue.header import Header, Remedy, Symptom
from harness._catalogue.repro import SPAWNERS, Repro
from harness._report.triggers import describe_trigger
from harness._rules.outcome import OBSERVED
from harness._rules.records import Record, Records


def outcome_spans(records: Records, platform: str) -> list[tuple[str, list[str]]]:
    """Group neighbouring environments that have the same outcome."""
    words = {
        name: "stale" if records.is_stale(record) else record.outcome
        for name, record in records.on(platform).items()
    }
    return [(word, list(names)) for word, names in itertools.groupby(words, words.__getitem__)]


def was_run(records: Records) -> bool:
    return not _outcomes_ever(records).isdisjoint(OBSERVED)


def never_reproduced(repro: Repro, records: Records) -> str | None:
    """Return a remark if a repro has been run, and no record of it shows its symptom."""
    if not repro.header.symptom or not was_run(records) or "reproduces" in _outcomes_ever(records):
        return None
    if repro.header.handoff and not records.handoffs:
        return "Not reproduced within one release. The ledger has no runs across two releases."
    return "Never reproduced: it has been run, but no record shows its symptom."


def _outcomes_ever(records: Records) -> set[str]:
    ledgers = (*records.platforms.values(), *records.handoffs.values())
    everywhere = (record for each in ledgers for record in each.values())
    return {each.outcome for record in everywhere for each in (record, *record.earlier)}


def describe_symptom(symptom: Symptom) -> str:
    who = {"any": "a rank", "all": "every rank"}.get(str(symptom.rank), f"rank {symptom.rank}")
    what = (
        (symptom.raises and f"raises {symptom.raises}")
        or (symptom.signal and f"dies of {symptom.signal}")
        or (symptom.hangs and f"hangs at /{symptom.hangs}/")
        or (symptom.prints and f"prints /{symptom.prints}/")
        or f"exits with status {symptom.exits}"
    )
    words = [who, what]
    words += [f"/{symptom.match}/"] if symptom.match else []
    words += [f"at /{symptom.at}/"] if symptom.at else []
    words += ["after the last line"] if symptom.phase == "exit" else []
    return ", and ".join([" ".join(words), *map(describe_symptom, symptom.also)])


def command_by_hand(repro: Repro, remedy: Remedy | None = None) -> str:
    header = repro.header
    env = {**header.env, **(remedy.env if remedy else {})}
    variables = ["env", *(f"{name}={value}" for name, value in env.items())] if env else []
    torchrun = ["torchrun", "--nproc-per-node", str(header.ranks)]
    launcher = ["python"] if spawns_its_own_ranks(repro) else torchrun
    return shlex.join([*variables, *launcher, repro.shown_path, *(remedy.args if remedy else ())])


def spawns_its_own_ranks(repro: Repro) -> bool:
    """Tell whether a repro must run as `python file.py`, since it can hang under torchrun."""
    names = set(map(last_word, ast.walk(repro.tree)))
    # A script that joins a group itself needs torchrun's variables, whatever else it starts.
    runs_a_command = "subprocess" in names and "init_process_group" not in names
    return repro.header.ranks == 1 and (runs_a_command or bool(names & SPAWNERS))


def what_it_needs(header: Header) -> list[str]:
    """List all that a repro needs beyond a plain torch. Lacking any of these gives a skip."""
    needs = header.needs
    needed = [
        counted(needs.gpus, "GPU") if needs.gpus else None,
        *(each for each in header.dependencies if each not in ("torch", "numpy")),
        *(f"the module {module}" for module in needs.modules),
        *(f"the program {program}" for program in needs.programs),
        f"an {needs.machine} machine" if needs.machine else None,
        f"Python {header.requires_python}" if header.requires_python else None,
    ]
    return list(filter(None, needed))


def _across_releases(records: Records) -> Iterator[str]:
    for platform, handoffs in records.handoffs.items():
        by_outcome = defaultdict(list)
        for name, record in sorted(handoffs.items(), key=lambda entry: _by_age(entry[1])):
            by_outcome["stale" if records.is_stale(record) else record.outcome].append(name)
        yield f"\nWritten on one release and read on another, on {platform}"
        for word in sorted(by_outcome, key=lambda word: word == "passes"):
            yield f"  {word:<11} {', '.join(by_outcome[word])}"


def _by_age(record: Record) -> tuple[Version, Version]:
    return release_of(record.written_by or "0"), record.release


def describe_repro(repro: Repro, records: Records) -> Iterator[str]:
    header = repro.header
    yield f"{repro.name}: {header.title}"
    yield f"{header.kind}, {header.fidelity}" + "".join(f", {tag}" for tag in header.tags)
    if header.reach:
        yield f"Reach: {header.reach} teams"
    if header.source:
        yield f"Source: {header.source}"
    if repro.cause:
        yield f"\n{repro.cause}"
    if header.trigger:
        yield "\nYou are affected if"
        yield "  " + "\n  or ".join(map(describe_trigger, header.trigger))
    yield "\nSymptom"
    yield from (f"  {describe_symptom(symptom)}" for symptom in header.symptom)
    if not header.symptom:
        yield "  any failure (a canary)"
    if header.refusal:
        yield "\nRefused when"
        yield from (f"  {describe_symptom(refusal)}" for refusal in header.refusal)
    for platform in records.platforms:
        yield f"\nOutcomes {'within one release, ' if header.handoff else ''}on {platform}"
        for outcome, names in outcome_spans(records, platform):
            yield f"  {outcome:<11} {', '.join(names)}"
    yield from _across_releases(records)
    if not was_run(records):
        why = "has it only as skipped" if records.platforms else "has no record of it"
        yield f"\nNot run: the ledger {why}."
    if remark := never_reproduced(repro, records):
        yield f"\n{remark}"
    yield f"\nRun it by hand\n  {command_by_hand(repro)}"
    valid = {name: r for each in records.platforms for name, r in records.valid_on(each).items()}
    across = (pair for each in records.handoffs.values() for pair in each.items())
    valid |= {name: record for name, record in across if not records.is_stale(record)}
    for remedy in header.remedy:
        passed = [name for name, r in valid.items() if r.remedies.get(remedy.key) == "passes"]
        yield f"\nRemedy: {remedy.summary}\n  {command_by_hand(repro, remedy)}"
        yield f"  seen to pass on {', '.join(passed)}" if passed else "  not yet seen to pass"
