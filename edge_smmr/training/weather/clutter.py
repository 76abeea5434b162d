"""New things in a scene that are not what is counted: signs, plants, snow, bare shadows."""

import cv2
import numpy as np
from numpy.random import Generator

from edge_smmr.arrays import Array, Image
from edge_smmr.images import size_of
from edge_smmr.training.weather import patterns
from edge_smmr.training.weather.effects import blend, illuminate, veil
from edge_smmr.training.weather.patterns import log_uniform


def add_clutter(image: Image, background: Image, keep: Array, rng: Generator) -> Image:
    """Clutter behind the objects. `keep`, uint8 [H, W], is 255 where they are."""
    if rng.random() < 0.35:
        return blend(_ground_cover(image, rng), image, keep)
    cluttered = image.copy()
    for _ in range(rng.integers(3, 12)):
        side = size_of(image)[0] * log_uniform(rng, 0.02, 0.25)
        size = np.clip(side * np.exp(rng.normal(0, 0.4, 2)), 3, size_of(image)).astype(int)
        left, top = (rng.random(2) * (size_of(image) - size)).astype(int)
        place = cluttered[top : top + size[1], left : left + size[0]]
        kind = rng.random()
        if kind < 0.35:
            _scene_patch(place, background, rng)
        elif kind < 0.7:
            _shapes(place, rng)
        else:
            _stain(place, rng)
    return blend(cluttered, image, keep)


def _ground_cover(image: Image, rng: Generator) -> Image:
    """Snow, puddles, or wet ground that shines."""
    if rng.random() < 0.55:
        for gain in (rng.uniform(0.25, 0.7), rng.uniform(1, 2.6)):
            mask = patterns.mottle(size_of(image), rng)
            if rng.random() < 0.6:
                mask = cv2.min(mask, patterns.blotches(size_of(image), rng, 3, 12))
            image = illuminate(image, mask, np.full(3, gain))
        return image
    mask = (patterns.blotches if rng.random() < 0.7 else patterns.droplets)(size_of(image), rng)
    level = rng.uniform(200, 255) if rng.random() < 0.6 else rng.uniform(20, 160)
    colour = np.minimum(level * np.exp(rng.normal(0, 0.08, 3)), 255)
    return veil(image, mask, colour, rng.uniform(0.5, 1))


def deep_snow(image: Image, keep: Array, rng: Generator) -> Image:
    """Over most of the ground. As flat as a cover on the lens, but it hides nobody."""
    snowy = image
    if rng.random() < 0.45:  # unbroken, up to the buildings
        top, snowy = round(rng.uniform(0.1, 0.5) * len(image)), image.copy()
        snowy[top:] = cv2.convertScaleAbs(
            image[top:], alpha=rng.choice([0, 0.1]), beta=rng.uniform(205, 250)
        )
        return blend(snowy, image, keep)
    for _ in range(rng.integers(1, 5)):
        mask = patterns.blotches(size_of(image), rng, 3, 20)
        snowy = veil(snowy, mask, np.full(3, rng.uniform(215, 255)), rng.uniform(0.7, 1))
    return blend(snowy, image, keep)


def _scene_patch(place: Image, background: Image, rng: Generator) -> None:
    """A piece of the empty scene, turned, scaled and recoloured: real texture, in a new place."""
    angle = rng.uniform(0, 360) if rng.random() < 0.6 else 0
    source = (rng.random(2) * size_of(background)).tolist()
    matrix = cv2.getRotationMatrix2D(source, angle, log_uniform(rng, 0.6, 1.6))
    matrix[:, 2] += np.divide(size_of(place), 2) - source
    patch = cv2.warpAffine(background, matrix, size_of(place), borderMode=cv2.BORDER_REFLECT)
    patch = cv2.transform(patch, np.eye(3)[rng.permutation(3)] * log_uniform(rng, 0.4, 1.5))
    if rng.random() < 0.5:
        place[:] = patch
        return
    place[:] = blend(place, patch, _oval(place))


def _oval(place: Image) -> Array:
    middle = (place.shape[1] // 2, place.shape[0] // 2)
    oval = cv2.ellipse(np.zeros(place.shape[:2], np.uint8), middle, middle, 0, 0, 360, 255, -1)
    return cv2.blur(oval, (3, 3))


def _stain(place: Image, rng: Generator) -> None:
    """One bush's shadow or one puddle's shine: rough, and about as large as an object."""
    mask = cv2.min(patterns.mottle(size_of(place), rng, 2, 6), _oval(place))
    gain = rng.uniform(0.15, 0.55) if rng.random() < 0.7 else rng.uniform(1.5, 2.8)
    place[:] = illuminate(place, mask, np.full(3, gain))


def _shapes(place: Image, rng: Generator) -> None:
    """Something made, of panels; or something grown, of blobs."""
    count, kind = int(rng.integers(1, 9)), rng.integers(3)
    base = rng.uniform(10, 245) + rng.normal(0, 35, 3)
    colours = (base + rng.normal(0, 45, (count, 1)) + rng.normal(0, 15, (count, 3))).tolist()
    corners = (rng.random((count, 4, 2)) * size_of(place)).astype(np.int32)
    if kind == 0:
        place[:] = np.clip(base, 0, 255)
    for colour, points in zip(colours, corners, strict=True):
        if kind == 0:
            cv2.rectangle(place, points[0].tolist(), points[1].tolist(), colour, -1)
        elif kind == 1:
            cv2.ellipse(place, points[0].tolist(), (points[1] // 3).tolist(), 0, 0, 360, colour, -1)
        else:
            cv2.fillPoly(place, [points], colour)
    place[:] = cv2.GaussianBlur(place, (3, 3), 0.5)


def cast_shadows(image: Image, boxes: Array, matte: Array, rng: Generator) -> Image:
    """The shadows that a low sun gives the objects in `boxes` [n, 4], on the ground around them."""
    angle, length = rng.uniform(0, 2 * np.pi), log_uniform(rng, 0.5, 1.6)
    reach = length * np.array([np.cos(angle), 0.7 * np.sin(angle)])
    turn, mask = float(np.degrees(np.arctan2(reach[1], reach[0]))), np.zeros_like(matte)
    for x, y, width, height in boxes.tolist():
        middle = (
            round(x + (width + reach[0] * height) / 2),
            round(y + height * (1 + reach[1] / 2)),
        )
        axes = (round(np.hypot(*reach) * height / 2), round(min(width, height) * 0.4))
        cv2.ellipse(mask, middle, axes, turn, 0, 360, 255, -1)
    mask = cv2.subtract(cv2.blur(mask, (2, 2)), matte)
    return illuminate(image, mask, np.full(3, rng.uniform(0.3, 0.7)))


def headlights(image: Image, boxes: Array, rng: Generator) -> Image:
    """Dusk, with a pair of lamps and their glow on most of `boxes`, and lone lamps elsewhere."""
    lamps = np.zeros_like(image)
    for x, y, width, height in boxes[rng.random(len(boxes)) < 0.7].tolist():
        colour = (90, 90, 255) if rng.random() < 0.4 else (255, *rng.uniform(170, 255, 2))
        level, radius = y + height * rng.uniform(0.5, 0.8), round(width * rng.uniform(0.04, 0.12))
        for side in (0.2, 0.8):
            cv2.circle(lamps, (round(x + side * width), round(level)), radius, colour, -1)
    for place in (rng.random((rng.integers(20), 2)) * size_of(image)).astype(int).tolist():
        cv2.circle(lamps, place, int(rng.integers(1, 4)), rng.uniform(120, 255, 3).tolist(), -1)
    spread = 1 + 2 * int(rng.integers(2, 6))
    glow = cv2.blur(cv2.blur(lamps, (spread, 2 * spread + 1)), (spread, spread))
    lamps = cv2.addWeighted(cv2.blur(lamps, (3, 3)), 1.2, glow, rng.uniform(1, 4), 0)
    return cv2.addWeighted(image, rng.uniform(0.4, 0.9), lamps, 1, 0)
