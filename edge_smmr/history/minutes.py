"""What the history keeps of one minute."""

from dataclasses import dataclass, field

import cv2
import numpy as np

from edge_smmr.arrays import Array
from edge_smmr.camera.outputs.intervals import Interval
from edge_smmr.camera.result import Result
from edge_smmr.counting.events import Event
from edge_smmr.counting.occupancy import Occupants
from edge_smmr.counting.shapes import Shapes
from edge_smmr.history.database import HEAT_GRID

_HEAT_EVERY = 0.95  # seconds


@dataclass
class Level:
    """An occupancy over a minute."""

    last: Occupants
    counts: list[int] = field(default_factory=list)
    observed: float = 0.0


@dataclass
class Minute(Interval):
    first: float | None = None  # the part of it for which the camera ran
    last: float = 0.0
    shapes: Shapes = field(default_factory=Shapes)
    events: list[tuple[float, Event]] = field(default_factory=list)
    followed: float = 0.0  # seconds for which visits were timed
    levels: dict[str, Level] = field(default_factory=dict)
    heat: Array | None = None  # the sum of its samples
    heat_samples: int = 0
    _sampled: float = float("-inf")

    def add_time(self, result: Result, seconds: float) -> None:
        super().add_time(result, seconds)
        assert result.clock is not None
        if seconds or result.clock < self.end:
            self.last, self.shapes = min(result.clock, self.end), result.shapes
            self.first = self.first or max(self.start, self.last - seconds)
        self.followed += seconds * (None not in result.waiting.values())
        for name, now in result.occupancy.items():
            level = self.levels.setdefault(name, Level(now))
            level.observed += seconds * (now.count is not None)

    def add_counts(self, result: Result) -> None:
        super().add_counts(result)
        self.events += [(self.last, event) for event in result.events]
        for name, now in result.occupancy.items():
            self.levels[name].last = now
            self.levels[name].counts += [] if now.count is None else [now.count]
        if result.count is not None and result.time - self._sampled > _HEAT_EVERY:
            self.heat = _heat(result) + (0 if self.heat is None else self.heat)
            self.heat_samples, self._sampled = self.heat_samples + 1, result.time


def _heat(result: Result) -> Array:
    """[rows, columns]: how many are in each cell."""
    if result.density is not None:
        cells = cv2.resize(result.density, HEAT_GRID, interpolation=cv2.INTER_AREA)
        return cells * (result.density.size / cells.size)
    assert result.shapes.size
    cells, (width, height) = np.zeros(HEAT_GRID[::-1], np.float32), result.shapes.size
    for track in result.tracks or ():
        row, column = (
            track.sighting.y / height * len(cells),
            track.sighting.x / width * HEAT_GRID[0],
        )
        cells[min(int(row), HEAT_GRID[1] - 1), min(int(column), HEAT_GRID[0] - 1)] += 1
    return cells
