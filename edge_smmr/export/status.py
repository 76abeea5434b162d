"""A frame model's `status` and `novelty`: is this a view that it knows, and can it count there?

Both are read from the first filter bank's output, so they add no pass over the picture.
`edge_smmr.training.status.monitor` fits them.
"""

from typing import NamedTuple

import numpy as np
import spox.opset.ai.onnx.v17 as op
from spox import Var

from edge_smmr.export import status_v1
from edge_smmr.export.parts import Monitor, Watched
from edge_smmr.graphs.ops import floats, ints, linear, shape_of
from edge_smmr.models.layers import DARKEST, FIXED

_THUMBNAIL_CELLS = 28  # along a side, about: a sway of 1.5% then moves an edge under half a cell
_BLOCKS = 4  # along a side, at most
_STRONG_EDGE = 0.05  # a second difference of log brightness; a stronger one counts no more
_ENERGY_FLOOR = 0.1


class Summary(NamedTuple):
    """All that `status` and `novelty` see of a frame."""

    brightness: Var  # [N, 1, 1, 1], in grey levels
    edges: Var  # [N, 2 * rows * columns] from -1 to 1; of log brightness, so shade keeps them
    grid: tuple[int, ...]  # the edges' rows and columns
    energies: Var  # [N, values]: the logarithm of each filter's mean response in each block


def summarise(tiles: Var) -> Summary:
    """From the first bank's output, [N, channels, tiles down, tiles across]."""
    channels, height, width = shape_of(tiles)
    cell = max(1, round((height * width) ** 0.5 / _THUMBNAIL_CELLS))
    thumbnail = op.average_pool(tiles, kernel_shape=[cell] * 2, strides=[cell] * 2)
    to_grey = (np.arange(channels) < FIXED).reshape(1, -1, 1, 1) / FIXED
    grey = op.conv(thumbnail, floats(to_grey), floats([DARKEST]))
    # Not from `grey`: that may lack the last tiles, and cv2.dnn 5.1 goes wrong if it is used twice.
    brightness = op.conv(op.global_average_pool(tiles), floats(to_grey), floats([DARKEST]))
    kernels = np.zeros((2, 1, 3, 3))
    kernels[0, 0, 1], kernels[1, 0, :, 1] = [[-1, 2, -1]] * 2
    curvature = op.conv(op.log(grey), floats(kernels / _STRONG_EDGE))
    strides = [max(1, side // _BLOCKS) for side in shape_of(thumbnail)[1:]]
    covering = [n + side % n for n, side in zip(strides, shape_of(thumbnail)[1:], strict=True)]
    blocks = op.average_pool(thumbnail, kernel_shape=covering, strides=strides)
    return Summary(
        brightness,
        op.flatten(op.clip(curvature, floats(-1), floats(1))),
        tuple(shape_of(curvature)[1:]),
        op.log(op.add(op.flatten(blocks), floats(_ENERGY_FLOOR))),
    )


def watch(tiles: Var, parts: Watched) -> tuple[Var, dict[str, Var]]:
    """One over the frame's brightness, [N, 1, 1, 1]; and the outputs that judge the frame."""
    if "scene" in parts:
        seen = status_v1.tile_statistics(tiles)
        return status_v1.per_frame(seen.gain), {"status": status_v1.status(seen, parts["scene"])}
    summary = summarise(tiles)
    # A model that is still being fitted has no monitor yet.
    outputs = _monitor_outputs(summary, parts["monitor"]) if "monitor" in parts else {}
    return op.reciprocal(summary.brightness), outputs


def _monitor_outputs(summary: Summary, monitor: Monitor) -> dict[str, Var]:
    """`status` [N] is the code of the highest of some linear scores; `ok` always scores 0."""
    templates = monitor["templates"]  # [values, poses and then parts of the view, looks]
    matches = op.matmul(summary.edges, floats(templates.reshape(len(templates), -1)))
    if templates.shape[2] > 1:
        by_look = op.reshape(matches, ints(-1, *templates.shape[1:]))
        matches = op.reduce_max(by_look, axes=[2], keepdims=0)
    look = linear(summary.energies, monitor["look_weights"], monitor["look_biases"])
    look = op.concat([look, matches], axis=1)
    hidden = op.relu(linear(look, monitor["hidden_weights"], monitor["hidden_biases"]))
    evidence = op.concat([matches, op.reduce_l2(summary.edges, axes=[1]), hidden], axis=1)
    scores = linear(evidence, monitor["score_weights"], monitor["score_biases"])
    # No ArgMax: some versions of cv2.dnn get it wrong.
    is_best = op.equal(scores, op.reduce_max(scores, axes=[1]))
    codes = op.where(is_best, floats(monitor["codes"]), floats(0))
    offsets = op.sub(op.unsqueeze(look, ints(1)), floats(monitor["prototypes"]))
    return {
        "status": op.reduce_max(codes, axes=[1], keepdims=0),
        "novelty": op.reduce_min(op.reduce_l2(offsets, axes=[2], keepdims=0), axes=[1], keepdims=0),
    }
