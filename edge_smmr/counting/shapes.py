"""Zones and lines: reading them, and fitting them to a frame."""

import math
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

import cv2
import numpy as np

from edge_smmr.arrays import Array, Size
from edge_smmr.counting.ground import ground_points
from edge_smmr.errors import InputError

MOST_SHAPES = 100
_SUBCELLS = 8
_EVERYWHERE = np.ones((1, 1), bool)
_SAMPLES = 100  # along a line, or along each side of a zone, to see how much is in view
_SLIVER = 0.1  # of the frame
_OVERHANG = 0.75  # of the frame, from its middle, within which ground points lie


def parse_numbers(text: str) -> list[float]:
    """None, unless all are numbers."""
    with suppress(ValueError):
        return [float(number) for number in text.split(",")]
    return []


def parse_shapes(texts: list[str] | None, flag: str) -> dict[str, list[float]]:
    """Each NAME=x,y,x,y,... from the command line."""
    shapes = {}
    for text in texts or []:
        name, _, numbers = map(str.strip, text.rpartition("="))
        if name in shapes:
            raise InputError(f"{flag} {name} is given twice. Give each its own name.")
        shapes[name] = parse_numbers(numbers)
        if not (name and shapes[name] and name.encode(errors="ignore").decode() == name):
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


def _is_size(size: Sequence[float]) -> bool:
    with suppress(TypeError):
        return len(size) == 2 and 1 <= min(size) <= max(size) < math.inf
    return False


def _points(name: str, numbers: Sequence[float]) -> Array:
    with suppress(TypeError, ValueError):
        points = np.array(numbers, float).reshape(-1, 2)
        if 2 <= len(points) <= 1000 and (np.abs(points) < 1e6).all():
            return points
    raise InputError(f"{name} needs from 2 to 1000 points, each an x and a y in pixels.")


@dataclass(frozen=True)
class Shapes:
    """In pixels of a frame of `size`; None means of whatever frame comes first."""

    size: Size | None = None
    region: Array | None = None
    zones: Mapping[str, Array] = field(default_factory=dict)
    lines: Mapping[str, Array] = field(default_factory=dict)
    ground: Array | None = None  # [n, 4]: x, y, east, north

    @classmethod
    def parse(
        cls,
        zones: Mapping[str, Sequence[float]],
        lines: Mapping[str, Sequence[float]],
        region: Sequence[float] | None = None,
        size: Sequence[float] | None = None,
        ground: Sequence[float] | None = None,
    ) -> "Shapes":
        if size is not None and not _is_size(size):
            raise InputError("frame_size should be [width, height], such as [640, 480].")
        if not isinstance(zones, Mapping) or not isinstance(lines, Mapping):
            raise InputError('Give zones and lines by name, as in {"door": [0, 0, 90, 60]}.')
        if not all(isinstance(name, str) and name for name in (*zones, *lines)):
            raise InputError("A zone or a line has no name. Name each with some text.")
        if len(zones) + len(lines) > MOST_SHAPES:
            raise InputError(f"There are over {MOST_SHAPES} zones and lines. Keep fewer.")
        return cls(
            None if size is None else (round(size[0]), round(size[1])),
            None if region is None else polygon("The region", region),
            {name: polygon(f"Zone {name}", numbers) for name, numbers in zones.items()},
            {name: segment(f"Line {name}", numbers) for name, numbers in lines.items()},
            None if ground is None else ground_points(ground),
        )

    def fitted(self, size: Size) -> "Shapes":
        """The same shapes on a frame of another size."""
        scale = np.divide(size, self.size or size)
        return Shapes(
            size,
            None if self.region is None else self.region * scale,
            {name: points * scale for name, points in self.zones.items()},
            {name: points * scale for name, points in self.lines.items()},
            None if self.ground is None else self.ground * (*scale, 1, 1),
        )

    def updated(self, other: "Shapes") -> "Shapes":
        zones, lines = {**self.zones, **other.zones}, {**self.lines, **other.lines}
        ground = self.ground if other.ground is None else other.ground
        return Shapes(self.size, self.region, zones, lines, ground)

    def check_in_view(self, mask: Array = _EVERYWHERE) -> None:
        """Refuse a shape that would read 0 for want of a view. `mask`, bool over the frame, is
        where the model counts."""
        assert self.size
        width, height = size = self.size
        if self.ground is not None and (np.abs(self.ground[:, :2] / size - 0.5) > _OVERHANG).any():
            raise InputError(
                f"A ground point is far off the {width}x{height} frame. Give each as "
                "x,y,east,north, in this frame's pixels, or set frame_size in camera.toml."
            )
        region = {} if self.region is None else {"The region": _filling(self.region)}
        zones = {f"Zone {name}": _filling(points) for name, points in self.zones.items()}
        lines = {f"Line {n}": np.linspace(a, b, _SAMPLES) for n, (a, b) in self.lines.items()}
        for name, points in (region | zones | lines).items():
            shown = points[((points > 0) & (points < size)).all(axis=1)]
            # A shape may overhang, as 0,0,9999,9999 does, but then it must show much of itself.
            span = np.ptp(shown, axis=0) / size if len(shown) else np.zeros(2)
            is_sliver = len(shown) < len(points) / 2 and span[0] * span[1] < _SLIVER
            if points.max() <= 1 or not len(shown) or (is_sliver and name not in lines):
                raise InputError(
                    f"{name} is not on the {width}x{height} frame. Give it in this frame's "
                    "pixels, or set frame_size in camera.toml to the size that it was drawn on."
                )
            columns, rows = (shown / size * mask.shape[::-1]).astype(int).T
            counted = mask[rows, columns]
            if self.region is not None:
                counted = counted & contains(self.region, shown)
            if not counted.any():
                raise InputError(
                    f"{name} lies outside the region that is counted: the settings' region, or "
                    "the one that the model was trained with. Move it inside."
                )

    def to_json(self) -> dict[str, object]:
        return {
            "region": None if self.region is None else self.region.ravel().tolist(),
            "zones": {name: points.ravel().tolist() for name, points in self.zones.items()},
            "lines": {name: points.ravel().tolist() for name, points in self.lines.items()},
        }


def _filling(corners: Array) -> Array:
    """[n, 2]: points spread evenly over a polygon."""
    shares = (np.indices((_SAMPLES, _SAMPLES)).reshape(2, -1).T + 0.5) / _SAMPLES
    points = corners.min(axis=0) + shares * np.ptp(corners, axis=0)
    inside = contains(corners, points)
    return points[inside] if inside.any() else corners


def coverage(points: Array, size: Size, grid: Sequence[int]) -> Array:
    """[rows, columns]: the share of each cell of a grid over the frame that the polygon covers."""
    rows, columns = grid
    y, x = np.mgrid[: rows * _SUBCELLS, : columns * _SUBCELLS]
    samples = (np.stack([x, y], axis=-1) + 0.5) / _SUBCELLS * size / (columns, rows)
    covered = contains(points, samples.reshape(-1, 2))
    return covered.reshape(rows, _SUBCELLS, columns, _SUBCELLS).mean(axis=(1, 3), dtype=np.float32)


def contains(corners: Array, points: Array) -> Array:
    """bool [n]."""
    return np.zeros(len(points), bool) | is_inside(corners.tolist(), *points.T)


def is_inside(corners: list[list[float]], x: Any, y: Any) -> Any:
    """For numbers or arrays. By the even-odd rule, so zones that share an edge share no point."""
    inside, (x1, y1) = False, corners[-1]
    for x2, y2 in corners:
        if y1 != y2:
            inside ^= ((y1 > y) != (y2 > y)) & (x < x1 + (y - y1) * (x2 - x1) / (y2 - y1))
        x1, y1 = x2, y2
    return inside
