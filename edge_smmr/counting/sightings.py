"""One object in one frame, whatever the model that saw it."""

from math import sqrt
from typing import NamedTuple

import numpy as np

from edge_smmr.geometry import overlaps
from edge_smmr.runtime import Vehicle

Box = tuple[float, float, float, float]  # x, y, width, height
PERSON = "person"
# A part has this share of its box in one that is so many times as large, and as sure.
_WITHIN, _LARGER, _SURER = 0.5, 1.25, 1.5


class Sighting(NamedTuple):
    """In pixels of the source frame."""

    x: float  # its centre
    y: float
    size: float  # the side of a square of its area
    label: str = PERSON
    score: float = 1.0
    box: Box | None = None  # a density map gives none
    probabilities: tuple[float, ...] = (1.0,)  # in the order of the model's classes

    @classmethod
    def of_box(cls, found: Vehicle) -> "Sighting":
        x, y, width, height = found.box
        size, box = sqrt(width * height) + 1, (x, y, width, height)
        probabilities = tuple(found.probabilities)
        return cls(
            x + width / 2, y + height / 2, size, found.label, found.score, box, probabilities
        )

    def is_part_of(self, other: "Sighting") -> bool:
        """As a truck's cab is, when it is also taken for a car."""
        if other.score < _SURER * self.score or other.size < _LARGER * self.size:
            return False
        if not (self.box and other.box):
            return False
        own, whole = np.array([[self.box], [other.box]])
        return overlaps(own, whole, over_union=False).item() > _WITHIN
