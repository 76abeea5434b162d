"""Conditions from bad to blinding. No model trains on them; its `status` learns to name them."""

from collections.abc import Callable
from typing import NamedTuple

import cv2
import numpy as np
from numpy.random import Generator

from edge_smmr.arrays import Array, Image
from edge_smmr.images import size_of
from edge_smmr.training.weather import effects, patterns
from edge_smmr.training.weather.patterns import log_uniform

# Past these, a count cannot be trusted even when it happens to be right, as on an empty frame.
_MOST_HIDDEN = 0.3  # of the region
_LEAST_TEXTURED = 0.38  # of the picture
_MOST_BLUR = 0.012  # of the width
_LEAST_LIGHT = 0.04  # of the footage's own
_THICKEST_FOG = 0.92


class Faulty(NamedTuple):
    image: Image
    is_blind: bool


Fault = Callable[[Image, Array, Generator], Faulty]  # also takes the region of interest


def darkness(image: Image, _: Array, rng: Generator) -> Faulty:
    light = log_uniform(rng, 0.03, 0.6) if rng.random() < 0.85 else rng.uniform(0, 0.03)
    dim = cv2.convertScaleAbs(image, alpha=light, beta=rng.choice([0, 0, 16]))
    most = rng.choice([0.1, 4, 20])
    return Faulty(effects.noise(dim, rng, 0, most), light < _LEAST_LIGHT)


def _blurred(image: Image, share: float) -> Image:
    """Three box filters make a Gaussian, at the same cost for any width."""
    sigma = share * image.shape[1]
    if sigma < 2:
        return cv2.GaussianBlur(image, (0, 0), sigma)
    side = (2 * round(sigma - 0.5) + 1,) * 2
    return cv2.blur(cv2.blur(cv2.blur(image, side), side), side)


def defocus(image: Image, _: Array, rng: Generator) -> Faulty:
    share = log_uniform(rng, 0.003, 0.03)
    return Faulty(effects.noise(_blurred(image, share), rng, 0, 2), share > _MOST_BLUR)


def _over_the_lens(image: Image, region: Array, rng: Generator) -> tuple[Array, bool]:
    """A mask of part or all of the picture, and whether it hides too much of the region."""
    kind = rng.random()
    mask = (patterns.ramp if kind < 0.65 else patterns.polygon)(size_of(image), rng)
    if kind < 0.18:
        mask[:] = 255
    elif kind < 0.55:
        mask = cv2.addWeighted(mask, 8, mask, 0, -7 * 128)
    return mask, bool(np.mean(mask[::4, ::4][region[::4, ::4]] > 200) > _MOST_HIDDEN)


def smear(image: Image, region: Array, rng: Generator) -> Faulty:
    (mask, is_large), share = _over_the_lens(image, region, rng), log_uniform(rng, 0.007, 0.05)
    smeared = effects.blend(image, _blurred(image, share), mask)
    return Faulty(smeared, is_large and share > _MOST_BLUR)


def cover(image: Image, region: Array, rng: Generator) -> Faulty:
    """Tape or a hand, too close to be in focus; or foliage or a box, with texture of its own."""
    mask, is_large = _over_the_lens(image, region, rng)
    colour = rng.uniform(0 if mask.min() == 0 else 25, 200) * np.exp(
        rng.normal(0, rng.choice([0, 0.2]), 3)
    )
    folds = (
        (colour * rng.normal(1, rng.choice([0, 0.04, 0.15]), (3, 3, 1)))
        .clip(0, 255)
        .astype(np.uint8)
    )
    surface = effects.noise(cv2.resize(folds, size_of(image)), rng, 0, rng.choice([0, 4]))
    # A small textured one could not be told from a crowd.
    kind = rng.random() if mask.mean() > 255 * _LEAST_TEXTURED else 1
    if kind < 0.35:
        grain = patterns.mottle(size_of(image), rng)
        surface = effects.illuminate(surface, grain, np.full(3, log_uniform(rng, 0.4, 2)))
    elif kind < 0.55 and mask.min() == 0:
        surface = np.ascontiguousarray(image[::-1, :, rng.permutation(3)])
    return Faulty(effects.blend(image, surface, mask), is_large)


def fog(image: Image, _: Array, rng: Generator) -> Faulty:
    """Thickest at the top of the picture, which is furthest away."""
    far = rng.uniform(0.45, 0.99)
    near = far * min(1, rng.uniform(0.5, 1.3))
    depth = cv2.resize(np.array([[255 * far], [255 * near]], np.uint8), size_of(image))
    foggy = effects.veil(image, depth, np.full(3, rng.uniform(150, 245)), 1)
    return Faulty(effects.noise(foggy, rng, 0, 3), near > _THICKEST_FOG)


def dazzle(image: Image, _: Array, rng: Generator) -> Faulty:
    """Low sun or headlights in the lens, or an exposure that has not caught up."""
    gain = log_uniform(rng, 1.3, 10)
    return Faulty(effects.glare(cv2.convertScaleAbs(image, alpha=gain), rng), False)


def half_light(image: Image, region: Array, rng: Generator) -> Faulty:
    """Shade in the shapes that a cover has, from which it differs only in what shows through."""
    mask = _over_the_lens(image, region, rng)[0]
    return Faulty(effects.illuminate(image, mask, np.full(3, rng.uniform(0.25, 0.6))), False)


def unlit_part(image: Image, region: Array, rng: Generator) -> Faulty:
    """A failed lamp, or the reach of a camera's own infrared."""
    mask = _over_the_lens(image, region, rng)[0] if rng.random() < 0.7 else ~_spot(image, rng)
    dim = effects.blend(image, cv2.convertScaleAbs(image, alpha=log_uniform(rng, 0.06, 0.3)), mask)
    return Faulty(effects.noise(dim, rng, 0, rng.choice([0.1, 4])), False)


def sun(image: Image, _: Array, rng: Generator) -> Faulty:
    """In the picture, where it burns a patch out and leaves the rest as it was."""
    flare = effects.three_channels(_spot(image, rng))
    return Faulty(cv2.addWeighted(image, 1, flare, rng.uniform(0.6, 1.8), 0), False)


def _spot(image: Image, rng: Generator) -> Array:
    """uint8 [H, W]: a Gaussian."""
    spread = rng.uniform(0.1, 0.3)
    down, across = (
        np.exp(-(((np.linspace(0, 1, side) - rng.uniform(0.15, 0.85)) / spread) ** 2) / 2)
        for side in image.shape[:2]
    )
    return np.outer(255 * down, across).astype(np.uint8)


def shake(image: Image, _: Array, rng: Generator) -> Faulty:
    """Motion blur, as on a pole in the wind."""
    reach = max(1, round(log_uniform(rng, 0.006, 0.03) * image.shape[1]))
    angle, streak = rng.uniform(0, np.pi), np.zeros((2 * reach + 1,) * 2, np.float32)
    tip = np.round(reach * np.array([np.cos(angle), np.sin(angle)])).astype(int)
    cv2.line(streak, (reach - tip).tolist(), (reach + tip).tolist(), 1)
    return Faulty(cv2.filter2D(image, -1, streak / streak.sum()), False)


def shadows(image: Image, _: Array, rng: Generator) -> Faulty:
    for _layer in range(rng.integers(1, 3)):
        image = effects.dapple(image, rng)
    return Faulty(image, False)


# The status that names each fault, and the fault's share among the examples.
FAULTS: list[tuple[str, Fault, float]] = [
    ("too_dark", darkness, 0.1),
    ("too_dark", unlit_part, 0.06),
    ("obstructed", defocus, 0.06),
    ("poor_visibility", shake, 0.03),
    ("obstructed", smear, 0.09),
    ("obstructed", cover, 0.11),
    ("poor_visibility", fog, 0.05),
    ("poor_visibility", dazzle, 0.02),
    ("poor_visibility", sun, 0.03),
    ("poor_visibility", shadows, 0.05),
    ("poor_visibility", half_light, 0.07),
]
