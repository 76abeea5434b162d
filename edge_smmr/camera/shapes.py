"""Zones and lines: reading them, and fitting them to a frame."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field

import cv2
import numpy as np

from edge_smmr.arrays import Array, Size
from edge_smmr.errors import InputError

MOST_SHAPES = 100
_SUBCELLS = 8


def parse_shapes(texts: list[str] | None, flag: str) -> dict[str, list[float]]:
    """Each NAME=x,y,x,y,... from the command line."""
    shapes = {}
    for text in texts or []:
        name, _, numbers = map(str.strip, text.rpartition("="))
        if name in shapes:
            raise InputError(f"{flag} {name} is given twice. Give each its own name.")
        try:
            shapes[name] = [float(number) for number in numbers.split(",")]
            name.encode()
        except ValueError:
            name = ""
        if not name:
            raise InputError(
                f"{flag} {text!r} should be NAME=x,y,x,y,... in pixels, such as door=0,0,90,60."
            )
    return shapes


def polygon(name: str, numbers: Sequence[float]) -> Array:
    """[corners, 2]. Two points are a rectangle's opposite corners."""
    points = _points(name, numbers)
    if len(points) == 2:
        points = np.array(
            [points[0], (points[1, 0], points[0, 1]), points[1], (points[0, 0], points[1, 1])]
        )
    if not cv2.contourArea(cv2.convexHull(points.astype(np.float32))):
        raise InputError(f"{name} has no area. Give three or more corners, or two of a rectangle.")
    return points


def segment(name: str, numbers: Sequence[float]) -> Array:
    points = _points(name, numbers)
    if len(points) != 2 or (points[0] == points[1]).all():
        raise InputError(f"{name} needs two different ends: x,y,x,y.")
    return points


def _points(name: str, numbers: Sequence[float]) -> Array:
    if len(numbers) % 2 or not 4 <= len(numbers) <= 2000 or not all(map(math.isfinite, numbers)):
        raise InputError(f"{name} needs from 2 to 1000 points, each an x and a y in pixels.")
    return np.array(numbers, float).reshape(-1, 2)


@dataclass
class Shapes:
    """In pixels of a frame of `size`; None means of whatever frame comes first."""

    size: Size | None = None
    region: Array | None = None
    zones: dict[str, Array] = field(default_factory=dict)
    lines: dict[str, Array] = field(default_factory=dict)

    def fitted(self, size: Size) -> "Shapes":
        """The same shapes on a frame of another size. Ones that miss the frame are refused."""
        scale = np.divide(size, self.size or size)

        def fit(name: str, points: Array) -> Array:
            points = points * scale
            if ((points.max(axis=0) < 0) | (points.min(axis=0) > size)).any() or points.max() <= 1:
                raise InputError(
                    f"{name} is not on the {size[0]}x{size[1]} frame. Give it in this frame's "
                    "pixels, or set frame_size in camera.toml to the size that it was drawn on."
                )
            return points

        return Shapes(
            size,
            None if self.region is None else fit("The region", self.region),
            {name: fit(f"Zone {name}", points) for name, points in self.zones.items()},
            {name: fit(f"Line {name}", points) for name, points in self.lines.items()},
        )

    def updated(self, other: "Shapes") -> "Shapes":
        return Shapes(self.size, self.region, self.zones | other.zones, self.lines | other.lines)

    def to_json(self) -> dict[str, object]:
        return {
            "region": None if self.region is None else self.region.ravel().tolist(),
            "zones": {name: points.ravel().tolist() for name, points in self.zones.items()},
            "lines": {name: points.ravel().tolist() for name, points in self.lines.items()},
        }


def coverage(points: Array, size: Size, grid: Sequence[int]) -> Array:
    """[rows, columns]: the share of each cell of a grid over the frame that the polygon covers."""
    rows, columns = grid
    y, x = np.mgrid[: rows * _SUBCELLS, : columns * _SUBCELLS]
    samples = (np.stack([x, y], axis=-1) + 0.5) / _SUBCELLS * size / (columns, rows)
    covered = contains(points, samples.reshape(-1, 2))
    return covered.reshape(rows, _SUBCELLS, columns, _SUBCELLS).mean(axis=(1, 3), dtype=np.float32)


def contains(corners: Array, points: Array) -> Array:
    """bool [n], by the even-odd rule, so that zones which share an edge never share a point."""
    x, y = points.T
    inside = np.zeros(len(points), bool)
    ends = corners.tolist()
    for (x1, y1), (x2, y2) in zip(ends, [*ends[1:], ends[0]], strict=True):
        if y1 != y2:
            inside ^= ((y1 > y) != (y2 > y)) & (x < x1 + (y - y1) * (x2 - x1) / (y2 - y1))
    return inside
