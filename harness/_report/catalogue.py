"""A repro as its header and the ledger describe it, for `repro show`."""

import ast
import itertools
import shlex
from collections.abc import Iterator, Mapping

from harness._catalogue.discovery import ReproFile, Script, shown
from harness._catalogue.header import Remedy, Symptom
from harness._store.ledger_file import Record, Records


def records_of(
    repro: str, ledger: Mapping[str, Mapping[str, Records]]
) -> dict[str, dict[str, Record]]:
    """By platform, then by environment from the oldest release."""
    found = {
        platform: dict(
            sorted(
                (
                    (name, records[repro])
                    for name, records in environments.items()
                    if repro in records
                ),
                key=lambda entry: entry[1].release,
            )
        )
        for platform, environments in ledger.items()
    }
    return {platform: records for platform, records in found.items() if records}


def outcome_spans(records: Mapping[str, Record], fingerprint: str) -> list[tuple[str, list[str]]]:
    """Neighbouring environments with the same outcome, together."""

    def outcome(name: str) -> str:
        return records[name].outcome if records[name].fingerprint == fingerprint else "stale"

    return [(word, list(names)) for word, names in itertools.groupby(records, outcome)]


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


def command_by_hand(path: str, script: Script, remedy: Remedy | None = None) -> str:
    header = script.header
    env = {**header.env, **(remedy.env if remedy else {})}
    variables = ["env", *(f"{name}={value}" for name, value in env.items())] if env else []
    torchrun = ["torchrun", "--nproc-per-node", str(header.ranks)]
    launcher = ["python"] if spawns_its_own_ranks(script) else torchrun
    return shlex.join([*variables, *launcher, path, *(remedy.args if remedy else ())])


def spawns_its_own_ranks(script: Script) -> bool:
    """Such a script runs as `python file.py`, and can hang under torchrun."""
    names = {getattr(node, "attr", getattr(node, "id", None)) for node in ast.walk(script.tree)}
    launchers = {"spawn", "start_processes", "Process", "elastic_launch"}
    if "init_process_group" not in names:  # Or it needs torchrun's variables itself.
        launchers.add("subprocess")
    return script.header.ranks == 1 and bool(names & launchers)


def show(file: ReproFile, ledger: Mapping[str, Mapping[str, Records]]) -> Iterator[str]:
    script = file.read()
    header, path = script.header, shown(file.path)
    yield f"{file.name}: {header.title}"
    yield f"{header.kind}, {header.fidelity}" + "".join(f", {tag}" for tag in header.tags)
    if header.source:
        yield f"Source: {header.source}"
    if cause := ast.get_docstring(script.tree):
        yield f"\n{cause}"
    yield "\nSymptom"
    yield from (f"  {describe_symptom(symptom)}" for symptom in header.symptom)
    if not header.symptom:
        yield "  any failure (a canary)"
    platforms = records_of(file.name, ledger)
    for platform, records in platforms.items():
        yield f"\nOutcomes on {platform}"
        for outcome, names in outcome_spans(records, script.fingerprint):
            yield f"  {outcome:<11} {', '.join(names)}"
    if not platforms:
        yield "\nNot run: the ledger has no record of it."
    yield f"\nRun it by hand\n  {command_by_hand(path, script)}"
    valid = {
        name: record
        for records in platforms.values()
        for name, record in records.items()
        if record.fingerprint == script.fingerprint
    }
    for remedy in header.remedy:
        passed = [name for name, r in valid.items() if r.remedies.get(remedy.key) == "passes"]
        yield f"\nRemedy: {remedy.summary}\n  {command_by_hand(path, script, remedy)}"
        yield f"  seen to pass on {', '.join(passed)}" if passed else "  not yet seen to pass"
