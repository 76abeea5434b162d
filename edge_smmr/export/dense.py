"""The dense mixture as a graph: the plain data of `DenseMixture.fold`, from pixels to answers."""

import math
from typing import Any

import numpy as np
import spox.opset.ai.onnx.v17 as op
from spox import Var

from edge_smmr.export.boxes import best_peaks, decode_boxes, discount_novel
from edge_smmr.export.parts import (
    AgeParts,
    AngleParts,
    BoxParts,
    CropParts,
    DensityParts,
    FrameParts,
)
from edge_smmr.export.status import watch
from edge_smmr.graphs.mixture import fold_rbf_gates, linear_experts, mix
from edge_smmr.graphs.ops import degrees, floats, ints, linear, shape_of, take, tile_bank
from edge_smmr.models.layers import Bank, Network

_SMALL_MARGIN = 0.8  # in logits; the gates are taught this lead at a side of four places


def _convolve(x: Var, layer: Bank, bias: Var | None) -> Var:
    return op.conv(
        x,
        floats(layer["filters"].transpose(3, 2, 0, 1)),
        bias,
        strides=[layer["stride"]] * 2,
        dilations=[layer["dilation"]] * 2,
        pads=[layer["padding"]] * 4,
    )


def _banks(x: Var, layers: list[Bank]) -> Var:
    for layer in layers:
        x = op.relu(_convolve(x, layer, floats(layer["bias"])))
    return x


def _frame_features(image: Var, parts: FrameParts) -> tuple[Var, dict[str, Var]]:
    """The last bank's output [N, C, h, w], and the outputs that judge the frame."""
    layers, index = parts["network"]["layers"], parts["network"]["normalised"]
    tiles = tile_bank(image, layers[0]["filters"])
    gain, judged = watch(tiles, parts)
    layer = layers[index]
    x = op.mul(_convolve(_banks(tiles, layers[1:index]), layer, None), gain)
    x = op.relu(op.add(x, floats(layer["bias"].transpose(2, 0, 1)[None])))
    if "excite" in layer:
        look = op.relu(_in_every_cell(op.global_average_pool(x), layer["squeeze"]))
        x = op.mul(x, op.sigmoid(_in_every_cell(look, layer["excite"])))
    return _banks(x, layers[index + 1 :]), judged


def _gate_logits(x: Var, network: Network) -> Var:
    """[N, K, 1 or places, h, w]."""
    gates = fold_rbf_gates(network["centres"], network["width"], network["log_priors"])
    return _in_every_cell(x, *gates)


def _in_every_cell(x: Var, weights: Any, biases: Any = None) -> Var:
    """weights [C, ...] and biases [...] give [N, ..., h, w]."""
    kernels = weights.reshape(len(weights), -1).T[..., None, None]
    answers = op.conv(x, floats(kernels), None if biases is None else floats(biases.ravel()))
    if weights.ndim == 2:
        return answers
    return op.reshape(answers, ints(-1, *weights.shape[1:], *shape_of(x)[1:]))


def _mixed_map(x: Var, logits: Var, weights: Any, biases: Any, split: int) -> tuple[Var, Var]:
    """One value for each of a cell's split x split places, as [N, 1, rows, columns]; and each
    expert's share of the cell."""
    mixed, gates = mix(logits, _in_every_cell(x, weights, biases))
    return op.depth_to_space(mixed, blocksize=split), op.reduce_mean(gates, axes=[2], keepdims=0)


def density_outputs(image: Var, parts: DensityParts) -> dict[str, Var]:
    network = parts["network"]
    x, judged = _frame_features(image, parts)
    logits = _gate_logits(x, network)
    weights, biases = (
        part * parts["scale"] for part in (network["expert_weights"], network["expert_biases"])
    )
    mixed, gates = _mixed_map(x, logits, weights, biases, network["split"])
    density = op.reshape(mixed, ints(-1, *shape_of(mixed)[1:]))
    density = op.relu(op.sub(density, floats(parts["floor"] * parts["scale"])))
    if not parts["region"].all():
        density = op.mul(density, floats(parts["region"]))
    count = op.reduce_sum(density, ints(1, 2), keepdims=0)
    return {"count": count, "density": density, **judged, "gates": gates}


def box_outputs(image: Var, parts: BoxParts) -> dict[str, Var]:
    """The heat is mixed everywhere, but boxes and classes only at its best peaks."""
    network, split = parts["network"], parts["network"]["split"]
    x, judged = _frame_features(image, parts)
    logits = _gate_logits(x, network)
    # By expert, place in the cell and output; the heat is output 0.
    biases = network["expert_biases"].reshape(len(network["expert_biases"]), split**2, -1)
    weights = network["expert_weights"].reshape(-1, *biases.shape)
    heat, gates = _mixed_map(x, logits, weights[..., 0], biases[..., 0], split)
    small = None if parts["peaks_only"] else _holds_small(x, network)
    scores, places = best_peaks(heat, parts["region"], parts["most_boxes"], small)
    if parts["novelty_discount"]:
        scores = discount_novel(scores, judged["novelty"], parts["novelty_discount"])

    _, height, width = shape_of(x)
    row, column = np.indices(parts["region"].shape).reshape(2, -1)
    cell = row // split * width + column // split
    place_in_cell = row % split * split + column % split
    answers = _in_every_cell(x, weights[..., 1:].swapaxes(2, 3), biases[..., 1:].swapaxes(1, 2))
    chosen = _gather(answers, 2, place_in_cell * height * width + cell, places)
    described, _ = mix(_gather(logits, 1, cell, places), chosen)
    outputs = decode_boxes(described, scores, places, parts["region"].shape, parts["overlap"])
    return {**outputs, **judged, "gates": gates}


def _holds_small(x: Var, network: Network) -> Var:
    """[N, 1, rows, columns]: above 0 where the gates lean to the expert for small objects."""
    weights, biases = fold_rbf_gates(network["centres"], network["width"], network["log_priors"])
    split = network["split"]
    lead = weights[:, 1] - weights[:, -1], biases[1] - biases[-1] + _SMALL_MARGIN
    in_places = (np.repeat(part, split**2, axis=-1) for part in lead)
    return op.depth_to_space(op.relu(_in_every_cell(x, *in_places)), blocksize=split)


def _gather(maps: Var, kept_axes: int, positions: Any, places: Var) -> Var:
    """[N, kept..., M]: the values at `positions[places]` of the other axes, flattened."""
    shape = shape_of(maps)
    kept, rest = shape[:kept_axes], math.prod(shape[kept_axes:])
    wanted = op.reshape(
        op.gather(ints(*positions), places), ints(-1, *[1] * kept_axes, *shape_of(places))
    )
    flat = op.reshape(maps, ints(-1, *kept, rest))
    return op.gather_elements(flat, op.expand(wanted, ints(1, *kept, 1)), axis=-1)


def _crop_experts(image: Var, network: Network) -> tuple[Var, Var]:
    first, *rest = network["layers"]
    x = _banks(tile_bank(image, first["filters"], first["bias"]), rest)
    x = op.flatten(op.global_average_pool(x))
    centres, priors = network["centres"][:, 0], network["log_priors"][:, 0]
    logits = linear(x, *fold_rbf_gates(centres, network["width"], priors))
    weights = np.transpose(network["expert_weights"], (1, 0, 2))
    return logits, linear_experts(x, weights, network["expert_biases"])


def class_outputs(image: Var, parts: CropParts) -> dict[str, Var]:
    logits, answers = _crop_experts(image, parts["network"])
    probabilities, gates = mix(logits, op.softmax(answers, axis=2))
    return {"probabilities": probabilities, "gates": gates}


def angle_outputs(image: Var, parts: AngleParts) -> dict[str, Var]:
    logits, answers = _crop_experts(image, parts["network"])
    # Sharper gates let the likeliest view win, where a plain mean would fall between two views.
    direction, gates = mix(op.mul(logits, floats(parts["sharpness"])), answers)
    return {"angle": angle_of(direction), "gates": gates}


def angle_of(direction: Var) -> Var:
    """(sin, cos) rows [N, 2] to degrees [N]."""
    return op.reshape(degrees(take(direction, 1, 0, 1), take(direction, 1, 1, 2)), ints(-1))


def age_outputs(image: Var, parts: AgeParts) -> dict[str, Var]:
    value, gates = mix(*_crop_experts(image, parts["network"]))
    age = op.relu(linear(value, [[parts["scale"]]], [parts["mean"]]))
    return {"age": op.reshape(age, ints(-1)), "gates": gates}
