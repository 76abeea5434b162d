"""Spending the teacher's time: which views of a frame it gets, and how many frames."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from edge_smmr.arrays import Array
from edge_smmr.console import progress
from edge_smmr.images import read_image, size_of
from edge_smmr.teaching.views import Detector, Views

# Of the teacher over one picture or tile, for a whole run. A crowd's labels are noisier.
PASSES = {"points": 1200, "boxes": 600}
SURE = 0.9
_FEWEST_FRAMES, _MOST_FRAMES = 20, 300
_TRIAL_FRAMES = 6
# Times as many sure objects. Smoothing costs no pass. Turned views add some false objects
# anywhere, so they must add more.
_WORTH_SMOOTHING, _WORTH_TURNING, _WORTH_TILING = 0.99, 1.3, 1.15
_CLOSE = 0.15  # of the frame's side. Where every object is larger, tiles would count its parts
# By the kind of labels, over the frame's side. A box model seldom learns anything smaller, so more
# frames are worth more to it than the tiles that show such objects.
_LEAST_SIDE = {"points": 0.0, "boxes": 0.03}
_DIM = 80  # the mean grey level under which a camera's noise may matter


def choose_views(
    detector: Detector, frames: list[Path], thumbs: Array, passes: int, kind: str
) -> Views:
    """Smoothing, turned views, and then finer tiles, where they show more."""
    activity = (np.abs(thumbs - np.median(thumbs, axis=0)) > 0.15).mean(axis=(1, 2))
    stretches = np.array_split(np.arange(len(frames)), _TRIAL_FRAMES)
    trial = [read_image(frames[part[activity[part].argmax()]]) for part in stretches]

    def sure(views: Views) -> Array:
        """The sides of the objects that count, over the frame's."""
        steps = progress(trial, f"Trying the teacher {views}", len(trial))
        rows = np.vstack([detector(image, views) for image in steps])
        sides = np.sqrt(rows[:, 2:4].prod(axis=1) / np.prod(size_of(trial[0])))
        return sides[(rows[:, 4] >= SURE) & (sides >= _LEAST_SIDE[kind])]

    best, found = Views(), sure(Views())

    def take(views: Views, worth: float) -> bool:
        nonlocal best, found
        if views.passes * _FEWEST_FRAMES > passes or len(seen := sure(views)) <= worth * len(found):
            return False
        best, found = views, seen
        return True

    if np.median([image.mean() for image in trial]) < _DIM:
        take(replace(best, smoothed=True), _WORTH_SMOOTHING)
    take(replace(best, turns=4), _WORTH_TURNING)
    is_close = len(found) and found.min() > _CLOSE
    if not is_close and take(replace(best, grid=2), _WORTH_TILING):
        take(replace(best, grid=3), _WORTH_TILING)
    return best


def frames_to_label(views: Views, passes: int, sources: int) -> int:
    return max(_FEWEST_FRAMES, min(_MOST_FRAMES, passes // views.passes) // sources)
