"""From a vehicle frame model's maps to a fixed number of boxes, with overlaps suppressed."""

from typing import Any

import numpy as np
import spox.opset.ai.onnx.v17 as op
from spox import Var

from edge_smmr.export.graph import floats, ints, shape_of, take

# Channels of the maps: the heat, the box as (dx, dy, log width, log height) in cells, the classes.
BOX, CLASSES = 1, 5
HEAT_OFFSET = -5.0  # so that the "empty" expert's 0 means no vehicle
OVERLAP = 0.5


def decode_boxes(maps: Var, parts: dict[str, Any]) -> dict[str, Var]:
    """Boxes are x, y, width and height as shares of the frame. Unused places score 0."""
    channels, rows, columns = shape_of(maps)
    heat = take(maps, 1, 0, BOX)
    is_peak = op.equal(heat, op.max_pool(heat, kernel_shape=[3, 3], pads=[1] * 4)[0])
    offsets = np.where(parts["region"], HEAT_OFFSET, -1e4)
    peaks = op.flatten(op.where(is_peak, op.add(heat, floats(offsets)), floats(-1e4)))
    logits, places = op.top_k(peaks, ints(parts["most_boxes"]))

    spread = op.expand(op.unsqueeze(places, ints(1)), ints(1, channels, 1))
    chosen = op.gather_elements(
        op.reshape(maps, ints(-1, channels, rows * columns)), spread, axis=2
    )
    grid = np.stack(np.meshgrid(np.arange(columns), np.arange(rows)), axis=-1).reshape(-1, 2) + 0.5
    cells = op.transpose(op.gather(floats(grid), places), perm=[0, 2, 1])
    centre = op.add(cells, take(chosen, 1, BOX, BOX + 2))
    half = op.mul(op.exp(take(chosen, 1, BOX + 2, CLASSES)), floats(0.5))
    low, high = (
        op.clip(op.mul(corner, floats([[1 / columns], [1 / rows]])), floats(0), floats(1))
        for corner in (op.sub(centre, half), op.add(centre, half))
    )
    size = op.sub(high, low)
    classes = op.transpose(take(chosen, 1, CLASSES, channels), perm=[0, 2, 1])
    return {
        "boxes": op.transpose(op.concat([low, size], axis=1), perm=[0, 2, 1]),
        "scores": op.where(_overlapped(low, high, size), floats(0), op.sigmoid(logits)),
        "probabilities": op.softmax(classes, axis=2),
    }


def _overlapped(low: Var, high: Var, size: Var) -> Var:
    """[N, M]: whether a better box overlaps each one. Corners are [N, 2, M], best first."""
    count = shape_of(low)[1]

    def both_ways(x: Var) -> list[Var]:
        return [op.unsqueeze(x, ints(2)), op.unsqueeze(x, ints(3))]

    def product(x: Var) -> Var:
        return op.mul(take(x, 1, 0, 1), take(x, 1, 1, 2))

    shared = product(op.relu(op.sub(op.min(both_ways(high)), op.max(both_ways(low)))))
    # shared / (a + b - shared) > t, without the division.
    areas = op.add(*both_ways(op.mul(product(size), floats(OVERLAP / (1 + OVERLAP)))))
    excess = op.relu(op.mul(op.sub(shared, areas), floats(np.tri(count, k=-1))))
    return op.greater(op.reshape(op.reduce_sum(excess, ints(3)), ints(-1, count)), floats(0))
