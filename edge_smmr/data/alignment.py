"""Noticing labels that were made on a smaller copy of the footage.

They all lie inside the frame, so only the pictures can tell: scaled up, they land on what moves.
"""

import cv2
import numpy as np

from edge_smmr.arrays import Array
from edge_smmr.data.dataset import Dataset
from edge_smmr.errors import InputError
from edge_smmr.images import size_of

_FRAMES = 24
_GRID = (160, 120)
_SMALLEST_SCALE = 1.2
_CLEARLY_BETTER = 2.0


def check_label_scale(dataset: Dataset) -> None:
    located = [s for s in dataset.samples if s.points is not None and len(s.points)]
    chosen = Dataset(dataset.kind, located[:: max(1, len(located) // _FRAMES)])
    if len(chosen.samples) < 8:
        return
    width, height = size_of(next(chosen.images())[1])
    reach = np.max([s.points.max(axis=0) for s in located if s.points is not None], axis=0)
    if reach.max() <= 1.5:
        raise InputError(
            f"The labels of {located[0].path.parent} all lie between 0 and 1. "
            "Multiply them by the frame's width and height: coordinates are pixels."
        )
    room = min(width / max(reach[0], 1), height / max(reach[1], 1))
    if room < _SMALLEST_SCALE:
        return
    greys, points = [], []
    for sample, image in chosen.images():
        grey = cv2.cvtColor(image, cv2.COLOR_BGR2GRAY)
        greys.append(cv2.resize(grey, _GRID, interpolation=cv2.INTER_AREA))
        points.append(np.asarray(sample.points) / size_of(image) * _GRID)
    motion = np.abs(np.array(greys, np.float32) - np.median(greys, axis=0))
    scales = np.geomspace(_SMALLEST_SCALE, room * 1.02, 60)
    scores = [_motion_under(motion, points, scale) for scale in scales]
    if max(scores) > _CLEARLY_BETTER * max(_motion_under(motion, points, 1), motion.mean(), 1):
        scale = scales[np.argmax(scores)]
        raise InputError(
            f"The labels of {located[0].path.parent} fit its {width}x{height} frames only when "
            f"multiplied by about {scale:.1f}. They were probably made at another resolution: "
            "scale them to this one."
        )


def _motion_under(motion: Array, points: list[Array], scale: float) -> float:
    values = []
    for frame, frame_points in zip(motion, points, strict=True):
        x, y = np.minimum(frame_points * scale, np.subtract(_GRID, 1)).astype(int).T
        values.append(frame[y, x])
    return float(np.concatenate(values).mean())
