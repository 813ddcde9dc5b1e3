"""Make torch's own sample calls on both releases. This process is the old side, and judges."""

from __future__ import annotations

import gc
import itertools
import json
import os
import random
import time
from collections import Counter
from typing import Any, Callable

from ..channel import Channel
from .exchange import VERDICTS
from .server import Server


def main(descriptor: int) -> None:
    channel = Channel(descriptor)
    if request := channel.receive():
        os.chdir(request["folder"])
        with open(VERDICTS, "a", buffering=1) as verdicts:
            _sweep(request, lambda **line: print(json.dumps(line), file=verdicts))
        channel.send("swept")
    os._exit(0)


def _sweep(request: dict[str, Any], write: Callable[..., None]) -> None:
    """Write a line as each group begins and as it ends, and one for each call that differs."""
    new = Server(request["new"])
    gc.disable()  # torch imports faster without garbage collection.
    import torch

    from . import optimizer_samples, samples
    from .drafting import draft
    from .judging import judge
    from .running import prepare
    from .verdicts import on_both_sides

    groups = [*samples.groups(), *optimizer_samples.groups()]
    prepare()
    both, room = on_both_sides(new), request["cases"]
    deadline = time.monotonic() + request["seconds"]
    random.Random(request["seed"]).shuffle(groups)
    write(groups=len(groups))
    for name, cases in (each for each in groups if each[0] not in request["begun"]):
        if time.monotonic() > deadline or room == 0:
            break
        write(begun=name, left=deadline - time.monotonic())
        torch.manual_seed(request["seed"])
        kinds: Counter[str] = Counter()
        told: set[tuple[str, str, str, bool]] = set()
        for case in list(itertools.islice(cases(), room)):  # Running one would reset the seed.
            verdict = judge(case, both)
            kinds[verdict.kind] += 1
            # A NaN that has gone is no finding, so it must not stand for the call's other cases.
            key = case["call"], verdict.kind, verdict.why[:30], verdict.old == "nan"
            if verdict.differs and key not in told:
                told.add(key)
                body = draft(case, verdict, both)
                write(call=case["call"], code=case["code"], draft=body, **verdict._asdict())
        write(ended=name, kinds=kinds)
        room = room and room - sum(kinds.values())
