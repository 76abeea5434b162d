"""Telling a frame rate from a gap, and so how much time each frame accounts for."""

from collections import deque
from collections.abc import Callable
from statistics import median_low
from typing import NamedTuple

import cv2

from edge_smmr.arrays import Array, Image
from edge_smmr.counting.freeze import find_motion, grey_grid

_RECENT = 5  # steps, whose median is the usual one; a lone hiccup does not move it
_ALWAYS_WATCHED = 2.5  # seconds: a little over the key frames that a cheap camera is counted on
_IRREGULAR = 3.0  # a step of this many usual ones is a gap
_SPARSEST = 60.0  # seconds; stills further apart than this are samples, and not a watch
_JUMP = 0.15  # the share of the objects' pixels that changes at a stride, but not at a fidget


class Step(NamedTuple):
    seconds: float  # since the last frame
    usual: float
    is_gap: bool  # nothing was recorded in between


class Cadence:
    def __init__(self) -> None:
        self._last: float | None = None
        self._steps: deque[float] = deque(maxlen=_RECENT)

    def __call__(self, time: float) -> Step:
        last, self._last = self._last, time
        if last is None:
            return Step(0.0, 0.0, False)
        seconds = time - last
        self._steps.append(seconds)
        usual = median_low(self._steps)
        return Step(
            seconds, usual, seconds > max(_ALWAYS_WATCHED, min(_IRREGULAR * usual, _SPARSEST))
        )

    def interrupt(self) -> None:
        """An outage is no frame rate, and nothing in it was watched."""
        self._last = None


class Refresh:
    """The usual seconds between new pictures, where a source repeats each to fill its frame rate.

    A still scene repeats too, so a wait counts only if the objects then jump.
    """

    def __init__(self) -> None:
        self._previous: Array | None = None
        self._moved, self._was_moving = 0.0, True
        self._waits = deque([0.0] * _RECENT, _RECENT)

    def __call__(self, time: float, image: Image, objects: Callable[[], Array]) -> float:
        """`objects` gives where they are, as bool over the thumbnail."""
        previous, self._previous = self._previous, grey_grid(image)
        motion = None if previous is None else find_motion(cv2.absdiff(previous, self._previous))
        if motion is not None and self._was_moving:
            self._waits.append(0.0)
        elif motion is not None and (where := objects()).any() and motion[where].mean() > _JUMP:
            self._waits.append(time - self._moved)
        if motion is not None or previous is None:
            self._moved = time
        self._was_moving = motion is not None
        return median_low(self._waits)
