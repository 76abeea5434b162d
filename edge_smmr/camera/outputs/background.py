"""Writing on a thread, so that a slow disk or reader cannot hold up a live camera."""

import threading
from collections import deque
from collections.abc import Callable

from edge_smmr.console import Occasional

_RETRY_SECONDS = 2.0
_CLOSE_SECONDS = 5.0


class BackgroundWriter:
    """Keeps up to `backlog` pieces while `write` is slow or fails; older ones are dropped."""

    def __init__(self, name: str, write: Callable[[bytes], object], backlog: int) -> None:
        self._name, self._write = name, write
        self._waiting: deque[bytes] = deque(maxlen=backlog)
        self._wake, self._closing = threading.Event(), threading.Event()
        self._complaints = Occasional()
        self._thread = threading.Thread(target=self._work, name=name, daemon=True)
        self._thread.start()

    def put(self, piece: bytes) -> None:
        if len(self._waiting) == self._waiting.maxlen:
            self._complaints.warn(
                "Dropping the oldest lines for %s: it is not taking them.", self._name
            )
        self._waiting.append(piece)
        self._wake.set()

    def close(self) -> None:
        self._closing.set()
        self._wake.set()
        self._thread.join(_CLOSE_SECONDS)

    def _work(self) -> None:
        piece = None
        while True:
            self._wake.clear()
            is_closing = self._closing.is_set()
            piece = piece or (self._waiting.popleft() if self._waiting else None)
            if piece is None:
                if is_closing:
                    return
                self._wake.wait()
                continue
            try:
                self._write(piece)
                piece = None
            except OSError as error:
                self._complaints.warn(
                    "Cannot write %s: %s. Still counting, and trying again.",
                    self._name,
                    error.strerror,
                )
                if is_closing:
                    return
                self._closing.wait(_RETRY_SECONDS)
