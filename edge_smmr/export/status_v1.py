"""The `status` of a format 1 model.pkl, whose stored tests must keep giving their answers."""

from typing import Any, NamedTuple

import numpy as np
import spox.opset.ai.onnx.v17 as op
from spox import Var

from edge_smmr.arrays import Array
from edge_smmr.graphs.ops import floats, ints, linear, shape_of

_STRONG_EDGE = 0.1  # of the frame's brightness, between neighbouring cells; more counts no more
_BLOCK = 4
DARKEST = 1.0  # added to a frame's mean brightness before dividing by it
FIXED = 4  # filters: each tile's mean blue, green and red, and its left-to-right contrast


class TileStatistics(NamedTuple):
    """What the status is decided from. All but `means` is relative to the frame's brightness."""

    means: Var  # [N, channels] of the first bank
    gain: Var  # [N, 1]: 1 / brightness
    edges: Var  # [N, 4, h, w] from -1 to 1: two gradients and two colour differences
    energy: Var  # [N, 4, blocks down, blocks across]: the mean size of each


def fixed_filters() -> Array:
    filters = np.zeros((4, 4, 3, FIXED), np.float32)
    filters[..., :3] = np.eye(3) / 16
    filters[:, :2, :, 3], filters[:, 2:, :, 3] = 1 / 24, -1 / 24
    return filters


def tile_statistics(tiles: Var) -> TileStatistics:
    """From the first bank's output, [N, channels, tiles down, tiles across]."""
    channels, height, width = shape_of(tiles)
    thumbnail = op.average_pool(tiles, kernel_shape=[2, 2], strides=[2, 2])
    means = op.flatten(op.global_average_pool(thumbnail))
    gain = op.reciprocal(linear(means, (np.arange(channels) < 3)[:, None] / 3, [DARKEST]))
    kernels = np.zeros((4, channels, 2, 2))
    kernels[0, :3], kernels[1, :3] = np.array([[-1, 1]]) / 6, np.array([[-1], [1]]) / 6
    kernels[2, 0], kernels[3, 2], kernels[2:, 1] = 1 / 8, 1 / 8, -1 / 8
    edges = op.mul(op.conv(thumbnail, floats(kernels / _STRONG_EDGE)), per_frame(gain))
    edges = op.clip(edges, floats(-1), floats(1))
    covering = [min(n, _BLOCK + n % _BLOCK) for n in (height // 2 - 1, width // 2 - 1)]
    energy = op.average_pool(op.abs(edges), kernel_shape=covering, strides=[_BLOCK] * 2)
    return TileStatistics(means, gain, edges, energy)


def per_frame(value: Var) -> Var:
    return op.reshape(value, ints(-1, 1, 1, 1))


def status(seen: TileStatistics, scene: dict[str, Any]) -> Var:
    """[N]: the highest code among the tests that fail, or 0.

    Each test is linear in [agreements, flatness and colour, relative means, gain], and fails
    below 0.
    """
    references = scene["references"]  # [2 * h * w, shifts, looks]
    gradients = op.slice(op.flatten(seen.edges), ints(0), ints(len(references)), ints(1))
    agreements = op.matmul(gradients, floats(references.reshape(len(references), -1)))
    if references.shape[2] > 1:
        by_look = op.reshape(agreements, ints(-1, *references.shape[1:]))
        agreements = op.reduce_max(by_look, axes=[2], keepdims=0)
    flatness = linear(op.flatten(seen.energy), scene["flat_weights"], scene["flat_biases"])
    flatness = op.clip(flatness, floats(0), floats(1))
    evidence = op.concat([agreements, flatness, op.mul(seen.means, seen.gain), seen.gain], axis=1)
    # The tests were fitted on the fixed channels alone.
    learned = shape_of(seen.means)[0] - FIXED
    weights = np.insert(scene["test_weights"], [-1] * learned, 0, axis=0)
    failed = op.less(linear(evidence, weights, scene["test_biases"]), floats(0))
    return op.reduce_max(op.where(failed, floats(scene["codes"]), floats(0)), axes=[1], keepdims=0)
