"""Varying training frames the ways that a fixed camera's really vary."""

from dataclasses import dataclass
from typing import Any

import cv2
import jax.numpy as jnp
import numpy as np

from edge_smmr.arrays import Array, Size

# The camera may sway this share of the picture's width; beyond it, `status` says scene_changed.
_SWAY = 0.02


@dataclass(frozen=True)
class View:
    """x' = zoom * x + shift. A negative zoom mirrors."""

    size: Size
    zoom: Array
    shift: Array

    @classmethod
    def random(cls, size: Size, rng: np.random.Generator, zoom: float = 0.0) -> "View":
        """For a whole batch and its background, so that places cannot be learned by heart."""
        scale = np.exp(rng.uniform(-zoom, zoom, 2)) * (rng.choice([-1, 1]), 1)
        return cls(size, scale, rng.integers(-8, 9, 2) + np.round((1 - scale) * size / 2))

    def swayed(self, rng: np.random.Generator) -> "View":
        """For one frame, against that background."""
        sway = rng.uniform(-_SWAY, _SWAY, 2) * max(self.size) * (rng.random() < 0.75)
        return View(self.size, self.zoom, self.shift + sway.round())

    def picture(self, image: Array, cell: int = 1, border: int = cv2.BORDER_REPLICATE) -> Array:
        """Warp a picture, or a map with one value for each `cell` pixels."""
        matrix = np.column_stack([np.diag(self.zoom), self.shift / cell + self.zoom / 2 - 0.5])
        size = (self.size[0] // cell, self.size[1] // cell)
        # Interpolation would blur, and the model would meet sharper frames than it trained on.
        return cv2.warpAffine(image, matrix, size, flags=cv2.INTER_NEAREST, borderMode=border)

    def points(self, points: Array) -> Array:
        return points * self.zoom + self.shift

    def shows(self, points: Array) -> Array:
        return np.asarray(((points >= 0) & (points <= self.size)).all(axis=1))


def random_light(rng: np.random.Generator, frames: int, strength: float = 1.0) -> Array:
    """[2, frames, 1, 1, 3]: a gain and an offset for each channel."""
    gains = rng.uniform(-0.25, 0.2, (frames, 1, 1, 1)) + rng.normal(0, 0.05, (frames, 1, 1, 3))
    offsets = rng.normal(0, 5, (frames, 1, 1, 1)) + np.zeros(3)
    return np.stack([np.exp(gains * strength), offsets * strength]).astype(np.float32)


def relight(images: Any, light: Any) -> Any:
    return jnp.clip(images * light[0] + light[1], 0, 255)


def box_mask(boxes: Array | None, size: Size, cell: int) -> Array:
    """bool [rows, columns]: the cells whose centre is in a box."""
    x, y = ((np.arange(side // cell) + 0.5) * cell for side in size)
    mask = np.zeros((len(y), len(x)), bool)
    for left, top, width, height in () if boxes is None else boxes:
        mask |= np.outer((top <= y) & (y <= top + height), (left <= x) & (x <= left + width))
    return mask
