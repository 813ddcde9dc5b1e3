"""What the page's scripts read."""

import json
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any, get_args

from jinja2.utils import htmlsafe_json_dumps

from harness._base.terminal import printable
from harness._catalogue.header import Header
from harness._report.catalogue import describe_symptom, what_it_needs
from harness._report.excerpts import clipped, log_of
from harness._report.grid import Grid, Row
from harness._report.headline import UNSEEN
from harness._report.overview import Overview
from harness._report.strips import flips, is_unsteady
from harness._report.text import remedy_lines
from harness._rules.answer import Answer
from harness._rules.attempts import RankSummary
from harness._rules.cells import NO_ANSWER_STATES, Cell, effects_between
from harness._rules.effect import Effect, is_listed
from harness._rules.finding import Finding, Site
from harness._rules.outcome import FAILURES
from harness._rules.result import Result, place_by_reach
from harness._store.history import started

Data = dict[str, Any]

_ROOM_FOR_EVIDENCE = 8 << 20
_ROOM_FOR_ONE_CELL = 512 << 10
_CELLS_WITH_EVIDENCE = 2000
_MAX_PROSE = 2000
_ROOM_FOR_SCRIPTS, _MAX_SCRIPT = 4 << 20, 20_000
_LETTERS = {effect: "x" if effect == "refused" else effect[0] for effect in get_args(Effect)}


def grids_as_data(overview: Overview) -> Data:
    # Most cells are alike, so each holds an index into the distinct ones.
    distinct: dict[str, int] = {}
    grids = [_grid(overview, grid, distinct) for grid in overview.grids]
    return {
        "current": overview.current,
        "target": max(overview.answer.upgrades, default=None) if overview.answer else None,
        "run": overview.folder and printable(overview.folder.name),
        "period": overview.period,
        "nights": [
            {
                "when": f"{started(each.run):%Y-%m-%d %H:%M}",
                "builds": {e.name: clipped(e.torch) for e in each.environments if e.torch},
            }
            for each in overview.past
        ],
        "grids": grids,
        "cells": list(map(json.loads, distinct)),
    }


def _grid(overview: Overview, grid: Grid, distinct: dict[str, int]) -> Data:
    rows = []
    for row in grid.rows:
        sides = (overview.reruns.side(grid, row, at) for at in range(len(row.cells)))
        cells = (
            json.dumps(_cell(cell, row) | {"side": list(map(printable, side))})
            for cell, side in zip(row.cells, sides, strict=True)
        )
        indexes = [distinct.setdefault(cell, len(distinct)) for cell in cells]
        rows.append(_row(overview, grid, row) | {"cells": indexes})
    columns = [
        {
            "name": clipped(column.name),
            "torch": column.torch,
            "handoff": column.handoff and [grid.places[name] for name in column.handoff],
            "is_charted": grid.is_charted(column),
            "states": column.states,
            "reproducing": column.reproducing,
            "answered": column.answered,
        }
        for column in grid.columns
    ]
    return {"platform": clipped(grid.platform), "columns": columns, "rows": rows}


def _row(overview: Overview, grid: Grid, row: Row) -> Data:
    header, strips, rerun = _header(row), row.strips, overview.reruns.end(row)
    # Of equally steady environments, the newest is shown.
    least_steady = max(
        (index for index, strip in enumerate(strips) if strip),
        key=lambda index: (is_unsteady(strips[index]), flips(strips[index]), index),
        default=None,
    )
    handoffs = {(grid.places[w], grid.places[r]): each for (w, r), each in row.handoffs.items()}
    kind = header.kind if header else None
    letters = {e: _LETTERS[e if is_listed(e, kind) else "passes"] for e in _LETTERS}
    return {
        "name": printable(row.name),
        "symptoms": [clipped(describe_symptom(s)) for s in header.symptom] if header else [],
        "patterns": list(_patterns(header)) if header else [],
        "needs": list(map(clipped, what_it_needs(header))) if header else [],
        "reach": place_by_reach(header.reach if header else None),
        "is_handoff": bool(header and header.handoff),
        "handoffs": [[*pair, outcome] for pair, outcome in handoffs.items()],
        "title": clipped(row.title),
        "cause": clipped((row.repro and row.repro.cause) or "", _MAX_PROSE),
        "labels": [*map(clipped, (header.kind, header.fidelity, *header.tags))] if header else [],
        "source": header and clipped(header.source or ""),
        "remedies": [
            {"summary": clipped(remedy.summary), "how": clipped(remedy.key)}
            for remedy in (header.remedy if header else ())
        ],
        "rerun": rerun and printable(rerun),
        # For each column that an upgrade starts from, a letter for each that it leads to.
        "effects": [
            "".join(map(letters.__getitem__, each)) for each in effects_between(row.cells, handoffs)
        ],
        "strips": strips,
        "least_steady": least_steady,
        "unsteady": [index for index, strip in enumerate(strips) if is_unsteady(strip)],
    }


def _patterns(header: Header) -> Iterator[str]:
    """Yield the regular expressions that an error line of a repro fits."""
    for part in (part for symptom in (*header.symptom, *header.refusal) for part in symptom.parts):
        yield from filter(None, (part.match, part.prints))


def _header(row: Row) -> Header | None:
    return row.repro.header if row.repro and not row.repro.invalid else None


def _cell(cell: Cell | None, row: Row) -> Data:
    if cell is None:
        return {"state": "not run"}
    header = _header(row)
    return {
        "state": cell.state,
        "outcome": cell.outcome,
        "torch": cell.torch,
        "stand_in": cell.stand_in and clipped(cell.stand_in),
        "hits": cell.hits,
        "attempts": cell.attempts,
        "remedies": [cell.remedies.get(remedy.key) for remedy in header.remedy] if header else [],
        "answered": cell.state not in NO_ANSWER_STATES,
        "fails": cell.outcome in FAILURES and cell.state != "stale",
        "lacks": clipped(cell.result.reason) if cell.result and cell.state == "skipped" else None,
        "measured": cell.result is not None,
        "news": cell.result and cell.result.news,
    }


def lines_by_file(answer: Answer | None) -> dict[str, list[tuple[Site, Finding]]]:
    """Return the lines of the team's code that break or may. Files that surely break are first."""
    lines = {
        (site, each.environment, each.summary): each
        for each in (answer.findings if answer else ())
        if each.standing not in UNSEEN and (each.effect == "breaks" or each.standing == "doubt")
        for site in each.sites
    }
    files = defaultdict(list)
    for key, each in sorted(lines.items(), key=lambda line: (line[1].standing != "fails", line[0])):
        files[key[0].file].append((key[0], each))
    return files


def scripts_of(overview: Overview) -> list[tuple[str, str]]:
    """Return the name and text of each repro, for as many as there is room for."""
    scripts, room = [], _ROOM_FOR_SCRIPTS
    for row in overview.grids[0].rows:
        if row.repro and row.repro.source and room > 0:
            text = clipped(row.repro.source.expandtabs(4), _MAX_SCRIPT)
            scripts.append((printable(row.name), text))
            room -= len(htmlsafe_json_dumps(text))
    return scripts


def evidence_of(overview: Overview) -> list[Data]:
    """Return diagnoses, stacks and logs for as many results as there is room for."""
    found: list[Data] = []
    room = _ROOM_FOR_EVIDENCE
    for result in overview.by_urgency()[:_CELLS_WITH_EVIDENCE]:
        assert overview.folder
        evidence = _evidence(overview.folder, result)
        room -= len(htmlsafe_json_dumps(evidence))
        if room < 0:
            break
        found.append(evidence)
    return found


def _evidence(folder: Path, result: Result) -> Data:
    suspects = result.diagnosis.suspects if result.diagnosis else ()
    ranks, room = [], _ROOM_FOR_ONE_CELL
    for rank in sorted(result.ranks, key=lambda rank: rank.rank not in suspects):
        described: Data = {"rank": rank.rank, "end": _end(rank), "suspect": rank.rank in suspects}
        if room > 0:
            described |= {
                "raised": [clipped(f"{e.type}: {e.message}", _MAX_PROSE) for e in rank.exceptions],
                "stack": list(map(clipped, rank.stack)),
                "log": log_of(folder, result, rank),
            }
            room -= len(htmlsafe_json_dumps(described))
        ranks.append(described)
    details = [*(result.diagnosis.details if result.diagnosis else ()), *result.notes]
    return {
        "repro": printable(result.repro),
        "environment": clipped(result.environment),
        "change": result.change_reason and clipped(result.change_reason),
        "reason": clipped(result.reason, _MAX_PROSE),
        "details": list(map(clipped, details)),
        "remedies": list(map(clipped, remedy_lines(result))),
        "ranks": ranks,
    }


def _end(rank: RankSummary) -> str:
    how = rank.signal or (f"status {rank.status}" if rank.end == "exited" else None)
    return clipped(f"{rank.end}, {how}") if how else rank.end
