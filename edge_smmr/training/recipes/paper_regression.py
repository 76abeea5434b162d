"""The SMMR paper's procedure, for any task: choose k, C and h by cross-validation, then fit."""

from collections.abc import Callable

from sklearn.base import clone
from sklearn.metrics import mean_absolute_error
from sklearn.pipeline import Pipeline

from edge_smmr.arrays import Array
from edge_smmr.console import log
from edge_smmr.data.dataset import Sample
from edge_smmr.models.selection import tune


def fit_tuned(
    pipeline: Pipeline,
    features: Array,
    targets: Array,
    samples: list[Sample],
    held: Array,
    error: Callable[[Array, Array], float] = mean_absolute_error,
) -> tuple[Pipeline, Array]:
    """The pipeline fitted to everything, and its held-out predictions from before that."""
    log.info("Choosing k, C and h by cross-validation")
    groups = [
        str(sample.group) for sample, is_held in zip(samples, held, strict=True) if not is_held
    ]
    trial, _ = tune(pipeline, features[~held], targets[~held], groups=groups, error=error)
    chosen = trial[-1]
    log.info("Chose k = %d, C = %g, h = %g", chosen.n_experts, chosen.C, chosen.bandwidth)
    return clone(trial).fit(features, targets), trial.predict(features[held])
