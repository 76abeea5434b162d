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

_SPREAD = (
    0.046  # a person's deviation in the density, over the side of a square of the frame's area
)
BATCH = 8
_PASTE_SHARE = 0.4
_UP_OR_DOWN = 0.6  # the share of pastes that leave their rows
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
        self._mattes = [footage.matte(index) for index in range(len(footage.images))]
        self.spread = round(_SPREAD * self.region.size**0.5, 2)  # in cells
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
        across = unit_bumps(people.points[:, 0] / self.cell, columns, self.spread)
        down = unit_bumps(people.points[:, 1] / self.cell, rows, self.spread)
        ignored = box_mask(self.footage.samples[index].ignored, self.footage.size, self.cell)
        mask = view.picture((self.region & ~ignored).view(np.uint8), self.cell)
        return view.picture(image), ((down.T * people.masses) @ across).astype(np.float32), mask

    def _paste(self, image: Array, people: People, other: int) -> tuple[Array, People]:
        """Add another frame's people, somewhere else.

        Without this, the model undercounts bigger crowds than it saw, and people in new places.
        """
        if self.footage.samples[other].ignored is not None:
            return image, people
        move = self._somewhere_else()
        matte = move.picture(self._mattes[other], border=cv2.BORDER_CONSTANT)
        added = People(move.points(self.people[other].points), self.people[other].masses)
        added = added.where(
            move.shows(added.points) & inside(cv2.dilate(matte, np.ones((3, 3))), added.points)
        )
        added = added.where(self.footage.in_region(added.points))  # the rest show, but count 0
        covered = np.flatnonzero(matte)
        theirs, behind, ours = (
            picture.reshape(-1, 3).take(covered, axis=0).astype(np.float32)
            for picture in (
                *map(move.picture, (self.footage.images[other], self.footage.background)),
                image,
            )
        )
        # Take their old background out, or its halo would give pasted people away. New colours
        # keep the model from learning a few people's clothes by heart.
        through = 1 - matte.ravel()[covered, None] / np.float32(255)
        people_only = (theirs - through * behind)[:, self.rng.permutation(3)] * np.exp(
            self.rng.uniform(-0.4, 0.4)
        )
        image = image.copy()
        image.reshape(-1, 3)[covered] = (people_only + through * ours).clip(0, 255)
        return image, People(
            np.vstack([people.points, added.points]), np.hstack([people.masses, added.masses])
        )

    def _somewhere_else(self) -> View:
        """Sideways, and often up or down too; lower in the picture, people look larger."""
        size = np.array(self.footage.size)
        offset = self.rng.uniform(-0.5, 0.5, 2) * (1, self.rng.random() < _UP_OR_DOWN)
        zoom = np.exp(offset[1] * self.rng.uniform(0, 2)) * np.array([self.rng.choice([-1, 1]), 1])
        return View(self.footage.size, zoom, np.round(size * (offset + (1 - zoom) / 2)))

    def _locate(self) -> list[People]:
        samples = self.footage.samples
        row_weights = np.ones(0)
        if any(sample.points is None for sample in samples):
            areas = np.array([(matte > 127).sum(axis=1) for matte in self._mattes])
            row_weights = estimate_perspective(
                areas, np.array([sample.count for sample in samples])
            )
        located = []
        for sample, matte in zip(samples, self._mattes, strict=True):
            if sample.points is None:
                located.append(self._guess(sample.count or 0, matte > 127, row_weights))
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
