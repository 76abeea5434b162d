"""Lets `skl2onnx.to_onnx` convert our estimators, alone or inside a Pipeline."""

from typing import Any, TypeVar

import numpy as np
import spox.opset.ai.onnx.v17 as op
from skl2onnx import get_model_alias, update_registered_converter
from skl2onnx.common.data_types import (
    FloatTensorType,
    Int64TensorType,
    StringTensorType,
    guess_numpy_type,
)
from skl2onnx.helpers.integration import add_onnx_graph
from sklearn.base import is_classifier
from spox import Tensor, Var, argument

from edge_smmr.graphs.ops import build_model
from edge_smmr.graphs.steps import run_steps

T = TypeVar("T", bound=type)


def _graph(estimator: Any, input_type: Any) -> tuple[Var, dict[str, Var]]:
    dtype = guess_numpy_type(input_type)
    x = argument(Tensor(dtype, ("N", *input_type.shape[1:])))
    usable = x if dtype in (np.float32, np.float64, np.uint8) else op.cast(x, to=np.float64)
    value = run_steps(usable, [estimator.to_step()])["value"]
    if dtype == np.float64:
        value = op.cast(value, to=np.float64)
    if not is_classifier(estimator):
        return x, {"variable": value}
    classes = estimator.classes_
    names = op.const(classes.astype(str if classes.dtype.kind in "OUS" else np.int64))
    return x, {
        "label": op.gather(names, op.arg_max(value, axis=1, keepdims=0)),
        "probabilities": value,
    }


def _declare(scope: Any, estimator: Any, inputs: list[Any], custom_parsers: Any = None) -> Any:
    operator = scope.declare_local_operator(get_model_alias(type(estimator)), estimator)
    operator.inputs = inputs
    names = ["label", "probabilities"] if is_classifier(estimator) else ["variable"]
    operator.outputs.extend(scope.declare_local_variable(name, FloatTensorType()) for name in names)
    return operator.outputs


def _set_shapes(operator: Any) -> None:
    input_type = operator.inputs[0].type
    types = {"U": StringTensorType, "i": Int64TensorType}
    real = type(input_type) if guess_numpy_type(input_type) == np.float64 else FloatTensorType
    outputs = _graph(operator.raw_operator, input_type)[1].values()
    for variable, output in zip(operator.outputs, outputs, strict=True):
        tensor = output.unwrap_tensor()
        variable.type = types.get(tensor.dtype.kind, real)([None, *(tensor.shape or ())[1:]])


def _convert(scope: Any, operator: Any, container: Any) -> None:
    x, outputs = _graph(operator.raw_operator, operator.inputs[0].type)
    add_onnx_graph(scope, operator, container, build_model({"X": x}, outputs))


def convertible(estimator_class: T) -> T:
    """Register a class that has `to_step` with skl2onnx."""
    update_registered_converter(
        estimator_class,
        f"EdgeSmmr{estimator_class.__name__}",
        _set_shapes,
        _convert,
        parser=_declare,
        options={"zipmap": [True, False]},
    )
    return estimator_class
