"""Following objects from frame to frame."""

from bisect import bisect
from collections.abc import Sequence
from dataclasses import dataclass
from math import dist, hypot, log
from typing import Any, NamedTuple

from edge_smmr.arrays import Size
from edge_smmr.counting.sightings import Sighting
from edge_smmr.runtime.metadata import UNKNOWN

PATIENCE = 1.5  # seconds that a hidden object is waited for
_PATIENCE_WHEN_NEW = 0.25  # one sighting is as likely noise, and has no velocity to go by
_REACH_PER_SECOND_HIDDEN, _REACH_WHEN_NEW = 0.6, 2.0  # in an object's own sizes
# Added to a match's cost, so that a settled track which was just seen has first choice.
_COST_WHEN_NEW, _COST_PER_SECOND_HIDDEN, _COST_OF_SIZE = 0.5, 0.3, 1.0
_COST_OF_CLASS = 0.3
_TOUCHING = 0.5  # of two boxes' sizes together; farther apart, they are not of one vehicle
_FIRM_AGE = 3  # sightings
_SIZE_GAIN_PER_SECOND, _MOST_SIZE_GAIN = 2.0, 0.5
# A box of another size is a piece of the object, or two together, and its middle jumps. So the
# ratio of the sizes, to this power, scales what it says of the velocity.
_MISFIT_POWER = 4


class Track(NamedTuple):
    """A followed object, as of one frame."""

    number: int
    label: str  # voted over all its sightings
    x: float  # its filtered centre
    y: float
    size: float
    age: int  # sightings so far
    sighting: Sighting  # the latest
    speed: float | None = None  # km/h

    def to_dict(self) -> dict[str, Any]:
        x, y, _, _, score, box, _ = self.sighting
        key, place = ("box", box) if box else ("point", (x, y))
        plain = {
            key: list(map(round, place)),
            "label": self.label,
            "score": round(score * 1000) / 1000,
            "track": self.number,
        }
        if self.speed is not None:
            plain["speed"] = self.speed
        return plain


class MotionModel(NamedTuple):
    """An alpha-beta filter. A gain, from 0 to 1, is how much a sighting corrects a track."""

    position_gain: float
    velocity_gain: float
    full_step: float = 0.1  # seconds; between closer frames the velocity's gain is less
    reach: float = 0.75  # how far from its expected place an object may be, in its own sizes
    second_reach: float = 0.0  # the same, for a firm track and a sighting that are both left over


@dataclass(slots=True)
class _State:
    number: int
    x: float
    y: float
    size: float
    seen: float  # when it last was
    votes: list[float]
    dx: float = 0.0  # pixels a second
    dy: float = 0.0
    age: int = 1
    label: str = UNKNOWN
    settled_at: tuple[float, float] | None = None  # the place where its class was last settled
    farthest: float = 0.0  # that it has been from there


class _Expected(NamedTuple):
    row: int  # of its state
    x: float
    y: float
    size: float
    reach: float
    cost: float  # added to that of each match
    label: str


class Tracker:
    """Matches each sighting to the nearest expected place, at constant velocity."""

    def __init__(
        self, motion: MotionModel, classes: Sequence[str], least_share: float = 0.0
    ) -> None:
        """A track whose leading class has under `least_share` of its votes is "unknown"."""
        self._motion, self._classes, self._least_share = motion, classes, least_share
        self._states: list[_State] = []
        self._started = 0
        self._ended: list[int] = []
        self._last_time = 0.0
        self.jumped: list[int] = []  # the tracks that were far from where they were expected

    def end_all(self) -> None:
        self._ended += [state.number for state in self._states]
        self._states = []

    def take_ended(self) -> list[int]:
        """The numbers of the tracks that have ended since it was last asked."""
        ended, self._ended = self._ended, []
        return ended

    def settle_class(self, number: int) -> None:
        """Once counted as a truck, it is one at every line."""
        for state in self._states:
            if state.number == number and state.label != UNKNOWN:
                state.settled_at, state.farthest = (state.x, state.y), 0.0

    def update(self, time: float, sightings: Sequence[Sighting], frame: Size) -> tuple[Track, ...]:
        """The track of each sighting, in order."""
        expected = self._expect(time, frame)
        rows = _match(expected, sightings)
        self.jumped = []
        if self._motion.second_reach and len(rows) < min(len(expected), len(sightings)):
            rest = self._match_the_rest(expected, sightings, rows)
            self.jumped = [self._states[row].number for row in rest.values()]
            rows |= rest
        matched = {column: self._states[row] for column, row in rows.items()}
        tracks = []
        for column, seen in enumerate(sightings):
            if state := matched.get(column):
                self._correct(state, seen, time)
            else:
                self._started += 1
                state = _State(self._started, *seen[:3], time, [0.0] * len(self._classes))
                self._states.append(state)
            label = state.label = self._label(state, seen)
            tracks.append(Track(state.number, label, state.x, state.y, state.size, state.age, seen))
        self._last_time = time
        return tuple(tracks)

    def _match_the_rest(
        self, expected: list[_Expected], sightings: Sequence[Sighting], rows: dict[int, int]
    ) -> dict[int, int]:
        """A long vehicle's box can jump from the whole of it to its cab, and back."""
        taken, spare = set(rows.values()), [n for n in range(len(sightings)) if n not in rows]
        left = [
            one._replace(reach=self._motion.second_reach)
            for one in expected
            if one.row not in taken and self._states[one.row].age >= _FIRM_AGE
        ]
        found = {spare[n]: row for n, row in _match(left, [sightings[n] for n in spare]).items()}
        return {
            column: row
            for column, row in found.items()
            if dist(expected[row][1:3], sightings[column][:2])
            < _TOUCHING * (expected[row].size + sightings[column].size)
        }

    def _expect(self, time: float, frame: Size) -> list[_Expected]:
        """End lost tracks, and say where the others should be."""
        kept: list[_State] = []
        expected = []
        for state in self._states:
            elapsed, hidden = time - state.seen, self._last_time - state.seen
            x, y = state.x + state.dx * elapsed, state.y + state.dy * elapsed
            is_new = state.age == 1
            # One that has left the picture must not take over the next to come in there.
            has_left = hidden > 0 and not (0 <= x <= frame[0] and 0 <= y <= frame[1])
            # A hair over, so that the rounding of times decides nothing.
            if has_left or elapsed > PATIENCE + 1e-4 or (is_new and hidden > _PATIENCE_WHEN_NEW):
                self._ended.append(state.number)
                continue
            settled = self._motion.reach + _REACH_PER_SECOND_HIDDEN * hidden
            reach = _REACH_WHEN_NEW if is_new else settled
            cost = _COST_WHEN_NEW * is_new + _COST_PER_SECOND_HIDDEN * hidden
            expected.append(_Expected(len(kept), x, y, state.size, reach, cost, state.label))
            kept.append(state)
        self._states = kept
        return expected

    def _correct(self, state: _State, seen: Sighting, time: float) -> None:
        elapsed = max(time - state.seen, 1e-3)
        motion = self._motion
        gain = max(1 / state.age, motion.velocity_gain * min(1, elapsed / motion.full_step))
        if state.age >= _FIRM_AGE:
            gain *= min(state.size / seen.size, seen.size / state.size) ** _MISFIT_POWER
        off_x, off_y = seen.x - state.x - state.dx * elapsed, seen.y - state.y - state.dy * elapsed
        state.dx += gain * off_x / elapsed
        state.dy += gain * off_y / elapsed
        kept = 1 - motion.position_gain if state.age > 1 else 0
        state.x, state.y = seen.x - kept * off_x, seen.y - kept * off_y
        state.age += 1
        gain = max(1 / state.age, min(_MOST_SIZE_GAIN, _SIZE_GAIN_PER_SECOND * elapsed))
        state.size, state.seen = state.size + gain * (seen.size - state.size), time

    def _label(self, state: _State, seen: Sighting) -> str:
        if state.settled_at:
            away = dist(state.settled_at, (state.x, state.y))
            state.farthest = max(state.farthest, away)
            if away > state.farthest - state.size:
                return state.label
            # What comes back is most likely another vehicle, which passed it far away.
            state.settled_at, state.votes = None, [0.0] * len(self._classes)
        # A near, sure sighting says more about the class than a distant one.
        votes, weight = state.votes, seen.score * state.size
        for index, probability in enumerate(seen.probabilities):
            votes[index] += weight * probability
        best = max(votes)
        is_unsure = self._least_share and best < self._least_share * sum(votes)
        return UNKNOWN if is_unsure else self._classes[votes.index(best)]


def _match(expected: list[_Expected], sightings: Sequence[Sighting]) -> dict[int, int]:
    """For each sighting that is within a track's reach, that track's row: the best pairs first.

    For a few dozen objects, looking only at nearby rows beats NumPy's cost for each call.
    """
    by_height = sorted((s.y, s.x, s.size, column) for column, s in enumerate(sightings))
    heights = [sighting[0] for sighting in by_height]
    pairs = []
    for row, x, y, size, reach, extra, label in expected:
        far = reach * size
        nearby = by_height[bisect(heights, y - far) : bisect(heights, y + far)]
        for seen_y, seen_x, seen_size, column in nearby:
            if -far < seen_x - x < far:
                distance = hypot(x - seen_x, y - seen_y) / size
                cost = distance + _COST_OF_SIZE * abs(log(size / seen_size))
                if cost < reach:
                    cost += extra + _COST_OF_CLASS * (label != sightings[column].label)
                    pairs.append((cost, row, column))
    rows: dict[int, int] = {}
    taken = set()
    for _, row, column in sorted(pairs):
        if row not in taken and column not in rows:
            taken.add(row)
            rows[column] = row
    return rows
