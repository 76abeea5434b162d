"""From frames to results: model, sightings, tracks, lines and events, in that order."""

import math
from collections.abc import Mapping, Sequence
from functools import partial
from os import PathLike

from edge_smmr.arrays import Image, Size
from edge_smmr.camera.detectors import BoxDetector, DensityDetector, Detection, Detector
from edge_smmr.camera.result import UNNAMED, Layout, Result
from edge_smmr.console import Occasional
from edge_smmr.counting.alert import Alert, AlertSettings, Smoother, is_number
from edge_smmr.counting.cadence import Cadence, Refresh, Step
from edge_smmr.counting.events import Event
from edge_smmr.counting.freeze import GRID, FreezeDetector
from edge_smmr.counting.frozen import FrozenDict
from edge_smmr.counting.lines import CROWDED, DROPPED_FRAMES, LOW_FRAME_RATE, Line, LineCount
from edge_smmr.counting.shapes import Shapes
from edge_smmr.counting.tracks import PATIENCE, Track, Tracker
from edge_smmr.errors import InputError
from edge_smmr.runtime import Model, load
from edge_smmr.runtime.metadata import UNKNOWN
from edge_smmr.runtime.model import as_bgr
from edge_smmr.sources.frames import ArrayPicture, Frame, Picture
from edge_smmr.tasks import LIVE_TASKS

ModelSource = Model | str | PathLike[str]
Numbers = Sequence[float]
_MOST_TIES = 10  # frames in a row at one time; a coarse clock gives a few


class Counter:
    """One camera's counts, zones, tracks and lines. Give it that camera's frames, in order.

    Shapes are lists of x, y, x, y, ... in pixels of a frame of `frame_size`, or else of the first
    frame. Objects are followed when there is a line, or with `follow`. `unscaled` are more shapes,
    always in pixels of the first frame, which replace those of the same name.
    """

    def __init__(
        self,
        model: ModelSource,
        *,
        zones: Mapping[str, Numbers] | None = None,
        lines: Mapping[str, Numbers] | None = None,
        region: Numbers | None = None,
        frame_size: Numbers | None = None,
        follow: bool = False,
        classifier: ModelSource | None = None,
        stretch: bool = False,
        name: str = UNNAMED,
        smoothing: float = 2.0,
        alert: AlertSettings | None = None,
        unscaled: Shapes | None = None,
    ) -> None:
        self.model = _loaded(model, stretch)
        self._given = (
            Shapes.parse(zones or {}, lines or {}, region, frame_size),
            unscaled or Shapes(),
        )
        self._shapes = Shapes.updated(*self._given)
        # Motion, too, is lost between frames that are far apart.
        follows = follow or bool(self._shapes.lines) or self.model.info.kind == "crop"
        namer = _loaded(classifier, stretch) if classifier else None
        self._detector = detector = _detector_for(self.model, namer, follows)
        self._tracker = Tracker(detector.following.motion, detector.classes, detector.least_share)
        margin = detector.following.margin
        self._lines = [Line(key, ends, margin) for key, ends in self._shapes.lines.items()]
        self._cadence, self._smooth = Cadence(), Smoother(smoothing)
        self._refresh, self._refresh_step = Refresh(), 0.0
        has_boxes = isinstance(detector, BoxDetector)
        self._freeze = FreezeDetector(counts_people=not has_boxes)
        alert = alert or AlertSettings()
        if not isinstance(alert, AlertSettings):
            raise InputError(f"alert is {alert!r}. Give AlertSettings(above=...).")
        alert.check()
        if alert.zone and alert.zone not in self._shapes.zones:
            raise InputError(f"alert.zone is {alert.zone!r}, but there is no such zone. Check it.")
        self._alert = (
            None if alert.above is None else Alert(alert.above, alert.clear_below, smoothing)
        )
        self._alert_zone = alert.zone
        is_named_apart = namer or self.model.info.kind == "crop"
        self.layout = Layout(
            name,
            self.model.info.task,
            has_boxes,
            follows,
            self._alert is not None,
            tuple(self._shapes.zones),
            tuple(self._shapes.lines),
            tuple(dict.fromkeys(detector.classes + [UNKNOWN] * bool(is_named_apart))),
        )
        self._size: Size | None = None
        self._first_time: float | None = None
        self._last: Result | None = None
        self._dropped_at, self._ties = -math.inf, 0
        self._complaints = Occasional()

    def update(self, image: Image | None, seconds: float) -> Result:
        """Count one uint8 BGR frame, taken at `seconds` on any clock that does not go back.

        None says that the camera gave no frame.
        """
        if not is_number(seconds):
            raise InputError(f"A frame's time is {seconds!r}. Pass a number of seconds.")
        seconds, last = float(seconds), self._last
        self._ties = self._ties + 1 if last and seconds == last.time and self._lines else 0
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
        return self.count(Frame(last.frame + 1 if last else 0, seconds, picture))

    def count(self, frame: Frame) -> Result:
        """As `update`, for a frame from `edge_smmr.sources`."""
        detection, last = self._detect(frame), self._last
        is_ok = detection.status == "ok"
        if frame.picture is None:
            self._cadence.interrupt()
        step = self._cadence(frame.time) if frame.picture else Step(0, 0, True)
        is_unbroken = is_ok and last and last.status == "ok" and not step.is_gap
        observed = step.seconds if is_unbroken else 0.0
        if last and frame.dropped > last.dropped:
            self._dropped_at = frame.time
        if self._first_time is None:
            self._first_time = frame.time

        count = detection.count if is_ok else None
        zones: dict[str, float | None] = dict.fromkeys(self.layout.zones)
        lines: dict[str, LineCount | None] = dict.fromkeys(self.layout.lines)
        tracks, events = None, []
        if is_ok and self._size:
            zones = dict(zip(zones, detection.zones, strict=True))
            if detection.sightings is not None:
                tracks = self._tracker.update(frame.time, detection.sightings, self._size)
            events = self._cross(frame.time, tracks, step, observed, lines)
        watched = zones[self._alert_zone] if self._alert_zone else count
        self._last = Result(
            frame=frame.index,
            time=frame.time,
            status=detection.status,
            count=count,
            smoothed=self._smooth(frame.time, count),
            zones=FrozenDict(zones),
            lines=FrozenDict(lines),
            tracks=tracks,
            events=tuple(events),
            novelty=detection.novelty,
            alert=self._alert(frame.time, watched) if self._alert else None,
            observed=observed,
            elapsed=frame.time - self._first_time,
            clock=frame.clock,
            file=frame.file,
            dropped=frame.dropped,
            density=detection.density,
            shapes=self._shapes,
            layout=self.layout,
        )
        return self._last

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
        if self._lines:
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
        self._tracker.end_all()
        for line in self._lines:
            line.place(self._shapes.lines[line.name])
        return True

    def _cross(
        self,
        time: float,
        tracks: tuple[Track, ...] | None,
        step: Step,
        observed: float,
        into: dict[str, LineCount | None],
    ) -> list[Event]:
        events: list[Event] = []
        reason = None
        if time - self._dropped_at <= PATIENCE:
            reason = DROPPED_FRAMES
        elif max(step.usual, self._refresh_step) > self._detector.following.longest_step + 1e-3:
            reason = LOW_FRAME_RATE
        for line in self._lines:
            is_crowded = tracks is None or (
                not self.layout.has_boxes and line.is_crowded(tracks, step.usual)
            )
            # Tracks bridge a short hiccup, but not a longer one.
            into[line.name], crossings = line.update(
                tracks or (),
                observed if observed <= PATIENCE else 0.0,
                reason or (CROWDED if is_crowded else None),
            )
            line.keep_only(self._tracker.numbers)
            events += crossings
        return events


def _loaded(model: ModelSource, stretch: bool) -> Model:
    if not isinstance(model, Model | str | PathLike):
        raise InputError("A model is the path of an .onnx file, or what `runtime.load` gives.")
    return model if isinstance(model, Model) else load(model, stretch)


def _detector_for(model: Model, classifier: Model | None, follows: bool) -> Detector:
    if model.info.task not in LIVE_TASKS:
        raise InputError(
            f"{model.name} is for the {model.info.task} task, which counts nothing. "
            "Use `edge-smmr predict`, or give a crowd or vehicle model."
        )
    if model.answer != "count":
        return BoxDetector(model, classifier)
    if classifier:
        raise InputError("--classifier is for --task vehicle. Leave it out.")
    return DensityDetector(model, follows)
