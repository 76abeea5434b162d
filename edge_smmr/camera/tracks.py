"""Following objects from frame to frame."""

from bisect import bisect
from dataclasses import dataclass, field
from math import hypot, log
from typing import Any

from edge_smmr.arrays import Size

CONFIRMED = 3  # sightings, after which a track may be counted
_PATIENCE = 1.5  # seconds that a hidden object is waited for
# How far from its expected place an object may be, in its own sizes.
_REACH, _REACH_PER_SECOND_HIDDEN, _REACH_WHEN_NEW = 0.75, 0.6, 2.0


@dataclass(slots=True)
class Track:
    number: int
    x: float
    y: float
    size: float
    seen: float  # when it last was
    dx: float = 0.0  # pixels a second
    dy: float = 0.0
    sightings: int = 1
    votes: list[float] = field(default_factory=list)
    sides: dict[str, Any] = field(default_factory=dict)  # the line counters' notes

    def vote(self, probabilities: list[float], weight: float) -> int:
        """Add one sighting's class probabilities, and give the leading class."""
        votes = self.votes = self.votes or [0.0] * len(probabilities)
        for index, probability in enumerate(probabilities):
            votes[index] += weight * probability
        return votes.index(max(votes))


class Tracker:
    """Matches each sighting to the nearest expected place, at constant velocity."""

    def __init__(self, frame_size: Size, agility: float, trust: float = 1.0) -> None:
        """How much one sighting, from 0 to 1, may change a settled velocity, and a place."""
        self._width, self._height = frame_size
        self._agility, self._trust = agility, trust
        self._tracks: list[Track] = []
        self._started = 0
        self._last_time = 0.0

    def update(self, time: float, sightings: list[tuple[float, float, float]]) -> list[Track]:
        """The track of each (x, y, size), in order."""
        expected = self._expect(time)
        matched: dict[int, Track] = {}
        taken = set()
        for _, row, column in _nearest_first(expected, sightings):
            if row not in taken and column not in matched:
                taken.add(row)
                matched[column] = self._tracks[row]
        found = []
        for column, (x, y, size) in enumerate(sightings):
            if track := matched.get(column):
                self._move(track, x, y, size, time)
            else:
                self._started += 1
                track = Track(self._started, x, y, size, time)
                self._tracks.append(track)
            found.append(track)
        self._last_time = time
        return found

    def _expect(self, time: float) -> list[tuple[float, ...]]:
        """Drop lost tracks, and give the others' x, y, size, reach and handicap."""
        kept = []
        expected: list[tuple[float, ...]] = []
        for track in self._tracks:
            elapsed, hidden = time - track.seen, self._last_time - track.seen
            x, y = track.x + track.dx * elapsed, track.y + track.dy * elapsed
            is_new = track.sightings == 1
            # One that has left the picture must not take over the next to come in there.
            has_left = hidden > 0 and not (0 <= x <= self._width and 0 <= y <= self._height)
            if has_left or elapsed > _PATIENCE or (is_new and hidden > 0.25):
                continue
            reach = _REACH_WHEN_NEW if is_new else _REACH + _REACH_PER_SECOND_HIDDEN * hidden
            kept.append(track)
            expected.append((x, y, track.size, reach, 0.5 * is_new + 0.3 * hidden))
        self._tracks = kept
        return expected

    def _move(self, track: Track, x: float, y: float, size: float, time: float) -> None:
        elapsed = max(time - track.seen, 1e-3)
        gain = max(1 / track.sightings, self._agility * min(1, elapsed * 10))
        off_x, off_y = x - track.x - track.dx * elapsed, y - track.y - track.dy * elapsed
        track.dx += gain * off_x / elapsed
        track.dy += gain * off_y / elapsed
        doubt = 1 - self._trust if track.sightings > 1 else 0
        track.x, track.y = x - doubt * off_x, y - doubt * off_y
        track.size, track.seen = (track.size + size) / 2, time
        track.sightings += 1


def _nearest_first(
    expected: list[tuple[float, ...]], sightings: list[tuple[float, float, float]]
) -> list[tuple[float, int, int]]:
    """Every (cost, track, sighting) within reach, best first.

    For a few dozen objects, looking only at nearby rows beats NumPy's cost for each call.
    """
    by_height = sorted((y, x, size, column) for column, (x, y, size) in enumerate(sightings))
    heights = [sighting[0] for sighting in by_height]
    pairs = []
    for row, (x, y, size, reach, handicap) in enumerate(expected):
        far = reach * size
        for seen_y, seen_x, seen_size, column in by_height[
            bisect(heights, y - far) : bisect(heights, y + far)
        ]:
            if -far < seen_x - x < far:
                cost = hypot(x - seen_x, y - seen_y) / size + 0.5 * abs(log(size / seen_size))
                if cost < reach:
                    pairs.append((cost + handicap, row, column))
    return sorted(pairs)
