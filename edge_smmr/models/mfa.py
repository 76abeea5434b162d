"""Marginal Fisher analysis: a projection that keeps classes tight and their margins wide."""

from typing import Any

import numpy as np
from scipy import sparse
from scipy.linalg import eigh
from scipy.sparse.csgraph import laplacian
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.decomposition import PCA
from sklearn.neighbors import NearestNeighbors
from sklearn.utils.validation import check_is_fitted, validate_data

from edge_smmr.arrays import Array
from edge_smmr.graphs.converters import convertible
from edge_smmr.models.em import check_positive


def bin_target(y: Array, n_bins: int, circular: bool) -> Array:
    """Class numbers [n]. Angles, in degrees or as (sin, cos) columns, bin around the circle."""
    if circular:
        angle = np.degrees(np.arctan2(y[:, 0], y[:, 1])) if y.ndim == 2 else y
        return np.round(angle * n_bins / 360).astype(int) % n_bins
    if y.ndim == 2 and y.shape[1] > 1:
        raise ValueError("MFA takes one target column, or (sin, cos) with circular=True.")
    values, classes = np.unique(y.ravel(), return_inverse=True)
    if y.dtype.kind not in "fiu" or len(values) <= n_bins:
        return classes
    return np.searchsorted(np.quantile(y, np.linspace(0, 1, n_bins + 1)[1:-1]), y.ravel())


def intrinsic_pairs(X: Array, members: Array, n_neighbors: int) -> Array:
    """[2, pairs]: each member of a class, with its nearest others in the class."""
    k = min(n_neighbors, len(members) - 1)
    if not k:
        return np.zeros((2, 0), int)
    nearest = NearestNeighbors(n_neighbors=k).fit(X[members]).kneighbors(return_distance=False)
    return np.stack([members.repeat(k), members[nearest.ravel()]])


def penalty_pairs(X: Array, members: Array, n_pairs: int) -> Array:
    """[2, pairs]: the shortest pairs that leave a class."""
    others = np.setdiff1d(np.arange(len(X)), members)
    k = min(n_pairs, len(others))
    distances, nearest = NearestNeighbors(n_neighbors=k).fit(X[others]).kneighbors(X[members])
    shortest = np.argsort(distances, axis=None, kind="stable")[:n_pairs]
    return np.stack([members[shortest // k], others[nearest.ravel()[shortest]]])


def graph_scatter(X: Array, pairs: list[Array]) -> Array:
    """Xᵀ L X [d, d] for the Laplacian L of the undirected graph with these edges."""
    rows, columns = np.hstack(pairs)
    edges = sparse.csr_array((np.ones(len(rows)), (rows, columns)), shape=(len(X), len(X)))
    return X.T @ (laplacian(edges.maximum(edges.T)) @ X)


@convertible
class MFA(ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator):
    """A supervised linear projection. Fit it on training data only: put it in the Pipeline.

    Parameters
    ----------
    n_components : dimensions to keep, at most those of the PCA.
    n_neighbors : k₁, the same-class neighbours that each sample should stay near.
    n_pairs : k₂, the shortest pairs out of each class that should move apart.
    n_bins : a numeric target with more values than this is cut into this many classes.
    circular : the target is an angle, in degrees or as (sin, cos) columns.
    pca_components : dimensions of the PCA that comes first; None is twice `n_components`,
        up to a third of the samples.
    shrinkage : added to the within-class scatter, as a share of its mean eigenvalue.
    """

    def __init__(
        self,
        n_components: int = 50,
        *,
        n_neighbors: int = 10,
        n_pairs: int = 500,
        n_bins: int = 16,
        circular: bool = False,
        pca_components: int | None = None,
        shrinkage: float = 0.1,
    ) -> None:
        self.n_components = n_components
        self.n_neighbors = n_neighbors
        self.n_pairs = n_pairs
        self.n_bins = n_bins
        self.circular = circular
        self.pca_components = pca_components
        self.shrinkage = shrinkage

    def fit(self, X: Any, y: Any) -> "MFA":
        check_positive(self, ("n_components", "n_neighbors", "n_pairs", "n_bins"), ("shrinkage",))
        X, y = validate_data(self, X, y, dtype=np.float64, multi_output=True, ensure_min_samples=2)
        classes = bin_target(y, self.n_bins, self.circular)
        groups = [np.flatnonzero(classes == name) for name in np.unique(classes)]
        if len(groups) < 2:
            raise ValueError("MFA needs at least two classes, but y has 1 class.")
        # With nearly as many dimensions as samples, any labels could be separated.
        dimensions = self.pca_components or min(2 * self.n_components, max(2, len(X) // 3))
        pca = PCA(min(dimensions, len(X) - 1, X.shape[1]), random_state=0)
        reduced = pca.fit_transform(X)
        within = graph_scatter(
            reduced, [intrinsic_pairs(reduced, g, self.n_neighbors) for g in groups]
        )
        between = graph_scatter(reduced, [penalty_pairs(reduced, g, self.n_pairs) for g in groups])
        within += self.shrinkage * (np.trace(within) / len(within) or 1) * np.eye(len(within))
        directions = eigh(between, within)[1][:, ::-1][:, : self.n_components]
        self.mean_ = pca.mean_
        self.components_ = (directions / np.linalg.norm(directions, axis=0)).T @ pca.components_
        self._n_features_out = len(self.components_)
        return self

    def transform(self, X: Any) -> Array:
        check_is_fitted(self)
        X = validate_data(self, X, dtype=np.float64, reset=False)
        return (X - self.mean_) @ self.components_.T

    def to_step(self) -> dict[str, Any]:
        """The fitted projection as plain data, for export."""
        check_is_fitted(self)
        return {"step": "project", "mean": self.mean_, "matrix": self.components_.T}

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        return tags
