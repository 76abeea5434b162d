"""The ground plane: from pixels to metres, by a homography."""

from collections.abc import Sequence
from contextlib import suppress
from itertools import combinations

import numpy as np

from edge_smmr.arrays import Array, Size
from edge_smmr.errors import InputError

MOST_POINTS = 16
_THINNEST = 0.015  # a triangle's height over its base, under which its corners are in one line
_SPANS = 0.5, 2000  # metres; outside this, the places are in some other unit
_MISFIT = 0.05  # of the span, by which a point may disagree with the rest
_FOCAL_LENGTHS = np.geomspace(0.3, 8, 120)  # in frame widths
_USUAL_LENS = 0.02  # the pull toward one frame width, for views that do not reveal theirs
_HEADROOM = 0.5  # metres that a camera must be above a point, to place it
_GRID_LINES, _GRID_STEPS = 40, (1, 2, 5, 10, 20, 50, 100)


def ground_points(numbers: Sequence[float]) -> Array:
    """[n, 4]: x and y in pixels, then east and north in metres. Refuses any that fix no plane."""
    points = np.zeros((0, 4))
    with suppress(TypeError, ValueError):
        points = np.array(numbers, float).reshape(-1, 4)
    if not 4 <= len(points) <= MOST_POINTS or not (np.abs(points) < 1e9).all():
        raise InputError(
            f"The ground needs from 4 to {MOST_POINTS} points, each as x,y,east,north: its pixel, "
            "then its place in metres."
        )
    span = float(np.hypot(*np.ptp(points[:, 2:], axis=0)))
    if not _SPANS[0] <= span <= _SPANS[1]:
        raise InputError(f"The ground points span {span:g} m. Give their places in metres.")
    if not any(map(_are_spread, combinations(points, 4))):
        raise InputError(
            "The ground points lie in one line, or three of four do, in the picture or in metres. "
            "Spread them out, as the corners of a rectangle are."
        )
    mapped = _homogeneous(points[:, :2]) @ _homography(points).T
    if (mapped[:, 2] <= 0).any():
        raise InputError(
            "The ground points' places do not go round in the same order as their pixels. "
            "Check that each has its own place."
        )
    misfits = np.hypot(*(mapped[:, :2] / mapped[:, 2:] - _places(points)).T)
    if misfits.max() > _MISFIT * span:
        raise InputError(
            f"The ground points disagree by {misfits.max():.1f} m, most of all number "
            f"{misfits.argmax() + 1}. Check their places, and that all are on level ground."
        )
    return points


def _are_spread(four: Sequence[Array]) -> bool:
    def is_triangle(a: Array, b: Array, c: Array) -> bool:
        base = max(float(side @ side) for side in (a - b, b - c, c - a))
        return bool(abs(np.linalg.det([b - a, c - a])) > _THINNEST * base)

    return all(
        is_triangle(*(point[side] for point in three))
        for three in combinations(four, 3)
        for side in (slice(2), slice(2, 4))
    )


def _homogeneous(points: Array) -> Array:
    return np.column_stack([points, np.ones(len(points))])


def _places(points: Array) -> Array:
    """From the first point, since map coordinates run to millions."""
    return points[:, 2:] - points[0, 2:]


def _homography(points: Array) -> Array:
    """[3, 3], from pixels to `_places`, by the normalised direct linear transform."""

    def normaliser(values: Array) -> Array:
        (x, y), scale = values.mean(axis=0), values.std(axis=0).mean()
        return np.array([[1, 0, -x], [0, 1, -y], [0, 0, scale]]) / scale

    first, second = normaliser(points[:, :2]), normaliser(_places(points))
    pixels, places = _homogeneous(points[:, :2]) @ first.T, _homogeneous(_places(points)) @ second.T
    rows = [
        np.kron(equation, pixel)
        for pixel, (east, north, _) in zip(pixels, places, strict=True)
        for equation in ((1, 0, -east), (0, 1, -north))
    ]
    fitted = np.linalg.svd(rows)[2][-1].reshape(3, 3)
    return np.linalg.solve(second, fitted * np.sign(fitted[2, 2]) @ first)


def camera_height(points: Array, size: Size) -> float:
    """In metres, for square pixels about the frame's middle. The focal length is the one at which
    a metre east and a metre north come out square."""
    centred = np.array([[1, 0, -size[0] / 2], [0, 1, -size[1] / 2], [0, 0, size[0]]])
    poses = np.repeat([centred @ np.linalg.inv(_homography(points))], len(_FOCAL_LENGTHS), axis=0)
    poses[:, :2] /= _FOCAL_LENGTHS[:, None, None]
    longer, shorter = np.linalg.svd(poses[..., :2], compute_uv=False).T
    costs = np.log(longer / shorter) ** 2 + (_USUAL_LENS * np.log(_FOCAL_LENGTHS)) ** 2
    best = costs.argmin()
    return float(abs(np.linalg.det(poses[best])) / (longer[best] * shorter[best]) ** 1.5)


class Ground:
    """Places points that are `height` metres above the ground. Only distances mean anything."""

    def __init__(self, points: Array, size: Size, height: float = 0.0) -> None:
        matrix = _homography(points)
        if height:
            # Seen from above, a raised point covers more ground than it moves over.
            above = camera_height(points, size)
            if above < height + _HEADROOM:
                raise InputError(
                    f"By the ground points the camera is {above:.1f} m up, too low to place people "
                    "without seeing their feet. Check the points, or use a street model."
                )
            matrix[:2] *= 1 - height / above
        self._matrix: list[float] = matrix.ravel().tolist()

    def place(self, x: float, y: float) -> tuple[float, float] | None:
        """None above the horizon."""
        a, b, c, d, e, f, g, h, i = self._matrix
        depth = g * x + h * y + i
        return ((a * x + b * y + c) / depth, (d * x + e * y + f) / depth) if depth > 0 else None


def metre_grid(points: Array) -> tuple[int, list[list[float]]]:
    """Its step in metres, and its lines as x, y, x, y: around the points, and along their axes."""
    places, to_pixels = _places(points), np.linalg.inv(_homography(points))
    span = np.ptp(places, axis=0).max()
    step = next(step for step in _GRID_STEPS if span <= step * _GRID_LINES)
    low, high = (places.min(axis=0) - span / 3) // step, (places.max(axis=0) + span / 3) // step
    nodes = np.mgrid[low[0] : high[0] + 2, low[1] : high[1] + 2].transpose(1, 2, 0) * step
    lines = []
    nearest = (_homogeneous(places) @ to_pixels[2]).min() / 4  # nothing behind the camera
    for row in (*nodes, *nodes.transpose(1, 0, 2)):
        seen = _homogeneous(row) @ to_pixels.T
        if len(seen := seen[seen[:, 2] > nearest]) > 1:
            lines.append((seen[[0, -1], :2] / seen[[0, -1], 2:]).round(1).ravel().tolist())
    return step, lines
