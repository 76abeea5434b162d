"""What SMMR and HME share: the EM loop, scaling and the RBF width."""

import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from numbers import Integral, Real
from typing import Any

import numpy as np
from scipy.special import logsumexp
from sklearn.exceptions import ConvergenceWarning

from edge_smmr.arrays import Array

# Refits a model to responsibilities [n, k], and gives the log of each expert's gate weight times
# its likelihood [n, k].
Maximiser = Callable[[Array], Array]


def fit_em(estimator: Any, start: Callable[[], tuple[Array, Maximiser]]) -> None:
    """Keep the likeliest of `n_init` runs, with its `objective_`, `n_iter_` and `converged_`.

    `start` gives a run's first responsibilities [n, k], and its M-step. That sets the estimator's
    fitted attributes, and must replace them rather than change them in place.
    """
    runs = []
    for _ in range(estimator.n_init):
        _run_em(estimator, *start())
        runs.append(dict(vars(estimator)))
    vars(estimator).update(max(runs, key=lambda run: run["objective_"][-1]))
    if not estimator.converged_:
        warnings.warn(
            f"{type(estimator).__name__} did not converge in {estimator.max_iter} rounds of EM. "
            "Raise max_iter or tol, or use fewer experts.",
            ConvergenceWarning,
            stacklevel=3,
        )


@contextmanager
def stopping_early() -> Iterator[None]:
    """For fits whose `max_iter` is low on purpose."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)
        yield


def _run_em(estimator: Any, responsibilities: Array, maximise: Maximiser) -> None:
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
