"""Telling systemd that the loop is alive. An offline camera is no reason for a restart."""

import os
import socket
import time
from contextlib import suppress

from edge_smmr.camera.result import Result


class Watchdog:
    def __init__(self, address: str) -> None:
        self._address = "\0" + address[1:] if address.startswith("@") else address
        self._socket = socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM)
        self._socket.setblocking(False)
        # A little under half the limit, since a beat can only go out with a frame.
        self._every = int(os.environ.get("WATCHDOG_USEC", "30000000")) / 3e6
        self._last = float("-inf")
        self._send("READY=1")

    def write(self, result: Result) -> None:
        if time.monotonic() - self._last >= self._every:
            self._last = time.monotonic()
            self._send(f"WATCHDOG=1\nSTATUS={result.status}")

    def close(self) -> None:
        self._send("STOPPING=1")
        self._socket.close()

    def _send(self, message: str) -> None:
        with suppress(OSError):
            self._socket.sendto(message.encode(), self._address)
