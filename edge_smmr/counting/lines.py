"""Counting tracks across a line."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from edge_smmr.arrays import Array
from edge_smmr.counting.events import DIRECTIONS, Crossing
from edge_smmr.counting.frozen import FrozenDict, Totals
from edge_smmr.counting.tracks import Track

_CONFIRMED = 3  # sightings, after which a track may be counted
_EDGE_SLACK = 1e-6
# Why a line cannot count.
LOW_FRAME_RATE, DROPPED_FRAMES, CROWDED = "low_frame_rate", "dropped_frames", "crowded"
_MOST_NEIGHBOURS = 2.5  # within a person's size, on average, before people run together
_NEAR = 1.5  # sizes to either side of a line
_SETTLING = 2.0  # seconds over which crowding is averaged


@dataclass(frozen=True, slots=True)
class LineCount:
    """A line as of one frame."""

    totals: Mapping[str, Mapping[str, int]]  # since the start, by direction and class
    reason: str | None  # why it is not counting, if it is not
    observed: float  # seconds for which it has counted, since the start
    step: float  # how many of them came with this frame

    @property
    def status(self) -> str:
        return "unreliable" if self.reason else "ok"

    def to_dict(self, elapsed: float) -> dict[str, Any]:
        plain: dict[str, Any] = {way: dict(counts) for way, counts in self.totals.items()}
        plain |= {"status": self.status, "observed": round(self.observed / (elapsed or 1), 3)}
        return plain | {"reason": self.reason} if self.reason else plain


class _Approach(NamedTuple):
    is_in: bool  # the side that a track last stood clearly on
    along: float  # its last place
    over: float
    met: float = math.nan  # how far along it last met the line


class Line:
    """For a line drawn left to right, `in` is downward; drawn bottom to top, rightward."""

    def __init__(self, name: str, ends: Array, margin: float) -> None:
        """An object has crossed once it is `margin` of its size over, so waiting counts nothing."""
        self.name, self._margin = name, margin
        self._totals = FrozenDict(dict.fromkeys(DIRECTIONS, Totals()))
        self._observed = 0.0
        self._crowding: float | None = None
        self._approaches: dict[int, _Approach] = {}
        self.place(ends)

    def place(self, ends: Array) -> None:
        (self._x, self._y), (x, y) = ends.tolist()
        self._length = math.hypot(x - self._x, y - self._y)
        self._cosine, self._sine = (x - self._x) / self._length, (y - self._y) / self._length

    def locate(self, x: float, y: float) -> tuple[float, float]:
        """How far along the line a point is, from 0 to 1, and how many pixels to its `in` side."""
        x, y = x - self._x, y - self._y
        return (x * self._cosine + y * self._sine) / self._length, y * self._cosine - x * self._sine

    def is_crowded(self, tracks: Sequence[Track], step: float) -> bool:
        """Whether people near the line have lately been too close to tell apart."""
        seen = [track.sighting for track in tracks]
        near = []
        for one in seen:
            along, over = self.locate(one.x, one.y)
            if abs(over) < _NEAR * one.size and -0.1 < along < 1.1:
                near.append(sum(math.hypot(one.x - s.x, one.y - s.y) < one.size for s in seen) - 1)
        now = sum(near) / len(near) if near else 0.0
        before = now if self._crowding is None else self._crowding
        self._crowding = before + (now - before) * min(1, step / _SETTLING)
        return self._crowding > _MOST_NEIGHBOURS

    def update(
        self, tracks: Sequence[Track], step: float, reason: str | None = None
    ) -> tuple[LineCount, list[Crossing]]:
        """`step` is the seconds that this frame accounts for. With a `reason`, nothing counts."""
        crossings = [c for track in tracks if (c := self._observe(track, tracks)) and not reason]
        for crossing in crossings:
            self.add(crossing.direction, crossing.label, 1)
        step = 0.0 if reason else step
        self._observed += step
        return LineCount(self._totals, reason, self._observed, step), crossings

    def add(self, way: str, label: str, more: int) -> None:
        # New mappings, so that counts already handed out stay as they were.
        self._totals = FrozenDict({**self._totals, way: self._totals[way].plus(label, more)})

    def forget(self, number: int) -> None:
        """A track that has ended."""
        self._approaches.pop(number, None)

    def _observe(self, track: Track, tracks: Sequence[Track]) -> Crossing | None:
        along, over = self.locate(track.x, track.y)
        last = self._approaches.get(track.number) or _Approach(over > 0, along, over)
        met = last.met
        if (over > 0) != (last.over > 0):
            met = last.along + (along - last.along) * last.over / (last.over - over)
        is_clear = abs(over) > self._margin * track.size and track.age >= _CONFIRMED
        is_in = over > 0 if is_clear else last.is_in
        # A part waits: if it is an object of its own, it comes clear and is counted then.
        if is_in != last.is_in and any(track.sighting.is_part_of(t.sighting) for t in tracks):
            is_in = last.is_in
        self._approaches[track.number] = _Approach(is_in, along, over, met)
        if is_in != last.is_in and -_EDGE_SLACK <= met <= 1 + _EDGE_SLACK:
            return Crossing(
                self.name, "in" if is_in else "out", track.label, track.number, track.speed
            )
        return None
