"""Vehicles: found, named, followed, and counted in each zone and across each line."""

import math
from itertools import compress

import numpy as np

from edge_smmr.arrays import Array, Image, Size
from edge_smmr.camera.counter import LONGEST_STEP, Counter
from edge_smmr.camera.freeze import GRID
from edge_smmr.camera.motion import MotionFinder
from edge_smmr.camera.result import Result
from edge_smmr.camera.shapes import Shapes, contains
from edge_smmr.errors import InputError
from edge_smmr.geometry import box_mask, crop
from edge_smmr.runtime import Model, Vehicle
from edge_smmr.runtime.metadata import UNKNOWN


class VehicleCounter(Counter):
    _agility, _trust, _margin = 0.5, 1.0, 0.15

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
        vehicles = self._find(image, result)
        if result.status != "ok":
            return
        sightings = [
            (x + w / 2, y + h / 2, math.sqrt(w * h) + 1) for x, y, w, h in (v.box for v in vehicles)
        ]
        if self.shapes.region is not None:
            kept = _within(self.shapes.region, sightings)
            vehicles, sightings = list(compress(vehicles, kept)), list(compress(sightings, kept))
        for line in self._lines:
            line.is_reliable = self._step <= 1.5 * LONGEST_STEP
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

    def _occupied(self, result: Result) -> Array:
        boxes = np.reshape([vehicle.box for vehicle in result.vehicles or []], (-1, 4))
        return box_mask(boxes * np.tile(np.divide(GRID, self._size or GRID), 2), GRID, 1)

    def _find(self, image: Image, result: Result) -> list[Vehicle]:
        """Also sets the result's status and novelty."""
        if self._motion:
            result.status, boxes = self._motion(image)
            vehicles = [Vehicle(box, UNKNOWN, 0.0, []) for box in boxes]
        else:
            prediction = self.model.predict(image)
            result.status, result.novelty = prediction.status, prediction.novelty
            vehicles = prediction.vehicles or []
        if self._classifier:
            for vehicle in vehicles:
                named = self._classifier.predict(crop(image, vehicle.box))
                vehicle.probabilities, vehicle.score = named.probabilities or [], named.score or 0.0
        return vehicles


def _within(zone: Array, sightings: list[tuple[float, float, float]]) -> Array:
    return contains(zone, np.reshape(sightings, (-1, 3))[:, :2])
