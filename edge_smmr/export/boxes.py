"""From a vehicle frame model's maps to a fixed number of boxes, with overlaps suppressed."""

from typing import Any

import cv2
import numpy as np
import spox.opset.ai.onnx.v17 as op
from spox import Var

from edge_smmr.graphs.ops import floats, ints, shape_of, take

# Channels of the maps: the heat, the box as (dx, dy, log width, log height) in cells, the classes.
BOX, CLASSES = 1, 5
HEAT_OFFSET = -5.0  # so that the "empty" expert's 0 means no vehicle
NOVEL = (1.2, 1.8)  # the novelty at which scores start to be discounted, and are in full


def best_peaks(heat: Var, region: Any, count: int, small: Var | None) -> tuple[Var, Var]:
    """The scores [N, count] of the heat's highest local maxima, and their places, row by row.

    Where `small` is above 0, neighbouring places may hold two objects, so each is a candidate.
    """
    around, raised = op.max_pool(heat, kernel_shape=[3, 3], pads=[1] * 4)[0], heat
    if small is not None:
        # At the region's edge, the hotter neighbour may be the same object, and outside it.
        is_inner = cv2.erode(region.view(np.uint8), np.ones((3, 3)))
        raised = op.add(heat, op.mul(small, floats(1e3 * is_inner)))
    offsets = np.where(region, HEAT_OFFSET, -1e4)
    peaks = op.flatten(
        op.where(op.less(raised, around), floats(-1e4), op.add(heat, floats(offsets)))
    )
    logits, places = op.top_k(peaks, ints(count))
    return op.sigmoid(logits), places


def discount_novel(scores: Var, novelty: Var, discount: float) -> Var:
    """scores [N, M], lowered by up to this share in frames that are unlike the training footage."""
    slope = discount / (NOVEL[1] - NOVEL[0])
    kept = op.add(op.mul(novelty, floats(-slope)), floats(1 + slope * NOVEL[0]))
    return op.mul(scores, op.unsqueeze(op.clip(kept, floats(1 - discount), floats(1)), ints(1)))


def decode_boxes(
    described: Var, scores: Var, places: Var, grid: tuple[int, int], overlap: float
) -> dict[str, Var]:
    """`described` [N, channels, M] is the maps at the peaks, without the heat.

    Boxes are x, y, width and height as shares of the frame. Suppressed ones score 0.
    """
    rows, columns = grid
    middles = np.indices(grid)[::-1].reshape(2, -1) + 0.5
    origins = op.transpose(op.gather(floats(np.tile(middles, (2, 1)).T), places), perm=[0, 2, 1])
    # From (dx, dy, width, height) to the two corners, as one product.
    to_corners = np.kron([[1, -0.5], [1, 0.5]], np.eye(2))
    geometry = op.concat([take(described, 1, 0, 2), op.exp(take(described, 1, 2, 4))], axis=1)
    corners = op.add(op.matmul(floats(to_corners), geometry), origins)
    corners = op.clip(
        op.mul(corners, floats([[1 / columns], [1 / rows]] * 2)), floats(0), floats(1)
    )
    low, high = take(corners, 1, 0, 2), take(corners, 1, 2, 4)
    size = op.sub(high, low)
    classes = op.transpose(take(described, 1, 4, shape_of(described)[0]), perm=[0, 2, 1])
    return {
        "boxes": op.transpose(op.concat([low, size], axis=1), perm=[0, 2, 1]),
        "scores": op.where(_overlapped(low, high, size, overlap), floats(0), scores),
        "probabilities": op.softmax(classes, axis=2),
    }


def _overlapped(low: Var, high: Var, size: Var, overlap: float) -> Var:
    """[N, M]: whether a better box overlaps each one. Corners are [N, 2, M], best first."""
    count = shape_of(low)[1]

    def both_ways(x: Var) -> list[Var]:
        return [op.unsqueeze(x, ints(2)), op.unsqueeze(x, ints(3))]

    def product(x: Var) -> Var:
        return op.mul(take(x, 1, 0, 1), take(x, 1, 1, 2))

    shared = product(op.relu(op.sub(op.min(both_ways(high)), op.max(both_ways(low)))))
    # shared / (a + b - shared) > t, without the division.
    areas = op.add(*both_ways(op.mul(product(size), floats(overlap / (1 + overlap)))))
    excess = op.relu(op.mul(op.sub(shared, areas), floats(np.tri(count, k=-1))))
    return op.greater(op.reshape(op.reduce_sum(excess, ints(3)), ints(-1, count)), floats(0))
