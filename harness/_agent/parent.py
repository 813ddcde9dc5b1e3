"""A warm parent: it imports torch once, then forks a keeper and a rank for each request."""

from __future__ import annotations

import array
import gc
import importlib
import os
import signal
import socket
import sys
import traceback
import weakref
from typing import NoReturn

from . import keeper, rank
from .channel import Channel


def main(descriptor: int) -> None:
    requests = Channel(descriptor)
    # Importing makes little garbage, and collecting while it goes on costs a fifth of the time.
    gc.disable()
    given = dict(os.environ)
    importlib.import_module("torch")
    set_by_torch = dict(os.environ.items() - given.items())
    # DDP and the optimizers import dynamo lazily, at the same cost as torch itself.
    importlib.import_module("torch._dynamo")
    # The finalizers unregister torch's operators one by one, which would cost more than the repro.
    for finalizer in weakref.finalize._registry:  # type: ignore[attr-defined]
        finalizer.atexit = False
    gc.freeze()  # Or each child's collections would copy the whole heap.
    gc.enable()
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)
    requests.send("ready")
    while descriptors := _next_request(requests.socket):
        if os.fork() == 0:
            requests.socket.close()
            _become_rank(set_by_torch, *descriptors)
        for received in descriptors:
            os.close(received)
    os._exit(0)


def _next_request(requests: socket.socket) -> list[int]:
    descriptors = array.array("i")
    _, ancillary, _, _ = requests.recvmsg(1, socket.CMSG_SPACE(4 * descriptors.itemsize))
    for _, _, data in ancillary:
        descriptors.frombytes(data)
    return list(descriptors)


def _become_rank(
    set_by_torch: dict[str, str], keeper_socket: int, rank_socket: int, stdout: int, stderr: int
) -> NoReturn:
    try:
        signal.signal(signal.SIGCHLD, signal.SIG_DFL)
        keeper.fork_below_keeper(Channel(keeper_socket), [rank_socket, stdout, stderr])
        for descriptor, standard in ((stdout, 1), (stderr, 2)):
            os.dup2(descriptor, standard)
            os.close(descriptor)
        channel = Channel(rank_socket)
        request = channel.receive()
        if request is not None:
            _reset_after_fork({**request["env"], **set_by_torch}, request["cwd"])
            rank.run_warm(channel, request)
    except BaseException:
        traceback.print_exc()
    finally:
        os._exit(1)


def _reset_after_fork(env: dict[str, str], cwd: str) -> None:
    """Give a fork its own variables, folder and seeds, as a new interpreter would have."""
    os.environ.clear()
    os.environ.update(env)
    os.chdir(cwd)
    importlib.import_module("tempfile").tempdir = None  # type: ignore[attr-defined]
    torch = sys.modules["torch"]
    # `random` reseeds itself on fork.
    torch.default_generator.seed()
    if "numpy.random" in sys.modules:
        sys.modules["numpy.random"].seed()
    if torch.distributed.is_available():
        torch.distributed.set_debug_level_from_env()
