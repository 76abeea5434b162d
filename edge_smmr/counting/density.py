"""How a person appears in a density map. Training draws people so, and the camera finds them so."""

import numpy as np

from edge_smmr.arrays import Array


def unit_bumps(positions: Array, cells: int, spread: float) -> Array:
    """[n, cells]: along one axis, a Gaussian that sums to 1 around each position, in cells."""
    bumps = np.exp(-0.5 * ((np.arange(cells) + 0.5 - positions[:, None]) / spread) ** 2)
    return bumps / bumps.sum(axis=1, keepdims=True)
