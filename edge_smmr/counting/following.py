"""From sightings to tracks, and from tracks to speeds, crossings, movements and visits."""

from collections.abc import Sequence
from typing import NamedTuple

from edge_smmr.counting.cadence import Step
from edge_smmr.counting.events import Event, Movement
from edge_smmr.counting.ground import Ground
from edge_smmr.counting.lines import CROWDED, Line, LineCount
from edge_smmr.counting.shapes import Shapes
from edge_smmr.counting.sightings import Sighting
from edge_smmr.counting.speeds import Speedometer
from edge_smmr.counting.tracks import PATIENCE, MotionModel, Track, Tracker
from edge_smmr.counting.visits import Visits


class Following(NamedTuple):
    """How a detector's sightings are followed. Chosen on training footage."""

    motion: MotionModel
    margin: float  # of an object's size, by which it must be over a line
    longest_step: float  # seconds between frames, beyond which it cannot be followed
    can_crowd: bool = False  # close objects run together
    height: float = 0.0  # metres above the ground, of a sighting with no box
    least_share: float = 0.0  # of a track's votes, under which its class is "unknown"


class Followed(NamedTuple):
    tracks: tuple[Track, ...] | None
    lines: dict[str, LineCount | None]
    waiting: dict[str, float | None]
    events: list[Event]


class Follower:
    def __init__(
        self, following: Following, classes: Sequence[str], shapes: Shapes, times_visits: bool
    ) -> None:
        self._following = following
        self._tracker = Tracker(following.motion, classes, following.least_share)
        self.lines = [Line(name, ends, following.margin) for name, ends in shapes.lines.items()]
        self._visits = [Visits(zone) for zone in shapes.zones if times_visits]
        self._speedometer: Speedometer | None = None
        self._last_lines: dict[int, str] = {}  # that each track crossed
        self._size = (0, 0)

    def fit(self, shapes: Shapes) -> None:
        """Start afresh, on frames of the shapes' size."""
        assert shapes.size
        self._size = shapes.size
        self._tracker.end_all()
        for line in self.lines:
            line.place(shapes.lines[line.name])
        if shapes.ground is not None:
            ground = Ground(shapes.ground, shapes.size, self._following.height)
            self._speedometer = Speedometer(ground, shapes.size)

    def follow(self, following: Following, shapes: Shapes) -> None:
        """Another model's sightings. If it marks heads for middles, every track would jump."""
        if following != self._following:
            self._following = following
            self.fit(shapes)

    def blind(self, time: float) -> Followed:
        """A frame that shows nothing."""
        ended: list[Event] = [v for visits in self._visits for v in visits.update(time, (), ())]
        lines, zones = (line.name for line in self.lines), (v.zone for v in self._visits)
        return Followed(None, dict.fromkeys(lines), dict.fromkeys(zones), ended)

    def update(
        self,
        time: float,
        sightings: Sequence[Sighting] | None,
        inside: Sequence[Sequence[bool]],
        step: Step,
        reason: str | None,
    ) -> Followed:
        """`inside` is by zone and sighting. `step.seconds` were watched. With a `reason`, tracks
        are not to be trusted; with no `sightings`, there are too many to tell apart."""
        tracks = None if sightings is None else self._track(time, sightings, reason)
        followed = Followed(tracks, {}, {}, [])
        # Tracks bridge a short hiccup, but not a longer one.
        seconds = step.seconds if step.seconds <= PATIENCE else 0.0
        for line in self.lines:
            is_crowded = tracks is None or (
                self._following.can_crowd and line.is_crowded(tracks, step.usual)
            )
            followed.lines[line.name], crossings = line.update(
                tracks or (), seconds, reason or (CROWDED if is_crowded else None)
            )
            for crossing in crossings:
                followed.events.append(crossing)
                self._tracker.settle_class(crossing.track)
                origin = self._last_lines.get(crossing.track, line.name)
                self._last_lines[crossing.track] = line.name
                if origin != line.name:
                    followed.events.append(
                        Movement(origin, line.name, crossing.label, crossing.track)
                    )
        for visits, members in zip(self._visits, inside, strict=False):
            is_sure = tracks is not None and not reason
            followed.events.extend(
                visits.update(time, tracks, members)
                if tracks and is_sure
                else visits.update(time, (), ())
            )
            followed.waiting[visits.zone] = visits.longest if is_sure else None
        return followed

    def finish(self) -> list[Event]:
        return [visit for visits in self._visits for visit in visits.finish()]

    def _track(
        self, time: float, sightings: Sequence[Sighting], reason: str | None
    ) -> tuple[Track, ...]:
        tracks = self._tracker.update(time, sightings, self._size)
        for number in self._tracker.take_ended():
            self._last_lines.pop(number, None)
            for keeper in filter(None, (*self.lines, self._speedometer)):
                keeper.forget(number)
        if reason or not (measure := self._speedometer):
            return tracks
        for number in self._tracker.jumped:  # or the jump would be taken for speed
            measure.forget(number)
        return tuple(track._replace(speed=measure(time, track)) for track in tracks)
