"""The box model: a dense mixture that finds and names vehicles, or people, in one pass."""

from collections import Counter
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from itertools import compress
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import optax
from onnxruntime import InferenceSession
from scipy.special import expit, softmax

from edge_smmr.arrays import Array, Image
from edge_smmr.data.dataset import Dataset, Sample
from edge_smmr.errors import InputError
from edge_smmr.export.boxes import BOX, CLASSES, HEAT_OFFSET, NOVEL
from edge_smmr.export.parts import BoxParts
from edge_smmr.export.trained import Trained
from edge_smmr.export.writer import build_graph
from edge_smmr.models.dense import DenseMixture, Params, soft_partition
from edge_smmr.models.layers import Architecture, Layer
from edge_smmr.runtime.session import open_session
from edge_smmr.training.descent import Schedule, descend
from edge_smmr.training.examples.batches import Batches
from edge_smmr.training.examples.boxes import BoxExamples
from edge_smmr.training.footage import Footage, first_frame_size, load_footage
from edge_smmr.training.holdout import class_weights, hold_out, measured_against
from edge_smmr.training.recipes.frame_model import (
    Draw,
    MapReader,
    frame_info,
    probe_frames,
    starting_point,
)
from edge_smmr.training.scores import Scores, box_scores, match_boxes
from edge_smmr.training.settings import Settings
from edge_smmr.training.status.monitor import fit_monitor
from edge_smmr.training.thin_classes import thin_classes

LAYERS = (
    *(Layer(4, 4, 16), Layer(2, 2, 32), Layer(3, 2, 32)),
    *(Layer(3, 1, 32), Layer(3, 1, 32, dilation=3), Layer(3, 1, 32)),
)
PIXELS = 320 * 320
STEPS = 15000
_STEPS_A_FRAME, _FEWEST_STEPS = 30, 10000  # even a few frames have all the weather to learn
# The experts besides the empty one share objects out by size, between these sides in places.
_SMALL, _LARGE = 1.6, 6.0
_OVERLAP = 0.35  # IoU. Neighbouring places give loose copies of a small object's box
THRESHOLDS = (0.25, 0.3, 0.35, 0.4, 0.45, 0.5, 0.55)
# Counts are about unbiased at the usual threshold. A few held-out frames say little, so it moves
# only for this much F1 for each unit.
_USUAL, _PULL = 0.35, 0.5
_BIAS_COST = 0.25  # in F1, for a total count that is off by all of itself
# Unseen nights add false boxes, so scores fall by this share in a novel frame. Any more would lose
# distant objects at dusk.
_NOVELTY_DISCOUNT = 0.2
_TOLERATED_SHARE = 0.25  # of the objects, that conditions may hide or invent; F1 is then about 0.75

_COMMON = 0.4  # the share of the frames, from which a class is not rare

# Gives boxes, scores and probabilities, as the graph does.
Detector = Callable[[Image], list[Array]]


def train(dataset: Dataset, settings: Settings, task: str = "vehicle") -> Trained:
    """A missed bus is still some vehicle to the model, but a bicycle is like nothing else on a
    street. So there, rare classes are drawn, pasted and weighed more."""
    lifts_rare = task == "street"
    rng = np.random.default_rng(settings.seed)
    dataset = replace(dataset, samples=[s for s in dataset.samples if s.boxes is not None])
    names = Counter(name for sample in dataset.samples for name in sample.object_labels)
    if not names:
        raise InputError("The labelled frames have no boxes. Label frames with objects in them.")
    classes = settings.start.info.classes if settings.start else sorted(names)
    architecture = Architecture(LAYERS, experts=3, outputs=CLASSES + len(classes), split=2)
    size = architecture.input_size(first_frame_size(dataset), PIXELS)
    footage = load_footage(dataset, size, settings.roi)
    held = hold_out(footage.samples, footage.looks)
    repeats = _repeat_factors(footage.samples) if lifts_rare else 1
    draw = Draw(footage, held, settings.start, rng, repeats)
    examples = BoxExamples(footage, classes, architecture.cell, draw, rng, lifts_rare)
    network = DenseMixture.for_images(architecture, footage.images)
    busiest = max(len(sample.object_labels) for sample in footage.samples)
    steps = min(STEPS, max(_FEWEST_STEPS, _STEPS_A_FRAME * len(footage.samples)))
    params, schedule = starting_point(network, footage, settings, Schedule(steps), rng)
    if schedule.begun:
        examples.settle()
    parts: BoxParts = {
        "network": network.fold(params),
        "region": examples.region,
        "novelty_discount": 0.0,  # until there is a monitor to give the novelty
        "overlap": _OVERLAP,
        "peaks_only": False,
        "most_boxes": min(max(48, round(1.5 * busiest)), 200, examples.region.size),
    }
    validation: Scores = {
        "samples": int(held.sum()),
        "against": measured_against(footage.samples, held),
    }

    def detector(params: Params) -> Detector:
        parts["network"] = network.fold(params)
        return _detector(parts, footage)

    def at_checkpoint(params: Params) -> None:
        validation.update(_best_threshold(detector(params), footage, held, classes))
        draw.admit_all()
        examples.settle()

    # One rare vehicle fills many frames, so it is lifted less than a rare crop would be.
    weights = np.sqrt(class_weights([names[name] for name in classes]))
    loss = partial(_loss, network, weights, weights**2 * lifts_rare)
    params = descend(params, loss, Batches(examples, schedule, rng), schedule, at_checkpoint)
    detect, threshold = detector(params), validation.pop("threshold")

    def count(images: Array) -> Array:
        strictest = threshold / (1 - _NOVELTY_DISCOUNT)
        return np.array([np.sum(detect(image)[1] >= strictest) for image in images])

    filters = parts["network"]["layers"][0]["filters"]
    parts["monitor"] = fit_monitor(footage, filters, count, settings, _TOLERATED_SHARE)
    parts["novelty_discount"] = _NOVELTY_DISCOUNT
    if thin := thin_classes(footage.samples):
        validation["thin_classes"] = thin
    info = frame_info(
        task, "default", footage, classes=classes, threshold=threshold, validation=validation
    )
    probes = probe_frames(size, rng)
    expected = _best_boxes(MapReader(network)(params, probes), examples.region)
    (novelty,) = _session(parts, footage).run(["novelty"], {"image": probes})
    expected["scores"] *= np.interp(novelty, NOVEL, (1, 1 - _NOVELTY_DISCOUNT))[:, None]
    # Where the empty expert answers, wrong weights of the others would not show.
    surest = np.argsort(-expected["scores"][:, 0])[:2]
    expected = {name: values[surest] for name, values in expected.items()}
    return Trained(info, "dense_boxes", parts, probes[surest], expected)


def _repeat_factors(samples: list[Sample]) -> Array:
    """Repeat factor sampling (Gupta, Dollár and Girshick, 2019), by each frame's rarest class."""
    frames = Counter(name for sample in samples for name in set(sample.object_labels))
    rarest = [min(map(frames.__getitem__, s.object_labels), default=len(samples)) for s in samples]
    return np.sqrt(_COMMON * len(samples) / np.array(rarest)).round().clip(1).astype(int)


def _session(parts: BoxParts, footage: Footage) -> InferenceSession:
    return open_session(build_graph("dense_boxes", parts, footage.images).SerializeToString())


def _detector(parts: BoxParts, footage: Footage) -> Detector:
    session = _session(parts, footage)
    return lambda image: session.run(["boxes", "scores", "probabilities"], {"image": image[None]})


def _best_threshold(detect: Detector, footage: Footage, held: Array, classes: list[str]) -> Scores:
    """The held-out scores at the best threshold, and that threshold."""
    samples: list[Sample] = [
        s.keeping(footage.in_region(np.asarray(s.points))) for s in compress(footage.samples, held)
    ]
    answers = [detect(image) for image in footage.images[held]]
    tried, total = [], max(1, sum(len(sample.object_labels) for sample in samples))
    for threshold in THRESHOLDS:
        matchings, named = [], []
        for sample, (boxes, scores, probabilities) in zip(samples, answers, strict=True):
            found = scores >= threshold
            pixels = boxes[found] * np.tile(footage.size, 2)
            matchings.append(match_boxes(pixels, np.asarray(sample.boxes), sample.ignored))
            named.append([classes[best] for best in probabilities[found].argmax(axis=1)])
        result = box_scores(matchings, named, [sample.object_labels for sample in samples])
        result.pop("confusion", None)
        bias = abs(sum(map(len, named)) / total - 1)
        merit = result["f1"] - _BIAS_COST * bias - _PULL * abs(threshold - _USUAL)
        tried.append((merit, {**result, "threshold": threshold}))
    return max(tried, key=lambda pair: pair[0])[1]


def _best_boxes(maps: Array, region: Array) -> dict[str, Array]:
    """What the export must say first for each probe, worked out without its graph."""
    heat = maps[..., 0]
    padded = np.pad(heat, [(0, 0), (1, 1), (1, 1)], constant_values=-np.inf)
    around = np.lib.stride_tricks.sliding_window_view(padded, (3, 3), axis=(1, 2)).max(axis=(3, 4))
    peaks = np.where((heat == around) & region, heat, -np.inf).reshape(len(maps), -1)
    row, column = np.divmod(peaks.argmax(axis=1), region.shape[1])
    best = maps[np.arange(len(maps)), row, column]
    middles = np.column_stack([column, row]) + 0.5 + best[:, BOX : BOX + 2]
    halves = np.exp(best[:, BOX + 2 : CLASSES]) / 2
    low, high = (np.clip((middles + h) / region.shape[::-1], 0, 1) for h in (-halves, halves))
    return {
        "scores": expit(peaks.max(axis=1) + HEAT_OFFSET)[:, None],
        "boxes": np.hstack([low, high - low])[:, None],
        "probabilities": softmax(best[:, CLASSES:], axis=1)[:, None],
    }


def _iou(described: Any, targets: Any) -> Any:
    """Of each place's box, (dx, dy, log width, log height), with its target, (dx, dy, w, h)."""
    sizes = jnp.exp(jnp.minimum(described[..., 2:], 5))
    low = jnp.maximum(described[..., :2] - sizes / 2, targets[..., :2] - targets[..., 2:] / 2)
    high = jnp.minimum(described[..., :2] + sizes / 2, targets[..., :2] + targets[..., 2:] / 2)
    shared = jax.nn.relu(high - low).prod(axis=-1)
    return shared / (sizes.prod(axis=-1) + targets[..., 2:].prod(axis=-1) - shared)


def _loss(network: DenseMixture, weights: Array, least: Array, params: Params, *batch: Any) -> Any:
    """By class: `weights` for naming an object, and the `least` that finding it weighs."""
    images, mask, heat, targets, labels, shares = batch
    maps, log_gates = network.maps(params, images)
    offsets, sizes = targets[..., :2], jnp.maximum(targets[..., 2:], 0.1)
    iou = _iou(maps[..., BOX:CLASSES], jnp.concatenate([offsets, sizes], axis=-1))
    # A quality focal loss: a score also says how well its box fits, and easy places say little.
    logits = maps[..., 0] + HEAT_OFFSET
    wanted = jax.lax.stop_gradient(jnp.clip(1.25 * iou, 0.1, 1)) * heat
    finding = 2 * (jax.nn.sigmoid(logits) - wanted) ** 2
    finding *= optax.sigmoid_binary_cross_entropy(logits, wanted)
    misplaced = jnp.abs(maps[..., BOX : BOX + 2] - offsets) / (sizes + 1) * 2
    missized = jnp.abs(maps[..., BOX + 2 : CLASSES] - jnp.log(sizes))
    fitting = 4 * (1 - iou) + 0.5 * (misplaced + missized).sum(axis=-1)
    one_hot = jax.nn.one_hot(labels, len(weights)) * weights
    naming = -(one_hot * jax.nn.log_softmax(maps[..., CLASSES:])).sum(axis=-1)
    side = jnp.sqrt(sizes.prod(axis=-1))
    owners = soft_partition(
        jnp.log(side / _SMALL) / np.log(_LARGE / _SMALL), log_gates.shape[-1] - 1
    )
    gating = -(owners * log_gates[..., 1:]).sum(axis=-1)
    # Small, distant objects are many, and matter least to a count.
    importance = jnp.maximum(jnp.clip(side / 2, 0.5, 2), jnp.asarray(least)[labels])
    describing = shares * (importance * (fitting + naming) + gating)
    return ((finding * jnp.where(heat == 1, importance, 1) + describing) * mask).sum() / len(images)
