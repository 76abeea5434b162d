"""Generalized second moments (Bregler and Malik, NIPS 1996)."""

from functools import cache

import numpy as np
import spox.opset.ai.onnx.v17 as op
from spox import Var

from edge_smmr.arrays import Array, Image
from edge_smmr.features.base import GraphFeatures
from edge_smmr.features.kernels import rotated_grid
from edge_smmr.graphs.converters import convertible
from edge_smmr.graphs.ops import filter_bank, floats, grey, ints

ELONGATION = 3
SCALES = np.geomspace(0.25, 1, 5)


def gaussian_derivative(order: int, angle: float, scale: float, sigma: float) -> Array:
    """A 3:1 elongated first or second derivative, of zero mean and unit norm.

    It is `scale * sigma` pixels across, and differentiates toward `angle`, in radians.
    """
    across, along = rotated_grid(round(2 * ELONGATION * sigma), angle)
    across, along = across / (scale * sigma), along / (scale * sigma * ELONGATION)
    envelope = np.exp(-(across**2 + along**2) / 2)
    kernel = envelope * (across if order == 1 else across**2 - 1)
    kernel -= envelope * kernel.sum() / envelope.sum()
    return kernel / np.linalg.norm(kernel)


@cache
def steerable_basis(order: int, n_basis: int, sigma: float) -> Array:
    """[n_basis, s, s]: the leading singular vectors of the family over orientation and scale."""
    angles = np.arange(24) * np.pi / 24
    family = np.array([gaussian_derivative(order, a, s, sigma) for a in angles for s in SCALES])
    # The family is symmetric under quarter turns, so singular values come in equal pairs and the
    # vectors would depend on the LAPACK build. A slight tilt and a sign rule make them unique.
    tilt = 1 + 0.01 * np.cos(2 * angles - 0.3).repeat(len(SCALES))
    vectors = np.linalg.svd(family.reshape(len(family), -1) * tilt[:, None], False)[2][:n_basis]
    vectors *= np.sign(vectors @ np.sin(np.arange(vectors.shape[1]) ** 2))[:, None]
    return vectors.reshape(n_basis, *family.shape[1:])


def gaussian_windows(size: int, grid: int, window: float) -> Array:
    """[grid, size]: one axis of the separable windows, each summing to 1."""
    centres = (np.arange(grid) + 0.5) * size / grid - 0.5
    weights = np.exp(-0.5 * ((np.arange(size) - centres[:, None]) / window) ** 2)
    return weights / weights.sum(axis=1, keepdims=True)


def second_moments(image: Var, bases: Array, windows: Array, normalise: bool) -> Var:
    """[N, 2 * entries * grid * grid]: the upper triangles of each tile's two moment matrices."""
    n_basis, grid = bases.shape[1], len(windows)
    responses = filter_bank(grey(image), np.concatenate(list(bases)))
    rows, columns = np.triu_indices(n_basis)
    left, right = (op.gather(responses, ints(*i, *(i + n_basis)), axis=1) for i in (rows, columns))
    moments = op.matmul(floats(windows), op.matmul(op.mul(left, right), floats(windows.T)))
    moments = op.reshape(moments, ints(-1, 2, len(rows), grid * grid))
    if normalise:
        trace = op.matmul(floats([rows == columns]), moments)
        moments = op.div(moments, op.add(trace, floats(1e-6)))
    return op.reshape(moments, ints(-1, 2 * len(rows) * grid * grid))


@convertible
class SecondMoments(GraphFeatures):
    """Windowed second moments of a steerable, scalable basis: 3000 values by default.

    Parameters
    ----------
    size : pictures are stretched to this side.
    grid, window : tiles along a side, and each Gaussian window's deviation in pixels.
    n_basis : basis filters for each of the two derivatives.
    sigma : pixels across the widest filter; the family spans 0.25 to 1 times this.
    normalise : divide each matrix by its trace, which removes the lighting.
    """

    stored_as, graph = "second_moments:second_moments", staticmethod(second_moments)

    def __init__(
        self,
        size: int = 100,
        grid: int = 10,
        window: float = 6.0,
        n_basis: int = 5,
        sigma: float = 1.5,
        normalise: bool = True,
    ) -> None:
        self.size = size
        self.grid = grid
        self.window = window
        self.n_basis = n_basis
        self.sigma = sigma
        self.normalise = normalise

    def energy(self, picture: Image, angles: Array, scales: Array, order: int = 1) -> Array:
        """Eq. 1 from the moments, as cᵀMc: [grid, grid, angles, scales]. Angles are radians."""
        basis = steerable_basis(order, self.n_basis, self.sigma)
        filters = [[gaussian_derivative(order, a, s, self.sigma) for s in scales] for a in angles]
        coefficients = np.einsum("asyx,byx->asb", filters, basis)
        entries = self.transform([picture]).reshape(2, -1, self.grid, self.grid)[order - 1]
        matrices = np.zeros((self.n_basis, self.n_basis, self.grid, self.grid))
        rows, columns = np.triu_indices(self.n_basis)
        matrices[rows, columns] = matrices[columns, rows] = entries
        return np.einsum("asi,ijyx,asj->yxas", coefficients, matrices, coefficients)

    def _settings(self) -> dict[str, object]:
        return {
            "bases": np.stack(
                [steerable_basis(order, self.n_basis, self.sigma) for order in (1, 2)]
            ),
            "windows": gaussian_windows(self.size, self.grid, self.window),
            "normalise": self.normalise,
        }
