"""How far a teacher's counts are off, going by the frames that a person checked."""

from collections.abc import Sequence
from itertools import compress

import numpy as np

from edge_smmr.arrays import Array
from edge_smmr.data.dataset import Sample

_LIKELY_BIAS = 0.1  # the prior's deviation, as a share of the count


def teacher_bias(
    samples: Sequence[Sample], counts: Array, predicted: Array, checked: Array, taught: Array
) -> tuple[float, Array]:
    """The factor for the `taught` frames' counts, and each `checked` frame's prediction with the
    factor that the others call for. `predicted` is by a model that has not seen the checked."""
    truth, doubts = counts[checked], np.array([sample.doubt for sample in samples])
    expected = (predicted * _trend(counts, predicted, doubts, taught))[checked]
    others = [_factor(np.delete(truth, n), np.delete(expected, n)) for n in range(len(truth))]
    low, high = _bounds(list(compress(samples, checked)))
    factor = float(np.clip(_factor(truth, expected), low, high))
    return factor, predicted[checked] * np.clip(others, low, high)


def _bounds(checked: list[Sample]) -> list[float]:
    """The model's error is noisy, so the factor goes only the way that the corrections went, and
    no farther than they did in those frames, which were the teacher's worst."""
    pairs = [(s.count or 0, s.teacher_count) for s in checked if s.teacher_count is not None]
    if 2 * len(pairs) < len(checked):
        return [0, np.inf]
    after, before = np.sum(pairs, axis=0) + 1
    return sorted([1, after / before])


def _trend(counts: Array, predicted: Array, doubts: Array, taught: Array) -> Array:
    """The teacher's count over the model's, in frames as doubtful as each one.

    People check the most doubtful frames first. Those are the hardest, so the model falls short
    there even of the teacher, and that part of its error is not the teacher's."""
    known = taught & (doubts > 0)
    if not predicted[known].any():
        return np.ones(len(counts))
    # Beyond the teacher's own range, a few wild frames would decide.
    excess = np.clip(doubts, doubts[known].min(), doubts[known].max())
    excess = (excess - np.average(excess[known], weights=predicted[known])) * (doubts > 0)
    spread = (predicted * excess**2)[known].sum()
    return 1 + excess * ((counts - predicted) * excess)[known].sum() / (spread + 1e-6)


def _factor(truth: Array, expected: Array) -> float:
    """Drawn toward 1 by as much as the frames disagree about it."""
    total = expected.sum() + 1
    ratio = (truth.sum() + 1) / total
    variance = np.var(truth - ratio * expected, ddof=1) * len(truth) / total**2
    return float(1 + (ratio - 1) * _LIKELY_BIAS**2 / (_LIKELY_BIAS**2 + variance))
