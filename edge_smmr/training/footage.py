"""One scene's labelled frames, in memory at a model's input size."""

from dataclasses import dataclass, replace
from functools import cached_property

import cv2
import numpy as np

from edge_smmr.arrays import Array, Image, Size
from edge_smmr.console import log, progress
from edge_smmr.data.dataset import Dataset, Sample
from edge_smmr.errors import InputError
from edge_smmr.media import same_shape, size_of
from edge_smmr.training.holdout import is_trusted, require_samples

MOST_FRAMES = 4000
_FOREGROUND = 8  # grey levels from the background


@dataclass
class Footage:
    samples: list[Sample]  # with coordinates at the input size
    images: Array  # uint8 [n, H, W, 3]
    frame_size: Size
    roi: Array  # bool [H, W]

    @property
    def size(self) -> Size:
        return size_of(self.images[0])

    @cached_property
    def background(self) -> Image:
        """The median frame, at one brightness: the scene without what passes through it."""
        chosen = self.images[:: max(1, len(self.images) // 80)]
        brightness = chosen.mean(axis=(1, 2, 3), keepdims=True, dtype=np.float32) + 1
        median = np.median(chosen * (np.median(brightness) / brightness), axis=0)
        return median.clip(0, 255).round().astype(np.uint8)

    def matte(self, index: int) -> Array:
        """uint8 [H, W]: how much of each pixel of a frame is not background, from 0 to 255."""
        image, near = self.images[index], np.ones((3, 3))
        # Beyond the background's darkest and brightest nearby, so that its own edges never show.
        darker = cv2.subtract(cv2.erode(self.background, near), image)
        beyond = cv2.max(darker, cv2.subtract(image, cv2.dilate(self.background, near)))
        moving = cv2.blur(cv2.cvtColor(beyond, cv2.COLOR_BGR2GRAY), (5, 5)) > _FOREGROUND
        # An outline's pixel is part background, and differs less than the ones inside it. A faint
        # difference is mostly light or shadow.
        difference = cv2.cvtColor(cv2.absdiff(image, self.background), cv2.COLOR_BGR2GRAY)
        share = cv2.divide(difference, cv2.dilate(difference, near).clip(60), scale=300)
        return share * (moving & self.roi)

    def in_region(self, points: Array) -> Array:
        """bool [n]. A label on the mask's very edge is inside it."""
        return inside(cv2.dilate(self.roi.view(np.uint8), np.ones((5, 5))), points)

    def region(self, cell: int) -> Array:
        """bool [H / cell, W / cell]: the cells that touch the region of interest."""
        height, width = self.roi.shape
        return self.roi.reshape(height // cell, cell, width // cell, cell).max(axis=(1, 3))


def first_frame_size(dataset: Dataset) -> Size:
    require_samples(dataset.samples, "frames")
    return size_of(next(dataset.images())[1])


def load_footage(dataset: Dataset, size: Size, roi: Array | None) -> Footage:
    frame_size = first_frame_size(dataset)
    if roi is not None and not same_shape(size_of(roi), frame_size):
        raise InputError(
            f"The region mask is {roi.shape[1]}x{roi.shape[0]}, another shape than the "
            f"{frame_size[0]}x{frame_size[1]} frames. Paint it over a frame of this footage."
        )
    dataset = replace(dataset, samples=_thin(dataset.samples))
    images = np.empty((len(dataset.samples), size[1], size[0], 3), np.uint8)
    samples = []
    for index, (sample, image) in enumerate(progress(dataset.images(), "Reading", len(images))):
        if not same_shape(size_of(image), frame_size):
            raise InputError(
                f"{sample.name} is {image.shape[1]}x{image.shape[0]}, another shape than the first "
                f"frame, {frame_size[0]}x{frame_size[1]}. A model is for one camera: "
                "train them apart."
            )
        images[index] = _shrink(image, size, index)
        samples.append(_scaled(sample, np.divide(size, size_of(image))))
    mask = np.ones((1, 1), np.float32) if roi is None else roi.astype(np.float32)
    return Footage(
        samples, images, frame_size, cv2.resize(mask, size, interpolation=cv2.INTER_AREA) > 0.25
    )


def _shrink(image: Image, size: Size, index: int) -> Image:
    """Mostly as hosts do. Some frames get another method, or are sampled a fraction of a pixel
    aside, so that the model does not lean on how fine background detail happens to alias."""
    if index % 2:
        scale = np.divide(size, size_of(image))
        aside = np.round(np.random.default_rng(index).uniform(-0.5, 0.5, 2) / scale) * scale
        matrix = np.column_stack([np.diag(scale), scale / 2 - 0.5 + aside])
        return cv2.warpAffine(image, matrix, size, borderMode=cv2.BORDER_REPLICATE)
    return cv2.resize(
        image, size, interpolation=cv2.INTER_AREA if index % 8 == 6 else cv2.INTER_LINEAR
    )


def _thin(samples: list[Sample]) -> list[Sample]:
    if len(samples) <= MOST_FRAMES:
        return samples
    log.info("Using %d evenly spaced frames of the %d", MOST_FRAMES, len(samples))
    keep = np.zeros(len(samples), bool)
    keep[np.linspace(0, len(samples) - 1, MOST_FRAMES).astype(int)] = True
    if (trusted := is_trusted(samples)).sum() < MOST_FRAMES / 4:
        keep |= trusted
    return [sample for sample, kept in zip(samples, keep, strict=True) if kept]


def _scaled(sample: Sample, scale: Array) -> Sample:
    def times(shapes: Array | None) -> Array | None:
        return None if shapes is None else shapes * np.tile(scale, shapes.shape[1] // 2)

    return replace(
        sample,
        points=times(sample.points),
        boxes=times(sample.boxes),
        ignored=times(sample.ignored),
    )


def inside(mask: Array, points: Array) -> Array:
    """bool [n]: which points lie on the mask."""
    x, y = np.clip(points, 0, np.subtract(size_of(mask), 1)).astype(int).T
    return mask[y, x] > 0
