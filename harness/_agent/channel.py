"""JSON lines over a Unix socket, the only way in which the controller and the agent talk."""

from __future__ import annotations

import contextlib
import json
import socket
import threading
from typing import Any


class Channel:
    def __init__(self, descriptor: int) -> None:
        """Take ownership of a connected stream socket."""
        self.socket = socket.socket(fileno=descriptor)
        self.socket.set_inheritable(False)
        self.ended = False
        self._partial = b""
        self._sending = threading.Lock()

    def send(self, event: str, **fields: Any) -> None:
        """Send a message. The peer's absence is not an error here: it shows when reading."""
        line = json.dumps({"event": event, **fields}).encode() + b"\n"
        with contextlib.suppress(OSError), self._sending:
            self.socket.sendall(line, socket.MSG_NOSIGNAL)

    def read(self) -> list[dict[str, Any]]:
        """Read once, and return the messages which that completes."""
        try:
            data = self.socket.recv(1 << 18)
        except BlockingIOError:
            return []
        except OSError:
            data = b""
        self.ended = not data
        *lines, self._partial = (self._partial + data).split(b"\n")
        return [json.loads(line) for line in lines]

    def receive(self) -> dict[str, Any] | None:
        """Wait for the one message that is due, or return None if the peer has gone."""
        while not self.ended:
            for message in self.read():
                return message
        return None
