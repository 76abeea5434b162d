"""Bio-inspired features: Gabor filters, a maximum over scale, and deviations in cells."""

import numpy as np
import spox.opset.ai.onnx.v17 as op
from spox import Var

from edge_smmr.arrays import Array
from edge_smmr.features.base import GraphFeatures
from edge_smmr.features.kernels import rotated_grid
from edge_smmr.graphs.converters import convertible
from edge_smmr.graphs.ops import filter_bank, floats, grey, ints

# Of the 16 filters, of sides 5, 7, ..., 35.
SIGMAS = (2, 2.8, 3.6, 4.5, 5.4, 6.3, 7.3, 8.2, 9.2, 10.2, 11.3, 12.3, 13.4, 14.6, 15.8, 17)
WAVELENGTHS = (
    2.5,
    3.5,
    4.6,
    5.6,
    6.8,
    7.9,
    9.1,
    10.3,
    11.5,
    12.7,
    14.1,
    15.4,
    16.8,
    18.2,
    19.7,
    21.2,
)
ASPECT = 0.3


def gabor(index: int, angle: float) -> Array:
    across, along = rotated_grid(2 + index, angle)
    spread = 2 * SIGMAS[index] ** 2
    envelope = np.exp(-(across**2 + (ASPECT * along) ** 2) / spread)
    return envelope * np.cos(2 * np.pi * across / WAVELENGTHS[index]) * ASPECT / spread


def cell_means(size: int, cell: int) -> Array:
    """[cells, size]: one axis of half-overlapping cells, clipped at the edge."""
    offsets = np.arange(size) - np.arange(0, size, cell // 2)[:, None]
    inside = (-cell // 2 <= offsets) & (offsets < cell // 2)
    return inside / inside.sum(axis=1, keepdims=True)


def bif(image: Var, size: int, bands: int, orientations: int) -> Var:
    """[N, values], ordered by orientation, band, row and column."""
    face = grey(image)
    angles = np.arange(orientations) * np.pi / orientations
    parts, total = [], 0
    for band in range(bands):
        pair = [np.array([gabor(2 * band + i, angle) for angle in angles]) for i in (0, 1)]
        strongest = op.max([filter_bank(face, kernels) for kernels in pair])
        # Centring first keeps E[x²] - E[x]² accurate in float32.
        strongest = op.sub(strongest, op.global_average_pool(strongest))
        cells = cell_means(size, 6 + 2 * band)
        mean, square = (
            op.matmul(floats(cells), op.matmul(x, floats(cells.T)))
            for x in (strongest, op.mul(strongest, strongest))
        )
        deviation = op.sqrt(op.relu(op.sub(square, op.mul(mean, mean))))
        parts.append(op.reshape(deviation, ints(-1, orientations, len(cells) ** 2)))
        total += orientations * len(cells) ** 2
    return op.reshape(op.concat(parts, axis=2), ints(-1, total))


@convertible
class BIF(GraphFeatures):
    """Bio-inspired features of a face stretched to `size`, in up to 8 bands: 4396 by default."""

    stored_as, graph = "bif:bif", staticmethod(bif)

    def __init__(self, size: int = 60, bands: int = 8, orientations: int = 4) -> None:
        self.size = size
        self.bands = bands
        self.orientations = orientations
