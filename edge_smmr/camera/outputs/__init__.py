"""Where results go. An output's trouble never stops the counting, and never grows memory."""

from typing import Protocol

from edge_smmr.camera.result import Result


class Output(Protocol):
    def write(self, result: Result) -> None:
        """Take one frame's result, without waiting on a disk or the network."""

    def close(self) -> None:
        """Flush what is left."""
