"""People: in all, in each zone and across each line, from a density map."""

import cv2
import numpy as np

from edge_smmr.arrays import Array, Image, Size
from edge_smmr.camera.counter import LONGEST_STEP, Counter
from edge_smmr.camera.freeze import GRID
from edge_smmr.camera.people import MOST_PEOPLE, PeopleFinder
from edge_smmr.camera.result import Result
from edge_smmr.camera.shapes import coverage
from edge_smmr.errors import InputError

_PERSON_SIZE = 2.0  # in units of a person's spread in the density map
_MOST_NEIGHBOURS = 2.5  # within a person's size, on average near a line
_SOMEBODY = 0.7  # a count that is more than an empty scene's noise
_SETTLING = 2.0  # seconds over which the frame rate and the crowding are averaged


class CrowdCounter(Counter):
    classes = ["person"]  # noqa: RUF012
    _agility, _trust, _margin = 0.1, 0.5, 0.27  # places read from a density map are rough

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
                f"{self.model.name} knows how many people there are but not where each one "
                "is, so it "
                "cannot count a line. Train the default recipe on points or boxes, or use `teach`."
            )
        self._find = PeopleFinder(grid, self.model.info.spread or 1)
        self._crowding: dict[str, float] = {}

    def _count(self, image: Image, result: Result) -> None:
        prediction = self.model.predict(image)
        result.status, result.novelty = prediction.status, prediction.novelty
        result.count, density = prediction.count, prediction.density
        if density is None:
            return
        if self._region is not None:
            density = density * self._region
            result.count = float(density.sum())
        result.density = density
        result.zones = {name: float(np.vdot(density, share)) for name, share in self._zones.items()}
        if self._lines:
            self._follow(density, result.frame.time)

    def _occupied(self, result: Result) -> Array:
        density = cv2.resize(np.asarray(result.density), GRID)
        return (density > density.max() / 4) & ((result.count or 0) > _SOMEBODY)

    def _follow(self, density: Array, time: float) -> None:
        is_possible = self._step <= LONGEST_STEP and density.sum() < MOST_PEOPLE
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
