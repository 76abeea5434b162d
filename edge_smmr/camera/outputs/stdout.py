"""Standard output, whose reader may be slow or may leave."""

import os
import sys
import threading

from edge_smmr.camera.outputs.background import BackgroundWriter


class StandardOutput:
    """A recording waits for the reader, so that no line is lost. A live camera does not.

    When the reader leaves, `stop` is set.
    """

    def __init__(self, is_live: bool, stop: threading.Event) -> None:
        self._stop = stop
        self._background = BackgroundWriter("standard output", self._send, 500) if is_live else None
        self.put = self._background.put if self._background else self._send

    def close(self) -> None:
        if self._background:
            self._background.close()

    def _send(self, piece: bytes) -> None:
        try:
            while piece:
                piece = piece[os.write(sys.stdout.fileno(), piece) :]
        except BrokenPipeError:
            self._stop.set()
