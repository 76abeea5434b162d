"""MobileNetV3-small's graph at 64 px, to time. Its weights are random: speed does not use them."""

import numpy as np
import spox.opset.ai.onnx.v17 as op
from spox import Tensor, Var, argument

from edge_smmr.graphs.ops import build_model, floats, shape_of

# Kernel, expanded channels, squeezed channels (0: none), channels, stride.
_BLOCKS = (
    *((3, 16, 8, 16, 2), (3, 72, 0, 24, 2), (3, 88, 0, 24, 1), (5, 96, 24, 40, 2)),
    *((5, 240, 64, 40, 1), (5, 240, 64, 40, 1), (5, 120, 32, 48, 1), (5, 144, 40, 48, 1)),
    *((5, 288, 72, 96, 2), (5, 576, 144, 96, 1), (5, 576, 144, 96, 1)),
)


def _convolve(x: Var, channels: int, kernel: int = 1, stride: int = 1, groups: int = 1) -> Var:
    shape = (channels, shape_of(x)[0] // groups, kernel, kernel)
    weights = np.random.default_rng(0).normal(0, np.prod(shape[1:]) ** -0.5, shape)
    options = {"strides": [stride] * 2, "pads": [kernel // 2] * 4, "group": groups}
    return op.conv(x, floats(weights), floats(np.full(channels, 0.1)), **options)


def mobilenet_v3_small(classes: int = 6) -> bytes:
    image = argument(Tensor(np.float32, (1, 3, 64, 64)))
    x = op.hard_swish(_convolve(image, 16, 3, 2))
    for index, (kernel, expanded, squeezed, channels, stride) in enumerate(_BLOCKS):
        activate = op.relu if index < 3 else op.hard_swish
        y = activate(_convolve(x, expanded)) if index else x
        y = activate(_convolve(y, expanded, kernel, stride, expanded))
        if squeezed:
            summary = op.relu(_convolve(op.global_average_pool(y), squeezed))
            y = op.mul(y, op.hard_sigmoid(_convolve(summary, expanded), alpha=1 / 6))
        y = _convolve(y, channels)
        x = op.add(x, y) if shape_of(x) == shape_of(y) else y
    x = op.hard_swish(_convolve(op.global_average_pool(op.hard_swish(_convolve(x, 576))), 1024))
    return build_model({"image": image}, {"logits": _convolve(x, classes)}).SerializeToString()
