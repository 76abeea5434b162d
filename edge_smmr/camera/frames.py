"""What every source yields."""

from dataclasses import dataclass

from edge_smmr.arrays import Image


@dataclass(slots=True)
class Frame:
    index: int
    time: float  # seconds since the first frame
    image: Image | None  # None while a live camera is offline
    file: str | None = None
    dropped: int = 0  # live frames so far that came while the last one was still waiting


class Pacer:
    """Lets at most `fps` frames a second through; None lets all."""

    def __init__(self, fps: float | None) -> None:
        self._interval = 1 / fps if fps else 0.0
        self._due = float("-inf")

    def __call__(self, seconds: float) -> bool:
        if seconds < self._due - 1e-6:
            return False
        # Keep to the beat when a frame is a little late, but never catch up after a gap.
        late = seconds - self._due > self._interval
        self._due = (seconds if late else self._due) + self._interval
        return True
