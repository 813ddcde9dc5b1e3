"""Does the log of each repro that fails loudly match that repro among the first three?

`nox -s bench -- parity` makes the logs. Each is tried as it is, and with the repro's name taken
out, since nobody's own script has that name.
"""

import tempfile
from collections import Counter
from pathlib import Path

from devtools.environments import PROJECT
from harness._catalogue.discovery import find_repros
from harness._catalogue.repro import ReproFile
from harness._logs.reader import read_report
from harness._match.evidence import Confidence
from harness._match.matches import Match, find_matches

AMONG_THE_FIRST = 3


def matches_of(text: str, files: list[ReproFile]) -> list[Match]:
    with tempfile.NamedTemporaryFile("w", encoding="utf-8") as log:
        print(text, file=log, flush=True)
        return find_matches(read_report([Path(log.name)]), files).found


def is_loud(file: ReproFile, text: str) -> bool:
    """Tell whether the log can show the failure. A hang leaves no trace in it."""
    parts = file.read_header().symptom_parts
    return bool(text.strip()) and not all(part.hangs for part in parts)


def all_match(logs: Path) -> bool:
    """Match each ENVIRONMENT/AREA/NAME.log below a folder, and print the place of its repro."""
    files = find_repros([PROJECT / "repros"])
    places: Counter[str] = Counter()
    covered, failed = set(), 0
    for file in files:
        for log in sorted(logs.glob(f"*/{file.name}.log")):
            text = log.read_text(encoding="utf-8")
            if not is_loud(file, text):
                continue
            covered.add(file.name)
            blanked = text.replace(f"{file.name}.py", "train.py").replace(
                file.path.name, "train.py"
            )
            for found in (matches_of(text, files), matches_of(blanked, files)):
                names = [match.file.name for match in found]
                place = names.index(file.name) + 1 if file.name in names else None
                sure = [m.file.name for m in found if m.evidence.confidence is Confidence.HIGH]
                wrong = [name for name in sure if name != file.name]
                failed += place is None or place > AMONG_THE_FIRST or bool(wrong)
            places[f"place {place}"] += 1
            own = found[place - 1].evidence.confidence if place else "not matched"
            others = f"; wrongly confident of {', '.join(wrong)}" if wrong else ""
            print(f"{log.relative_to(logs)}: place {place}, {own}{others}", flush=True)
    counts = ", ".join(f"{count} in {place}" for place, count in sorted(places.items()))
    print(f"{places.total()} logs of {len(covered)} repros: {counts}; {failed} failed")
    return bool(covered) and not failed
