"""Spending the teacher's time: which views of a frame it gets, and how many frames."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from edge_smmr.arrays import Array
from edge_smmr.console import progress
from edge_smmr.images import read_image, size_of
from edge_smmr.teaching.views import Detector, Views

PASSES = 600  # of the teacher over one picture or tile, for a whole run
SURE = 0.9
_FEWEST_FRAMES, _MOST_FRAMES = 20, 300
_TRIAL_FRAMES = 6
# Times as many sure objects. Turned views add some false ones anywhere, so they must add more.
_WORTH_SMOOTHING, _WORTH_TURNING, _WORTH_TILING = 1.15, 1.3, 1.15
# By the kind of labels, over the frame's side. A box model seldom learns anything smaller, so more
# frames are worth more to it than the tiles that show such objects.
_LEAST_SIDE = {"points": 0.0, "boxes": 0.03}
_DIM = 80  # the mean grey level under which a camera's noise may matter


def choose_views(
    detector: Detector, frames: list[Path], thumbs: Array, passes: int, kind: str
) -> Views:
    """Smoothing, turned views, and then finer tiles, for as long as they show clearly more."""
    activity = (np.abs(thumbs - np.median(thumbs, axis=0)) > 0.15).mean(axis=(1, 2))
    stretches = np.array_split(np.arange(len(frames)), _TRIAL_FRAMES)
    trial = [read_image(frames[part[activity[part].argmax()]]) for part in stretches]

    def sure(views: Views) -> int:
        steps = progress(trial, f"Trying the teacher {views}", len(trial))
        rows = np.vstack([detector(image, views) for image in steps])
        sides = np.sqrt(rows[:, 2:4].prod(axis=1) / np.prod(size_of(trial[0])))
        return int(np.sum((rows[:, 4] >= SURE) & (sides >= _LEAST_SIDE[kind])))

    is_dim = np.median([image.mean() for image in trial]) < _DIM
    best, most = Views(), sure(Views())
    for worth, options in (
        (_WORTH_SMOOTHING, [{"smoothed": True}] if is_dim else []),
        (_WORTH_TURNING, [{"turns": 4}]),
        (_WORTH_TILING, [{"grid": 2}, {"grid": 3}]),
    ):
        for option in options:
            views = replace(best, **option)
            if views.passes * _FEWEST_FRAMES > passes or (seen := sure(views)) <= worth * most:
                break
            best, most = views, seen
    return best


def frames_to_label(views: Views, passes: int, sources: int) -> int:
    return max(_FEWEST_FRAMES, min(_MOST_FRAMES, passes // views.passes) // sources)
