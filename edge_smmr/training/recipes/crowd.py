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
from edge_smmr.models.dense import DenseMixture, Params
from edge_smmr.models.layers import Architecture, Layer
from edge_smmr.training.augment import relight
from edge_smmr.training.crowd_batches import CrowdBatches
from edge_smmr.training.descent import Schedule, descend
from edge_smmr.training.footage import first_frame_size, load_footage
from edge_smmr.training.frame_model import Draw, MapReader, frame_info, probe_frames
from edge_smmr.training.holdout import hold_out, is_trusted, measured_against
from edge_smmr.training.scene_health import fit_scene
from edge_smmr.training.scores import held_out_number_scores
from edge_smmr.training.trained import Settings, Trained

ARCHITECTURE = Architecture(
    (Layer(4, 4, 16), Layer(2, 2, 16), Layer(3, 1, 16), Layer(3, 2, 32), Layer(3, 1, 32)),
    experts=4,
    outputs=1,
    split=2,
)
PIXELS = 224 * 176
STEPS = 11000
_UNIT = 0.1  # people in a cell for an expert's answer of 1


def train(
    dataset: Dataset, settings: Settings, architecture: Architecture = ARCHITECTURE
) -> Trained:
    rng = np.random.default_rng(settings.seed)
    size = architecture.input_size(first_frame_size(dataset), PIXELS)
    footage = load_footage(dataset, size, settings.roi)
    held, trusted = hold_out(footage.samples), is_trusted(footage.samples)
    draw = Draw(footage.samples, held, rng)
    batches = CrowdBatches(footage, architecture.cell, draw, rng)
    if not batches.counts[~held].any():
        raise InputError(
            "Nobody is in the labelled frames' region. Label frames with people in them."
        )
    network = DenseMixture.for_images(architecture, footage.images)
    read_maps = MapReader(network, footage)
    validation = {"samples": int(held.sum()), "against": measured_against(footage.samples, held)}

    def densities(params: Params, images: Array) -> Array:
        return np.maximum(read_maps(params, images)[..., 0], 0) * batches.region

    def calibrated(params: Params, seen: Array) -> tuple[float, Array]:
        """The scale that leaves no bias on the `seen` frames, and every frame's count with it."""
        raw = densities(params, footage.images).sum(axis=(1, 2))
        scale = float(batches.counts[seen].sum() / max(raw[seen].sum(), 1e-6))
        return scale, raw * scale

    def at_checkpoint(params: Params) -> None:
        counts, predicted = batches.counts, calibrated(params, ~held)[1][held]
        if trusted[held].all() and not trusted.all():
            factor, predicted = _teacher_bias(counts[held], predicted)
            log.info(
                "The checked frames put the teacher's counts right by a factor of %.2f", factor
            )
            batches.scale_teacher(factor)
        validation.update(held_out_number_scores(counts, held, predicted))
        draw.admit_all()

    schedule = Schedule(round(STEPS * settings.effort))
    params = network.initial_params(size[1], rng)
    params = descend(params, partial(_loss, network), batches, schedule, at_checkpoint)
    scale = calibrated(params, np.ones_like(held))[0]
    probes = probe_frames(footage, rng)
    is_located = np.mean([sample.points is not None for sample in footage.samples]) > 0.5
    parts = {
        "network": network.fold(params, footage.background),
        "scale": scale,
        "region": batches.region,
        "scene": fit_scene(footage.images),
    }
    info = frame_info(
        "crowd",
        "default",
        footage,
        spread=float(batches.spread * is_located),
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


def _teacher_bias(truth: Array, predicted: Array) -> tuple[float, Array]:
    """The factor that the checked frames call for, and each one's count with the others' factor.

    It is drawn toward 1 by as much as the frames disagree about it.
    """

    def factor(truth: Array, predicted: Array) -> float:
        ratio = (truth.sum() + 1) / (predicted.sum() + 1)
        variance = (
            np.var(truth - ratio * predicted, ddof=1) * len(truth) / (predicted.sum() + 1) ** 2
        )
        return float(1 + (ratio - 1) * 0.1**2 / (0.1**2 + variance))

    others = [factor(np.delete(truth, i), np.delete(predicted, i)) for i in range(len(truth))]
    return factor(truth, predicted), predicted * others


def _block_sums(cells: Any, side: int) -> Any:
    n, rows, columns = cells.shape
    cells = jnp.pad(cells, [(0, 0), (0, -rows % side), (0, -columns % side)])
    return cells.reshape(n, -1, side, cells.shape[2] // side, side).sum(axis=(2, 4))


def _loss(network: DenseMixture, params: Params, *batch: Any) -> Any:
    images, background, light, densities, masks, weights = batch
    answers = network.maps(params, relight(images, light), background)[..., 0] * _UNIT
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
    return (squares * weights).sum() / len(images)
