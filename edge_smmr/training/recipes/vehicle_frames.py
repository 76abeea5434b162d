"""The vehicle frame model: a dense mixture that gives boxes and classes in one pass."""

from collections import Counter
from dataclasses import replace
from functools import partial
from itertools import compress
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from scipy.special import expit

from edge_smmr.arrays import Array
from edge_smmr.data.dataset import Dataset, Sample
from edge_smmr.errors import InputError
from edge_smmr.export.boxes import BOX, CLASSES, HEAT_OFFSET
from edge_smmr.export.writer import build_graph
from edge_smmr.models.dense import DenseMixture, Params
from edge_smmr.models.layers import Architecture, Layer
from edge_smmr.runtime.session import open_session
from edge_smmr.training.augment import relight
from edge_smmr.training.box_batches import BoxBatches
from edge_smmr.training.descent import Schedule, descend
from edge_smmr.training.footage import Footage, first_frame_size, load_footage
from edge_smmr.training.frame_model import Draw, MapReader, frame_info, probe_frames
from edge_smmr.training.holdout import class_weights, hold_out, measured_against
from edge_smmr.training.scene_health import fit_scene
from edge_smmr.training.scores import Scores, box_scores, match_boxes
from edge_smmr.training.trained import Settings, Trained

LAYERS = (
    *(Layer(4, 4, 16), Layer(2, 2, 16), Layer(3, 2, 32)),
    *(Layer(3, 1, 32), Layer(3, 1, 32, dilation=3), Layer(3, 1, 32)),
)
PIXELS = 320 * 320
STEPS = 20000
_STEPS_A_FRAME, _FEWEST_STEPS = 40, 4000
THRESHOLDS = (0.25, 0.3, 0.35, 0.4, 0.45, 0.5)


def train(dataset: Dataset, settings: Settings) -> Trained:
    rng = np.random.default_rng(settings.seed)
    dataset = replace(dataset, samples=[s for s in dataset.samples if s.boxes is not None])
    names = Counter(name for sample in dataset.samples for name in sample.box_labels)
    if not names:
        raise InputError("The labelled frames have no boxes. Label frames with vehicles in them.")
    classes = sorted(names)
    architecture = Architecture(LAYERS, experts=3, outputs=CLASSES + len(classes), split=2)
    size = architecture.input_size(first_frame_size(dataset), PIXELS)
    footage = load_footage(dataset, size, settings.roi)
    held = hold_out(footage.samples)
    draw = Draw(footage.samples, held, rng)
    batches = BoxBatches(footage, classes, architecture.cell, draw, rng)
    network = DenseMixture.for_images(architecture, footage.images)
    busiest = max(len(sample.box_labels) for sample in footage.samples)
    parts: dict[str, Any] = {
        "region": batches.region,
        "scene": fit_scene(footage.images),
        "most_boxes": min(max(48, round(1.5 * busiest)), 200, batches.region.size),
    }
    validation: Scores = {
        "samples": int(held.sum()),
        "against": measured_against(footage.samples, held),
    }

    def at_checkpoint(params: Params) -> None:
        parts["network"] = network.fold(params, footage.background)
        validation.update(_best_threshold(parts, footage, held, classes))
        draw.admit_all()

    # One rare vehicle fills many frames, so it is lifted less than a rare crop would be.
    loss = partial(_loss, network, np.sqrt(class_weights([names[name] for name in classes])))
    steps = min(STEPS, max(_FEWEST_STEPS, _STEPS_A_FRAME * len(footage.samples)))
    schedule = Schedule(round(steps * settings.effort))
    params = descend(network.initial_params(size[1], rng), loss, batches, schedule, at_checkpoint)
    parts["network"] = network.fold(params, footage.background)
    threshold = validation.pop("threshold")
    info = frame_info(
        "vehicle", "default", footage, classes=classes, threshold=threshold, validation=validation
    )
    probes = probe_frames(footage, rng)
    maps = MapReader(network, footage)(params, probes)
    return Trained(info, "dense_boxes", parts, probes, _best_box(maps, batches.region))


def _best_threshold(
    parts: dict[str, Any], footage: Footage, held: Array, classes: list[str]
) -> Scores:
    """The held-out scores at the threshold with the best F1, and that threshold."""
    session = open_session(build_graph("dense_boxes", parts, footage.images).SerializeToString())
    samples: list[Sample] = [
        s.keeping(footage.in_region(np.asarray(s.points))) for s in compress(footage.samples, held)
    ]
    answers = [
        session.run(["boxes", "scores", "probabilities"], {"image": image[None]})
        for image in footage.images[held]
    ]
    tried = []
    for threshold in THRESHOLDS:
        matchings, named = [], []
        for sample, (boxes, scores, probabilities) in zip(samples, answers, strict=True):
            found = scores >= threshold
            pixels = boxes[found] * np.tile(footage.size, 2)
            matchings.append(match_boxes(pixels, np.asarray(sample.boxes), sample.ignored))
            named.append([classes[best] for best in probabilities[found].argmax(axis=1)])
        scores = box_scores(matchings, named, [sample.box_labels for sample in samples])
        scores.pop("confusion", None)
        tried.append({**scores, "threshold": threshold})
    # Where several do as well, as on an easy scene, stay in the middle.
    return max(tried, key=lambda scores: scores["f1"] - 0.02 * abs(scores["threshold"] - 0.38))


def _best_box(maps: Array, region: Array) -> dict[str, Array]:
    """What the export must say first for each probe, worked out without its graph."""
    heat = maps[..., 0]
    padded = np.pad(heat, [(0, 0), (1, 1), (1, 1)], constant_values=-np.inf)
    around = np.lib.stride_tricks.sliding_window_view(padded, (3, 3), axis=(1, 2)).max(axis=(3, 4))
    peaks = np.where((heat == around) & region, heat, -np.inf)
    return {"scores": expit(peaks.max(axis=(1, 2)) + HEAT_OFFSET)[:, None]}


def _loss(network: DenseMixture, weights: Array, params: Params, *batch: Any) -> Any:
    images, background, light, mask, heat, targets, labels, shares = batch
    maps = network.maps(params, relight(images, light), background)
    logits = maps[..., 0] + HEAT_OFFSET
    chance = jax.nn.sigmoid(logits)
    # A focal loss: easy places say little, and near misses are forgiven.
    on_peak = -((1 - chance) ** 2) * jax.nn.log_sigmoid(logits)
    elsewhere = -((1 - heat) ** 4) * chance**2 * jax.nn.log_sigmoid(-logits)
    finding = jnp.where(heat == 1, on_peak, elsewhere)
    sizes = jnp.maximum(targets[..., 2:], 0.1)
    misplaced = jnp.abs(maps[..., BOX : BOX + 2] - targets[..., :2]) / (sizes + 1) * 2
    missized = jnp.abs(maps[..., BOX + 2 : CLASSES] - jnp.log(sizes))
    one_hot = jax.nn.one_hot(labels, len(weights)) * weights
    naming = -(one_hot * jax.nn.log_softmax(maps[..., CLASSES:])).sum(axis=-1)
    # Small, distant vehicles are many, and matter least to a count.
    importance = jnp.clip(jnp.sqrt(sizes.prod(axis=-1)) / 2, 0.5, 2)
    describing = shares * importance * (2 * (misplaced + missized).sum(axis=-1) + naming)
    return ((finding * jnp.where(heat == 1, importance, 1) + describing) * mask).sum() / len(images)
