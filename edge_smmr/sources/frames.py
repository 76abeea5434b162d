"""What every source yields."""

from dataclasses import dataclass
from typing import Protocol

from edge_smmr.arrays import Image, Size
from edge_smmr.images import resize, size_of


def is_large(size: Size) -> bool:
    """From 720p up, where scaling a frame costs about as much as counting it."""
    return size[0] * size[1] > 900_000


class Picture(Protocol):
    """A frame's pixels. They are converted only when asked for, at the size that is asked for."""

    @property
    def size(self) -> Size: ...

    def full(self) -> Image: ...

    def scaled(self, size: Size) -> Image: ...


@dataclass(frozen=True, slots=True)
class ArrayPicture:
    image: Image

    @property
    def size(self) -> Size:
        return size_of(self.image)

    def full(self) -> Image:
        return self.image

    def scaled(self, size: Size) -> Image:
        return resize(self.image, size)


@dataclass(frozen=True, slots=True)
class Frame:
    index: int
    time: float  # seconds since the first frame, by the media's own time stamps
    picture: Picture | None  # None while a live camera is offline
    clock: float | None = None  # seconds since 1970
    is_damaged: bool = False  # by lost packets, in it or in a frame that it builds on
    file: str | None = None
    dropped: int = 0  # live frames so far that the counter was too slow for


class Pacer:
    """Lets at most `fps` frames a second through; None lets all."""

    def __init__(self, fps: float | None) -> None:
        self._interval = 1 / fps if fps else 0.0
        self._due = float("-inf")

    def __call__(self, seconds: float) -> bool:
        # Time stamps are rounded, often to a millisecond.
        if seconds < self._due - min(2e-3, self._interval / 10):
            return False
        # Keep to the beat when a frame is a little late, but never catch up after a gap.
        late = seconds - self._due > self._interval
        self._due = (seconds if late else self._due) + self._interval
        return True
