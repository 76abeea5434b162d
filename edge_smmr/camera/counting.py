"""From a frame to its counts: in all, in each zone and across each line."""

import math
from itertools import compress

import numpy as np

from edge_smmr.arrays import Array, Image, Size
from edge_smmr.camera.frames import Frame
from edge_smmr.camera.lines import LineCounter
from edge_smmr.camera.motion import MotionFinder
from edge_smmr.camera.people import MOST_PEOPLE, PeopleFinder
from edge_smmr.camera.result import Layout, Result
from edge_smmr.camera.shapes import Shapes, contains, coverage
from edge_smmr.camera.tracks import Tracker
from edge_smmr.errors import InputError
from edge_smmr.geometry import crop
from edge_smmr.media import size_of
from edge_smmr.runtime import Model, Vehicle
from edge_smmr.runtime.metadata import UNKNOWN

_LONGEST_STEP = 0.4  # seconds between frames, beyond which nothing can be followed
_PERSON_SIZE = 2.0  # in units of a person's spread in the density map
_MOST_NEIGHBOURS = 2.5  # within a person's size, on average near a line
_SETTLING = 2.0  # seconds over which the frame rate and the crowding are averaged


class Counter:
    """The part that every task shares. Subclasses fill in a result from a picture."""

    classes: list[str]
    _agility: float  # of the tracker
    _margin: float  # of the lines

    def __init__(self, model: Model, shapes: Shapes, overrides: Shapes) -> None:
        """`overrides` are shapes from flags: in pixels of the first frame, whatever `shapes` were drawn on."""
        self.model = model
        self._drawn, self._overrides = shapes, overrides
        self.shapes = shapes.updated(overrides)
        self._size: Size | None = None
        self._lines = [
            LineCounter(name, ends, self._margin) for name, ends in self.shapes.lines.items()
        ]
        self._last_time: float | None = None
        self._step = 0.0

    def __call__(self, frame: Frame) -> Result:
        if frame.image is not None and size_of(frame.image) != self._size:
            self._fit(size_of(frame.image))
        result = Result(frame, "offline", self.shapes)
        if frame.image is not None:
            self._time_step(frame.time)
            self._count(frame.image, result)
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

    def _fit(self, size: Size) -> None:
        self.model.check_size(size)
        if self._size is None:
            self.shapes = self._drawn.fitted(size).updated(self._overrides.fitted(size))
        self.shapes, self._size = self.shapes.fitted(size), size
        self._tracker = Tracker(size, self._agility)
        for line in self._lines:
            line.place(self.shapes.lines[line.name])

    def _time_step(self, time: float) -> None:
        if self._last_time is not None:
            step = min(time - self._last_time, 3 * _LONGEST_STEP)  # an outage is not a frame rate
            self._step += (step - self._step) * (0.1 if self._step else 1)
        self._last_time = time

    def _count(self, image: Image, result: Result) -> None:
        raise NotImplementedError


class CrowdCounter(Counter):
    classes = ["person"]  # noqa: RUF012
    _agility, _margin = 0.15, 0.3  # places read from a density map are rough

    def _fit(self, size: Size) -> None:
        super()._fit(size)
        grid = self.model.output_shape("density")
        self._cell = np.divide(size, grid[::-1])
        region = self.shapes.region
        self._region = None if region is None else coverage(region, size, grid)
        self._zones = {
            name: coverage(points, size, grid) for name, points in self.shapes.zones.items()
        }
        if self._lines and not self.model.info.spread:
            raise InputError(
                f"{self.model.name} knows how many people there are but not where each one is, so it "
                "cannot count a line. Train the default recipe on points or boxes, or use `teach`."
            )
        self._find = PeopleFinder(grid, self.model.info.spread or 1)
        self._crowding: dict[str, float] = {}

    def _count(self, image: Image, result: Result) -> None:
        prediction = self.model.predict(image)
        result.status, result.count, density = (
            prediction.status,
            prediction.count,
            prediction.density,
        )
        if density is None:
            return
        if self._region is not None:
            density = density * self._region
            result.count = float(density.sum())
        result.density = density
        result.zones = {name: float(np.vdot(density, share)) for name, share in self._zones.items()}
        if self._lines:
            self._follow(density, result.frame.time)

    def _follow(self, density: Array, time: float) -> None:
        is_possible = self._step <= _LONGEST_STEP and density.sum() < MOST_PEOPLE
        places = self._find(density) * self._cell if is_possible else np.zeros((0, 2))
        size = _PERSON_SIZE * self.model.info.spread * float(self._cell.mean())
        tracks = self._tracker.update(time, [(x, y, size) for x, y in places.tolist()])
        neighbours = (np.linalg.norm(places[:, None] - places, axis=2) < size).sum(axis=1) - 1
        for line in self._lines:
            along, over = line.locate(*places.T)
            near = (np.abs(over) < 1.5 * size) & (np.abs(along - 0.5) < 0.6)
            now = float(neighbours[near].mean()) if near.any() else 0.0
            crowding = self._crowding.get(line.name, now)
            self._crowding[line.name] = crowding + (now - crowding) * min(1, self._step / _SETTLING)
            line.is_reliable = bool(is_possible) and self._crowding[line.name] <= _MOST_NEIGHBOURS
            for track in tracks:
                line.observe(track, "person")


class VehicleCounter(Counter):
    _agility, _margin = 0.5, 0.15

    def __init__(
        self, model: Model, shapes: Shapes, overrides: Shapes, classifier: Model | None
    ) -> None:
        super().__init__(model, shapes, overrides)
        self._by_motion = model.info.kind == "crop"
        if classifier and (self._by_motion or classifier.info.kind != "crop"):
            raise InputError(
                "--classifier takes a crop model, and --model a frame model to find the vehicles. "
                "`edge-smmr info` shows which kind a file is."
            )
        self._classifier = model if self._by_motion else classifier
        self._names = (self._classifier or model).info.classes
        self._doubt = self._classifier.info.threshold if self._classifier else 0.0
        self.classes = list(
            dict.fromkeys([*self._names, UNKNOWN] if self._classifier else self._names)
        )

    def _fit(self, size: Size) -> None:
        super()._fit(size)
        self._motion = MotionFinder() if self._by_motion else None

    def _count(self, image: Image, result: Result) -> None:
        result.status, vehicles = self._find(image)
        if result.status != "ok":
            return
        sightings = [
            (x + w / 2, y + h / 2, math.sqrt(w * h) + 1) for x, y, w, h in (v.box for v in vehicles)
        ]
        if self.shapes.region is not None:
            kept = _within(self.shapes.region, sightings)
            vehicles, sightings = list(compress(vehicles, kept)), list(compress(sightings, kept))
        for line in self._lines:
            line.is_reliable = self._step <= 1.5 * _LONGEST_STEP
        for vehicle, track in zip(
            vehicles, self._tracker.update(result.frame.time, sightings), strict=True
        ):
            # A near, sure sighting says more about the class than a distant one.
            best = track.vote(vehicle.probabilities, vehicle.score * track.size)
            is_sure = not self._doubt or track.votes[best] >= self._doubt * sum(track.votes)
            vehicle.label, vehicle.track = self._names[best] if is_sure else UNKNOWN, track.number
            for line in self._lines:
                line.observe(track, vehicle.label)
        result.count, result.vehicles = len(vehicles), vehicles
        result.zones = {
            name: int(_within(zone, sightings).sum()) for name, zone in self.shapes.zones.items()
        }

    def _find(self, image: Image) -> tuple[str, list[Vehicle]]:
        if self._motion:
            status, boxes = self._motion(image)
            vehicles = [Vehicle(box, UNKNOWN, 0.0, []) for box in boxes]
        else:
            prediction = self.model.predict(image)
            status, vehicles = prediction.status, prediction.vehicles or []
        if self._classifier:
            for vehicle in vehicles:
                named = self._classifier.predict(crop(image, vehicle.box))
                vehicle.probabilities, vehicle.score = named.probabilities or [], named.score or 0.0
        return status, vehicles


def _within(zone: Array, sightings: list[tuple[float, float, float]]) -> Array:
    return contains(zone, np.reshape(sightings, (-1, 3))[:, :2])


def make_counter(
    model: Model, shapes: Shapes, overrides: Shapes, classifier: Model | None = None
) -> Counter:
    if model.answer != "count":
        return VehicleCounter(model, shapes, overrides, classifier)
    if classifier:
        raise InputError("--classifier is for --task vehicle. Leave it out.")
    return CrowdCounter(model, shapes, overrides)
