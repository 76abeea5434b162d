"""Telling systemd that the service is ready and alive. An offline camera needs no restart."""

import os
import socket
import time
from contextlib import suppress

from edge_smmr.camera.result import Result


class Watchdog:
    """All cameras share it. It says ready at the first result, unless `ready` was called before."""

    def __init__(self, address: str) -> None:
        self._address = "\0" + address[1:] if address.startswith("@") else address
        self._socket = socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM)
        self._socket.setblocking(False)
        # A little under half the limit, since a beat can only go out with a frame.
        self._every = int(os.environ.get("WATCHDOG_USEC", "30000000")) / 3e6
        self._last, self._is_ready = float("-inf"), False
        self._statuses: dict[str, str] = {}

    def ready(self) -> None:
        if not self._is_ready:
            self._is_ready = True
            self._send("READY=1")

    def write(self, result: Result, picture: object) -> None:
        self.ready()
        is_news = self._statuses.get(result.camera) != result.status
        if is_news or time.monotonic() - self._last >= self._every:
            self._last, self._statuses = (
                time.monotonic(),
                self._statuses | {result.camera: result.status},
            )
            self._send(f"WATCHDOG=1\nSTATUS={', '.join(sorted(set(self._statuses.values())))}")

    def close(self) -> None:
        self._send("STOPPING=1")
        self._socket.close()

    def _send(self, message: str) -> None:
        with suppress(OSError):
            self._socket.sendto(message.encode(), self._address)
