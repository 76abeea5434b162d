"""Telling a frozen picture from a still scene.

A live sensor never gives the same picture twice, but a video encoder repeats a still scene exactly
until its next key frame. So repeats alone prove nothing until they outlast any key frame interval.
They do at once when something that is still in view was in mid-stride as they began.
"""

import zlib
from collections import deque
from collections.abc import Callable

import cv2
import numpy as np

from edge_smmr.arrays import Array, Image, Size

GRID: Size = (96, 72)  # the pixels that are compared
_INTERVAL = 0.19  # seconds between comparisons, at least
_MOTION_LEVELS, _MOTION_PIXELS = 20, 4  # more than noise or a key frame changes
_THAW_LEVELS = 30
_REPEAT_LEVELS = 0.05  # the mean change under which a picture is a repeat
_MID_STRIDE = 0.08  # the share of the objects' pixels that were changing
_SWITCHED = 0.5  # when more of the picture than this changes, it is the light
# Seconds of repeats: after a stop in mid-stride; with people in view; and with nothing that
# has to move, such as an empty room or parked cars.
_AFTER_STOP, _WITH_PEOPLE, _OTHERWISE = 1.0, 12.0, 60.0
_REMEMBERED = 400  # pictures; a frozen one that is encoded again cycles through a few


def grey_grid(image: Image) -> Array:
    small = cv2.resize(image, GRID, interpolation=cv2.INTER_NEAREST)
    return cv2.cvtColor(small, cv2.COLOR_BGR2GRAY)


def find_motion(change: Array) -> Array | None:
    """bool over `GRID`, from the difference of two thumbnails; None if nothing moved."""
    motion = change > _MOTION_LEVELS
    return motion if np.count_nonzero(motion) >= _MOTION_PIXELS else None


class FreezeDetector:
    def __init__(self, counts_people: bool) -> None:
        self._counts_people = counts_people
        self._previous: Array | None = None
        self._seen: deque[int] = deque(maxlen=_REMEMBERED)
        self._motion = np.zeros(GRID[::-1], bool)  # where the picture last moved
        self._checked = self._moved = self._renewed = float("-inf")  # times
        self._checks = self._repeats = 0  # since it last moved
        self._is_frozen = False
        self._stopped: Array | None = None  # the picture that stopped in mid-stride

    def update(self, time: float, image: Image, objects: Callable[[], Array]) -> bool:
        """Whether the picture is frozen. `objects` gives where they are, as bool over `GRID`."""
        if 0 <= time - self._checked < _INTERVAL:
            return self._is_frozen
        picture, self._checked = grey_grid(image), time
        if self._stopped is not None:
            # A starved encoder makes a frozen picture flicker, so only a plain change ends it.
            change = cv2.blur(cv2.absdiff(picture, self._stopped), (2, 2))
            if np.count_nonzero(change > _THAW_LEVELS) < _MOTION_PIXELS:
                return True
            self._stopped, self._is_frozen = None, False
        is_repeat = self._compare(time, picture)
        if is_repeat and not self._is_frozen and time - self._moved >= _AFTER_STOP:
            self._is_frozen = self._is_proven(time, objects())
        return self._is_frozen

    def _compare(self, time: float, picture: Array) -> bool:
        is_first = self._previous is None
        change = cv2.absdiff(picture, picture if self._previous is None else self._previous)
        self._previous = picture
        motion = self._motion if is_first else find_motion(change)
        if motion is not None:
            self._motion, self._moved, self._renewed = motion, time, time
            self._checks = self._repeats = 0
            self._is_frozen = False
            return False
        if (fingerprint := zlib.crc32(picture.tobytes())) not in self._seen:
            self._seen.append(fingerprint)
            self._renewed = time
        is_repeat = cv2.mean(change)[0] < _REPEAT_LEVELS
        self._checks, self._repeats = self._checks + 1, self._repeats + is_repeat
        if not is_repeat and self._repeats < self._checks / 2:
            self._is_frozen = False
        return is_repeat

    def _is_proven(self, time: float, objects: Array) -> bool:
        if objects.any() and self._repeats >= self._checks / 2:
            if self._motion[objects].mean() > _MID_STRIDE and self._motion.mean() < _SWITCHED:
                self._stopped = self._previous
                return True
            if self._counts_people and time - self._renewed >= _WITH_PEOPLE:
                return True
        return time - self._renewed >= _OTHERWISE
