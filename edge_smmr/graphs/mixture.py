"""Gates, softmax and experts: the graph code that every model shares."""

from typing import Any

import numpy as np
import spox.opset.ai.onnx.v17 as op
from spox import Var

from edge_smmr.graphs.ops import floats, ints, linear, shape_of, take


def mix(gate_logits: Var, expert_answers: Var) -> tuple[Var, Var]:
    """Eq. 15 and 16 of the SMMR paper: the experts' answers, weighted by the gates' softmax.

    gate_logits [N, K, ...] and expert_answers [N, K, outputs, ...] give the mixed answer
    [N, outputs, ...] and the weights [N, K, ...]. The logits may have an axis of outputs too. With
    answers for one expert fewer, the first is the "empty" one, which says 0.
    """
    experts, *grid = shape_of(gate_logits)
    if grid:  # onnxruntime's Softmax would transpose, and then go cell by cell
        powers = op.exp(op.sub(gate_logits, op.reduce_max(gate_logits, axes=[1])))
        gates = op.div(powers, op.reduce_sum(powers, ints(1)))
    else:
        gates = op.softmax(gate_logits, axis=1)
    speaking = gates if shape_of(expert_answers)[0] == experts else take(gates, 1, 1, experts)
    if len(grid) + 1 < len(shape_of(expert_answers)):
        speaking = op.unsqueeze(speaking, ints(2))
    weighted = op.mul(speaking, expert_answers)
    return op.reduce_sum(weighted, ints(1), keepdims=0), gates


def linear_experts(x: Var, weights: Any, biases: Any) -> Var:
    """x [N, d], weights [K, d, outputs] and biases [K, outputs] give [N, K, outputs]."""
    experts, features, outputs = weights.shape
    flat = linear(x, weights.transpose(1, 0, 2).reshape(features, -1), biases.ravel())
    return op.reshape(flat, ints(-1, experts, outputs))


def rbf_kernel(x: Var, centres: Any, gamma: float) -> Var:
    """exp(-gamma |x - centre|²): x [N, d] and centres [m, d] give [N, m]."""
    cross = linear(x, 2 * gamma * centres.T, -gamma * np.sum(centres**2, axis=1))
    own = op.matmul(op.mul(x, x), floats(np.full((centres.shape[1], 1), gamma)))
    return op.exp(op.sub(cross, own))


def fold_rbf_gates(centres: Any, width: float, log_priors: Any) -> tuple[Any, Any]:
    """RBF gates of one shared width are linear under a softmax: centres [K, ..., d] give weights
    [d, K, ...] and biases [K, ...]."""
    biases = log_priors - np.sum(centres**2, axis=-1) / (2 * width**2)
    return np.moveaxis(centres, -1, 0) / width**2, biases
