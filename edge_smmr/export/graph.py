"""Small spox helpers that every graph shares."""

from typing import Any

import numpy as np
import onnx
import spox.opset.ai.onnx.v17 as op
from spox import Tensor, Var, argument, build

from edge_smmr.arrays import Size

IR_VERSION = 8  # old enough for every runtime that we support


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
    model.producer_name = "edge-smmr"
    return model
