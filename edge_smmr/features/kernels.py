"""Rotated coordinates, which every oriented filter starts from."""

import numpy as np

from edge_smmr.arrays import Array


def rotated_grid(radius: int, angle: float) -> tuple[Array, Array]:
    """Each kernel pixel's distance across and along a stripe whose normal is at `angle` radians."""
    y, x = np.mgrid[-radius : radius + 1, -radius : radius + 1]
    return x * np.cos(angle) + y * np.sin(angle), y * np.cos(angle) - x * np.sin(angle)


# Central differences in x and y, as 3x3 kernels.
GRADIENTS = np.array([[[0, 0, 0], [-1, 0, 1], [0, 0, 0]], [[0, -1, 0], [0, 0, 0], [0, 1, 0]]])
