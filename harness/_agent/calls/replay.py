"""Make a recording's calls on both releases. This process is the old side, and judges."""

from __future__ import annotations

import gc
import os

from ..channel import Channel
from .server import Server


def main(descriptor: int) -> None:
    channel = Channel(descriptor)
    if request := channel.receive():
        os.chdir(request["folder"])
        new = Server(request["new"])
        gc.disable()  # torch imports faster without garbage collection.
        from .running import prepare
        from .verdicts import on_both_sides, write_verdicts

        prepare()
        write_verdicts(on_both_sides(new))
        channel.send("replayed")
    os._exit(0)
