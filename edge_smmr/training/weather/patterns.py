"""Random grey masks, uint8 [H, W], in the shapes that light, shade and dirt take."""

from collections.abc import Callable
from math import exp, log

import cv2
import numpy as np
from numpy.random import Generator

from edge_smmr.arrays import Array, Size

Pattern = Callable[[Size, Generator], Array]
_GLYPHS = list("0123456789:-/ ABCDEFGHIKLMNOPRSTUWYaeimnorst")


def log_uniform(rng: Generator, low: float, high: float) -> float:
    return exp(log(low) + rng.random() * log(high / low))


def _blank(size: Size) -> Array:
    return np.zeros(size[::-1], np.uint8)


def _softened(mask: Array, rng: Generator, most: int = 7) -> Array:
    side = 1 + 2 * int(rng.random() ** 2 * (most // 2 + 1))
    return cv2.blur(mask, (side, side)) if side > 1 else mask


def _places(size: Size, rng: Generator, count: int) -> Array:
    return (rng.random((count, 2)) * size).astype(np.int32)


def blotches(size: Size, rng: Generator, fewest: float = 3, most: float = 40) -> Array:
    """Thresholded noise: from a cloud's shadow down to dapples under a tree, with between
    `fewest` and `most` cells across."""
    cells = log_uniform(rng, fewest, most)
    shape = [max(2, round(cells * log_uniform(rng, 0.6, 1.6))) for _ in size]
    field = cv2.resize(rng.integers(0, 256, shape, np.uint8), size, interpolation=cv2.INTER_CUBIC)
    steepness = log_uniform(rng, 2, 30)
    return cv2.addWeighted(field, steepness, field, 0, 128 - steepness * rng.uniform(110, 190))


def mottle(size: Size, rng: Generator, fewest: float = 4, most: float = 14) -> Array:
    """Fractal noise, drawn out sideways as ground is in perspective: wet tarmac, or slush."""
    cells, stretch = log_uniform(rng, fewest, most), log_uniform(rng, 1, 4)
    field: Array = np.zeros((2, 2), np.float32)
    roughness = rng.uniform(0.55, 0.95)
    for octave in range(4):
        shape = [
            min(side, round(cells * 2**octave * k))
            for side, k in zip(size, (1, stretch), strict=True)
        ]
        detail = rng.random(shape[::-1], np.float32) - 0.5
        field = cv2.resize(field, shape) + roughness**octave * detail
    gain = log_uniform(rng, 200, 1200)
    small = np.clip(128 + gain * (field - rng.uniform(0, 0.3)), 0, 255).astype(np.uint8)
    return cv2.resize(small, size)


def polygon(size: Size, rng: Generator) -> Array:
    """A building's shadow, or sun through a window."""
    corners = (rng.random(2) + rng.normal(0, log_uniform(rng, 0.12, 0.8), (5, 2))) * size
    hull = cv2.convexHull(corners.astype(np.int32))
    return _softened(cv2.fillConvexPoly(_blank(size), hull, 255, cv2.LINE_AA), rng)


def bars(size: Size, rng: Generator) -> Array:
    """Shadows of poles, railings and trunks: parallel, and of about one width."""
    angle = rng.normal(0, 0.4) if rng.random() < 0.65 else rng.uniform(0, np.pi)
    length = 1.2 if rng.random() < 0.4 else log_uniform(rng, 0.08, 0.8)
    along = np.array([np.sin(angle), np.cos(angle)]) * size[0] * length
    across = np.array([np.cos(angle), -np.sin(angle)]) * size[0] * log_uniform(rng, 0.005, 0.028)
    outline = np.array([along + across, along - across, -along - across, across - along])
    mask = _blank(size)
    for bar in (_places(size, rng, int(rng.integers(3, 16)))[:, None] + outline).astype(np.int32):
        cv2.fillConvexPoly(mask, bar, 255)
    return _softened(mask, rng, 5)


def ramp(size: Size, rng: Generator) -> Array:
    """One side of the picture, with an edge from sharp to very gradual."""
    x, y = np.linspace(-1, 1, 32), np.linspace(-1, 1, 32)[:, None]
    angle = rng.uniform(0, 2 * np.pi)
    distance = x * np.cos(angle) + y * np.sin(angle) + rng.uniform(-0.4, 0.4)
    small = np.clip(128 + distance * log_uniform(rng, 120, 4000), 0, 255).astype(np.uint8)
    return cv2.resize(small, size)


def pools(size: Size, rng: Generator) -> Array:
    """The soft light around lamps, and its streaks on wet ground."""
    count = int(rng.integers(1, 10))
    spreads = np.exp(rng.uniform(-4.8, -1.6, (count, 1)) + rng.normal(0, 0.45, (count, 2)))
    middles = rng.random((count, 2))
    across, down = (
        np.exp(-0.5 * ((np.linspace(0, 1, side // 2) - middles[:, [k]]) / spreads[:, [k]]) ** 2)
        for k, side in enumerate(size)
    )
    return cv2.resize(cv2.convertScaleAbs(down.T @ across, alpha=300), size)


def droplets(size: Size, rng: Generator) -> Array:
    """Out-of-focus drops on the lens, or puddles."""
    mask, radius = _blank(size), size[0] * log_uniform(rng, 0.01, 0.06)
    for place in _places(size, rng, int(rng.integers(2, 16))).tolist():
        axes = (radius * rng.uniform(0.6, 1.4, 2)).astype(int).tolist()
        cv2.ellipse(mask, place, axes, rng.uniform(0, 180), 0, 360, rng.uniform(120, 255), -1)
    return _softened(mask, rng)


def threads(size: Size, rng: Generator) -> Array:
    """Wires, cracks and webs."""
    hub = _places(size, rng, 1) if rng.random() < 0.5 else _places(size, rng, 12)
    ends = _places(size, rng, 12) * 2 - np.array(size, np.int32) // 2
    lines = list(np.stack(np.broadcast_arrays(hub, ends), axis=1)[: rng.integers(2, 13)])
    lines += list((hub + (ends - hub) * rng.random((3, 1, 1)) / 2).astype(np.int32)[:, :5])
    mask = cv2.polylines(_blank(size), lines, False, 255, int(rng.integers(1, 3)))
    return _softened(mask, rng, 3)


def streaks(size: Size, rng: Generator) -> Array:
    """Falling rain or snow."""
    fall = np.array([rng.normal(0, 0.3), 1]) * size[0] * log_uniform(rng, 0.003, 0.06)
    starts = rng.random((int(log_uniform(rng, 60, 600)), 1, 2)) * size
    lines = (starts + np.array([(0, 0), fall])).astype(np.int32)
    return _softened(cv2.polylines(_blank(size), list(lines), False, rng.uniform(90, 255)), rng, 3)


def text(size: Size, rng: Generator) -> Array:
    """Clocks, captions and signs."""
    mask = _blank(size)
    for x, y in _places(size, rng, int(rng.integers(1, 4))).tolist():
        words = "".join(_GLYPHS[n] for n in rng.integers(len(_GLYPHS), size=rng.integers(4, 20)))
        # In steps, since OpenCV renders and keeps the glyphs of each size.
        scale, weight = int(rng.integers(2, 8)) / 10, int(rng.integers(1, 3))
        cv2.putText(mask, words, (x - size[0] // 5, y), 0, scale, 255, weight, cv2.LINE_AA)
    return mask
