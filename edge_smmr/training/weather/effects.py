"""What a day does to a picture, one kind of effect at a time. Labels stay true under all of them.

Pictures are uint8 BGR at a model's input size. Each effect is a few OpenCV calls on bytes, since
training makes about a thousand pictures a second.
"""

from collections.abc import Callable, Mapping
from functools import cache

import cv2
import numpy as np
from numpy.random import Generator

from edge_smmr.arrays import Array, Image
from edge_smmr.images import encode_jpeg, size_of
from edge_smmr.training.weather import patterns
from edge_smmr.training.weather.patterns import Pattern, log_uniform

Effect = Callable[[Image, Generator], Image]
Chances = Mapping[Effect, float]
_LEVELS = np.linspace(0, 1, 256, dtype=np.float32)
_SHADES: tuple[Pattern, ...] = (
    *(patterns.blotches, patterns.polygon, patterns.bars) * 2,
    patterns.mottle,
    patterns.ramp,
    patterns.pools,
)


def three_channels(mask: Array) -> Image:
    return cv2.cvtColor(mask, cv2.COLOR_GRAY2BGR)


def blend(image: Image, other: Image, mask: Array) -> Image:
    """`other` where the mask, uint8 [H, W], is 255."""
    weight = three_channels(mask)
    kept = cv2.multiply(image, cv2.bitwise_not(weight), scale=1 / 255)
    return cv2.add(kept, cv2.multiply(other, weight, scale=1 / 255))


def _per_channel(image: Image, gains: Array, offsets: Array | float = 0.0) -> Image:
    matrix = np.zeros((3, 4), np.float32)
    matrix[(0, 1, 2), (0, 1, 2)], matrix[:, 3] = gains, offsets
    return cv2.transform(image, matrix)


def illuminate(image: Image, mask: Array, gains: Array) -> Image:
    """Multiply each channel by its gain, up to 3, under the mask."""
    light = _per_channel(three_channels(mask), (gains - 1) / 3, 85)
    return cv2.multiply(image, light, scale=1 / 85)


def veil(image: Image, mask: Array, colour: Array, opacity: float) -> Image:
    """Lay a colour over the picture under the mask."""
    glow = _per_channel(three_channels(mask), colour * opacity / 255)
    return cv2.add(illuminate(image, mask, np.full(3, 1 - opacity)), glow)


def _tint(rng: Generator, deviation: float) -> Array:
    return np.exp(rng.normal(0, deviation, 3))


def shade(image: Image, rng: Generator) -> Image:
    """Shadows, sun patches and lights that are off."""
    mask = _SHADES[rng.integers(len(_SHADES))](size_of(image), rng)
    gain = rng.uniform(0.28, 0.75) if rng.random() < 0.72 else rng.uniform(1.25, 2.0)
    return illuminate(image, mask, gain * _tint(rng, 0.06))


def glare(image: Image, rng: Generator) -> Image:
    """Lamps, reflections, drops on the lens, and patches of snow or mist."""
    kinds = (patterns.pools, patterns.droplets, patterns.blotches)
    kind = kinds[rng.integers(len(kinds))]
    opacity = rng.uniform(0.4, 1) if kind is patterns.pools else rng.uniform(0.15, 0.6)
    colour = np.minimum(rng.uniform(170, 270) * _tint(rng, 0.15), 255)
    return veil(image, kind(size_of(image), rng), colour, opacity)


def local_contrast(image: Image, rng: Generator) -> Image:
    """Wide dynamic range and night modes, which flatten the light and bring out every texture."""
    side, gain = int(rng.integers(5, 40)), rng.uniform(1, 1.9)
    flattening = rng.uniform(0.3, 1)  # what is left of broad differences
    level = (1 - flattening) * np.mean(cv2.mean(image)[:3])
    return cv2.addWeighted(image, gain, cv2.blur(image, (side, side)), flattening - gain, level)


def tone(image: Image, rng: Generator) -> Image:
    """Gamma, and the S-curves and flattening of a camera's own processing."""
    curve = _LEVELS ** log_uniform(rng, 0.5, 1.8)
    curve += rng.uniform(-0.5, 0.5) * np.sin(2 * np.pi * curve) / (2 * np.pi)
    return cv2.LUT(image, (255 * curve + 0.5).astype(np.uint8))


def colour(image: Image, rng: Generator) -> Image:
    """White balance and saturation, down to a night mode's grey or single tint."""
    chance = rng.random()
    saturation = 0 if chance < 0.25 else log_uniform(rng, 0.3, 1.5)
    # Infrared makes other surfaces bright than daylight does.
    luminance = rng.dirichlet((2, 6, 4))
    balance = _tint(rng, 0 if chance < 0.18 else 0.17)
    mixing = saturation * np.eye(3) + (1 - saturation) * luminance
    return cv2.transform(image, (balance[:, None] * mixing).astype(np.float32))


def haze(image: Image, rng: Generator, least: float = 0.05, most: float = 0.55) -> Image:
    opacity = rng.uniform(least, most)
    air = rng.uniform(70, 240) * _tint(rng, 0.04)
    return _per_channel(image, np.full(3, 1 - opacity), air * opacity)


def overlay(image: Image, rng: Generator) -> Image:
    """Text, threads and rain, in front of everything."""
    mask = (patterns.text, patterns.threads, patterns.streaks)[rng.integers(3)](size_of(image), rng)
    level = rng.uniform(190, 255) if rng.random() < 0.7 else rng.uniform(0, 60)
    if rng.random() < 0.25:  # a camera outlines its clock
        image = veil(image, cv2.dilate(mask, np.ones((3, 3))), np.full(3, 255 - level), 0.9)
    return veil(image, mask, np.minimum(level * _tint(rng, 0.1), 255), rng.uniform(0.35, 1))


def focus(image: Image, rng: Generator) -> Image:
    """Blur, of up to 0.5% of a frame's width; or sharpening."""
    if rng.random() < 0.25:
        amount = rng.uniform(0.2, 1.3)
        return cv2.addWeighted(image, 1 + amount, cv2.blur(image, (3, 3)), -amount, 0)
    sigma = rng.uniform(0.3, 0.005 * max(200, *size_of(image)))
    across, down = sigma * np.exp(rng.normal(0, 0.15, 2))
    return cv2.GaussianBlur(image, (3, 3) if sigma < 0.6 else (5, 5), across, sigmaY=down)


def exposure(image: Image, rng: Generator) -> Image:
    return cv2.convertScaleAbs(image, alpha=log_uniform(rng, 0.35, 1.4))


@cache
def _grain(height: int, width: int) -> list[Array]:
    """Fields of noise to cut pieces from: in colour and grey, fine and coarse; 128 ± 32."""
    rng, fields = np.random.default_rng(0), []
    for coarseness in (1, 1, 1.6, 3):
        for channels in (3, 1):
            shape = (int((height + 64) / coarseness), int((width + 64) / coarseness), channels)
            field = cv2.resize(rng.standard_normal(shape, np.float32), (width + 64, height + 64))
            field = np.clip(128.5 + field * 32 / field.std(), 0, 255).astype(np.uint8)
            fields.append(field if channels == 3 else three_channels(field))
    return fields


def noise(image: Image, rng: Generator, least: float = 1.0, most: float = 10.0) -> Image:
    """Sensor noise, with a deviation between these many levels."""
    height, width = image.shape[:2]
    fields, (top, left) = _grain(height, width), rng.integers(64, size=2)
    index, gain = rng.integers(len(fields)), rng.uniform(least, most) / 32
    gain *= 0.6 if index >= 6 else 1  # the coarsest is what denoising leaves
    field = fields[index][top : top + height, left : left + width]
    return cv2.addWeighted(image, 1, field, gain, -128 * gain)


def compression(image: Image, rng: Generator) -> Image:
    """Blocks, at this size or a larger one; and the banding of colours that goes with them."""
    size, larger = size_of(image), rng.random() < 0.5
    source = (
        cv2.resize(image, None, fx=2, fy=2, interpolation=cv2.INTER_NEAREST) if larger else image
    )
    encoded = encode_jpeg(source, int(rng.uniform(7, 40) if larger else log_uniform(rng, 9, 70)))
    decoded = cv2.imdecode(np.frombuffer(encoded, np.uint8), cv2.IMREAD_COLOR)
    return cv2.resize(np.asarray(decoded), size)


def dapple(image: Image, rng: Generator) -> Image:
    """Shadows about as wide as a person. They are the hardest to tell from one."""
    size = size_of(image)
    mask = patterns.bars(size, rng) if rng.random() < 0.5 else patterns.blotches(size, rng, 10, 36)
    return illuminate(image, mask, rng.uniform(0.33, 0.65) * _tint(rng, 0.04))


# Each effect and its chance, in the order that light meets them.
EFFECTS: list[tuple[Effect, float]] = [
    (shade, 0.4),
    (dapple, 0.25),
    (glare, 0.2),
    (haze, 0.22),
    (overlay, 0.28),
    (focus, 0.42),
    (colour, 0.55),
    (local_contrast, 0.12),
    (tone, 0.4),
    (exposure, 0.45),
    (noise, 0.4),
    (compression, 0.1),
]


def weather(
    image: Image, rng: Generator, strength: float = 1.0, chances: Chances | None = None
) -> Image:
    """The picture under a random mix of effects. `chances` replaces some of their usual chances,
    and `strength` scales all."""
    # Some pictures get few effects and some many, as some days do.
    draws = rng.random(len(EFFECTS)) / max(1e-9, strength * rng.uniform(0.2, 1.5))
    for (effect, chance), draw in zip(EFFECTS, draws.tolist(), strict=True):
        if draw < (chances or {}).get(effect, chance):
            image = effect(image, rng)
    return image
