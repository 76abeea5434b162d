"""Geometric augmentation of frames: mirroring, zoom, shift and a little roll."""

from dataclasses import dataclass

import cv2
import numpy as np

from edge_smmr.arrays import Array, Size

_SHIFT = 0.03  # of the picture's width: past the sway that `status` lets through
_ROLL = 1.2  # degrees, as a deviation
_SQUEEZE = 0.02  # how far the two axes' zooms differ, as a deviation


@dataclass(frozen=True)
class Warp:
    """An affine map of a picture onto another of the same size: x' = linear @ x + shift."""

    size: Size
    linear: Array
    shift: Array

    @classmethod
    def about_middle(cls, size: Size, linear: Array, shift: Array) -> "Warp":
        middle = np.divide(size, 2)
        return cls(size, linear, middle - linear @ middle + shift)

    @classmethod
    def jitter(cls, size: Size, rng: np.random.Generator, zoom: float, mirrored: float) -> "Warp":
        """`zoom` is the largest change of scale, as a logarithm; `mirrored` is a chance."""
        scales = np.exp(rng.uniform(-zoom, zoom) + rng.normal(0, _SQUEEZE, 2))
        scales[0] *= -1 if rng.random() < mirrored else 1
        linear = rotation(rng.normal(0, _ROLL)) * scales
        return cls.about_middle(size, linear, rng.uniform(-1, 1, 2) * _SHIFT * size[0])

    def picture(
        self,
        image: Array,
        cell: int = 1,
        smooth: bool = False,
        border: int = cv2.BORDER_REPLICATE,
    ) -> Array:
        """Warp a picture or map of any resolution, to one value for each `cell` pixels.

        Without `smooth` it takes the nearest pixel, which keeps the picture as sharp as a host's.
        """
        linear = self.linear * np.divide(self.size, image.shape[1::-1]) / cell
        matrix = np.column_stack([linear, self.shift / cell + linear.sum(axis=1) / 2 - 0.5])
        size = (self.size[0] // cell, self.size[1] // cell)
        method = cv2.INTER_LINEAR if smooth else cv2.INTER_NEAREST
        return cv2.warpAffine(image, matrix, size, flags=method, borderMode=border)

    def points(self, points: Array) -> Array:
        return points @ self.linear.T + self.shift

    def sources(self, points: Array) -> Array:
        """Where points came from."""
        return (points - self.shift) @ np.linalg.inv(self.linear).T

    def boxes(self, boxes: Array) -> Array:
        """The roll is too slight to change a box's size."""
        sizes = boxes[:, 2:] * np.abs(np.diag(self.linear))
        return np.hstack([self.points(boxes[:, :2] + boxes[:, 2:] / 2) - sizes / 2, sizes])

    def shows(self, points: Array) -> Array:
        return np.asarray(((points >= 0) & (points <= self.size)).all(axis=1))


def rotation(degrees: float) -> Array:
    sine, cosine = np.sin(np.radians(degrees)), np.cos(np.radians(degrees))
    return np.array([[cosine, -sine], [sine, cosine]])
