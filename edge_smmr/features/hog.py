"""Multi-scale histograms of signed oriented gradients."""

import numpy as np
import spox.opset.ai.onnx.v17 as op
from spox import Var

from edge_smmr.features.base import GraphFeatures
from edge_smmr.features.kernels import GRADIENTS
from edge_smmr.graphs.converters import convertible
from edge_smmr.graphs.ops import degrees, filter_bank, floats, grey, ints, take


def orientation_votes(image: Var, bins: int) -> Var:
    """[N, bins, H, W]: each gradient's length, shared between the two nearest of `bins` angles."""
    gradients = filter_bank(grey(image), GRADIENTS)
    angle = degrees(take(gradients, 1, 1, 2), take(gradients, 1, 0, 1))
    centres = np.arange(bins).reshape(1, bins, 1, 1) * 360 / bins
    apart = op.abs(op.sub(angle, floats(centres)))
    apart = op.min([apart, op.sub(floats(360), apart)])
    share = op.relu(op.sub(floats(1), op.mul(apart, floats(bins / 360))))
    return op.mul(share, op.reduce_l2(gradients, axes=[1]))


def hog(image: Var, size: int, cells: tuple[int, ...], bins: int) -> Var:
    """For each cell size, overlapping 2x2 blocks of unit length, as [corner, bin, row, column]."""
    votes = orientation_votes(image, bins)
    scales = []
    for cell in cells:
        histograms = op.average_pool(votes, kernel_shape=[cell, cell], strides=[cell, cell])
        side = size // cell - 1
        corners = [
            take(take(histograms, 2, y, y + side), 3, x, x + side) for y in (0, 1) for x in (0, 1)
        ]
        blocks = op.concat(corners, axis=1)
        blocks = op.div(blocks, op.add(op.reduce_l2(blocks, axes=[1]), floats(1e-3)))
        scales.append(op.reshape(blocks, ints(-1, 4 * bins * side * side)))
    return op.concat(scales, axis=1)


@convertible
class HOG(GraphFeatures):
    """HOG at several cell sizes, on pictures stretched to `size`: 2124 values by default."""

    stored_as, graph = "hog:hog", staticmethod(hog)

    def __init__(self, size: int = 64, cells: tuple[int, ...] = (8, 16, 32), bins: int = 9) -> None:
        self.size = size
        self.cells = cells
        self.bins = bins
