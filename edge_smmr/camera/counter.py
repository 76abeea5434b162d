"""From a frame to its counts: the part that every task shares."""

from edge_smmr.arrays import Array, Image, Size
from edge_smmr.camera.frames import Frame
from edge_smmr.camera.freeze import FreezeDetector
from edge_smmr.camera.lines import LineCounter
from edge_smmr.camera.result import Layout, Result
from edge_smmr.camera.shapes import Shapes
from edge_smmr.camera.tracks import Tracker
from edge_smmr.errors import InputError
from edge_smmr.media import size_of
from edge_smmr.runtime import Model

LONGEST_STEP = 0.4  # seconds between frames, beyond which nothing can be followed


class Counter:
    """Subclasses fill in a result from a picture."""

    classes: list[str]
    _agility: float  # of the tracker
    _trust: float
    _margin: float  # of the lines

    def __init__(self, model: Model, shapes: Shapes, overrides: Shapes) -> None:
        """`overrides` are shapes from flags, which are always in pixels of the first frame."""
        self.model = model
        self._drawn, self._overrides = shapes, overrides
        self.shapes = shapes.updated(overrides)
        self._size: Size | None = None
        self._lines = [
            LineCounter(name, ends, self._margin) for name, ends in self.shapes.lines.items()
        ]
        self._last_time: float | None = None
        self._step = 0.0
        self._freeze = FreezeDetector(counts_people=model.answer == "count")

    def __call__(self, frame: Frame) -> Result:
        status = "offline" if frame.image is None else self._adapt(frame, size_of(frame.image))
        result = Result(frame, status, self.shapes)
        if frame.image is not None and status == "ok":
            self._time_step(frame.time)
            self._count(frame.image, result)
            if result.status == "ok" and self._freeze.update(
                frame.time, frame.image, lambda: self._occupied(result)
            ):
                result = Result(frame, "frozen", self.shapes, novelty=result.novelty)
        if result.status == "ok":
            result.lines = {line.name: line.report() for line in self._lines}
        else:
            result.zones = dict.fromkeys(self.shapes.zones)
            result.lines = dict.fromkeys(self.shapes.lines)
        return result

    def layout(self, name: str, is_live: bool = False, has_alert: bool = False) -> Layout:
        zones, lines, has_vehicles = (
            list(self.shapes.zones),
            list(self.shapes.lines),
            self.model.answer != "count",
        )
        return Layout(
            name, self.model.info.task, is_live, has_vehicles, has_alert, zones, lines, self.classes
        )

    def _adapt(self, frame: Frame, size: Size) -> str:
        try:
            if size != self._size:
                self._fit(size)
        except InputError:
            if self._size is None or frame.file or size == self._size:
                raise
            return "scene_changed"  # another shape must not end a service
        return "ok"

    def _fit(self, size: Size) -> None:
        self.model.check_size(size)
        if self._size is None:
            self.shapes = self._drawn.fitted(size).updated(self._overrides.fitted(size))
        self.shapes, self._size = self.shapes.fitted(size), size
        self._tracker = Tracker(size, self._agility, self._trust)
        for line in self._lines:
            line.place(self.shapes.lines[line.name])

    def _time_step(self, time: float) -> None:
        if self._last_time is not None:
            step = min(time - self._last_time, 3 * LONGEST_STEP)  # an outage is not a frame rate
            self._step += (step - self._step) * (0.1 if self._step else 1)
        self._last_time = time

    def _count(self, image: Image, result: Result) -> None:
        raise NotImplementedError

    def _occupied(self, result: Result) -> Array:
        """Where the result's objects are, as bool over the freeze detector's grid."""
        raise NotImplementedError
