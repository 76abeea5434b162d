"""Measuring what weather and faults do to a trained model's counts."""

from collections.abc import Callable, Iterator

import cv2
import numpy as np

from edge_smmr.arrays import Array, Image, Size
from edge_smmr.training.examples.warp import Warp, rotation
from edge_smmr.training.footage import Footage
from edge_smmr.training.weather import weather
from edge_smmr.training.weather.clutter import add_clutter, deep_snow
from edge_smmr.training.weather.effects import blend
from edge_smmr.training.weather.faults import FAULTS

CAUSES = ("scene_changed", "obstructed", "too_dark", "poor_visibility")
_WORST = 2.0  # tolerances; how far past that a count is off does not matter
# A dirty lens errs the same way for weeks, and somebody can mend it, so it is reported sooner.
_LENS_STRICTNESS = 1.6
_OTHER_VIEWS = 0.1  # the share of trials that show another view
_SNOW, _CROWDED = 0.07, 0.4  # shares of the trials
_CHUNK = 64


def damage_trials(
    footage: Footage,
    count: Callable[[Array], Array],
    tolerated_share: float,
    trials: int,
    rng: np.random.Generator,
) -> Iterator[tuple[Array, Array]]:
    """Batches of altered frames, with their damage [n, causes]: how far the count moved, over the
    tolerance, under the cause that moved it.

    An empty frame loses nobody in any fog, so damage is measured on a busy frame. Any frame of the
    same look is then altered alike and given the same damage, so that "busy" is never a cause.
    """
    counts = count(footage.images)
    # A few objects come and go by chance; half of that deviation is always tolerated.
    tolerances = np.maximum(0.5 * np.sqrt(counts + 1), tolerated_share * counts)
    looks = [np.flatnonzero(footage.looks == look) for look in range(footage.looks.max() + 1)]
    busyness = [np.cumsum(counts[members] + 0.01) for members in looks]
    for _ in range(0, trials, _CHUNK):
        others = rng.integers(len(counts), size=_CHUNK)
        busy = [
            looks[look][np.searchsorted(busyness[look], rng.random() * busyness[look][-1])]
            for look in footage.looks[others]
        ]
        frames = [*footage.detailed[busy], *(_crowded(footage, index, rng) for index in others)]
        seeds = np.tile(rng.integers(2**62, size=_CHUNK), 2)
        altered = [
            _alter(footage, *trial) for trial in zip(frames, [*busy, *others], seeds, strict=True)
        ]
        images, causes, is_blind = map(np.array, zip(*altered, strict=True))
        moved = np.abs(count(images[:_CHUNK]) - counts[busy]) / tolerances[busy]
        moved = np.tile(moved, 2) * np.where(causes == "obstructed", _LENS_STRICTNESS, 1)
        damage = np.where(is_blind, _WORST, np.minimum(moved, _WORST))
        yield images, (causes[:, None] == CAUSES) * damage[:, None]


def _crowded(footage: Footage, index: int, rng: np.random.Generator) -> Image:
    """A frame, at times with the objects of several others all over it."""
    if rng.random() > _CROWDED:
        return footage.detailed[index]
    image = footage.images[index]
    for other in rng.integers(len(footage.images), size=rng.integers(1, 7)):
        warp = Warp.about_middle(footage.size, np.eye(2), rng.normal(0, 0.15, 2) * footage.size)
        matte = warp.picture(footage.matte(other), border=cv2.BORDER_CONSTANT)
        image = blend(image, warp.picture(footage.images[other]), matte)
    return image


def _alter(footage: Footage, frame: Image, index: int, seed: int) -> tuple[Image, str, bool]:
    """A frame in the conditions that the seed stands for, their cause, and whether they blind."""
    rng, size = np.random.default_rng(seed), footage.size
    if rng.random() < _OTHER_VIEWS:
        return weather(_another_view(frame, size, rng), rng, 0.5), "scene_changed", True
    sway = Warp.about_middle(size, np.eye(2), rng.normal(0, 0.005, 2) * size)
    image = sway.picture(frame, smooth=rng.random() < 0.3)
    if rng.random() < 0.15:
        image = add_clutter(image, footage.background(index), footage.matte(index), rng)
    draw = rng.random() - _SNOW
    if draw < 0:
        return weather(deep_snow(image, footage.matte(index), rng), rng, 0.3), CAUSES[-1], False
    for cause, fault, share in FAULTS:
        if (draw := draw - share) < 0:
            image, is_blind = fault(weather(image, rng, 0.35), footage.roi, rng)
            return image, cause, is_blind
    return weather(image, rng, rng.choice([0, 0.5, 1])), "poor_visibility", False


def _another_view(frame: Image, size: Size, rng: np.random.Generator) -> Image:
    """From a camera that was knocked, to one that shows nothing in a known place."""
    angle = rng.uniform(0, 2 * np.pi)
    shift = np.array([np.cos(angle), np.sin(angle)]) * rng.uniform(0.05, 0.4) * size[0]
    linear = rotation(rng.choice([0, rng.normal(0, 8), rng.uniform(0, 360)])) * rng.uniform(
        0.8, 1.6
    )
    view = Warp.about_middle(size, linear, shift).picture(frame, border=cv2.BORDER_REFLECT)
    return view[..., rng.permutation(3)] if rng.random() < 0.5 else view
