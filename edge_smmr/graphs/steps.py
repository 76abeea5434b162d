"""Fitted pipeline steps, as plain data, and the graph that each one makes.

A step is a dict whose "step" names a builder here. Stored files use these names for ever.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
import onnx
import spox.opset.ai.onnx.v17 as op
from spox import Var, inline

from edge_smmr.graphs.mixture import linear_experts, mix, rbf_kernel
from edge_smmr.graphs.ops import floats, ints, linear

Step = dict[str, Any]
# "value" is what the next step takes; a mixture adds "gates".
Values = dict[str, Var]
# By their stored names. Each class in edge_smmr.features adds its own.
FEATURE_GRAPHS: dict[str, Callable[..., Var]] = {}


def _centre(x: Var, mean: Any) -> Var:
    """x - mean in float32, without losing the digits of a mean that dwarfs the spread."""
    if x.unwrap_tensor().dtype == np.float64:
        return op.cast(op.sub(x, op.const(np.asarray(mean, np.float64))), to=np.float32)
    coarse = np.asarray(mean, np.float32)
    return op.sub(op.sub(x, floats(coarse)), floats(mean - coarse))


def _standardise(x: Var, step: Step) -> Var:
    return op.mul(_centre(x, step["mean"]), floats(1 / step["scale"]))


def _scale(x: Var, step: Step) -> Values:
    return {"value": op.add(_standardise(x, step), floats(step["offset"]))}


def _project(x: Var, step: Step) -> Values:
    return {"value": op.matmul(_centre(x, step["mean"]), floats(step["matrix"]))}


def _smmr(x: Var, step: Step) -> Values:
    x = _standardise(x, step)
    kernel = rbf_kernel(x, step["support_vectors"], step["gamma"])
    hinges = op.relu(linear(kernel, step["margin_weights"], step["margin_biases"]))
    logits = op.matmul(hinges, floats(step["owners"] / (2 * step["bandwidth"] ** 2)))
    value, gates = mix(logits, linear_experts(x, step["expert_weights"], step["expert_biases"]))
    return {"value": value, "gates": gates}


def _hme(x: Var, step: Step) -> Values:
    x = _standardise(x, step)
    seen = x if step["centres"] is None else rbf_kernel(x, step["centres"], step["gamma"])
    weights, biases = step["gate_weights"], step["gate_biases"]
    branches = op.log_softmax(linear_experts(seen, weights, biases), axis=2)
    logits = op.matmul(op.reshape(branches, ints(-1, biases.size)), floats(step["paths"]))
    answers = op.softmax(linear_experts(x, step["expert_weights"], step["expert_biases"]), axis=2)
    value, gates = mix(logits, answers)
    return {"value": value, "gates": gates}


def _features(image: Var, step: Step) -> Values:
    return {"value": FEATURE_GRAPHS[step["graph"]](image, **step["settings"])}


def _foreign(x: Var, step: Step) -> Values:
    """A step that skl2onnx converted."""
    outputs = inline(onnx.load_from_string(step["model"]))(op.cast(x, to=np.float32))
    return {"value": list(outputs.values())[-1]}


_BUILDERS: dict[str, Callable[[Var, Step], Values]] = {
    "scale": _scale,
    "project": _project,
    "smmr": _smmr,
    "hme": _hme,
    "features": _features,
    "foreign": _foreign,
}


def run_steps(x: Var, steps: list[Step]) -> Values:
    values = {"value": x}
    for step in steps:
        values = _BUILDERS[step["step"]](values["value"], step)
    return values
