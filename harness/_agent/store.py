"""torch's stores: on loopback only, and the attempt's own up before a peer connects.

Left alone, rank 0 listens on every interface, and a peer that comes first loses up to a second
in back-off. So when the script asks for the store, rank 0 first starts a multi-tenant server
that torch then shares. Like the store of torchrun's agent, it outlives the process group.
"""

from __future__ import annotations

import contextlib
import functools
import inspect
import os
import socket
import sys
import threading
import time
from typing import Any, Iterator

from . import linux

LOOPBACK = "127.0.0.1"
_THIS_HOST = (LOOPBACK, "localhost", "::1")
# After this a peer goes on into torch, where a rank 0 that never comes shows as it really would.
_WAIT_SECONDS = 0.5
_servers: list[Any] = []


def bound_socket(port: int) -> socket.socket:
    """Bind without listening: the kernel then gives the port only to those who ask by number."""
    bound = socket.socket()
    try:
        bound.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        bound.bind((LOOPBACK, port))
    except OSError:
        bound.close()
        raise
    return bound


def keep_on_loopback(distributed: Any) -> None:
    """Confine each store that is served for localhost. torch would listen on every interface."""
    if not hasattr(distributed, "TCPStore"):
        return
    construct = distributed.TCPStore.__init__

    @functools.wraps(construct)
    def construct_confined(store: Any, *args: Any, **kwargs: Any) -> None:
        asked = {**dict(zip(("host_name", "port", "world_size", "is_master"), args)), **kwargs}
        is_local = asked.get("is_master") and asked.get("host_name") in _THIS_HOST
        with _confining(asked.get("port")) if is_local else contextlib.nullcontext():
            construct(store, *args, **kwargs)

    distributed.TCPStore.__init__ = construct_confined


@contextlib.contextmanager
def _confining(port: int | None) -> Iterator[None]:
    """Tie a new listener to loopback as soon as it appears: a store may wait for its clients."""
    earlier, ended = linux.listeners(), threading.Event()

    def confine() -> bool:
        new = [fd for fd, its in linux.listeners().items() - earlier.items() if port in (0, its)]
        for descriptor in new:
            linux.tie_to_loopback(descriptor)
        return bool(new)

    def watch() -> None:
        while not (ended.wait(0.001) or confine() or port in earlier.values()):
            pass

    watcher = threading.Thread(target=watch, daemon=True)
    watcher.start()
    try:
        yield
    finally:
        ended.set()
        confine()
        watcher.join()


def serve_early(our_port: int) -> None:
    rendezvous: Any = sys.modules.get("torch.distributed.rendezvous")
    create = getattr(rendezvous, "_create_c10d_store", None)
    if create is None:
        return

    def create_store(*args: Any, **kwargs: Any) -> Any:
        call = inspect.signature(create).bind(*args, **kwargs)
        call.apply_defaults()
        asked = call.arguments
        if (asked.get("hostname"), asked.get("port")) == (LOOPBACK, our_port):
            if asked.get("rank") != 0:
                _await_listener(our_port)
            elif not _servers:
                backend = {key: asked[key] for key in ("use_libuv",) if key in asked}
                # Whatever fails here fails again below, in torch's own words.
                with contextlib.suppress(Exception):
                    _servers.append(_serve(rendezvous.TCPStore, our_port, backend))
        return create(*args, **kwargs)

    rendezvous._create_c10d_store = create_store


def _serve(store_class: Any, port: int, backend: dict[str, bool]) -> Any:
    options = {"is_master": True, "wait_for_workers": False, "multi_tenant": True, **backend}
    with bound_socket(port) as listener, contextlib.suppress(TypeError, RuntimeError):
        # Only torch may listen: if we did and torch refused the socket, closing would reset peers.
        with _stderr_silenced():  # A refusal is logged, and would pass for the script's error.
            server = store_class(LOOPBACK, port, master_listen_fd=listener.fileno(), **options)
        listener.detach()
        return server
    # Older releases take no socket, or only with libuv off, which would hide libuv's own bugs.
    return store_class(LOOPBACK, port, **options)


@contextlib.contextmanager
def _stderr_silenced() -> Iterator[None]:
    saved = os.dup(2)
    try:
        with open(os.devnull, "wb") as nowhere:
            os.dup2(nowhere.fileno(), 2)
        yield
    finally:
        os.dup2(saved, 2)
        os.close(saved)


def _await_listener(port: int) -> None:
    deadline = time.monotonic() + _WAIT_SECONDS
    with contextlib.suppress(OSError):  # Binding fails once somebody listens.
        while time.monotonic() < deadline:
            bound_socket(port).close()
            time.sleep(0.002)
