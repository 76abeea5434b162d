"""Hierarchical Mixture of Experts (Jordan and Jacobs, 1994), for classification.

Shapes: n samples, d features, c classes, k experts, and the k - 1 gates of a binary tree.
"""

from itertools import chain, repeat
from typing import Any

import numpy as np
from scipy.cluster.hierarchy import leaves_list, linkage
from scipy.optimize import minimize
from scipy.special import log_softmax, softmax
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.cluster import KMeans
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.utils import check_random_state
from sklearn.utils.class_weight import compute_sample_weight
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from edge_smmr.arrays import Array
from edge_smmr.graphs.converters import convertible
from edge_smmr.models.em import Maximiser, check_positive, fit_em, mean_and_scale, rbf_gamma

_SOLVER_STEPS = 30  # each M-step only has to improve, and starts where the last one ended


def tree_paths(depth: int) -> Array:
    """[2 (k - 1), k]: the branches on the way to each expert. Gate g has rows 2g and 2g + 1."""
    experts = 2**depth
    paths = np.zeros((2 * (experts - 1), experts))
    for expert in range(experts):
        node = experts - 1 + expert
        while node:
            paths[node - 1, expert] = 1
            node = (node - 1) // 2
    return paths


def first_partition(points: Array, experts: int, rng: np.random.RandomState, tries: int) -> Array:
    """Starting responsibilities [n, k]: k-means clusters, with alike ones under the same gate."""
    clusters = min(experts, len(np.unique(points, axis=0)))
    found = KMeans(clusters, n_init=tries, random_state=rng).fit(points)
    order = np.arange(clusters)
    if clusters > 1:
        order = leaves_list(linkage(found.cluster_centers_, "average"))
    return 0.9 * np.eye(experts)[np.argsort(order)[found.labels_]] + 0.1 / experts


def unit_log_probabilities(design: Array, coefficients: Array) -> Array:
    """Several softmax regressions at once: [n, d + 1] and [units, c, d + 1] give [units, c, n]."""
    logits = coefficients.reshape(-1, design.shape[1]) @ design.T
    return log_softmax(logits.reshape(*coefficients.shape[:2], -1), axis=1)


def improve_units(design: Array, targets: Array, start: Array, alpha: float) -> Array:
    """The M-step of gates and experts alike: softmax regressions on weights [units, c, n]."""
    totals = targets.sum(axis=1, keepdims=True)

    def loss_and_gradient(flat: Array) -> tuple[float, Array]:
        coefficients = flat.reshape(start.shape)
        log_p = unit_log_probabilities(design, coefficients)
        errors = (np.exp(log_p) * totals - targets).reshape(-1, len(design))
        loss = alpha / 2 * flat @ flat - np.vdot(targets, log_p)
        return float(loss), (errors @ design).ravel() + alpha * flat

    options = {"maxiter": _SOLVER_STEPS}
    found = minimize(loss_and_gradient, start.ravel(), jac=True, method="L-BFGS-B", options=options)
    return found.x.reshape(start.shape)


def _smooth_basis(centres: Array | None, gamma: float, columns: int) -> Array:
    """A basis for the gates' inputs in which the L2 penalty is the kernel's own norm.

    RBF responses are nearly collinear; without this the solver would crawl.
    """
    basis = np.eye(columns)
    if centres is not None:
        values, vectors = np.linalg.eigh(rbf_kernel(centres, gamma=gamma))
        basis[:-1, :-1] = vectors / np.sqrt(np.maximum(values, 1e-3))
    return basis


def _with_ones(X: Array) -> Array:
    return np.hstack([X, np.ones((len(X), 1))])


@convertible
class HME(ClassifierMixin, BaseEstimator):
    """A binary tree of softmax gates, with a multinomial logistic expert at each leaf.

    Parameters
    ----------
    depth : levels of gates; there are 2 ** depth experts.
    gate : "linear", or "rbf" for gates that are linear in RBF responses to k-means centres.
    n_centres, gamma : the RBF gates' centres and coefficient; "scale" is 1 / n_features.
    alpha, gate_alpha : L2 penalties of the experts and of the gates.
    standardise : scale each feature to unit variance. False scales all alike, which keeps
        distances in proportion, as suits the output of a PCA.
    class_weight : None, "balanced", or a weight for each class.
    max_iter, tol : EM stops after `max_iter` rounds, or when the mean log-likelihood moves less
        than `tol`. It warns if that is by `max_iter`.
    n_init : how many times EM is run, from different starts. The likeliest fit is kept.
    random_state : seeds the first partition and the centres.

    Attributes
    ----------
    classes_, objective_ (the mean log-likelihood, by round), n_iter_, converged_.
    """

    def __init__(
        self,
        depth: int = 3,
        *,
        gate: str = "linear",
        n_centres: int = 64,
        gamma: float | str = "scale",
        alpha: float = 1.0,
        gate_alpha: float = 1.0,
        standardise: bool = True,
        class_weight: Any = None,
        max_iter: int = 30,
        tol: float = 1e-4,
        n_init: int = 1,
        random_state: Any = None,
    ) -> None:
        self.depth = depth
        self.gate = gate
        self.n_centres = n_centres
        self.gamma = gamma
        self.alpha = alpha
        self.gate_alpha = gate_alpha
        self.standardise = standardise
        self.class_weight = class_weight
        self.max_iter = max_iter
        self.tol = tol
        self.n_init = n_init
        self.random_state = random_state

    def fit(self, X: Any, y: Any) -> "HME":
        check_positive(self, ("depth", "n_centres", "max_iter", "n_init"), ("alpha", "gate_alpha"))
        if self.gate not in ("linear", "rbf"):
            raise ValueError(f"gate must be 'linear' or 'rbf', got {self.gate!r}.")
        X, y = validate_data(self, X, y, dtype=np.float64)
        check_classification_targets(y)
        rng = check_random_state(self.random_state)
        self.classes_, labels = np.unique(y, return_inverse=True)
        sample_weights = compute_sample_weight(self.class_weight, y)
        self.mean_, self.scale_ = mean_and_scale(X)
        if not self.standardise:
            self.scale_[:] = np.sqrt(np.mean(self.scale_**2))
        X = (X - self.mean_) / self.scale_
        self.gamma_ = rbf_gamma(self.gamma, X.shape[1])
        self.centres_ = None
        if self.gate == "rbf":
            centres = min(self.n_centres, len(np.unique(X, axis=0)))
            self.centres_ = KMeans(centres, n_init=1, random_state=rng).fit(X).cluster_centers_

        self.paths_ = tree_paths(self.depth)
        design, gate_design = _with_ones(X), self._gate_design(X)
        basis = _smooth_basis(self.centres_, self.gamma_, gate_design.shape[1])
        smooth_design = gate_design @ basis
        one_hot = np.eye(len(self.classes_))[labels].T
        gates = np.zeros((2**self.depth - 1, 2, gate_design.shape[1]))
        self.experts_ = blank = np.zeros((2**self.depth, len(self.classes_), design.shape[1]))

        def maximise(responsibilities: Array) -> Array:
            weights = responsibilities.T * sample_weights
            branches = (self.paths_ @ weights).reshape(-1, 2, len(X))
            gates[:] = improve_units(smooth_design, branches, gates, self.gate_alpha)
            self.gates_ = gates @ basis.T
            self.experts_ = improve_units(
                design, weights[:, None] * one_hot, self.experts_, self.alpha
            )
            log_p = unit_log_probabilities(design, self.experts_)[:, labels, np.arange(len(X))]
            return self._log_gates(gate_design) + log_p.T

        # As in SMMR, the first partition is of inputs and outputs together.
        joint = np.hstack([X / np.sqrt(X.shape[1]), 2 * one_hot.T])
        tries = chain([5], repeat(1))  # k-means' best is much the same each time

        def start() -> tuple[Array, Maximiser]:
            gates[:], self.experts_ = 0, blank
            return first_partition(joint, 2**self.depth, rng, next(tries)), maximise

        fit_em(self, start)
        return self

    def predict_proba(self, X: Any) -> Array:
        gates = self.gate_weights(X)
        answers = np.exp(unit_log_probabilities(_with_ones(self._standardise(X)), self.experts_))
        return np.einsum("nk,kcn->nc", gates, answers)

    def predict(self, X: Any) -> Array:
        best = self.predict_proba(X).argmax(axis=1)
        return self.classes_[best]

    def gate_weights(self, X: Any) -> Array:
        """Each expert's share of each answer [n, k]: the product of the gates on the way to it."""
        return softmax(self._log_gates(self._gate_design(self._standardise(X))), axis=1)

    def to_step(self) -> dict[str, Any]:
        """The fitted model as plain data, for export."""
        check_is_fitted(self)
        step = {
            name: getattr(self, f"{name}_")
            for name in ("mean", "scale", "gamma", "centres", "paths")
        }
        for name, units in (("gate", self.gates_), ("expert", self.experts_)):
            step[f"{name}_weights"] = units[..., :-1].transpose(0, 2, 1)
            step[f"{name}_biases"] = units[..., -1]
        return {"step": "hme", **step}

    def _standardise(self, X: Any) -> Array:
        check_is_fitted(self)
        return (validate_data(self, X, dtype=np.float64, reset=False) - self.mean_) / self.scale_

    def _gate_design(self, X: Array) -> Array:
        seen = X if self.centres_ is None else rbf_kernel(X, self.centres_, gamma=self.gamma_)
        return _with_ones(seen)

    def _log_gates(self, gate_design: Array) -> Array:
        branches = unit_log_probabilities(gate_design, self.gates_)
        return branches.reshape(-1, len(gate_design)).T @ self.paths_
