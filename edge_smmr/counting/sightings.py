"""One object in one frame, whatever the model that saw it."""

from math import sqrt
from typing import NamedTuple

from edge_smmr.runtime import Vehicle

Box = tuple[float, float, float, float]  # x, y, width, height
PERSON = "person"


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
