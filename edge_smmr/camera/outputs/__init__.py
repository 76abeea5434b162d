"""Where results go. An output's trouble never stops the counting, and never grows memory."""

from typing import Protocol

from edge_smmr.camera.result import Result
from edge_smmr.sources.frames import Picture


class Output(Protocol):
    def write(self, result: Result, picture: Picture | None) -> None:
        """Take one frame's result. For a live camera, do not wait on a disk or the network."""

    def close(self) -> None:
        """Flush what is left. Raises RunError if anything was lost."""
