"""Choosing SMMR's k, C and h by cross-validation, in folds that respect time and groups."""

from collections.abc import Callable
from typing import Any

import numpy as np
from joblib import Parallel, delayed
from sklearn.base import clone
from sklearn.metrics import mean_absolute_error
from sklearn.model_selection import GroupKFold, KFold, ParameterGrid
from sklearn.pipeline import Pipeline

from edge_smmr.arrays import Array
from edge_smmr.models.em import stopping_early

SMMR_GRID: dict[str, list[Any]] = {
    "n_experts": [2, 4, 8],
    "C": [1.0, 10.0],
    "bandwidth": [0.3, 1.0],
}


def make_folds(n_samples: int, groups: Any = None, n_folds: int = 3) -> list[tuple[Array, Array]]:
    """(train, test) indices: whole groups or, without them, contiguous stretches of the rows."""
    n_groups = 0 if groups is None else len(np.unique(groups))
    if n_groups < 2:
        return list(KFold(n_folds).split(np.arange(n_samples)))
    return list(GroupKFold(min(n_folds, n_groups)).split(np.arange(n_samples), groups=groups))


def tune(
    estimator: Any,
    X: Any,
    y: Any,
    *,
    groups: Any = None,
    grid: dict[str, list[Any]] = SMMR_GRID,
    error: Callable[[Array, Array], float] = mean_absolute_error,
    n_folds: int = 3,
    n_jobs: int | None = None,
) -> tuple[Any, list[tuple[dict[str, Any], float]]]:
    """Give a copy of `estimator`, fitted with the best settings, and every (settings, error).

    `grid` applies to the estimator, or to a Pipeline's last step. Earlier steps are fitted inside
    each fold, once for all settings. The work goes through joblib, so `parallel_config` can send
    it to a Dask cluster.
    """
    X, y = np.asarray(X), np.asarray(y)
    estimator = clone(estimator)
    is_pipeline = isinstance(estimator, Pipeline)
    last = estimator[-1] if is_pipeline else estimator
    before = estimator[:-1] if is_pipeline and len(estimator) > 1 else None
    candidates = list(ParameterGrid(grid))
    parallel = Parallel(n_jobs)
    folds = parallel(
        delayed(_project_fold)(before, X, y, *fold) for fold in make_folds(len(X), groups, n_folds)
    )
    errors = parallel(
        delayed(_score)(clone(last).set_params(**settings), error, *fold)
        for settings in candidates
        for fold in folds
    )
    means = np.reshape(errors, (len(candidates), -1)).mean(axis=1)
    last.set_params(**candidates[means.argmin()])
    return estimator.fit(X, y), list(zip(candidates, means.tolist(), strict=True))


def _project_fold(steps: Any, X: Array, y: Array, train: Array, test: Array) -> tuple[Array, ...]:
    if steps is None:
        return X[train], y[train], X[test], y[test]
    steps = clone(steps)
    return steps.fit_transform(X[train], y[train]), y[train], steps.transform(X[test]), y[test]


def _score(model: Any, error: Any, X: Array, y: Array, X_test: Array, y_test: Array) -> float:
    with stopping_early():  # a poor candidate shows in its error
        return float(error(y_test, model.fit(X, y).predict(X_test)))
