"""Soft-Margin Mixture of Regressions (Huang, Han and De la Torre, CVPR 2017).

Equation numbers are the paper's. Shapes: n samples, d features, o outputs, k experts.
"""

from itertools import chain, combinations, repeat
from typing import Any

import numpy as np
from scipy.special import softmax
from sklearn.base import BaseEstimator, MultiOutputMixin, RegressorMixin
from sklearn.cluster import KMeans
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.svm import SVC
from sklearn.utils import check_random_state, gen_batches
from sklearn.utils.validation import check_is_fitted, validate_data

from edge_smmr.arrays import Array
from edge_smmr.graphs.converters import convertible
from edge_smmr.models.em import check_positive, fit_em, mean_and_scale, rbf_gamma

_EPSILON = 1e-6  # of Eq. 11 and 13
_MEDIAN_CHI_SQUARE = 0.455
_PRIOR_PRECISION = 3.0  # of the length of a slope's departure, in standardised units


def joint_clusters(X: Array, Y: Array, k: int, rng: np.random.RandomState, tries: int) -> Array:
    """Algorithm 1, step 2: k-means on inputs and outputs, as one-hot rows [n, k].

    Each side gets the same total variance, or many inputs would drown the output.
    The best of several `tries` is much the same each time, so a restart takes one.
    """
    joint = np.hstack([X / np.sqrt(X.shape[1]), Y / np.sqrt(Y.shape[1])])
    k = min(k, len(np.unique(joint, axis=0)))
    return np.eye(k)[KMeans(k, n_init=tries, random_state=rng).fit_predict(joint)]


def pairwise_margins(kernel: Array, labels: Array, C: float) -> tuple[Array, Array, Array, Array]:
    """Eq. 6: one-against-one SVMs on a kernel matrix, for labels 0 to k - 1.

    Gives the support vectors' indices [m], then weights [m, p], biases [p] and owners [p, k] of
    the p = k (k - 1) ordered pairs. A pair's margin is positive where its owner wins.
    """
    k = labels.max() + 1
    if k == 1:
        return np.zeros(1, int), np.zeros((1, 1)), np.zeros(1), np.zeros((1, 1))
    svm = SVC(C=C, kernel="precomputed").fit(kernel, labels)
    side = labels[svm.support_]
    pairs = np.array(list(combinations(range(k), 2)))
    weights = np.stack(
        [svm.dual_coef_[j - 1] * (side == i) + svm.dual_coef_[i] * (side == j) for i, j in pairs],
        axis=1,
    )
    sign = -1 if k == 2 else 1  # scikit-learn reverses the two-class case
    return (
        svm.support_,
        sign * np.hstack([weights, -weights]),
        sign * np.hstack([svm.intercept_, -svm.intercept_]),
        np.eye(k)[pairs.T.ravel()],
    )


def mixing_proportions(margins: Array, owners: Array, bandwidth: float) -> Array:
    """Eq. 10 and 7: hinge certainties from margins [n, p], then their softmax [n, k]."""
    certainties = np.maximum(margins, 0) @ owners
    return softmax(certainties / (2 * bandwidth**2), axis=1)


def weighted_ridge(design: Array, Y: Array, weights: Array, alpha: float, prior: Array) -> Array:
    """Eq. 12, shrunk toward `prior` [d + 1, o]. `design` [n, d + 1] ends in a column of ones."""
    used = weights > 1e-8
    weighted = design[used] * weights[used, None]
    penalty = np.diag([*[alpha] * (design.shape[1] - 1), _EPSILON])
    gram = weighted.T @ design[used] + penalty
    return np.linalg.solve(gram, weighted.T @ Y[used] + penalty @ prior)


def fit_experts(
    design: Array, Y: Array, weights: Array, gates: Array, alpha: float, prior: Array
) -> Array:
    """Eq. 12 for each expert [k, d + 1, o], with more ridge where the data is noisy.

    A surplus expert gathers whichever few samples happen to line up, at any slope. The noise is
    read from the gated answers, which such luck does not improve, and sets a Gaussian prior.
    """

    def fit(ridge: float) -> Array:
        return np.stack([weighted_ridge(design, Y, w, ridge, prior) for w in weights.T])

    experts = fit(alpha)
    residuals = Y - np.einsum("nk,kno->no", gates, design @ experts)
    noise = np.median(residuals**2) / _MEDIAN_CHI_SQUARE
    ridge = _PRIOR_PRECISION * design.shape[1] * noise
    return fit(ridge) if ridge > alpha else experts


def gaussian_log_density(residuals: Array, weights: Array) -> Array:
    """Eq. 13 then Eq. 1: each expert's variance, and the log density [n, k] of residuals [k, n, o].

    The variance has one sample's worth of the pooled variance in it, so that an expert cannot
    win by fitting a handful of samples exactly.
    """
    squares = residuals**2
    totals = np.einsum("nk,kno->ko", weights, squares)
    pooled = totals.sum(axis=0) / len(weights)
    variances = ((totals + pooled) / (weights.sum(axis=0)[:, None] + 1) + _EPSILON)[:, None]
    return -0.5 * (squares / variances + np.log(2 * np.pi * variances)).sum(axis=2).T


@convertible
class SMMR(MultiOutputMixin, RegressorMixin, BaseEstimator):
    """Linear experts, mixed in the margins of RBF support vector machines.

    Features and targets are standardised inside, so they may have any scale.

    Parameters
    ----------
    n_experts : the paper's k. Experts that win no sample are dropped.
    C : the SVMs' penalty on misclassified samples.
    bandwidth : the paper's h. Larger mixes more softly.
    gamma : the RBF kernel's coefficient on standardised features; "scale" is 1 / n_features.
    alpha : the least ridge strength; noise raises it. Experts shrink toward one ridge regression of
        all the data.
    max_gate_samples : the SVMs see at most this many samples, which bounds the time to fit and
        the number of support vectors in an export.
    max_iter, tol : EM stops after `max_iter` rounds, or when the mean log-likelihood moves less
        than `tol`. It warns if that is by `max_iter`.
    n_init : how many times EM is run, from different starts. The likeliest fit is kept.
    random_state : seeds k-means and the choice of gate samples.

    Attributes
    ----------
    n_experts_, support_vectors_, objective_ (the mean log-likelihood, by round), n_iter_,
    converged_.
    """

    def __init__(
        self,
        n_experts: int = 4,
        *,
        C: float = 10.0,
        bandwidth: float = 0.3,
        gamma: float | str = "scale",
        alpha: float = 0.1,
        max_gate_samples: int = 2000,
        max_iter: int = 20,
        tol: float = 1e-3,
        n_init: int = 1,
        random_state: Any = None,
    ) -> None:
        self.n_experts = n_experts
        self.C = C
        self.bandwidth = bandwidth
        self.gamma = gamma
        self.alpha = alpha
        self.max_gate_samples = max_gate_samples
        self.max_iter = max_iter
        self.tol = tol
        self.n_init = n_init
        self.random_state = random_state

    def fit(self, X: Any, y: Any) -> "SMMR":
        """Algorithm 1."""
        check_positive(
            self,
            ("n_experts", "max_gate_samples", "max_iter", "n_init"),
            ("C", "bandwidth", "alpha"),
        )
        X, y = validate_data(self, X, y, dtype=np.float64, multi_output=True, y_numeric=True)
        rng = check_random_state(self.random_state)
        self.single_output_ = y.ndim == 1
        Y = np.asarray(y, np.float64).reshape(len(X), -1)
        self.mean_, self.scale_ = mean_and_scale(X)
        y_mean, y_scale = mean_and_scale(Y)
        X, Y = (X - self.mean_) / self.scale_, (Y - y_mean) / y_scale
        self.gamma_ = rbf_gamma(self.gamma, X.shape[1])

        design = np.hstack([X, np.ones((len(X), 1))])
        zero = np.zeros((design.shape[1], Y.shape[1]))
        shared = weighted_ridge(design, Y, np.ones(len(X)), self.alpha, zero)
        chosen = np.sort(rng.permutation(len(X))[: self.max_gate_samples])
        kernel = rbf_kernel(X[chosen], gamma=self.gamma_)

        def maximise(responsibilities: Array) -> Array:
            winners, labels = np.unique(
                responsibilities[chosen].argmax(axis=1), return_inverse=True
            )
            weights = responsibilities[:, winners]
            support, *margins = pairwise_margins(kernel, labels, self.C)
            self.support_vectors_ = X[chosen[support]]
            self.margin_weights_, self.margin_biases_, self.owners_ = margins
            gates = self._gates(X)
            experts = fit_experts(design, Y, weights, gates, self.alpha, shared)
            self.expert_weights_ = experts[:, :-1] * y_scale
            self.expert_biases_ = experts[:, -1] * y_scale + y_mean
            log_density = gaussian_log_density(Y - design @ experts, weights)
            return np.log(gates + _EPSILON) + log_density

        tries = chain([3], repeat(1))
        fit_em(self, lambda: (joint_clusters(X, Y, self.n_experts, rng, next(tries)), maximise))
        self.n_experts_ = len(self.expert_weights_)
        return self

    def predict(self, X: Any) -> Array:
        """Eq. 15."""
        X = self._standardise(X)
        answers = X @ self.expert_weights_ + self.expert_biases_[:, None]
        mixed = np.einsum("nk,kno->no", self._gates(X), answers)
        return mixed[:, 0] if self.single_output_ else mixed

    def gate_weights(self, X: Any) -> Array:
        """Eq. 16: each expert's share of each answer, [n, n_experts_]."""
        return self._gates(self._standardise(X))

    def to_step(self) -> dict[str, Any]:
        """The fitted model as plain data, for export."""
        check_is_fitted(self)
        names = ["mean", "scale", "gamma", "support_vectors", "owners"]
        names += ["margin_weights", "margin_biases", "expert_weights", "expert_biases"]
        fitted = {name: getattr(self, f"{name}_") for name in names}
        return {"step": "smmr", "bandwidth": float(self.bandwidth), **fitted}

    def _standardise(self, X: Any) -> Array:
        check_is_fitted(self)
        return (validate_data(self, X, dtype=np.float64, reset=False) - self.mean_) / self.scale_

    def _gates(self, X: Array) -> Array:
        margins = [
            rbf_kernel(X[rows], self.support_vectors_, gamma=self.gamma_) @ self.margin_weights_
            for rows in gen_batches(len(X), 2048)
        ]
        return mixing_proportions(
            np.vstack(margins) + self.margin_biases_, self.owners_, self.bandwidth
        )
