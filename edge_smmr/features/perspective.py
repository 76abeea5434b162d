"""A perspective map from labels: people's height grows linearly down a flat floor."""

import numpy as np

from edge_smmr.arrays import Array


def estimate_perspective(row_areas: Array, counts: Array) -> Array:
    """The weight of each row [H] under which foreground areas [n, H] best predict counts [n]."""
    depth = np.linspace(0, 1, row_areas.shape[1])
    # Each candidate is how much taller someone looks at the bottom than at the top.
    candidates = 1 / (1 + (np.geomspace(1, 8, 25)[:, None] - 1) * depth) ** 2
    areas = row_areas @ candidates.T
    areas = areas - areas.mean(axis=0)
    correlations = (counts - counts.mean()) @ areas / (np.linalg.norm(areas, axis=0) + 1e-9)
    return candidates[correlations.argmax()]
