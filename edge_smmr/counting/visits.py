"""How long objects stay in a zone."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import hypot

from edge_smmr.counting.events import Visit
from edge_smmr.counting.tracks import Track

# Seconds after which a visit is over: once its object is seen outside, and while it is not seen.
_OUTSIDE, _UNSEEN = 1.0, 3.0
_FEWEST = 3  # sightings; fewer are as likely noise
_NEW, _NEAR = 3, 1.5  # a track this young, and this many sizes from a lost one, is that one again


@dataclass(slots=True)
class _Stay:
    track: Track  # as last seen inside
    first: float
    last: float
    sightings: int = 0


class Visits:
    def __init__(self, zone: str) -> None:
        self.zone = zone
        self._stays: dict[int, _Stay] = {}  # by track

    @property
    def longest(self) -> float:
        """Seconds, of the visits that are going on."""
        return round(max((s.last - s.first for s in self._stays.values()), default=0.0), 1)

    def update(self, time: float, tracks: Sequence[Track], inside: Sequence[bool]) -> list[Visit]:
        """The visits that have now ended. `inside` is for each track."""
        stays, seen = self._stays, {track.number for track in tracks}
        ended = self._end([n for n, stay in stays.items() if time - stay.last > _UNSEEN + 1e-4])
        for track, is_inside in zip(tracks, inside, strict=True):
            stay = stays.get(track.number)
            if is_inside:
                stay = stays[track.number] = (
                    stay or self._resume(track, seen) or _Stay(track, time, time)
                )
                stay.track, stay.last, stay.sightings = track, time, stay.sightings + 1
            elif stay and time - stay.last > _OUTSIDE + 1e-4:
                ended += self._end([track.number])
        return ended

    def finish(self) -> list[Visit]:
        return self._end(list(self._stays))

    def _resume(self, track: Track, seen: set[int]) -> _Stay | None:
        """Someone in a queue is often hidden for longer than their track lasts."""

        def gap(number: int) -> float:
            lost = self._stays[number].track
            return hypot(lost.x - track.x, lost.y - track.y) / lost.size

        nearest = min(self._stays.keys() - seen, key=gap, default=None)
        if track.age > _NEW or nearest is None or gap(nearest) > _NEAR:
            return None
        return self._stays.pop(nearest)

    def _end(self, numbers: list[int]) -> list[Visit]:
        # Each sighting stands for one frame's time, the first included.
        return [
            Visit(self.zone, stay.track.label, number, round(seconds, 1))
            for number in numbers
            if (stay := self._stays.pop(number)).sightings >= _FEWEST
            for seconds in [(stay.last - stay.first) * stay.sightings / (stay.sightings - 1)]
        ]
