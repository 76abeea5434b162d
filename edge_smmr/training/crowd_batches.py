"""Training batches for the crowd model: varied frames, and the density that each should give."""

from dataclasses import dataclass

import cv2
import numpy as np

from edge_smmr.arrays import Array
from edge_smmr.density import unit_bumps
from edge_smmr.features.perspective import estimate_perspective
from edge_smmr.training.augment import View, box_mask, random_light
from edge_smmr.training.footage import Footage, inside
from edge_smmr.training.frame_model import Draw
from edge_smmr.training.holdout import is_trusted

SPREAD = 1.2  # cells
BATCH = 8
_PASTE_SHARE = 0.25
_FOREGROUND = 14  # grey levels from the background
_GUESSED_POINTS = 150
# The loss's weights on errors in cells, in blocks of 4x4 and of 8x8 cells, and in the frame.
_LOCATED = (10.0, 1.0, 0.05, 0.02)
_COUNTED = (1.0, 0.1, 0.0, 0.3)
# A person may mark heads where the teacher marks middles. So of the two, the one with fewer frames
# is compared only coarsely.
_ROUGHLY_LOCATED = (0.0, 0.0, 0.5, 0.03)


@dataclass
class People:
    """Where a frame's people are. Each point stands for `masses` of them."""

    points: Array
    masses: Array

    def where(self, keep: Array) -> "People":
        return People(self.points[keep], self.masses[keep])


class CrowdBatches:
    def __init__(self, footage: Footage, cell: int, draw: Draw, rng: np.random.Generator) -> None:
        self.footage, self.cell, self.draw, self.rng = footage, cell, draw, rng
        # One cell wider than the mask, since a person at its edge spreads beyond it.
        self.region = cv2.dilate(footage.region(cell).view(np.uint8), np.ones((3, 3))) > 0
        self._moving = [
            (footage.difference(i) > _FOREGROUND) & footage.roi for i in range(len(footage.images))
        ]
        self.people = self._locate()
        trusted = is_trusted(footage.samples)
        weights = np.where((trusted == (trusted.mean() > 0.5))[:, None], _LOCATED, _ROUGHLY_LOCATED)
        weights[[sample.points is None for sample in footage.samples]] = _COUNTED
        self._loss_weights = weights.astype(np.float32)

    @property
    def counts(self) -> Array:
        return np.array([people.masses.sum() for people in self.people])

    def scale_teacher(self, factor: float) -> None:
        for people, trusted in zip(self.people, is_trusted(self.footage.samples), strict=True):
            people.masses *= 1 if trusted else factor

    def __call__(self) -> tuple[Array, ...]:
        """images, background, light, densities, masks of the cells that count, loss weights."""
        view = View.random(self.footage.size, self.rng)
        chosen = [self.draw() for _ in range(BATCH)]
        examples = [self._example(index, view.swayed(self.rng)) for index in chosen]
        images, densities, masks = map(np.stack, zip(*examples, strict=True))
        background, light = view.picture(self.footage.background), random_light(self.rng, BATCH)
        return images, background, light, densities, masks, self._loss_weights[chosen]

    def _example(self, index: int, view: View) -> tuple[Array, Array, Array]:
        image, people = self.footage.images[index], self.people[index]
        if self.rng.random() < _PASTE_SHARE:
            image, people = self._paste(image, people, self.draw())
        people = People(view.points(people.points), people.masses)
        people = people.where(view.shows(people.points))
        rows, columns = self.region.shape
        across = unit_bumps(people.points[:, 0] / self.cell, columns, SPREAD)
        down = unit_bumps(people.points[:, 1] / self.cell, rows, SPREAD)
        ignored = box_mask(self.footage.samples[index].ignored, self.footage.size, self.cell)
        mask = view.picture((self.region & ~ignored).view(np.uint8), self.cell)
        return view.picture(image), ((down.T * people.masses) @ across).astype(np.float32), mask

    def _paste(self, image: Array, people: People, other: int) -> tuple[Array, People]:
        """Add another frame's people, moved sideways so that their size still fits.

        Without this, the model undercounts bigger crowds than it saw, and people in new places.
        """
        if self.footage.samples[other].ignored is not None:
            return image, people
        width = self.footage.size[0]
        move = View(
            self.footage.size, np.ones(2), np.array([self.rng.integers(-width // 2, width // 2), 0])
        )
        mask: Array = move.picture(self._moving[other].view(np.uint8)) * self.footage.roi
        offset = int(move.shift[0])
        mask[:, : max(offset, 0)] = mask[:, width + min(offset, 0) :] = 0
        added = People(move.points(self.people[other].points), self.people[other].masses)
        added = added.where(
            move.shows(added.points) & inside(cv2.dilate(mask, np.ones((3, 3))), added.points)
        )
        image = cv2.copyTo(move.picture(self.footage.images[other]), mask, image.copy())
        return image, People(
            np.vstack([people.points, added.points]), np.hstack([people.masses, added.masses])
        )

    def _locate(self) -> list[People]:
        samples = self.footage.samples
        row_weights = np.ones(0)
        if any(sample.points is None for sample in samples):
            areas = np.array([moving.sum(axis=1) for moving in self._moving])
            row_weights = estimate_perspective(
                areas, np.array([sample.count for sample in samples])
            )
        located = []
        for sample, moving in zip(samples, self._moving, strict=True):
            if sample.points is None:
                located.append(self._guess(sample.count or 0, moving, row_weights))
            else:
                people = People(sample.points, np.ones(len(sample.points)))
                located.append(people.where(self.footage.in_region(sample.points)))
        return located

    def _guess(self, count: float, moving: Array, row_weights: Array) -> People:
        """With only a count, share it among the pixels that differ from the background."""
        y, x = np.nonzero(moving if moving.any() else self.footage.roi)
        total = np.cumsum(row_weights[y])
        picked = np.searchsorted(
            total, (np.arange(_GUESSED_POINTS) + 0.5) * total[-1] / _GUESSED_POINTS
        )
        points = np.column_stack([x[picked], y[picked]]) + 0.5
        return People(points, np.full(_GUESSED_POINTS, count / _GUESSED_POINTS))
