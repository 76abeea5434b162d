"""A drawn crossroads whose speeds and turns are known. Places are metres east, north and up."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from itertools import product
from pathlib import Path

import cv2
import numpy as np

from edge_smmr.arrays import Array, Image
from edge_smmr.data.synthetic import FPS, SIZE, Colour, Marked, with_grain, write_footage

ARMS = ("south", "east", "north", "west")  # each a quarter turn from the last
_CAMERA, _FOCAL_LENGTH = np.array([17.0, -25, 36]), 620.0
_ROAD, _PAVEMENT = 4.2, 7.0  # how far each reaches from a road's middle
_LINE_AT, _REACH = 11.0, 42.0
# Length, width and height; the share of arrivals; the usual km/h; how far right of the middle.
_KINDS = {
    "car": ((4.3, 1.8, 1.5), 0.52, 32, 1.7),
    "truck": ((7.0, 2.3, 3.0), 0.10, 26, 1.7),
    "bus": ((10.5, 2.5, 3.0), 0.07, 25, 1.7),
    "motorcycle": ((2.3, 0.9, 1.6), 0.09, 35, 1.7),
    "bicycle": ((1.9, 0.7, 1.8), 0.11, 16, 3.5),
    "person": ((0.7, 0.7, 1.8), 0.11, 5, 5.6),
}
_ARRIVALS = 1.0  # a second, of which those that would collide stay at home
_MAIN, _SECOND, _GLASS, _DARK = range(4)
_FIXED_COLOURS = (55, 42, 32), (30, 30, 36)
# Boxes, the lowest first, in shares of the whole: back, front, width, bottom and top; and colour.
_BLOCKS: dict[str, list[tuple[float, float, float, float, float, int]]] = {
    "car": [
        (-0.5, 0.5, 1, 0, 0.6, _MAIN),
        (-0.3, 0.2, 0.9, 0.6, 0.95, _GLASS),
        (-0.22, 0.1, 0.85, 0.95, 1, _MAIN),
    ],
    "truck": [
        (-0.5, 0.5, 1, 0, 0.3, _DARK),
        (0.25, 0.5, 1, 0.3, 0.75, _MAIN),
        (-0.5, 0.22, 1, 0.3, 1, _SECOND),
    ],
    "bus": [
        (-0.5, 0.5, 1, 0, 0.5, _MAIN),
        (-0.5, 0.5, 1, 0.5, 0.85, _GLASS),
        (-0.5, 0.5, 1, 0.85, 1, _MAIN),
        (-0.3, 0.3, 0.4, 1, 1, _SECOND),
    ],
    "motorcycle": [
        (-0.5, 0.5, 0.9, 0, 0.5, _DARK),
        (-0.2, 0.2, 1, 0.5, 0.82, _MAIN),
        (-0.15, 0.15, 0.5, 0.82, 1, _SECOND),
    ],
    "bicycle": [
        (-0.5, 0.5, 0.3, 0, 0.45, _SECOND),
        (-0.18, 0.18, 1, 0.45, 0.82, _MAIN),
        (-0.12, 0.12, 0.5, 0.82, 1, _DARK),
    ],
    "person": [
        (-0.35, 0.35, 0.7, 0, 0.45, _GLASS),
        (-0.5, 0.5, 1, 0.45, 0.82, _MAIN),
        (-0.25, 0.25, 0.5, 0.82, 1, _DARK),
    ],
}


@dataclass(frozen=True)
class Journey:
    label: str
    origin: str
    destination: str
    speed: float  # km/h
    first: int  # frame
    places: Array  # [frames, 2]
    colours: tuple[Colour, Colour]

    def discs(self) -> Array:
        """[frames, 3, 2]: the middles of circles that cover it."""
        ahead = np.gradient(self.places, axis=0)
        ahead *= _KINDS[self.label][0][0] / 3 / np.linalg.norm(ahead, axis=1, keepdims=True)
        return self.places[:, None] + ahead[:, None] * np.array([[-1], [0], [1]])

    def crosses_at(self) -> tuple[int, int]:
        """The frames at which it comes in over its first line, and goes out over its second."""
        within = np.flatnonzero(np.abs(self.places).max(axis=1) < _LINE_AT)
        return self.first + int(within[0]), self.first + int(within[-1])


def project(places: Array) -> Array:
    """[..., 3] to pixels [..., 2]."""
    seen = (places - _CAMERA) @ _axes().T
    return seen[..., :2] / seen[..., 2:] * _FOCAL_LENGTH + np.divide(SIZE, 2)


@cache
def _axes() -> Array:
    forward = -_CAMERA / np.linalg.norm(_CAMERA)
    right = np.cross(forward, (0, 0, 1))
    right /= np.linalg.norm(right)
    return np.array([right, np.cross(forward, right), forward])


def _turned(places: Array, quarters: int) -> Array:
    return places @ np.linalg.matrix_power(np.array([[0, 1], [-1, 0]]), quarters)


def _on_ground(places: Array) -> Array:
    return project(np.column_stack([places, np.zeros(len(places))]))


def lines() -> dict[str, list[float]]:
    """Across each arm, with `in` toward the middle."""
    ends = np.array([[_PAVEMENT + 1, -_LINE_AT], [-_PAVEMENT - 1, -_LINE_AT]])
    return {
        arm: _on_ground(_turned(ends, n)).round().ravel().tolist() for n, arm in enumerate(ARMS)
    }


def ground() -> list[float]:
    corners = np.array([_turned(np.array([10.0, -10]), n) for n in range(4)])
    return np.hstack([_on_ground(corners).round(1), corners]).ravel().tolist()


def _route(offset: float, turn: int) -> Array:
    """From the south, to the arm that is `turn` quarters round."""
    bend = np.linspace(0, 1, 30)[:, None]
    start, far = np.array([offset, -_PAVEMENT]), np.array([offset, -_REACH])
    end, beyond = (_turned(point * (-1, 1), turn) for point in (start, far))
    corner = np.array([offset, offset * (turn - 2)])
    curve = (1 - bend) ** 2 * start + 2 * bend * (1 - bend) * corner + bend**2 * end
    return np.vstack([far, curve, beyond])


def plan(frames: int, seed: int, is_quiet_at_ends: bool = False) -> list[Journey]:
    """With `is_quiet_at_ends`, nobody is part of the way through at the first or last frame."""
    rng, journeys = np.random.default_rng(seed), list[Journey]()
    for first in np.flatnonzero(rng.random(frames + 300) < _ARRIVALS / FPS) - 300:
        label = str(rng.choice(list(_KINDS), p=[kind[1] for kind in _KINDS.values()]))
        _, _, usual, offset = _KINDS[label]
        arm, turn = int(rng.integers(4)), 1 if label == "person" else int(rng.choice([1, 2, 2, 3]))
        speed = usual * rng.uniform(0.7, 1.3) * (1 if turn == 2 else 0.85)
        route = _turned(_route(offset, turn), arm)
        along = np.hstack([0, np.linalg.norm(np.diff(route, axis=0), axis=1).cumsum()])
        steps = np.arange(0, along[-1], speed / 3.6 / FPS)
        places = np.column_stack([np.interp(steps, along, axis) for axis in route.T])
        main, second = (tuple(rng.integers(low, 245, 3).tolist()) for low in (20, 170))
        new = Journey(
            label, ARMS[arm], ARMS[(arm + turn) % 4], speed, int(first), places, (main, second)
        )
        entering, leaving = new.crosses_at()
        is_cut = is_quiet_at_ends and (entering < 3 * FPS or leaving > frames - 3 * FPS)
        if not is_cut and not any(_collide(old, new) for old in journeys):
            journeys.append(new)
    return journeys


def _collide(old: Journey, new: Journey) -> bool:
    if (shared := min(old.first + len(old.places) - new.first, len(new.places))) <= 0:
        return False
    a, b = old.discs()[new.first - old.first :][:shared], new.discs()[:shared]
    room = (_KINDS[old.label][0][1] + _KINDS[new.label][0][1]) / 2 + 0.8
    return bool(np.linalg.norm(a[:, None] - b[:, :, None], axis=-1).min() < room)


def _fill(image: Image, pixels: Array, colour: Colour) -> None:
    cv2.fillConvexPoly(image, (16 * pixels).round().astype(np.int32), colour, cv2.LINE_AA, 4)


@cache
def _background() -> Image:
    rng, image = np.random.default_rng(0), np.full((*SIZE[::-1], 3), (70, 125, 85), np.uint8)
    for x, y in rng.integers(0, SIZE, (160, 2)).tolist():
        green = (45, int(rng.integers(70, 165)), 50)
        cv2.circle(image, (x, y), int(rng.integers(6, 20)), green, -1, cv2.LINE_AA)
    strips: list[tuple[float, float, float, float, Colour]] = [
        (-_PAVEMENT, _PAVEMENT, 0, 45, (165, 172, 178)),
        (-_ROAD, _ROAD, 0, 45, (98, 96, 96)),
    ]
    strips += [(-0.08, 0.08, at, at + 2, (220, 220, 220)) for at in range(10, 44, 4)]
    strips += [(at, at + 0.5, 7.3, 9, (205, 205, 205)) for at in np.arange(-3.7, 4, 1.0).tolist()]
    for (left, right, near, far, colour), quarters in product(strips, range(4)):
        corners = np.array([(left, near), (right, near), (right, far), (left, far)])
        _fill(image, _on_ground(_turned(corners, quarters)), colour)
    return image


def _draw(image: Image, journey: Journey, step: int) -> list[float]:
    """Gives its box."""
    (length, width, height), place = _KINDS[journey.label][0], journey.places[step]
    ahead = journey.places[step + 1] - journey.places[step - 1]
    ahead /= np.linalg.norm(ahead)
    axes, drawn = np.array([ahead * length, _turned(ahead, 1) * width / 2]), []
    for back, front, share, bottom, top, paint in _BLOCKS[journey.label]:
        colour = (*journey.colours, *_FIXED_COLOURS)[paint]
        plan = (
            place
            + np.array([(back, -share), (front, -share), (front, share), (back, share)]) @ axes
        )
        low, high = (
            project(np.column_stack([plan, [level * height] * 4])) for level in (bottom, top)
        )
        outline = cv2.convexHull(np.vstack([low, high]).astype(np.float32))
        _fill(image, outline, tuple(round(0.7 * value) for value in colour))
        _fill(image, high, colour)
        drawn += [low, high]
    corners = np.vstack(drawn)
    return [*corners.min(axis=0).tolist(), *np.ptp(corners, axis=0).tolist()]


def render(journeys: list[Journey], frames: range) -> Iterator[tuple[Image, list[Marked]]]:
    """Each frame, with the box and class of everything whose middle is in view."""
    rng, empty = np.random.default_rng(1), with_grain(_background(), np.random.default_rng(0))
    noise = rng.integers(0, 6, (SIZE[1] + 32, SIZE[0], 3), np.uint8)
    for frame in frames:
        image, marks = empty.copy(), []
        present = [
            (j, frame - j.first) for j in journeys if 0 < frame - j.first < len(j.places) - 1
        ]
        present.sort(key=lambda pair: -np.linalg.norm(pair[0].places[pair[1]] - _CAMERA[:2]))
        for journey, step in present:
            x, y, width, height = box = _draw(image, journey, step)
            if 0 <= x + width / 2 < SIZE[0] and 0 <= y + height / 2 < SIZE[1]:
                marks.append((box, journey.label))
        yield cv2.add(image, noise[(top := rng.integers(32)) : top + SIZE[1]]), marks


def write_junction(folder: Path, frames: int, seed: int, every: int = 1) -> list[Journey]:
    """Write video.mp4 and boxes.csv from one frame in `every`."""
    journeys = plan(frames * every, seed, is_quiet_at_ends=every == 1)
    write_footage(folder, render(journeys, range(0, frames * every, every)), FPS / every)
    return journeys
