"""Each task's scores, from true and predicted values."""

from collections import Counter
from dataclasses import dataclass
from typing import Any

import numpy as np

from edge_smmr.arrays import Array
from edge_smmr.geometry import overlaps
from edge_smmr.runtime.metadata import UNKNOWN

Scores = dict[str, Any]
MATCH_IOU = 0.5


def number_scores(truth: Any, predicted: Any) -> Scores:
    errors = np.subtract(predicted, truth)
    return {
        "mae": float(np.abs(errors).mean()),
        "rmse": float(np.sqrt(np.mean(errors**2))),
        "bias": float(errors.mean()),
    }


def held_out_number_scores(truth: Array, held: Array, predicted: Array) -> Scores:
    """The held-out samples' scores, beside the error of guessing the other samples' mean."""
    guess = float(np.abs(truth[held] - truth[~held].mean()).mean())
    return {**number_scores(truth[held], predicted), "mae_guessing_the_mean": guess}


def angle_errors(truth: Any, predicted: Any) -> Array:
    return np.abs((np.subtract(predicted, truth) + 180) % 360 - 180)


def angle_scores(truth: Any, predicted: Any) -> Scores:
    errors = angle_errors(truth, predicted)
    return {"mae": float(errors.mean()), "median_error": float(np.median(errors))}


def class_scores(truth: Any, predicted: Any) -> Scores:
    """An "unknown" is an error. `confusion` counts each true class's predictions."""
    truth, predicted = np.asarray(truth), np.asarray(predicted)
    names = np.union1d(truth, predicted).tolist()
    confusion = {
        actual: {name: int(np.sum((truth == actual) & (predicted == name))) for name in names}
        for actual in np.unique(truth).tolist()
    }
    return {
        "error": float(np.mean(truth != predicted)),
        "unknown": float(np.mean(predicted == UNKNOWN)),
        "confusion": confusion,
    }


@dataclass
class Matching:
    """One frame's detections against its labels."""

    pairs: list[tuple[int, int]]  # detection, label
    false: list[int]  # detections of nothing
    missed: list[int]  # labels with no detection


def match_boxes(
    found: Array, truth: Array, ignored: Array | None = None, min_size: float = 0
) -> Matching:
    """Greedy matching at IoU 0.5, whatever the class; `found` [n, 4] is best first.

    Labels and unmatched detections with a side under `min_size` count neither way, nor do
    detections that lie mostly in an `ignored` box.
    """
    iou = overlaps(found, truth)
    large = truth[:, 2:].min(axis=1) >= min_size
    excused = found[:, 2:].min(axis=1) < min_size
    if ignored is not None:
        excused |= overlaps(found, ignored, over_union=False).max(axis=1) > 0.5
    free = np.ones(len(truth), bool)
    pairs, false = [], []
    for index, row in enumerate(iou):
        options = free & (row >= MATCH_IOU)
        if options.any():
            best = int(np.argmax(options * (row + large)))
            free[best] = False
            if large[best]:
                pairs.append((index, best))
        elif not excused[index]:
            false.append(index)
    return Matching(pairs, false, np.flatnonzero(free & large).tolist())


def detection_scores(matchings: list[Matching]) -> Scores:
    hits = sum(len(matching.pairs) for matching in matchings)
    false = sum(len(matching.false) for matching in matchings)
    missed = sum(len(matching.missed) for matching in matchings)
    return {
        "precision": hits / max(1, hits + false),
        "recall": hits / max(1, hits + missed),
        "f1": 2 * hits / max(1, 2 * hits + false + missed),
    }


def recall_by_class(matchings: list[Matching], truth: list[list[str]]) -> dict[str, float]:
    """The share of each class that is found, under whatever name."""
    frames = list(zip(matchings, truth, strict=True))
    hits = Counter(names[label] for matching, names in frames for _, label in matching.pairs)
    misses = Counter(names[label] for matching, names in frames for label in matching.missed)
    return {name: hits[name] / total for name, total in sorted((hits + misses).items())}


def box_scores(matchings: list[Matching], found: list[list[str]], truth: list[list[str]]) -> Scores:
    """With each frame's predicted and true class names. Class accuracy is over the matches."""
    pairs = [
        (actual[j], named[i])
        for matching, named, actual in zip(matchings, found, truth, strict=True)
        for i, j in matching.pairs
    ]
    scores = {**detection_scores(matchings), "class_accuracy": 0.0}
    if pairs:
        classes = class_scores(*zip(*pairs, strict=True))
        scores |= {"class_accuracy": 1 - classes["error"], "confusion": classes["confusion"]}
    return scores
