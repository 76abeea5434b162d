"""Showing the teacher a frame in tiles, for small and crowded objects; turned, for people who are
seen from above and so lie every way; and smoothed, for a noisy picture."""

from dataclasses import dataclass
from itertools import product

import cv2
import numpy as np

from edge_smmr.arrays import Array, Image
from edge_smmr.data.riders import merge_riders
from edge_smmr.geometry import centres, overlaps
from edge_smmr.images import size_of
from edge_smmr.teaching.long_vehicles import join_pieces
from edge_smmr.teaching.taught_folder import Entry
from edge_smmr.teaching.teacher import Teacher

LOWEST_SCORE = 0.2
_OVERLAP = 0.25  # of a tile
_SAME_OBJECT, _SAME_IN_ANOTHER_VIEW = 0.7, 0.45  # IoU
_LIKELY = 0.5
_SMOOTHING = 0.002  # a deviation, over the frame's longer side


@dataclass(frozen=True)
class Views:
    """Of each frame: the whole, in this many quarter turns, and grid x grid upright tiles."""

    grid: int = 1
    turns: int = 1
    smoothed: bool = False  # noise hides people from the teacher more than blur does

    @classmethod
    def of_entry(cls, entry: Entry) -> "Views | None":
        """Those that labelled a source. Given labels had no teacher, and so have none."""
        if "tiles" not in entry:
            return None
        return cls(entry["tiles"], entry.get("turns", 1), entry.get("smoothed", False))

    def to_entry(self) -> Entry:
        return {"tiles": self.grid, "turns": self.turns, "smoothed": self.smoothed}

    @property
    def passes(self) -> int:
        return self.turns + self.grid**2 * (self.grid > 1)

    def __str__(self) -> str:
        tiles = f"in {self.grid}x{self.grid} tiles" if self.grid > 1 else "whole"
        return tiles + ", turned" * (self.turns > 1) + ", smoothed" * self.smoothed


@dataclass
class Detector:
    """Detections are rows of x, y, width, height, score and an index into `wanted`."""

    teacher: Teacher
    wanted: list[str]

    def __call__(self, image: Image, views: Views) -> Array:
        if views.smoothed:
            image = cv2.GaussianBlur(image, (0, 0), _SMOOTHING * max(image.shape))
        rows = self._in_all_views(image, views)
        return join_pieces(rows, self._likely_names(rows))

    def _likely_names(self, rows: Array) -> list[str]:
        return [self.wanted[int(kind)] if score > _LIKELY else "" for *_, score, kind in rows]

    def _in_all_views(self, image: Image, views: Views) -> Array:
        size, grid = np.array(size_of(image)), views.grid
        whole = without_duplicates(self._look(image))
        for turns in range(1, views.turns):
            turned = without_duplicates(self._look_turned(image, turns))
            whole = without_duplicates(np.vstack([whole, turned]), _SAME_IN_ANOTHER_VIEW)
        if grid == 1:
            return whole
        tile = size / (grid - (grid - 1) * _OVERLAP)
        margin = tile * _OVERLAP / 2
        found = []
        for place in map(np.array, product(range(grid), repeat=2)):
            low = np.round(place * tile * (1 - _OVERLAP)).astype(int)
            high = np.minimum(np.round(low + tile).astype(int), size)
            rows = self._look(image[low[1] : high[1], low[0] : high[0]])
            rows[:, :2] += low
            # Each object belongs to the tile that holds its middle, unless that tile cuts it.
            low, high = np.where(place > 0, low, -np.inf), np.where(place < grid - 1, high, np.inf)
            middle = centres(rows[:, :4])
            owned = (middle >= low + margin) & (middle < high - margin)
            uncut = (rows[:, :2] > low + 2) & (rows[:, :2] + rows[:, 2:4] < high - 2)
            found.append(rows[(owned & uncut).all(axis=1)])
        tiled = np.vstack(found)
        large = whole[(whole[:, 2:4] > 1.8 * margin).any(axis=1)]
        rivals = overlaps(large[:, :4], tiled[:, :4]) * (tiled[:, 4] > _LIKELY)
        return without_duplicates(np.vstack([tiled, large[rivals.max(axis=1, initial=0) < 0.5]]))

    def _look_turned(self, image: Image, turns: int) -> Array:
        """Anticlockwise, in quarters."""
        rows = self._look(turned := np.ascontiguousarray(np.rot90(image, turns)))
        width, height = size_of(turned)
        for _ in range(turns):
            x, y, across, down = rows[:, :4].T
            rows[:, :4] = np.column_stack([height - y - down, x, down, across])
            width, height = height, width
        return rows

    def _look(self, image: Image) -> Array:
        scale = (self.teacher.pixels / (image.shape[0] * image.shape[1])) ** 0.5
        method = cv2.INTER_AREA if scale < 1 else cv2.INTER_CUBIC
        boxes, probabilities = self.teacher(
            cv2.resize(image, None, fx=scale, fy=scale, interpolation=method)
        )
        ours = probabilities[:, [self.teacher.classes.index(name) for name in self.wanted]]
        # A van that is half car and half truck is still surely a vehicle.
        rows = np.column_stack([boxes / scale, ours.sum(axis=1), ours.argmax(axis=1)])
        return self._with_riders(
            rows[(rows[:, 4] >= LOWEST_SCORE) & (rows[:, 2:4] > 1).all(axis=1)]
        )

    def _with_riders(self, rows: Array) -> Array:
        """A bicycle is harder to see than its rider, so the pair is as sure as either."""
        rows[:, :4], hosts = merge_riders(rows[:, :4], self._likely_names(rows))
        np.maximum.at(rows[:, 4], hosts, rows[:, 4])
        return rows[hosts == np.arange(len(rows))]


def without_duplicates(rows: Array, same: float = _SAME_OBJECT) -> Array:
    rows = rows[np.argsort(-rows[:, 4], kind="stable")]
    return rows[~np.tril(overlaps(rows[:, :4], rows[:, :4]) > same, -1).any(axis=1)]
