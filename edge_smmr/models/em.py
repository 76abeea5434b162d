"""What SMMR and HME share: the EM loop, scaling and the RBF width."""

from collections.abc import Callable
from numbers import Integral, Real
from typing import Any

import numpy as np
from scipy.special import logsumexp

from edge_smmr.arrays import Array


def run_em(estimator: Any, responsibilities: Array, maximise: Callable[[Array], Array]) -> None:
    """Alternate the two steps, and record `objective_`, `n_iter_` and `converged_`.

    `maximise` refits the model to responsibilities [n, k], and gives the log of each expert's
    gate weight times its likelihood [n, k].
    """
    estimator.objective_, estimator.converged_ = [], False
    while not estimator.converged_ and len(estimator.objective_) < estimator.max_iter:
        responsibilities, log_likelihood = expectation(maximise(responsibilities))
        previous = estimator.objective_[-1] if estimator.objective_ else -np.inf
        estimator.converged_ = abs(log_likelihood - previous) < estimator.tol
        estimator.objective_.append(log_likelihood)
    estimator.n_iter_ = len(estimator.objective_)


def expectation(log_joint: Array) -> tuple[Array, float]:
    """SMMR's Eq. 9 and Eq. 8: responsibilities [n, k], and the mean log-likelihood."""
    total = logsumexp(log_joint, axis=1, keepdims=True)
    return np.exp(log_joint - total), float(total.mean())


def mean_and_scale(values: Array) -> tuple[Array, Array]:
    """Column means and deviations; 1 for a column that is constant but for rounding."""
    mean, scale = values.mean(axis=0), values.std(axis=0)
    return mean, np.where(scale > 1e-12 * np.abs(mean), scale, 1.0)


def rbf_gamma(gamma: float | str, n_features: int) -> float:
    """scikit-learn's "scale" rule, on standardised features."""
    if gamma == "scale":
        return 1 / n_features
    if not isinstance(gamma, Real) or gamma <= 0:
        raise ValueError(f"gamma must be 'scale' or above 0, got {gamma!r}.")
    return float(gamma)


def check_positive(estimator: Any, integers: tuple[str, ...], reals: tuple[str, ...]) -> None:
    for name in integers + reals:
        value = getattr(estimator, name)
        if not isinstance(value, Integral if name in integers else Real) or not float(value) > 0:
            kind = "a whole number" if name in integers else "a number"
            raise ValueError(f"{name} must be {kind} above 0, got {value!r}.")
