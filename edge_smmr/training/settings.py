"""What a recipe takes, besides its data."""

from dataclasses import dataclass

from edge_smmr.arrays import Array
from edge_smmr.export.trained import Trained


@dataclass(frozen=True)
class Settings:
    seed: int = 0
    roi: Array | None = None  # bool [height, width], at any resolution; True is counted
    perspective: Array | None = None  # the weight of each pixel's area, for the crowd paper recipe
    effort: float = 1.0  # scales the length of training; the demo and the tests use less
    start: Trained | None = None  # a frame model of the same classes, to train on from
