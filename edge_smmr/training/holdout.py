"""Which samples to score the model on before it has seen them."""

from collections import defaultdict

import numpy as np

from edge_smmr.arrays import Array
from edge_smmr.data.dataset import Sample
from edge_smmr.errors import InputError

FEWEST_SAMPLES = 10
FEWEST_CHECKED = 3  # for a true error figure
_SHARE = 0.15
_MOST_CHECKED_HELD = 30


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


def hold_out(samples: list[Sample]) -> Array:
    """bool [n]: the last groups; or the last stretch of each folder, since neighbours are alike.

    Among a teacher's labels, frames that a person checked come first: only they give a true error.
    """
    held = np.zeros(len(samples), bool)
    trusted = np.flatnonzero(is_trusted(samples))
    groups = list(dict.fromkeys(sample.group for sample in samples))
    if FEWEST_CHECKED <= len(trusted) < len(samples):
        count = max(_MOST_CHECKED_HELD, round(_SHARE * len(trusted)))
        held[trusted[-min(count, len(samples) // 3) :]] = True
    elif len(groups) > 1:
        last = set(groups[-max(1, round(_SHARE * len(groups))) :])
        held[:] = [sample.group in last for sample in samples]
    else:
        runs = defaultdict(list)
        for index, sample in enumerate(samples):
            runs[sample.path.parent, sample.label].append(index)
        for (_, label), run in runs.items():
            # A class's folder is often sorted by source, so its end alone would not be typical.
            for part in np.array_split(run, 3 if label and len(run) > 60 else 1):
                held[part[len(part) - round(_SHARE * len(part)) :]] = True
    if not held.any() or held.mean() > 0.5:
        held = np.arange(len(samples)) >= len(samples) * (1 - _SHARE) - 1
    return held


def measured_against(samples: list[Sample], held: Array) -> str:
    """Scores against a teacher's labels are agreement, not accuracy."""
    return "labels" if is_trusted(samples)[held].all() else "teacher"


def class_weights(counts: list[int]) -> Array:
    """Lifts rare classes by the root of their rarity: fully evening them out costs too much."""
    weights = np.minimum(np.sqrt(max(counts) / np.maximum(counts, 1)), 5)
    return (weights / np.average(weights, weights=counts)).astype(np.float32)
