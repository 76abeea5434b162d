"""From the teacher's scored detections to labels, and to regions that teach nothing."""

from typing import NamedTuple

import numpy as np

from edge_smmr.arrays import Array
from edge_smmr.geometry import overlaps
from edge_smmr.tasks import is_person
from edge_smmr.teaching.changes import Changes
from edge_smmr.teaching.views import without_duplicates

# By the kind of labels. In a crowd, doubtful boxes stand in for the people whom others hide.
_THRESHOLD_RANGES = {"points": (0.63, 0.95), "boxes": (0.85, 0.95)}
_DUPLICATE = {"points": 1.0, "boxes": 0.5}  # IoU
_DOUBTFUL = 0.5  # the score from which a box is not taught as background
_WITHIN = 0.6  # of a doubtful box in a sure one, from which it is the same object
_BLOB_AREAS = (0.5, 3)  # times the lower and the upper quartile of the sure boxes' areas
_NEARBY, _FEWEST_VOTES = 6, 4  # frames to either side; and of them, that must show a box unchanged
_SAME, _STILL = 0.5, 0.06  # IoU; and the share of a box that may change


class Decided(NamedTuple):
    sure: Array  # detections
    ignored: Array  # boxes


def decide(
    classes: list[str], kind: str, found: list[Array], changes: Changes | None = None
) -> list[Decided]:
    """For each frame's detections. With no `changes`, it goes by their scores alone."""
    thresholds = np.clip(_quantiles(found, classes), *_THRESHOLD_RANGES[kind])
    if changes:
        found = [_agreed(index, found, changes) for index in range(len(found))]
    found = [without_duplicates(rows, _DUPLICATE[kind]) for rows in found]
    sure = [rows[rows[:, 4] >= thresholds[rows[:, 5].astype(int)]] for rows in found]
    ignored = [
        unsure[overlaps(unsure, own[:, :4], over_union=False).max(axis=1, initial=0) < _WITHIN]
        for rows, own in zip(found, sure, strict=True)
        for unsure in [rows[rows[:, 4] >= _DOUBTFUL, :4]]
    ]
    if changes and len(areas := np.vstack(sure)[:, 2:4].prod(axis=1)):
        least, most = np.quantile(areas, [0.25, 0.75]) * _BLOB_AREAS
        for index, blobs in enumerate(changes.unexplained([rows[:, :4] for rows in sure])):
            area = blobs[:, 2:].prod(axis=1)
            ignored[index] = np.vstack([ignored[index], blobs[(least < area) & (area < most)]])
    return list(map(Decided, sure, ignored))


def _agreed(index: int, found: list[Array], changes: Changes) -> Array:
    """What has not changed must get one answer, so it takes its median score over the nearby frames
    that show it. That fills a parked car's gaps, and drops a post that is a person now and then."""
    nearby = range(max(0, index - _NEARBY), min(len(found), index + _NEARBY + 1))
    rows = found[index]
    for other in nearby:
        theirs = found[other][found[other][:, 4] >= _DOUBTFUL]
        is_new = overlaps(theirs[:, :4], rows[:, :4]).max(axis=1, initial=0) < _SAME
        rows = np.vstack(
            [rows, theirs[is_new & (changes.changed(index, other, theirs[:, :4]) < _STILL)]]
        )
    scores = np.full((len(rows), len(nearby)), np.nan)
    for column, other in enumerate(nearby):
        same = overlaps(rows[:, :4], found[other][:, :4]) >= _SAME
        is_still = changes.changed(index, other, rows[:, :4]) < _STILL
        scores[is_still, column] = (same * found[other][:, 4]).max(axis=1, initial=0)[is_still]
    # The best of several boxes on one object stands for it.
    is_best = rows[:, 4] >= scores[:, nearby.index(index)]
    is_still = is_best & (np.isfinite(scores).sum(axis=1) >= _FEWEST_VOTES)
    rows[len(found[index]) :, 4] = 0
    rows[is_still, 4] = np.nanmedian(scores[is_still], axis=1)
    return rows


def _quantiles(detections: list[Array], classes: list[str]) -> Array:
    """For each class: a low quantile of the scores, of people and of the rest apart. Where the
    teacher is mostly sure, its doubts are mistakes; where the scene is hard, they are often real.
    """
    rows, groups = np.concatenate(detections), np.array(list(map(is_person, classes)))
    scores = [rows[groups[rows[:, 5].astype(int)] == group, 4] for group in groups]
    return np.array([np.quantile(s, 0.4) if len(s) else 1 for s in scores])


def doubt(detections: Array) -> float:
    """About how many of a frame's objects the teacher could not decide on."""
    return float(np.sum(4 * detections[:, 4] * (1 - detections[:, 4])))
