"""Labelled frames, in memory at a model's input size."""

import zlib
from dataclasses import dataclass, replace
from functools import cached_property

import cv2
import numpy as np

from edge_smmr.arrays import Array, Image, Size
from edge_smmr.console import log, progress
from edge_smmr.data.dataset import Dataset, Sample
from edge_smmr.errors import InputError
from edge_smmr.images import resize, same_shape, size_of
from edge_smmr.training.holdout import is_trusted, require_samples
from edge_smmr.training.looks import group_looks

MOST_FRAMES = 4000
_FOREGROUND = 8  # grey levels from the background
_DETAIL_BYTES = 400e6


@dataclass
class Footage:
    samples: list[Sample]  # with coordinates at the input size
    images: Array  # uint8 [n, H, W, 3]
    # The same frames, up to twice as large. Picking pixels from them zooms and shifts a frame
    # without blurring it.
    detailed: Array
    frame_sizes: list[Size]  # one for each aspect ratio in the footage
    roi: Array  # bool [H, W]

    @property
    def size(self) -> Size:
        return size_of(self.images[0])

    @cached_property
    def looks(self) -> Array:
        return group_looks(self.images)

    @cached_property
    def _backgrounds(self) -> list[Image]:
        return [_median(self.images, self.looks == look) for look in range(self.looks.max() + 1)]

    def background(self, index: int) -> Image:
        """A frame's scene without what passes through it, at the frame's brightness."""
        return cv2.convertScaleAbs(self._backgrounds[self.looks[index]], alpha=self._gains[index])

    @cached_property
    def _gains(self) -> list[float]:
        return [
            float(np.median((image[::8, ::8] + 1.0) / (self._backgrounds[look][::8, ::8] + 1.0)))
            for image, look in zip(self.images, self.looks, strict=True)
        ]

    def matte(self, index: int) -> Array:
        """uint8 [H, W]: how much of each pixel of a frame is not background, from 0 to 255."""
        image, background, near = self.images[index], self.background(index), np.ones((3, 3))
        # Beyond the background's darkest and brightest nearby, so that its own edges never show.
        darker = cv2.subtract(cv2.erode(background, near), image)
        beyond = cv2.max(darker, cv2.subtract(image, cv2.dilate(background, near)))
        moving = cv2.blur(cv2.cvtColor(beyond, cv2.COLOR_BGR2GRAY), (5, 5)) > _FOREGROUND
        # An outline's pixel is part background, and differs less than the ones inside it. A faint
        # difference is mostly light or shadow.
        difference = cv2.cvtColor(cv2.absdiff(image, background), cv2.COLOR_BGR2GRAY)
        share = cv2.divide(difference, cv2.dilate(difference, near).clip(60), scale=300)
        return share * (moving & self.roi)

    def in_region(self, points: Array) -> Array:
        """bool [n]. A label on the mask's very edge is inside it."""
        return inside(self._widened_roi, points)

    @cached_property
    def _widened_roi(self) -> Array:
        return cv2.dilate(self.roi.view(np.uint8), np.ones((5, 5)))

    def region(self, cell: int) -> Array:
        """bool [H / cell, W / cell]: the cells that touch the region of interest."""
        height, width = self.roi.shape
        return self.roi.reshape(height // cell, cell, width // cell, cell).max(axis=(1, 3))


def first_frame_size(dataset: Dataset) -> Size:
    require_samples(dataset.samples, "frames")
    return size_of(next(dataset.images())[1])


def load_footage(dataset: Dataset, size: Size, roi: Array | None, detail: float = 2) -> Footage:
    """`detail` is how much larger than `size` the frames are also kept, memory allowing."""
    frame_sizes = [first_frame_size(dataset)]
    dataset = replace(dataset, samples=_thin(dataset.samples))
    images = np.empty((len(dataset.samples), size[1], size[0], 3), np.uint8)
    detail = min(detail, (_DETAIL_BYTES / images.size) ** 0.5)
    larger = (round(size[0] * detail), round(size[1] * detail))
    detailed = np.empty((len(images), *larger[::-1], 3), np.uint8) if detail > 1.2 else images
    samples = []
    for index, (sample, image) in enumerate(progress(dataset.images(), "Reading", len(images))):
        if roi is not None and not same_shape(size_of(roi), size_of(image)):
            raise InputError(
                f"The region mask is {roi.shape[1]}x{roi.shape[0]}, another shape than "
                f"{sample.name}, {image.shape[1]}x{image.shape[0]}. Paint it over a frame of this "
                "footage; a mask is for one camera."
            )
        if not any(same_shape(size_of(image), known) for known in frame_sizes):
            frame_sizes.append(size_of(image))
        images[index] = resize(image, size)
        if detailed is not images:
            detailed[index] = resize(image, larger)
        samples.append(_scaled(sample, np.divide(size, size_of(image))))
    mask = np.ones((1, 1), np.float32) if roi is None else roi.astype(np.float32)
    region = cv2.resize(mask, size, interpolation=cv2.INTER_AREA) > 0.25
    return Footage(samples, images, detailed, frame_sizes, region)


def _median(images: Array, members: Array) -> Image:
    """The median of some frames, at one brightness."""
    indices = np.flatnonzero(members)
    chosen = images[indices[:: max(1, len(indices) // 50)]]
    brightness = chosen.mean(axis=(1, 2, 3), keepdims=True, dtype=np.float32) + 1
    median = np.median(chosen * (np.median(brightness) / brightness), axis=0)
    return median.clip(0, 255).round().astype(np.uint8)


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


def checksum(image: Image) -> int:
    """Identifies a frame at the input size, and says nothing of what it shows."""
    return zlib.crc32(image.tobytes())


def inside(mask: Array, points: Array) -> Array:
    """bool [n]: which points lie on the mask."""
    x, y = np.clip(points, 0, np.subtract(size_of(mask), 1)).astype(int).T
    return mask[y, x] > 0
