"""What the default crop recipes share: a dense mixture that answers once for a whole crop."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import jax
import numpy as np

from edge_smmr.arrays import Array
from edge_smmr.models.dense import DenseMixture, Params
from edge_smmr.models.layers import Architecture, Network
from edge_smmr.training.descent import Schedule, descend, in_chunks
from edge_smmr.training.examples.crops import Crops, affine_jitter, probe_crops
from edge_smmr.training.settings import Settings
from edge_smmr.training.weather import weather

BATCH = 64
_MOST_EPOCHS = 400


@dataclass(frozen=True)
class CropRecipe:
    architecture: Architecture
    steps: int
    # Both take gate logits [N, K] and the experts' answers [N, K, outputs].
    loss: Callable[[Any, Any, Any], Any]  # and the targets; gives [N]
    answer: Callable[[Any, Any], Any]
    jitter: float = 1.0
    weathering: float = 0.5
    erasing: float = 0.3  # the share of crops with a patch hidden
    recolouring: float = 0.0  # the share with their channels shuffled, where colour means nothing


@dataclass
class FittedCrops:
    network: Network
    held_answers: Array  # from before the held-out crops joined the training
    probes: Array
    probe_answers: Array


def _weathered(images: Array, rng: np.random.Generator, strength: float) -> Array:
    """Four crops at a time, side by side as if in one frame: one by one takes too long."""
    side = images.shape[1]
    mosaics = images.reshape(-1, 2, 2, side, side, 3).swapaxes(2, 3)
    frames = [weather(mosaic.reshape(2 * side, 2 * side, 3), rng, strength) for mosaic in mosaics]
    return np.reshape(frames, mosaics.shape).swapaxes(2, 3).reshape(images.shape)


def fit_crops(
    recipe: CropRecipe,
    crops: Crops,
    targets: Array,
    mirrored_targets: Array | None,
    settings: Settings,
) -> FittedCrops:
    """`mirrored_targets` are those of each crop's mirror image; None means never to mirror."""
    rng = np.random.default_rng(settings.seed)
    network = DenseMixture.for_images(recipe.architecture, crops.images)
    side = crops.images.shape[1]
    pool = np.flatnonzero(~crops.held)
    held_answers = np.empty(0)

    def experts(params: Params, images: Any) -> tuple[Any, Any]:
        logits, answers = network.experts(params, images)
        return logits[:, 0, 0, :, 0], answers[:, 0, 0]

    run = jax.jit(lambda params, images: recipe.answer(*experts(params, images)))

    def answer(params: Params, images: Array) -> Array:
        return in_chunks(run, params, images, BATCH)

    def vary(index: int, mirror: bool) -> Array:
        image = affine_jitter(crops.images[index], rng, mirror, recipe.jitter)
        if rng.random() < recipe.erasing:
            (x, y), (width, height) = (
                rng.integers(0, side, 2),
                rng.integers(side // 8, side // 2, 2),
            )
            image[y : y + height, x : x + width] = rng.integers(0, 256, 3)
        return image[..., rng.permutation(3)] if rng.random() < recipe.recolouring else image

    def next_batch() -> tuple[Array, ...]:
        chosen = rng.choice(pool, BATCH)
        mirrors = rng.random(BATCH) < (0 if mirrored_targets is None else 0.5)
        wanted = targets[chosen]
        if mirrored_targets is not None:
            wanted[mirrors] = mirrored_targets[chosen[mirrors]]
        images = np.stack(
            [vary(index, mirror) for index, mirror in zip(chosen, mirrors, strict=True)]
        )
        return _weathered(images, rng, recipe.weathering), wanted

    def loss(params: Params, images: Any, wanted: Any) -> Any:
        return recipe.loss(*experts(params, images), wanted).mean()

    def at_checkpoint(params: Params) -> None:
        nonlocal pool, held_answers
        held_answers, pool = answer(params, crops.images[crops.held]), np.arange(len(targets))

    steps = min(recipe.steps, max(300, _MOST_EPOCHS * len(targets) // BATCH))
    schedule = Schedule(round(steps * settings.effort), rate=0.01, weight_decay=0.1)
    params = descend(network.initial_params(side, rng), loss, next_batch, schedule, at_checkpoint)
    probes = probe_crops(side)
    return FittedCrops(network.fold(params), held_answers, probes, answer(params, probes))
