"""Fitting the tests behind a frame model's `status` to its training frames."""

from typing import Any

import numpy as np
from scipy import ndimage

from edge_smmr.arrays import Array
from edge_smmr.export.graph import build_model, image_input, tile_bank
from edge_smmr.export.status import Glance, glance
from edge_smmr.media import size_of
from edge_smmr.models.layers import FIXED, fixed_filters
from edge_smmr.runtime.metadata import STATUSES
from edge_smmr.runtime.session import open_session

_SHIFTS = ((0, 0), (0, 1), (0, -1), (1, 0), (-1, 0))  # in cells of 8 input pixels
_MOST_LOOKS = 4
_LEAST_AGREEMENT = 0.33  # a dense crowd still leaves this much of the scene's edges
_MOVED = 1.1  # a shifted scene fits this much better than the scene in its place
_FLAT_SHARE = 0.18  # of the scene's textured blocks


def look_at(images: Array) -> dict[str, Array]:
    """Each field of `Glance`, for every image."""
    image = image_input(size_of(images[0]))
    graph = build_model({"image": image}, glance(tile_bank(image, fixed_filters()))._asdict())
    session = open_session(graph.SerializeToString())
    runs = [session.run(Glance._fields, {"image": image[None]}) for image in images]
    return dict(zip(Glance._fields, map(np.concatenate, zip(*runs, strict=True)), strict=True))


def fit_scene(images: Array) -> dict[str, Any]:
    seen = look_at(images[:: max(1, len(images) // 500)])
    gradients = seen["edges"][:, :2]
    references = _references(gradients)
    agreement = (gradients.reshape(len(gradients), -1) @ references[:, 0]).max(axis=1)
    flat_weights, flat_biases, textured = _flatness(seen["energy"])
    relative = seen["means"] * seen["gain"]
    colour = seen["energy"][:, 2:].mean(axis=(1, 2, 3))

    # Where each kind of evidence stands in the graph's vector.
    blocks = len(_SHIFTS) + np.flatnonzero(textured)
    colour_at = len(_SHIFTS) + len(textured)
    blue, _, red, contrast, gain = colour_at + 1 + np.arange(FIXED + 1)
    tests: list[tuple[str, dict[Any, float], float]] = [
        ("scene_changed", {0: 1}, -min(_LEAST_AGREEMENT, 0.6 * _least(agreement))),
        *(("scene_changed", {0: _MOVED, shift: -1}, 0.02) for shift in range(1, len(_SHIFTS))),
        ("obstructed", dict.fromkeys(blocks, -1), max(_FLAT_SHARE * len(blocks), 0.5)),
        ("obstructed", {contrast: 1}, -0.6 * _least(relative[:, 3])),  # out of focus, or smeared
        ("too_dark", {gain: -1}, -3 * _least(-seen["gain"])),
    ]
    if np.percentile(colour, 99) > 0.02:  # a model of grey footage ignores colour
        # Night modes are grey, or have one strong tint.
        tests.append(("scene_changed", {colour_at: 1}, 0.01 - 0.25 * _least(colour)))
        for channel, values in ((blue, relative[:, 0]), (red, relative[:, 2])):
            tests.append(("scene_changed", {channel: 1}, 0.25 - _least(values)))
            tests.append(("scene_changed", {channel: -1}, 0.25 - _least(-values)))
    weights = np.zeros((gain + 1, len(tests)))
    for column, (_, terms, _) in enumerate(tests):
        weights[list(terms), column] = list(terms.values())
    return {
        "references": references.astype(np.float32),
        "flat_weights": flat_weights,
        "flat_biases": flat_biases,
        "test_weights": weights,
        "test_biases": np.array([bias for *_, bias in tests]),
        "codes": np.array([STATUSES.index(name) for name, *_ in tests]),
    }


def _least(values: Array) -> float:
    """The minimum, but for the odd broken frame."""
    return float(np.percentile(values, 1))


def _references(gradients: Array) -> Array:
    """[values, shifts, looks]: weights under which a typical frame of each look scores 1.

    A look is one way that the scene appears, such as by day or by night. Frames that no look
    explains yet start another.
    """
    flat = gradients.reshape(len(gradients), -1)
    looks: list[Array] = []
    unexplained = np.ones(len(flat), bool)
    while len(looks) < _MOST_LOOKS and unexplained.sum() >= max(3, 0.03 * len(flat)):
        members = flat[unexplained]
        mean = members.mean(axis=0)
        # Edges that stay put count most; those that people and traffic cross count little.
        weights = mean * mean**2 / (mean**2 + 2 * members.var(axis=0) + 0.01)
        looks.append(weights / (np.percentile(members @ weights, 75) + 1e-6))
        unexplained &= flat @ looks[-1] < 0.55
    maps = np.reshape(looks, (len(looks), *gradients.shape[1:]))
    shifted = [ndimage.shift(maps, (0, 0, *shift), order=0) for shift in _SHIFTS]
    return np.reshape(shifted, (len(_SHIFTS), len(looks), -1)).transpose(2, 0, 1)


def _flatness(energy: Array) -> tuple[Array, Array, Array]:
    """A linear map from block energies to each block's flatness and then the frame's colour,
    and which blocks have enough texture to lose."""
    blocks = energy[0, 0].size
    usual = np.percentile((energy[:, 0] + energy[:, 1]).reshape(-1, blocks), 2, axis=0) + 1e-6
    weights = np.zeros((4, blocks, blocks + 1))
    # 0 at half the block's least texture in training, and 1 at a quarter of it.
    weights[:2, :, :blocks] = np.diag(-4 / np.maximum(usual, 0.01))
    weights[2:, :, blocks] = 1 / (2 * blocks)
    return weights.reshape(4 * blocks, -1), np.append(np.full(blocks, 2.0), 0), usual > 0.08
