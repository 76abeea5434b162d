"""The dense mixture as a graph: the plain data of `DenseMixture.fold`, from pixels to answers."""

from typing import Any

import numpy as np
import spox.opset.ai.onnx.v17 as op
from spox import Var

from edge_smmr.export.boxes import decode_boxes
from edge_smmr.export.graph import degrees, floats, ints, linear, shape_of, take, tile_bank
from edge_smmr.export.mixture import fold_rbf_gates, linear_experts, mix
from edge_smmr.export.status import glance, per_frame, status

Parts = dict[str, Any]


def _convolve(x: Var, layer: Parts, bias: Var | None) -> Var:
    return op.conv(
        x,
        floats(layer["filters"].transpose(3, 2, 0, 1)),
        bias,
        strides=[layer["stride"]] * 2,
        dilations=[layer["dilation"]] * 2,
        pads=[layer["padding"]] * 4,
    )


def _banks(x: Var, layers: list[Parts]) -> Var:
    for layer in layers:
        x = op.relu(_convolve(x, layer, floats(layer["bias"])))
    return x


def _frame_maps(image: Var, parts: Parts, scale: float = 1.0) -> tuple[Var, dict[str, Var]]:
    """The mixed answers [N, outputs, rows, columns], and the `status` and `gates` outputs."""
    network = parts["network"]
    first, second, *rest = network["layers"]
    tiles = tile_bank(image, first["filters"])
    seen = glance(tiles)
    x = op.mul(_convolve(tiles, second, None), per_frame(seen.gain))
    x = _banks(op.relu(op.add(x, floats(second["bias"].transpose(2, 0, 1)[None]))), rest)

    def in_every_cell(weights: Any, biases: Any) -> Var:
        kernels = weights.reshape(len(weights), -1).T[..., None, None]
        return op.conv(x, floats(kernels), floats(biases.ravel()))

    logits = in_every_cell(
        *fold_rbf_gates(network["centres"], network["width"], network["log_priors"])
    )
    answers = in_every_cell(network["expert_weights"] * scale, network["expert_biases"] * scale)
    answers = op.reshape(answers, ints(-1, *network["expert_biases"].shape, *shape_of(x)[1:]))
    mixed, gates = mix(logits, answers)
    maps = op.depth_to_space(mixed, blocksize=network["split"])
    return maps, {"status": status(seen, parts["scene"]), "gates": gates}


def density_outputs(image: Var, parts: Parts) -> dict[str, Var]:
    maps, shared = _frame_maps(image, parts, parts["scale"])
    density = op.relu(op.reshape(maps, ints(-1, *shape_of(maps)[1:])))
    if not parts["region"].all():
        density = op.mul(density, floats(parts["region"]))
    return {"count": op.reduce_sum(density, ints(1, 2), keepdims=0), "density": density, **shared}


def box_outputs(image: Var, parts: Parts) -> dict[str, Var]:
    maps, shared = _frame_maps(image, parts)
    return {**decode_boxes(maps, parts), **shared}


def _crop_experts(image: Var, network: Parts) -> tuple[Var, Var]:
    first, *rest = network["layers"]
    x = _banks(tile_bank(image, first["filters"], first["bias"]), rest)
    x = op.flatten(op.global_average_pool(x))
    logits = linear(x, *fold_rbf_gates(network["centres"], network["width"], network["log_priors"]))
    weights = np.transpose(network["expert_weights"], (1, 0, 2))
    return logits, linear_experts(x, weights, network["expert_biases"])


def class_outputs(image: Var, parts: Parts) -> dict[str, Var]:
    logits, answers = _crop_experts(image, parts["network"])
    probabilities, gates = mix(logits, op.softmax(answers, axis=2))
    return {"probabilities": probabilities, "gates": gates}


def angle_outputs(image: Var, parts: Parts) -> dict[str, Var]:
    logits, answers = _crop_experts(image, parts["network"])
    # Sharper gates let the likeliest view win, where a plain mean would fall between two views.
    direction, gates = mix(op.mul(logits, floats(parts["sharpness"])), answers)
    return {"angle": angle_of(direction), "gates": gates}


def angle_of(direction: Var) -> Var:
    """(sin, cos) rows [N, 2] to degrees [N]."""
    return op.reshape(degrees(take(direction, 1, 0, 1), take(direction, 1, 1, 2)), ints(-1))


def age_outputs(image: Var, parts: Parts) -> dict[str, Var]:
    value, gates = mix(*_crop_experts(image, parts["network"]))
    age = op.relu(linear(value, [[parts["scale"]]], [parts["mean"]]))
    return {"age": op.reshape(age, ints(-1)), "gates": gates}
