"""Telling a frame rate from a gap, and so how much time each frame accounts for."""

from collections import deque
from typing import NamedTuple

_RECENT = 5  # steps, whose median is the usual one; a lone hiccup does not move it
_ALWAYS_WATCHED = 2.5  # seconds: a little over the key frames that a cheap camera is counted on
_IRREGULAR = 3.0  # a step of this many usual ones is a gap
_SPARSEST = 60.0  # seconds; stills further apart than this are samples, and not a watch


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
        usual = sorted(self._steps)[(len(self._steps) - 1) // 2]
        return Step(
            seconds, usual, seconds > max(_ALWAYS_WATCHED, min(_IRREGULAR * usual, _SPARSEST))
        )

    def interrupt(self) -> None:
        """An outage is no frame rate, and nothing in it was watched."""
        self._last = None
