"""The default crowd model: a dense mixture whose density map sums to the count."""

from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from edge_smmr.arrays import Array
from edge_smmr.console import log
from edge_smmr.data.dataset import Dataset
from edge_smmr.errors import InputError
from edge_smmr.export.parts import DensityParts
from edge_smmr.export.trained import Trained
from edge_smmr.models.dense import DenseMixture, Params, soft_partition
from edge_smmr.models.layers import Architecture, Layer
from edge_smmr.training.descent import Schedule, descend
from edge_smmr.training.examples.batches import Batches
from edge_smmr.training.examples.crowds import CrowdExamples
from edge_smmr.training.footage import first_frame_size, load_footage
from edge_smmr.training.holdout import hold_out, is_trusted, measured_against
from edge_smmr.training.recipes.frame_model import (
    Draw,
    MapReader,
    frame_info,
    probe_frames,
    starting_point,
)
from edge_smmr.training.scores import held_out_number_scores
from edge_smmr.training.settings import Settings
from edge_smmr.training.status.monitor import fit_monitor
from edge_smmr.training.teacher_bias import teacher_bias
from edge_smmr.training.weather.effects import Chances, compression, overlay

ARCHITECTURE = Architecture(
    (Layer(4, 4, 16), Layer(2, 2, 32), Layer(3, 2, 32), Layer(3, 1, 32), Layer(3, 1, 32)),
    experts=4,
    outputs=1,
    split=2,
    gates_each_place=True,
)
PIXELS = 224 * 176
STEPS = 20000
_UNIT = 0.1  # people in a place for an expert's answer of 1
# Taken off every place's answer. Faint doubt over a whole frame would add up to a person.
_FLOOR = 0.08
_DENSEST = 0.15  # people in a place, from which the last expert alone is responsible
_GATE_WEIGHT = 0.1
# A squared error hardly minds a faint answer on a sign or a shadow, so that is charged in full too.
_STRAY_WEIGHT, _NOBODY = 0.6, 1e-3
_RATE = 0.03
# Thin lines and blocks seldom make a box, but they add up in a density.
_CHANCES: Chances = {overlay: 0.45, compression: 0.2}


def train(
    dataset: Dataset, settings: Settings, architecture: Architecture = ARCHITECTURE
) -> Trained:
    rng = np.random.default_rng(settings.seed)
    size = architecture.input_size(first_frame_size(dataset), PIXELS)
    footage = load_footage(dataset, size, settings.roi)
    held, trusted = hold_out(footage.samples, footage.looks), is_trusted(footage.samples)
    draw = Draw(footage, held, settings.start, rng)
    examples = CrowdExamples(footage, architecture.cell, draw, rng)
    if not examples.counts[~held].any():
        raise InputError(
            "Nobody is in the labelled frames' region. Label frames with people in them."
        )
    network = DenseMixture.for_images(architecture, footage.images)
    read_maps = MapReader(network)
    validation = {"samples": int(held.sum()), "against": measured_against(footage.samples, held)}

    def densities(params: Params, images: Array) -> Array:
        return np.maximum(read_maps(params, images)[..., 0] - _FLOOR, 0) * examples.region

    def calibrated(params: Params, seen: Array) -> tuple[float, Array]:
        """The scale that leaves no bias on the `seen` frames, and every frame's count with it."""
        raw = (densities(params, footage.images) * examples.known).sum(axis=(1, 2))
        scale = float(examples.counts[seen].sum() / max(raw[seen].sum(), 1e-6))
        return scale, raw * scale

    def at_checkpoint(params: Params) -> None:
        counts, everywhere = examples.counts, calibrated(params, ~held)[1]
        predicted = everywhere[held]
        if trusted[held].all() and not trusted.all():
            factor, predicted = teacher_bias(footage.samples, counts, everywhere, held, ~trusted)
            if abs(factor - 1) > 0.02:
                log.info(
                    "The checked frames correct the teacher's counts by %+.0f%%", 100 * (factor - 1)
                )
            examples.scale_teacher(factor)
        validation.update(held_out_number_scores(counts, held, predicted))
        draw.admit_all()

    params, schedule = starting_point(network, footage, settings, Schedule(STEPS, _RATE), rng)
    params = descend(
        params,
        partial(_loss, network),
        Batches(examples, schedule, rng, _CHANCES),
        schedule,
        at_checkpoint,
    )
    scale = calibrated(params, np.ones_like(held))[0]
    probes = probe_frames(size, rng)[:2]
    is_located = np.mean([sample.points is not None for sample in footage.samples]) > 0.5
    folded = network.fold(params)

    def count(images: Array) -> Array:
        return densities(params, images).sum(axis=(1, 2)) * scale

    monitor = fit_monitor(footage, folded["layers"][0]["filters"], count, settings)
    parts: DensityParts = {
        "network": folded,
        "scale": scale,
        "floor": _FLOOR,
        "region": examples.region,
        "monitor": monitor,
    }
    info = frame_info(
        "crowd",
        "default",
        footage,
        spread=float(examples.spread * is_located),
        mark_height=examples.mark_height,
        validation=validation,
    )
    expected = densities(params, probes) * scale
    return Trained(
        info,
        "dense_density",
        parts,
        probes,
        {"density": expected, "count": expected.sum(axis=(1, 2))},
    )


def _block_sums(cells: Any, side: int) -> Any:
    n, rows, columns = cells.shape
    cells = jnp.pad(cells, [(0, 0), (0, -rows % side), (0, -columns % side)])
    return cells.reshape(n, -1, side, cells.shape[2] // side, side).sum(axis=(2, 4))


def _loss(network: DenseMixture, params: Params, *batch: Any) -> Any:
    images, densities, masks, weights = batch
    maps, log_gates = network.maps(params, images)
    answers = maps[..., 0] * _UNIT
    # The export cuts negative densities off; the gradient passes as if it did not.
    answers += jax.lax.stop_gradient(jax.nn.relu(answers) - answers)
    errors = (answers - densities) * masks
    levels = [
        errors,
        _block_sums(errors, 4),
        _block_sums(errors, 8),
        errors.sum(axis=(1, 2), keepdims=True),
    ]
    squares = jnp.stack([(level**2).sum(axis=(1, 2)) for level in levels], axis=1)
    # A frame that is compared only coarsely cannot teach the gates where they are.
    is_located = (weights[:, 0] > 0)[:, None, None]
    wanted = soft_partition(jnp.sqrt(densities / _DENSEST), log_gates.shape[-1])
    gating = -((wanted * log_gates).sum(axis=-1) * masks * is_located).sum()
    stray = (jax.nn.relu(answers) * (densities < _NOBODY) * masks * is_located).sum()
    return ((squares * weights).sum() + _STRAY_WEIGHT * stray + _GATE_WEIGHT * gating) / len(images)
