"""Small spox helpers that every graph shares."""

from collections import Counter
from typing import Any

import numpy as np
import onnx
import spox.opset.ai.onnx.v17 as op
from spox import Tensor, Var, argument, build

from edge_smmr.arrays import Array, Size

OPSET, IR_VERSION = 17, 8  # old enough for every runtime that we support
LUMINANCE = (0.114, 0.587, 0.299)  # of blue, green and red


def floats(value: Any) -> Var:
    return op.const(np.asarray(value, np.float32))


def ints(*values: int) -> Var:
    return op.const(np.array(values, np.int64))


def image_input(size: Size) -> Var:
    """uint8 [N, height, width, 3], BGR."""
    return argument(Tensor(np.uint8, ("N", size[1], size[0], 3)))


def build_model(inputs: dict[str, Var], outputs: dict[str, Var]) -> onnx.ModelProto:
    model = build(inputs, outputs)
    model.ir_version = IR_VERSION
    for opset in model.opset_import:  # spox stamps the oldest that its operators allow
        opset.version = opset.version if opset.domain else OPSET
    model.producer_name = "edge-smmr"
    return model


def tidy(graph: onnx.GraphProto) -> None:
    """Make constants initialisers, and drop spox's closing Identity nodes: each is a copy."""
    outputs = {output.name for output in graph.output}
    closing = [n for n in graph.node if n.op_type == "Identity" and n.output[0] in outputs]
    uses = Counter(node.input[0] for node in closing)
    made = {name for node in graph.node for name in node.output}
    renamed = {
        n.input[0]: n.output[0] for n in closing if uses[n.input[0]] == 1 and n.input[0] in made
    }
    kept = []
    for node in graph.node:
        if node in closing and node.input[0] in renamed:
            continue
        node.input[:] = [renamed.get(name, name) for name in node.input]
        node.output[:] = [renamed.get(name, name) for name in node.output]
        if node.op_type == "MaxPool":
            del node.output[1:]  # spox asks for its indices too, which takes a slow path
        if node.op_type == "Constant" and node.attribute[0].name == "value":
            value = onnx.numpy_helper.to_array(node.attribute[0].t)
            graph.initializer.append(onnx.numpy_helper.from_array(value, node.output[0]))
        else:
            kept.append(node)
    graph.ClearField("node")
    graph.node.extend(kept)


def linear(x: Var, weights: Any, bias: Any) -> Var:
    """x [N, d] @ weights [d, m] + bias [m]."""
    return op.gemm(x, floats(weights), floats(bias))


def take(x: Var, axis: int, start: int, stop: int) -> Var:
    return op.slice(x, ints(start), ints(stop), ints(axis))


def indicator(condition: Var) -> Var:
    return op.cast(condition, to=np.float32)


def planes(image: Var) -> Var:
    """uint8 [N, H, W, 3] to float [N, 3, H, W]."""
    return op.transpose(op.cast(image, to=np.float32), perm=[0, 3, 1, 2])


def grey(image: Var) -> Var:
    """uint8 BGR [N, H, W, 3] to luminance [N, 1, H, W], from 0 to 1."""
    return op.conv(planes(image), floats(np.reshape(LUMINANCE, (1, 3, 1, 1)) / 255))


def filter_bank(x: Var, kernels: Any) -> Var:
    """Correlate [N, 1, H, W] with odd square kernels [k, s, s], reflecting at the border."""
    margin = kernels.shape[-1] // 2
    padded = op.pad(x, ints(0, 0, margin, margin, 0, 0, margin, margin), mode="reflect")
    return op.conv(padded, floats(kernels[:, None]))


def degrees(sine: Var, cosine: Var) -> Var:
    """atan2, from 0 to 360, which ONNX lacks. The half-angle form never divides by zero."""
    radius = op.sqrt(op.add(op.mul(sine, sine), op.mul(cosine, cosine)))
    tangent = op.div(sine, op.add(op.add(radius, op.abs(cosine)), floats(1e-20)))
    folded = op.mul(op.atan(tangent), floats(360 / np.pi))
    angle = op.where(op.less(cosine, floats(0)), op.sub(floats(180), folded), folded)
    return op.relu(op.add(angle, op.mul(indicator(op.less(angle, floats(-1e-4))), floats(360))))


def shape_of(x: Var) -> list[int]:
    """Every dimension but the batch's."""
    return [int(n or 0) for n in (x.unwrap_tensor().shape or ())[1:]]


def tile_bank(image: Var, filters: Array, bias: Array | None = None) -> Var:
    """Non-overlapping tiles, read straight from interleaved BGR rows: no transpose is needed."""
    height, width, _ = shape_of(image)
    side = len(filters)
    rows = op.reshape(op.cast(image, to=np.float32), ints(-1, 1, height, width * 3))
    kernels = floats(filters.transpose(3, 0, 1, 2).reshape(-1, 1, side, side * 3))
    return op.relu(
        op.conv(rows, kernels, None if bias is None else floats(bias), strides=[side, side * 3])
    )
