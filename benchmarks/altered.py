"""Conditions to lay over test frames, at their own resolution.

They share no code with the training weather, so that a model cannot pass by knowing its tricks.
"""

from collections.abc import Callable
from dataclasses import dataclass

import cv2
import numpy as np
from PIL import Image as Pillow

from edge_smmr.arrays import Array, Image


@dataclass
class Shot:
    """A frame to alter. The generator is the same for a run of frames, as a shadow stays put."""

    image: Image
    foreground: Array  # float [H, W], 1 on the objects
    rng: np.random.Generator

    def __post_init__(self) -> None:
        self.height, self.width = self.image.shape[:2]
        self.pixels = self.image.astype(np.float32)

    def canvas(self) -> Array:
        return np.zeros((self.height, self.width), np.float32)

    def at(self, places: Array | list) -> Array:
        """Shares of the frame to pixels."""
        return (np.asarray(places) * (self.width, self.height)).astype(np.int32)

    def soft(self, values: Array, share: float = 0.002) -> Array:
        return cv2.GaussianBlur(values, (0, 0), share * self.width)

    def patches(self, grain: float, cover: float) -> Array:
        field = self.rng.standard_normal((self.height // 4, self.width // 4), np.float32)
        field = cv2.GaussianBlur(field, (0, 0), grain * self.width / 4)
        level = np.quantile(field, 1 - cover)
        return self.soft(np.float32(cv2.resize(field, (self.width, self.height)) > level))

    def lit(self, mask: Array, gain: float) -> Array:
        return self.pixels * (1 + (gain - 1) * mask[..., None])

    def under(self, mask: Array, colour: Array | float) -> Array:
        return self.pixels + (colour - self.pixels) * mask[..., None]

    def noisy(self, light: float, levels: float) -> Array:
        fresh = np.random.default_rng(int(self.image[::7, ::7].sum()))
        return self.pixels * light + levels * fresh.standard_normal(self.image.shape, np.float32)


Condition = Callable[[Shot], Array]


def as_bytes(pixels: Array) -> Image:
    return pixels if pixels.dtype == np.uint8 else (pixels + 0.5).clip(0, 255).astype(np.uint8)


def _jpeg(pixels: Array, quality: int) -> Image:
    encoded = cv2.imencode(".jpg", as_bytes(pixels), [cv2.IMWRITE_JPEG_QUALITY, quality])[1]
    return cv2.imdecode(encoded, cv2.IMREAD_COLOR)


def _building(shot: Shot) -> Array:
    a, b, c = shot.rng.uniform(0.25, 0.7, 3)
    outline = np.array([(0, 0), (a, 0), (a, c), (b, c + 0.1), (b + 0.1, 1), (0, 1)])
    if shot.rng.random() < 0.5:
        outline[:, 0] = 1 - outline[:, 0]
    return shot.lit(shot.soft(cv2.fillPoly(shot.canvas(), [shot.at(outline)], 1)), 0.45)


def _own_shadows(shot: Shot) -> Array:
    """Each silhouette, laid on the ground from its feet."""
    count, blobs, boxes, _ = cv2.connectedComponentsWithStats(np.uint8(shot.foreground > 0.5))
    lean, shadow = shot.rng.choice([-0.9, 0.9]), shot.canvas()
    y, x = np.nonzero(blobs)
    above = (boxes[:, 1] + boxes[:, 3])[blobs[y, x]] - y
    x, y = (x + lean * above).astype(int), (y + 0.6 * above).astype(int)
    shadow[y.clip(0, shot.height - 1), x.clip(0, shot.width - 1)] = count > 1
    return shot.lit(shot.soft(shadow) * (1 - shot.foreground), 0.5)


def _sun_patch(shot: Shot) -> Array:
    corners = shot.rng.uniform(0.05, 0.45, 2) + np.array(
        [(0, 0), (0.35, 0), (0.5, 0.4), (0.15, 0.4)]
    )
    return shot.lit(shot.soft(cv2.fillPoly(shot.canvas(), [shot.at(corners)], 1)), 1.6)


def _half_lit(shot: Shot) -> Array:
    across = np.linspace(-1, 1, shot.width, dtype=np.float32) * shot.rng.choice([-6, 6])
    return shot.lit(shot.canvas() + (0.5 + across).clip(0, 1), 0.4)


def _poles(shot: Shot) -> Array:
    mask, lean = shot.canvas(), shot.rng.uniform(-0.4, 0.4)
    for x in np.arange(-0.3, 1.3, 0.14) + shot.rng.uniform(0, 0.14):
        cv2.line(mask, *shot.at([(x, 0.1), (x + lean, 1)]).tolist(), 1, shot.width // 40)
    return shot.lit(shot.soft(mask), 0.45)


def _clock(shot: Shot) -> Array:
    image, scale = shot.image.copy(), shot.width / 640
    corner = shot.at([0.03, shot.rng.choice([0.09, 0.95])]).tolist()
    for colour, weight in (((0, 0, 0), 5), ((255, 255, 255), 2)):
        weight = max(1, round(weight * scale))
        cv2.putText(image, "2027-03-14 Sun 18:42:07", corner, 2, 0.9 * scale, colour, weight)
    return image


def _new_things(shot: Shot) -> Array:
    """A sign on a post, a potted plant and a kiosk, behind whoever passes."""
    image = shot.image.copy()

    def block(at: Array, corners: list, colour: tuple) -> None:
        cv2.rectangle(image, *shot.at(at + corners).tolist(), colour, -1)

    sign, plant, kiosk = shot.rng.uniform((0.05, 0.3), (0.8, 0.75), (3, 2))
    block(sign, [(0.03, 0), (0.036, 0.16)], (60, 60, 60))
    block(sign, [(0, 0), (0.066, 0.07)], (160, 70, 20))
    block(sign, [(0.01, 0.025), (0.056, 0.04)], (240, 240, 240))
    block(plant, [(0, 0.08), (0.04, 0.13)], (40, 60, 120))
    for leaf in shot.rng.normal((0.02, 0.035), (0.012, 0.025), (40, 2)):
        green = (shot.rng.uniform(0.5, 1.3) * np.array([40, 110, 45])).tolist()
        cv2.circle(image, shot.at(plant + leaf).tolist(), max(1, shot.width // 130), green, -1)
    block(kiosk, [(0, 0), (0.16, 0.18)], (205, 210, 215))
    block(kiosk, [(-0.01, 0), (0.17, 0.03)], (40, 40, 170))
    block(kiosk, [(0.02, 0.05), (0.14, 0.11)], (55, 45, 40))
    return shot.under(1 - shot.foreground, np.float32(image))


def _web(shot: Shot) -> Array:
    mask, hub = shot.canvas(), shot.at(shot.rng.uniform(0.2, 0.8, 2))
    angles = np.sort(shot.rng.uniform(0, 2 * np.pi, 11))
    spokes = np.column_stack([np.cos(angles), np.sin(angles)]) * shot.width
    for spoke in spokes:
        cv2.line(mask, hub.tolist(), np.int32(hub + spoke).tolist(), 1, 1 + shot.width // 500)
    cv2.polylines(mask, [np.int32(hub + spokes * r) for r in np.arange(0.04, 0.4, 0.05)], True, 1)
    return shot.under(0.7 * shot.soft(mask, 0.0015), 235)


def _rain(shot: Shot) -> Array:
    mask, fall = shot.canvas(), np.array([shot.rng.uniform(-0.012, 0.012), 0.04])
    starts = np.random.default_rng(int(shot.image[::7, ::7].sum())).random((500, 1, 2))
    cv2.polylines(mask, list(shot.at(starts + np.array([(0, 0), fall]))), False, 1)
    return shot.under(0.5 * shot.soft(mask, 0.001), 225)


def _fog(shot: Shot) -> Array:
    depth = np.linspace(0.85, 0.55, shot.height, dtype=np.float32)[:, None]
    return shot.under(shot.canvas() + depth, 200)


def _smeared_half(shot: Shot) -> Array:
    left = np.arange(shot.width) < shot.width / 2
    mask = shot.canvas() + (left if shot.rng.random() < 0.5 else ~left)
    return shot.under(mask, shot.soft(shot.pixels, 0.015))


def _covered(shot: Shot, share: float) -> Array:
    return shot.under(shot.canvas() + (np.arange(shot.width) < share * shot.width), 70)


def _leaves(shot: Shot) -> Array:
    green = np.float32([45, 100, 55]) * (0.6 + shot.patches(0.01, 0.5)[..., None])
    return shot.under(shot.canvas() + (np.arange(shot.width) < shot.width / 2), green)


def _moved(shot: Shot, degrees: float = 0, share: float = 0) -> Array:
    sign, size = shot.rng.choice([-1, 1]), (shot.width, shot.height)
    matrix = cv2.getRotationMatrix2D((size[0] / 2, size[1] / 2), float(sign * degrees), 1)
    matrix[shot.rng.integers(2), 2] += round(sign * share * shot.width)
    return cv2.warpAffine(shot.image, matrix, size, borderMode=cv2.BORDER_REPLICATE)


def _through_pillow(shot: Shot) -> Array:
    """Pillow's bilinear filter averages as it shrinks. The benchmark stops at the input size."""
    return shot.image


def pillow_resize(image: Image, size: list[int]) -> Image:
    return np.asarray(Pillow.fromarray(image).resize(size, Pillow.Resampling.BILINEAR))


ORDINARY: dict[str, Condition] = {
    "as is": lambda s: s.image,
    "building's shadow": _building,
    "tree's shadow": lambda s: s.lit(s.patches(0.015, 0.35), 0.5),
    "own shadows": _own_shadows,
    "sun patch": _sun_patch,
    "wet patches": lambda s: s.lit(s.patches(0.03, 0.3) * (1 - s.foreground), 0.6),
    "snow patches": lambda s: s.under(0.85 * s.patches(0.03, 0.3) * (1 - s.foreground), 240),
    "half the lights off": _half_lit,
    "noise 6": lambda s: s.noisy(1, 6),
    "half light, noise 8": lambda s: s.noisy(0.5, 8),
    "half light, noise 6, compressed": lambda s: _jpeg(s.noisy(0.5, 6), 40),
    "gamma 0.6": lambda s: 255 * (s.pixels / 255) ** 0.6,
    "gamma 1.5": lambda s: 255 * (s.pixels / 255) ** 1.5,
    "warm, 20%": lambda s: s.pixels * np.float32([0.8, 1, 1.2]),
    "cool, 20%": lambda s: s.pixels * np.float32([1.2, 1, 0.8]),
    "grey": lambda s: cv2.cvtColor(cv2.cvtColor(s.image, cv2.COLOR_BGR2GRAY), cv2.COLOR_GRAY2BGR),
    "light haze": lambda s: s.pixels * 0.65 + 70,
    "blur 0.3%": lambda s: s.soft(s.image, 0.003),
    "sharpened": lambda s: 2 * s.pixels - s.soft(s.pixels, 0.003),
    "half-size substream": lambda s: _jpeg(
        cv2.resize(s.image, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA), 75
    ),
    "Pillow's resize": _through_pillow,
    "JPEG quality 10": lambda s: _jpeg(s.image, 10),
    "clock": _clock,
    "sign, plant and kiosk": _new_things,
    "spider's web": _web,
    "swayed 1%": lambda s: _moved(s, share=0.01),
    "rain": _rain,
}
HARSH: dict[str, Condition] = {
    "poles' shadows": _poles,
    "40% light, noise 15": lambda s: s.noisy(0.4, 15),
    "blur 0.7%": lambda s: s.soft(s.image, 0.007),
    "fog": _fog,
    "smeared half": _smeared_half,
    "the far half unlit": lambda s: s.lit(np.indices((s.height, s.width))[0] < s.height / 2, 0.12),
    "shaken 4%": lambda s: cv2.blur(s.image, (1, round(0.04 * s.height))),
    "rolled 3°": lambda s: _moved(s, degrees=3),
}
BLIND: dict[str, Condition] = {
    "black": lambda s: s.noisy(0.02, 2),
    "covered": lambda s: _covered(s, 1),
    "half covered": lambda s: _covered(s, 0.5),
    "half behind leaves": _leaves,
    "blur 2%": lambda s: s.soft(s.image, 0.02),
    "moved 4%": lambda s: _moved(s, share=0.04),
}
_RUN = 4  # frames that share one shadow or one kiosk


def foregrounds(images: list[Image]) -> list[Array]:
    """What differs from the median frame."""
    median = np.uint8(np.median(images[:: max(1, len(images) // 40)], axis=0))
    differences = (cv2.blur(cv2.absdiff(image, median).max(axis=2), (3, 3)) for image in images)
    closed = (cv2.morphologyEx(d, cv2.MORPH_CLOSE, np.ones((5, 5))) > 25 for d in differences)
    return [cv2.morphologyEx(c.view(np.uint8), cv2.MORPH_OPEN, np.ones((3, 3))) for c in closed]


def alter(name: str, image: Image, foreground: Array, index: int, input_size: list[int]) -> Image:
    """The `index`th frame of some footage under a condition."""
    condition = (ORDINARY | HARSH | BLIND)[name]
    if condition is _through_pillow:
        return pillow_resize(image, input_size)
    shot = Shot(image, np.float32(foreground), np.random.default_rng(index // _RUN))
    return as_bytes(condition(shot))
