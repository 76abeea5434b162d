"""Writing on a thread, so that a slow disk or reader cannot hold up the counting."""

import threading
from collections import deque
from collections.abc import Callable
from typing import Generic, TypeVar

from edge_smmr.console import Occasional

T = TypeVar("T")
_RETRY_SECONDS = 2.0
_CLOSE_SECONDS = 5.0


class BackgroundWriter(Generic[T]):
    """Keeps up to `backlog` items while `write` is slow or fails, and drops older ones. With no
    `backlog` it keeps all, and `close` waits for as long as they take."""

    def __init__(self, name: str, write: Callable[[list[T]], object], backlog: int | None) -> None:
        self._name, self._write = name, write
        self._waiting: deque[T] = deque(maxlen=backlog)
        self._writing: list[T] = []
        self._dropped = 0
        self.problem = "it is not taking them"
        self._wake, self._closing = threading.Event(), threading.Event()
        self._complaints = Occasional()
        self._thread = threading.Thread(target=self._work, name=name, daemon=True)
        self._thread.start()

    def put(self, item: T) -> None:
        if len(self._waiting) == self._waiting.maxlen:
            self._dropped += 1
            self._complaints.warn("Dropping the oldest lines for %s: %s.", self._name, self.problem)
        self._waiting.append(item)
        self._wake.set()

    def close(self) -> int:
        """How many items were never written."""
        self._closing.set()
        self._wake.set()
        self._thread.join(self._waiting.maxlen and _CLOSE_SECONDS)
        return self._dropped + len(self._writing) + len(self._waiting)

    def _work(self) -> None:
        while True:
            self._wake.clear()
            is_closing = self._closing.is_set()
            if not self._writing:
                self._writing = [self._waiting.popleft() for _ in range(len(self._waiting))]
            if not self._writing:
                if is_closing:
                    return
                self._wake.wait()
                continue
            try:
                self._write(self._writing)
                self._writing = []
            except OSError as error:
                self.problem = error.strerror or str(error)
                if is_closing:
                    return
                self._complaints.warn(
                    "Cannot write %s: %s. Still counting, and trying again.",
                    self._name,
                    self.problem,
                )
                self._closing.wait(_RETRY_SECONDS)
