"""From frames to results: model, sightings, tracks, lines and events, in that order."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from os import PathLike

from edge_smmr.arrays import Image, Size
from edge_smmr.camera.alerts import Alerts
from edge_smmr.camera.detectors import BoxDetector, Detection, detector_for
from edge_smmr.camera.doors import Building
from edge_smmr.camera.result import UNNAMED, Layout, Result
from edge_smmr.console import Occasional
from edge_smmr.counting.alert import AlertSettings, Smoother, is_number
from edge_smmr.counting.cadence import Cadence, Refresh, Step
from edge_smmr.counting.events import Event
from edge_smmr.counting.following import Follower
from edge_smmr.counting.freeze import GRID, FreezeDetector
from edge_smmr.counting.frozen import FrozenDict
from edge_smmr.counting.lines import DROPPED_FRAMES, LOW_FRAME_RATE
from edge_smmr.counting.occupancy import OccupancySettings
from edge_smmr.counting.shapes import Shapes
from edge_smmr.counting.tally import Tally
from edge_smmr.counting.tracks import PATIENCE
from edge_smmr.errors import InputError
from edge_smmr.runtime import Model, load
from edge_smmr.runtime.metadata import UNKNOWN
from edge_smmr.runtime.model import as_bgr
from edge_smmr.sources.frames import ArrayPicture, Frame, Picture

ModelSource = Model | str | PathLike[str]
Numbers = Sequence[float]
_MOST_TIES = 10  # frames in a row at one time; a coarse clock gives a few


class Counter:
    """One camera's counts, zones, tracks and lines. Give it that camera's frames, in order.

    Shapes are lists of x, y, x, y, ... in pixels of a frame of `frame_size`, or else of the first
    frame. Objects are followed when there is a line, `ground` or `follow`. `unscaled` are more
    shapes, always in pixels of the first frame, which replace those of the same name. Cameras that
    share a `building` can share occupancies, which its keeper then adds.
    """

    def __init__(
        self,
        model: ModelSource,
        *,
        zones: Mapping[str, Numbers] | None = None,
        lines: Mapping[str, Numbers] | None = None,
        region: Numbers | None = None,
        ground: Numbers | None = None,
        frame_size: Numbers | None = None,
        follow: bool = False,
        classifier: ModelSource | None = None,
        stretch: bool = False,
        name: str = UNNAMED,
        smoothing: float = 2.0,
        alert: AlertSettings | None = None,
        alerts: Mapping[str, AlertSettings] | None = None,
        occupancy: Mapping[str, OccupancySettings] | None = None,
        unscaled: Shapes | None = None,
        building: Building | None = None,
    ) -> None:
        self.model = _loaded(model, stretch)
        given = Shapes.parse(zones or {}, lines or {}, region, frame_size, ground)
        self._given = given, unscaled or Shapes()
        self._shapes = shapes = Shapes.updated(*self._given)
        self._alerts, self._smooth = Alerts(alert, alerts or {}, smoothing), Smoother(smoothing)
        has_speeds, is_crop = shapes.ground is not None, self.model.info.kind == "crop"
        # Motion, too, is lost between frames that are far apart.
        follows = bool(follow or shapes.lines or has_speeds or self._alerts.needs_visits or is_crop)
        self._namer = namer = _loaded(classifier, stretch) if classifier else None
        self._detector = detector = detector_for(self.model, namer, follows)
        self._follower = Follower(detector.following, detector.classes, shapes, follows)
        self._cadence, self._refresh, self._refresh_step = Cadence(), Refresh(), 0.0
        has_boxes = isinstance(detector, BoxDetector)
        self._freeze = FreezeDetector(counts_people=not has_boxes)
        self.layout = Layout(
            name=name,
            task=self.model.info.task,
            has_boxes=has_boxes,
            is_followed=follows,
            has_speeds=has_speeds,
            zones=tuple(shapes.zones),
            lines=tuple(shapes.lines),
            classes=tuple(dict.fromkeys(detector.classes + [UNKNOWN] * bool(namer or is_crop))),
            occupancies=tuple(occupancy or ()),
            alerts=self._alerts.names,
        )
        self._alerts.check(self.layout)
        self.building = building or Building()
        if not building:
            self.building.add(name, occupancy or {}, {name: self.layout.doors})
        self._tally = Tally()
        self._size: Size | None = None
        self._first_time: float | None = None
        self._last: Result | None = None
        self._dropped_at, self._ties = -math.inf, 0
        self._complaints = Occasional()

    def update(self, image: Image | None, seconds: float, clock: float | None = None) -> Result:
        """Count one uint8 BGR frame, taken at `seconds` on any clock that does not go back.

        None says that the camera gave no frame. Occupancies are reset by `clock`, in seconds since
        1970.
        """
        if not is_number(seconds) or not (clock is None or is_number(clock)):
            raise InputError(f"A frame's time is {seconds!r}. Pass a number of seconds.")
        seconds, last = float(seconds), self._last
        self._ties = self._ties + 1 if last and seconds == last.time and self.layout.lines else 0
        if self._ties >= _MOST_TIES:
            raise InputError(
                f"{_MOST_TIES} frames in a row have the time {seconds:g} s, so nothing can be "
                "followed over a line. Pass each frame's own time."
            )
        if last and seconds < last.time:
            raise InputError(
                f"A frame's time is {seconds:g} s, which does not follow the last one's. Pass "
                "times that never go back, and make a new Counter for another recording."
            )
        picture = None if image is None else ArrayPicture(as_bgr(image))
        return self.count(Frame(last.frame + 1 if last else 0, seconds, picture, clock))

    def count(self, frame: Frame) -> Result:
        """As `update`, for a frame from `edge_smmr.sources`."""
        detection, last, layout = self._detect(frame), self._last, self.layout
        is_ok = detection.status == "ok"
        if frame.picture is None:
            self._cadence.interrupt()
        step = self._cadence(frame.time) if frame.picture else Step(0, 0, True)
        if not (is_ok and last and last.status == "ok" and not step.is_gap):
            step = step._replace(seconds=0.0)
        if last and frame.dropped > last.dropped:
            self._dropped_at = frame.time
        if self._first_time is None:
            self._first_time = frame.time

        if is_ok:
            reason = self._why_not_followed(frame.time, step)
            tracks, lines, waiting, events = self._follower.update(
                frame.time, detection.sightings, detection.inside, step, reason
            )
        else:
            tracks, lines, waiting, events = self._follower.blind(frame.time)
        occupancy = self.building.update(layout.name, frame.clock, events, lines)
        self._tally = self._tally.plus(events)
        count = detection.count if is_ok else None
        zones = detection.zones if is_ok else [None] * len(layout.zones)
        result = Result(
            frame=frame.index,
            time=frame.time,
            status=detection.status,
            count=count,
            smoothed=self._smooth(frame.time, count),
            zones=FrozenDict(zip(layout.zones, zones, strict=True)),
            lines=FrozenDict(lines),
            waiting=FrozenDict(waiting),
            occupancy=FrozenDict(occupancy),
            tally=self._tally,
            tracks=tracks,
            events=tuple(events),
            novelty=detection.novelty,
            observed=step.seconds,
            elapsed=frame.time - self._first_time,
            clock=frame.clock,
            file=frame.file,
            dropped=frame.dropped,
            density=detection.density,
            inside=tuple(map(tuple, detection.inside)),
            shapes=self._shapes,
            layout=layout,
        )
        self._last = replace(result, alerts=self._alerts(result)) if layout.alerts else result
        return self._last

    def replace_model(self, model: ModelSource) -> None:
        """Go on with another model of the same task, classes and view. Tracks and totals stay.

        If it is refused, nothing has changed.
        """
        new, old = _loaded(model, self.model.stretch), self.model
        for key in ("task", "kind", "classes"):
            if (value := getattr(new.info, key)) != (before := getattr(old.info, key)):
                raise InputError(
                    f"{new.name} has the {key} {value}, where the counts so far are of {before}. "
                    "To count with it, start again."
                )
        detector = detector_for(new, self._namer, self.layout.is_followed)
        new.check_runs()
        if self._size:
            new.check_size(self._size)
            self._shapes.check_in_view(new.info.region_mask())
            detector.fit(self._size, self._shapes)
            self._follower.follow(detector.following, self._shapes)
        self.model, self._detector = new, detector

    def finish(self) -> tuple[Event, ...]:
        """The visits that are still going on, now that there are no more frames."""
        self.building.leave(self.layout.name, (self._last and self._last.clock) or 0)
        return tuple(self._follower.finish())

    def carry_on(self, crossings: Mapping[tuple[str, str, str], int], tally: Tally) -> None:
        """From an earlier run's totals. `crossings` are by line, direction and class."""
        self._tally, lines = tally, {line.name: line for line in self._follower.lines}
        for (name, way, label), number in crossings.items():
            lines[name].add(way, label, number)

    def _why_not_followed(self, time: float, step: Step) -> str | None:
        if time - self._dropped_at <= PATIENCE:
            return DROPPED_FRAMES
        is_slow = max(step.usual, self._refresh_step) > self._detector.following.longest_step + 1e-3
        return LOW_FRAME_RATE if is_slow else None

    def _detect(self, frame: Frame) -> Detection:
        picture = frame.picture
        if picture is None or frame.is_damaged:
            return Detection("damaged" if picture else "offline")
        if picture.size != self._size and not self._adapt(picture, frame):
            return Detection("scene_changed")
        width, height = self.model.info.input_size
        small = picture.scaled((width, height))
        detection = self._detector(picture, small)
        if detection.status != "ok":
            return detection
        objects = partial(self._detector.occupied, detection, GRID)
        if self._freeze.update(frame.time, small, objects):
            return Detection("frozen", detection.novelty)
        if self.layout.is_followed:
            self._refresh_step = self._refresh(frame.time, small, objects)
        return detection

    def _adapt(self, picture: Picture, frame: Frame) -> bool:
        """Fit the shapes to a new frame size, if the model takes it."""
        try:
            self.model.check_size(picture.size)
        except InputError as error:
            if self._last is None:
                raise
            # A camera that comes back in another shape must not end a service.
            self._complaints.warn("%s%s", f"{frame.file}: " if frame.file else "", error)
            return False
        if self._size is None:
            self._shapes = Shapes.updated(*(shapes.fitted(picture.size) for shapes in self._given))
            self._shapes.check_in_view(self.model.info.region_mask())
        self._shapes, self._size = self._shapes.fitted(picture.size), picture.size
        self._detector.fit(picture.size, self._shapes)
        self._follower.fit(self._shapes)
        return True


def _loaded(model: ModelSource, stretch: bool) -> Model:
    if not isinstance(model, Model | str | PathLike):
        raise InputError("A model is the path of an .onnx file, or what `runtime.load` gives.")
    return model if isinstance(model, Model) else load(model, stretch)
