"""Standard output, which all cameras share, and whose reader may be slow or may leave."""

import os
import sys
import threading

from edge_smmr.camera.outputs.background import BackgroundWriter

_BACKLOG = 2000  # lines: more than a stream's longest burst


class StandardOutput:
    """A recording waits for the reader, so that no line is lost. A live camera does not.

    When the reader leaves, `stop` is set.
    """

    def __init__(self, stop: threading.Event) -> None:
        self._stop, self._turn = stop, threading.Lock()
        self._background = BackgroundWriter("standard output", self._send, _BACKLOG)

    def put(self, line: bytes, is_live: bool) -> None:
        if is_live:
            self._background.put(line)
        else:
            self._send([line])

    def close(self) -> None:
        self._background.close()

    def _send(self, lines: list[bytes]) -> None:
        left = b"".join(lines)
        try:
            with self._turn:
                while left:
                    left = left[os.write(sys.stdout.fileno(), left) :]
        except BrokenPipeError:
            self._stop.set()
