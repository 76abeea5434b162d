"""Counting tracks across a line."""

import math
from typing import Any

from edge_smmr.arrays import Array
from edge_smmr.camera.tracks import CONFIRMED, Track

_EDGE_SLACK = 1e-6


class LineCounter:
    """For a line drawn left to right, `in` is downward; drawn bottom to top, rightward."""

    def __init__(self, name: str, ends: Array, margin: float = 0.15) -> None:
        """An object has crossed once it is `margin` of its size over, so waiting counts nothing."""
        self.name, self._margin = name, margin
        self.totals: dict[str, dict[str, int]] = {"in": {}, "out": {}}
        self.is_reliable = True
        self.place(ends)

    def place(self, ends: Array) -> None:
        (self._x, self._y), (x, y) = ends.tolist()
        self._length = math.hypot(x - self._x, y - self._y)
        self._along = ((x - self._x) / self._length, (y - self._y) / self._length)

    def locate(self, x: Any, y: Any) -> tuple[Any, Any]:
        """How far along the line a point is, from 0 to 1, and how many pixels to its `in` side."""
        x, y = x - self._x, y - self._y
        return (x * self._along[0] + y * self._along[1]) / self._length, y * self._along[
            0
        ] - x * self._along[1]

    def observe(self, track: Track, label: str) -> None:
        along, over = self.locate(track.x, track.y)
        # The side that it last stood clearly on, its last place, and where it last met the line.
        side, last_along, last_over, met = track.sides.get(self.name, (over > 0, along, over, None))
        if (over > 0) != (last_over > 0):
            met = last_along + (along - last_along) * last_over / (last_over - over)
        is_clear = abs(over) > self._margin * track.size and track.sightings >= CONFIRMED
        if is_clear and (over > 0) != side:
            side = over > 0
            if self.is_reliable and -_EDGE_SLACK <= met <= 1 + _EDGE_SLACK:
                direction = "in" if side else "out"
                counts = self.totals[direction]
                # A new dict each time, so that results already handed out stay as they were.
                self.totals = self.totals | {direction: counts | {label: counts.get(label, 0) + 1}}
        track.sides[self.name] = (side, along, over, met)

    def report(self) -> dict[str, Any]:
        return {**self.totals, "status": "ok" if self.is_reliable else "unreliable"}
