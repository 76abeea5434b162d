"""From a picture to sightings, for each kind of model."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import compress
from typing import Protocol

import cv2
import numpy as np

from edge_smmr.arrays import Array, Image, Size
from edge_smmr.counting.following import Following
from edge_smmr.counting.motion import MotionFinder
from edge_smmr.counting.people import MOST_PEOPLE, PeopleFinder
from edge_smmr.counting.shapes import Shapes, coverage, is_inside
from edge_smmr.counting.sightings import PERSON, Sighting
from edge_smmr.counting.tracks import MotionModel
from edge_smmr.errors import InputError
from edge_smmr.geometry import box_mask, crop
from edge_smmr.runtime import Model, Vehicle
from edge_smmr.runtime.metadata import UNKNOWN
from edge_smmr.sources.frames import Picture
from edge_smmr.tasks import LIVE_TASKS

_PERSON_SIZE = 2.0  # in units of a person's spread in the density map
_SOMEBODY = 0.7  # a count that is more than an empty scene's noise


@dataclass(frozen=True, slots=True)
class Detection:
    """Unless `status` is ok, only `novelty` means anything."""

    status: str
    novelty: float | None = None
    count: float = 0
    zones: Sequence[float] = ()
    sightings: Sequence[Sighting] | None = ()  # None: too many to tell apart
    inside: Sequence[Sequence[bool]] = ()  # by zone and sighting
    density: Array | None = None


class Detector(Protocol):
    classes: list[str]  # in the order of a sighting's probabilities
    following: Following

    def fit(self, size: Size, shapes: Shapes) -> None:
        """Get ready for frames of this size."""

    def __call__(self, picture: Picture, small: Image) -> Detection:
        """`small` is the picture at the model's input size."""

    def occupied(self, detection: Detection, grid: Size) -> Array:
        """bool [rows, columns]: where the objects are."""


class DensityDetector:
    """People, from a density map. They are located one by one only to be followed."""

    def __init__(self, model: Model, follows: bool) -> None:
        if follows and not model.info.spread:
            raise InputError(
                f"{model.name} knows how many people there are but not where each one is, so it "
                "cannot follow them or count a line. Train the default recipe on points or boxes, "
                "or use `teach`."
            )
        self.classes, self._model = [PERSON], model
        # Places that are read from a density map are rough.
        motion = MotionModel(0.5, 0.1, reach=1.1)
        self.following = Following(motion, 0.27, 0.4, True, model.info.mark_height)
        self._grid = model.output_shape("density")
        self._find = PeopleFinder(self._grid, model.info.spread) if follows else None

    def fit(self, size: Size, shapes: Shapes) -> None:
        self._cell = np.divide(size, self._grid[::-1])
        self._size = _PERSON_SIZE * self._model.info.spread * float(self._cell.mean())
        self._region = None if shapes.region is None else coverage(shapes.region, size, self._grid)
        self._zones = [coverage(points, size, self._grid) for points in shapes.zones.values()]
        self._outlines = [points.tolist() for points in shapes.zones.values()]

    def __call__(self, picture: Picture, small: Image) -> Detection:
        prediction = self._model.predict_resized(small, picture.size)
        count, density = prediction.count, prediction.density
        if count is None or density is None:
            return Detection(prediction.status, prediction.novelty)
        if self._region is not None:
            density = density * self._region
            count = float(density.sum())
        density.flags.writeable = False
        zones = [float(np.vdot(density, share)) for share in self._zones]
        people = self._locate(density)
        inside = [_within(zone, people or ()) for zone in self._outlines]
        return Detection("ok", prediction.novelty, count, zones, people, inside, density)

    def occupied(self, detection: Detection, grid: Size) -> Array:
        density = cv2.resize(np.asarray(detection.density), grid)
        return (density > density.max() / 4) & (detection.count > _SOMEBODY)

    def _locate(self, density: Array) -> list[Sighting] | None:
        if self._find is None:
            return []
        if density.sum() >= MOST_PEOPLE:
            return None
        places, masses = self._find(density)
        found = zip((places * self._cell).tolist(), masses.tolist(), strict=True)
        return [Sighting(x, y, self._size, PERSON, min(1.0, mass)) for (x, y), mass in found]


class BoxDetector:
    """Boxes from a frame model, or from motion; a crop model may name them."""

    def __init__(self, model: Model, classifier: Model | None) -> None:
        self._model, self._by_motion = model, model.info.kind == "crop"
        if classifier and (self._by_motion or classifier.info.kind != "crop"):
            raise InputError(
                "--classifier takes a crop model, and --model a frame model to find the vehicles. "
                "`edge-smmr info` shows which kind a file is."
            )
        self._classifier = model if self._by_motion else classifier
        self.classes = (self._classifier or model).info.classes
        least_share = self._classifier.info.threshold if self._classifier else 0.0
        motion = MotionModel(1.0, 0.75, full_step=0.3, second_reach=1.6)
        self.following = Following(motion, 0.15, 0.6, least_share=least_share)

    def fit(self, size: Size, shapes: Shapes) -> None:
        self._size, self._region = size, None if shapes.region is None else shapes.region.tolist()
        self._outlines = [points.tolist() for points in shapes.zones.values()]
        self._motion = MotionFinder() if self._by_motion else None

    def __call__(self, picture: Picture, small: Image) -> Detection:
        if self._motion:
            novelty, (status, boxes) = None, self._motion(picture.full())
            found = [Vehicle(box, UNKNOWN, 0.0, []) for box in boxes]
        else:
            prediction = self._model.predict_resized(small, picture.size)
            status, novelty, found = (
                prediction.status,
                prediction.novelty,
                prediction.vehicles or [],
            )
        if self._classifier:
            found = [_classified(self._classifier, picture.full(), one.box) for one in found]
        sightings = list(map(Sighting.of_box, found))
        if self._region:
            sightings = list(compress(sightings, _within(self._region, sightings)))
        inside = [_within(zone, sightings) for zone in self._outlines]
        return Detection(status, novelty, len(sightings), list(map(sum, inside)), sightings, inside)

    def occupied(self, detection: Detection, grid: Size) -> Array:
        boxes = np.reshape([np.asarray(s.box) for s in detection.sightings or ()], (-1, 4))
        return box_mask(boxes * np.tile(np.divide(grid, self._size), 2), grid, 1)


def _classified(classifier: Model, image: Image, box: list[float]) -> Vehicle:
    named = classifier.predict(crop(image, box))
    return Vehicle(box, named.label or UNKNOWN, named.score or 0.0, named.probabilities or [])


def _within(corners: list[list[float]], sightings: Sequence[Sighting]) -> list[bool]:
    return [is_inside(corners, sighting.x, sighting.y) for sighting in sightings]


def detector_for(model: Model, classifier: Model | None, follows: bool) -> Detector:
    if model.info.task not in LIVE_TASKS:
        raise InputError(
            f"{model.name} is for the {model.info.task} task, which counts nothing. "
            "Use `edge-smmr predict`, or give a crowd, vehicle or street model."
        )
    if classifier and model.info.task != "vehicle":
        raise InputError("--classifier is for --task vehicle. Leave it out.")
    if model.answer == "count":
        return DensityDetector(model, follows)
    return BoxDetector(model, classifier)
