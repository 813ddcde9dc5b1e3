"""Reading what the processes of a team's job write while it runs."""

import json
import math
import os
from array import array
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, get_args

from harness._jobs.rules.runs import Kind, Process, Read, SideError, Sketch
from harness._launch import stacks
from harness._rules.observation import Collective


class EventReader:
    def __init__(self, folder: Path, cleaned: Callable[[str], str] = str) -> None:
        self._folder, self._cleaned = folder, cleaned
        self._offsets: dict[str, int] = {}
        self._processes: dict[str, Process] = {}

    @property
    def processes(self) -> list[Process]:
        """Return the processes that imported torch, and their forks that worked or failed."""
        return [
            each
            for each in self._processes.values()
            if each.torch or each.programs or each.side_errors or each.has_other_threads
        ]

    def read(self) -> bool:
        """Take in the lines that are new and whole, and tell whether there were any."""
        is_new = False
        for name in os.listdir(self._folder):
            with open(self._folder / name, "rb") as file:
                file.seek(self._offsets.setdefault(name, 0))
                for line in (line for line in file if line.endswith(b"\n")):
                    self._offsets[name] += len(line)
                    host, _, pid = name.rpartition("-")
                    process = self._processes.setdefault(name, Process(host, int(pid)))
                    _take(process, json.loads(self._cleaned(line.decode())))
                    is_new = True
        return is_new


def _take(process: Process, event: dict[str, Any]) -> None:
    match event["event"]:
        case "torch":
            process.torch, process.python = event["version"], event["python"]
            process.rank = event["rank"]
        case "streams":
            process.streams = {**process.streams, **event["streams"]}
        case "drew":
            process.drew.add(event["name"])
        case "read":
            process.reads.append(Read(event["path"], event["written"], event["by_torch"]))
        case "rank":
            process.rank, process.born = event["rank"], event["born"]
            process.first_step_at = event["time"]
        case "optimizer":
            process.names[event["optimizer"]] = event["names"]
        case "step":
            process.steps += 1
            process.position = None
            process.step_seconds += [event["seconds"]] if event["seconds"] else []
            if event["host_memory"]:
                process.host_memory = event["host_memory"]
                # Some trainers reset the peak in every step.
                peak = max(process.device_memory or 0, event["device_memory"] or 0)
                process.device_memory = peak or None
        case "16 bits":
            process.is_16_bit |= event["in_training"]
            process.evaluates_in_16_bits = True
        case "group":
            process.group_ranks.add((event["rank"], event["world_size"]))
        case "devices":
            process.backends = event["backends"]
        case "output":
            process.first_output_at = process.first_output_at or event["time"]
            process.rank = process.rank if process.steps else event["rank"]
            for path, sketch in event["sketches"].items():
                process.outputs.setdefault((event["model"], path), {})[event["call"]] = sketch
        case "other threads":
            process.has_other_threads = True
        case "side error":
            raised = stacks.raised_from(event["raised"])
            process.side_errors.append(SideError(event["where"], raised, process.was_stopped))
        case "update":
            for kind, part, sketch in _sketches(event):
                steps = process.sketches.setdefault((event["optimizer"], kind, part), {})
                steps[event["step"]] = array("d", sketch)  # A third of a list's size.
        case "stopped":
            process.was_stopped, process.lengths = True, event["lengths"]
            process.stopped_after = event["count"], event["unit"]
        case "held":
            process.is_held = True
        case "program":
            process.programs.add(event["name"])
        case "ended":
            process.has_ended, process.ended_at = True, event["time"]
            process.host_memory = process.host_memory or event["host_memory"]
            if raised := event["raised"]:
                process.raised = stacks.raised_from(raised)
        case "began":
            process.parent, process.born = event["parent"], event["time"]
        case "joined":
            process.has_joined, process.rank = True, event["rank"]
        case "position":
            process.position = stacks.position_from(event)
        case "stack":
            process.stack = stacks.with_source(event["stack"])
        case "collectives":
            process.collectives = tuple(Collective(**each) for each in event["collectives"])
        case "fault":
            process.fault = process.fault or event["trace"]


def _sketches(update: dict[str, Any]) -> Iterator[tuple[Kind, str, Sketch]]:
    for kind in get_args(Kind):
        found = update.get(kind, ())
        if kind == "rates":
            yield from ((kind, str(group), (abs(rate), rate)) for group, rate in enumerate(found))
        elif kind == "updates":
            for part, (*lengths, rounding) in dict(found).items():
                yield from (("updates", part, lengths), ("roundings", part, [rounding]))
        elif isinstance(found, dict):
            yield from ((kind, part, sketch) for part, sketch in found.items())
        elif found:
            yield kind, "", (math.hypot(*found), *found)
