"""Which samples to score the model on before it has seen them."""

import re
from collections import Counter, defaultdict

import numpy as np

from edge_smmr.arrays import Array
from edge_smmr.data.dataset import Sample
from edge_smmr.errors import InputError

FEWEST_SAMPLES = 10
FEWEST_CHECKED = 3  # for a true error figure
_SHARE = 0.15
_MOST_CHECKED_HELD = 30
_STRETCH = 25  # samples, at least, for each held-out stretch


def require_samples(samples: list[Sample], what: str) -> None:
    if len(samples) < FEWEST_SAMPLES:
        raise InputError(
            f"Only {len(samples)} {what} are labelled, and training needs at least {FEWEST_SAMPLES}"
            " (100 or more is better). Label more, "
            "or let `edge-smmr teach` label a camera's frames."
        )


def is_trusted(samples: list[Sample]) -> Array:
    return np.array([sample.origin != "model" for sample in samples])


def label_origin(samples: list[Sample]) -> str:
    trusted = is_trusted(samples)
    return "given" if trusted.all() else "mixed" if trusted.any() else "model"


def hold_out(samples: list[Sample], looks: Array | None = None) -> Array:
    """bool [n]: some whole groups; or stretches of every source, since neighbours are alike.

    `looks` [n] tells cameras, and day from night, apart where file names do not. Among a teacher's
    labels, frames that a person checked come first: only they give a true error.
    """
    held = np.zeros(len(samples), bool)
    trusted = np.flatnonzero(is_trusted(samples))
    groups = list(dict.fromkeys(sample.group for sample in samples))
    if FEWEST_CHECKED <= len(trusted) < len(samples):
        count = max(_MOST_CHECKED_HELD, round(_SHARE * len(trusted)))
        held[trusted[_spread(len(trusted), min(count, len(samples) // 3))]] = True
    elif len(groups) > 1:
        chosen = {groups[n] for n in _spread(len(groups), max(1, round(_SHARE * len(groups))))}
        held[:] = [sample.group in chosen for sample in samples]
    else:
        for run in _runs(samples, looks):
            # The end alone would not be typical: a shop is empty at closing time.
            for part in np.array_split(run, int(np.clip(len(run) // _STRETCH, 1, 3))):
                held[part[len(part) - round(_SHARE * len(part)) :]] = True
    if not held.any() or held.mean() > 0.5:
        held = np.arange(len(samples)) >= len(samples) * (1 - _SHARE) - 1
    return held


def _spread(total: int, count: int) -> Array:
    """Up to `count` evenly spaced indices, the last included."""
    return np.linspace(total - 1, 0, min(count, total)).round().astype(int)


def _runs(samples: list[Sample], looks: Array | None) -> list[list[int]]:
    """The samples of each source, class and look. A source is a video, or the pictures in a folder
    whose names differ only in their last number, such as 02-000123.jpg and day_7.png."""
    series = [
        (s.path.parent, s.path.name if s.frame is not None else re.sub(r"\d+\D*$", "", s.path.stem))
        for s in samples
    ]
    lengths, runs = Counter(series), defaultdict(list)
    for index, (sample, source) in enumerate(zip(samples, series, strict=True)):
        # Names that hold a time make many short series, which are one source.
        name = source[1] if lengths[source] >= FEWEST_SAMPLES else None
        runs[source[0], name, sample.label, None if looks is None else looks[index]].append(index)
    return list(runs.values())


def measured_against(samples: list[Sample], held: Array) -> str:
    """Scores against a teacher's labels are agreement, not accuracy."""
    return "labels" if is_trusted(samples)[held].all() else "teacher"


def class_weights(counts: list[int]) -> Array:
    """Lifts rare classes by the root of their rarity: fully evening them out costs too much."""
    weights = np.minimum(np.sqrt(max(counts) / np.maximum(counts, 1)), 5)
    return (weights / np.average(weights, weights=counts)).astype(np.float32)
