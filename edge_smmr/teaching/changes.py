"""What moves in a fixed view, and what stays: evidence that is apart from the teacher's."""

from collections.abc import Sequence
from pathlib import Path

import cv2
import numpy as np

from edge_smmr.arrays import Array
from edge_smmr.geometry import box_mask
from edge_smmr.images import read_image, size_of

_WIDTH = 320
_CHANGED = 22  # grey levels, at a mean brightness of 128
_STRETCH = 150  # frames that share a background
_SHADOW = 0.6  # of the background's brightness; what darkens it less is taken for a shadow
_MOST_UNEXPLAINED = 0.65  # of all that moves


class Changes:
    """Of frames in order of time. Boxes are in the frames' own pixels."""

    def __init__(self, frames: Sequence[Path]) -> None:
        self._greys: list[Array] = []
        self._scales: list[Array] = []
        for image in map(read_image, frames):
            size = (_WIDTH, round(_WIDTH * image.shape[0] / image.shape[1]))
            if self._greys:
                size = size_of(self._greys[0])
            grey = cv2.resize(
                cv2.cvtColor(image, cv2.COLOR_BGR2GRAY), size, None, 0, 0, cv2.INTER_AREA
            )
            self._greys.append(cv2.convertScaleAbs(grey, alpha=148 / (np.median(grey) + 20)))
            self._scales.append(np.tile(np.divide(size, size_of(image)), 2))
        stretches = np.array_split(np.array(self._greys), max(1, len(frames) // _STRETCH))
        self._backgrounds = [
            background for part in stretches for background in [np.median(part, axis=0)] * len(part)
        ]

    def changed(self, first: int, second: int, boxes: Array) -> Array:
        """[n]: the share of each box that differs between two frames."""
        differs = cv2.absdiff(self._greys[first], self._greys[second]) > _CHANGED
        sums = cv2.integral(differs.view(np.uint8))
        scaled, size = boxes * self._scales[first], np.array(size_of(differs))
        left, top = np.clip(scaled[:, :2].round(), 0, size - 1).astype(int).T
        right, bottom = np.clip(np.ceil(scaled[:, :2] + scaled[:, 2:]), 1, size).astype(int).T
        inside = sums[bottom, right] - sums[top, right] - sums[bottom, left] + sums[top, left]
        return inside / np.maximum((right - left) * (bottom - top), 1)

    def unexplained(self, known: Sequence[Array]) -> list[Array]:
        """For each frame, boxes around what moves outside its `known` boxes. None, unless those
        hold much of what moves: otherwise it is the light, the leaves or the weather."""
        blobs, moved, left = [], 0, 0
        for grey, background, scale, boxes in zip(
            self._greys, self._backgrounds, self._scales, known, strict=True
        ):
            moving = np.abs(grey - background) > _CHANGED
            moving &= (grey > background) | (grey < _SHADOW * background)
            others = moving & ~box_mask(boxes * scale + (-2, -2, 4, 4), size_of(grey), 1)
            moved, left = moved + int(moving.sum()), left + int(others.sum())
            blobs.append(_blobs(others) / scale)
        return blobs if left < _MOST_UNEXPLAINED * moved else [np.zeros((0, 4))] * len(blobs)


def _blobs(moving: Array) -> Array:
    mask = cv2.morphologyEx(moving.view(np.uint8), cv2.MORPH_OPEN, np.ones((3, 3)))
    mask = cv2.morphologyEx(mask, cv2.MORPH_CLOSE, np.ones((7, 7)))
    return cv2.connectedComponentsWithStats(mask)[2][1:, :4]
