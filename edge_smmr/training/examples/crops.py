"""Labelled crops, in memory at a model's input size, and ways to vary them."""

from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np

from edge_smmr.arrays import Array
from edge_smmr.console import log, progress
from edge_smmr.data.dataset import Dataset, Sample
from edge_smmr.errors import InputError
from edge_smmr.geometry import crop
from edge_smmr.runtime.metadata import ModelInfo
from edge_smmr.training.holdout import hold_out, label_origin, measured_against, require_samples
from edge_smmr.training.settings import Settings

MOST_CROPS = 60_000


@dataclass
class Crops:
    samples: list[Sample]
    images: Array  # uint8 [n, side, side, 3]
    held: Array  # bool [n]

    @property
    def values(self) -> Array:
        return np.array([sample.value for sample in self.samples], float)

    def info(self, task: str, recipe: str, scores: dict[str, Any], **more: Any) -> ModelInfo:
        against = measured_against(self.samples, self.held)
        validation = {"samples": int(self.held.sum()), "against": against, **scores}
        size, origin = list(self.images.shape[1:3]), label_origin(self.samples)
        return ModelInfo(task, "crop", recipe, size, labels=origin, validation=validation, **more)


def load_crops(dataset: Dataset, side: int, settings: Settings, most: int = MOST_CROPS) -> Crops:
    """The data set's pictures or, where it has boxes, what is in each box."""
    if settings.roi is not None:
        raise InputError(
            "--roi is for frame models, and this recipe makes a crop model. Leave it out."
        )
    total = sum(1 if sample.boxes is None else len(sample.boxes) for sample in dataset.samples)
    keep = np.zeros(total, bool)
    keep[np.linspace(0, total - 1, min(total, most)).astype(int)] = True
    if total > most:
        log.info("Using %d evenly spaced crops of the %d", most, total)
    wanted = iter(keep)
    samples, images = [], []
    for sample, image in progress(dataset.images(), "Reading", len(dataset.samples)):
        pieces = [(sample, image)]
        if sample.boxes is not None:
            pieces = [
                (
                    Sample(sample.path, sample.frame, label=name, origin=sample.origin),
                    crop(image, box),
                )
                for name, box in zip(sample.object_labels, sample.boxes, strict=True)
            ]
        for piece, picture in pieces:
            if next(wanted):
                samples.append(piece)
                images.append(cv2.resize(picture, (side, side)))
    require_samples(samples, "crops")
    return Crops(samples, np.stack(images), hold_out(samples))


def affine_jitter(
    image: Array, rng: np.random.Generator, mirror: bool, strength: float = 1.0
) -> Array:
    """The crop as a slightly different box would have cut it."""
    side = len(image)
    zoom = np.exp(rng.uniform(-0.1, 0.1) * strength + rng.uniform(-0.06, 0.06, 2) * strength)
    matrix = np.diag(zoom * (-1 if mirror else 1, 1)) + rng.uniform(
        -0.08, 0.08
    ) * strength * np.array([[0, 1], [-1, 0]])
    middle = np.full(2, (side - 1) / 2)
    shift = middle - matrix @ middle + rng.uniform(-0.06, 0.06, 2) * side * strength
    return cv2.warpAffine(
        image, np.column_stack([matrix, shift]), (side, side), borderMode=cv2.BORDER_REPLICATE
    )


def probe_crops(side: int) -> Array:
    """Made-up pictures to check an export on. No real one is stored."""
    rng = np.random.default_rng(0)
    blots = [cv2.resize(rng.uniform(20, 220, (n, n, 3)), (side, side)) for n in (4, 8, 16)]
    return (np.array(blots) + rng.uniform(0, 24, (3, side, side, 3))).astype(np.uint8)
