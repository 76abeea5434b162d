"""Training examples for the crowd model: varied frames, and the density that each should give."""

from dataclasses import dataclass

import cv2
import numpy as np
from scipy.stats import theilslopes

from edge_smmr.arrays import Array
from edge_smmr.counting.density import unit_bumps
from edge_smmr.features.perspective import estimate_perspective
from edge_smmr.geometry import box_mask
from edge_smmr.images import size_of
from edge_smmr.runtime.metadata import MIDDLE_HEIGHT
from edge_smmr.training.examples.batches import Example
from edge_smmr.training.examples.warp import Warp
from edge_smmr.training.footage import Footage, inside
from edge_smmr.training.holdout import is_trusted
from edge_smmr.training.recipes.frame_model import Draw
from edge_smmr.training.weather.clutter import add_clutter, cast_shadows
from edge_smmr.training.weather.effects import three_channels

# A person's deviation in the density, over the side of a square of the frame's area.
_SPREAD = 0.03
_ZOOM = 0.04  # little: size says much about a person in a fixed view
_MIRRORED = 0.4  # or a short clip's few people and its background are learned by heart
_PASTE_SHARE, _CLUTTER_SHARE, _SHADOW_SHARE = 0.55, 0.45, 0.12
_BESIDE = 0.4  # the share of pastes that put one person against another, as in a group
_UP_OR_DOWN = 0.6  # the share of the other pastes that leave their rows
_LIGHTENED = 0.3  # the share of pastes in paler clothes; black stays black under any gain
_FEWEST_LONE = 30  # people, to measure the perspective by
_GUESSED_POINTS = 150
_HEAD_HEIGHT, _LOPSIDED = 1.6, 0.36
# The loss's weights on errors in cells, in blocks of 4x4 and of 8x8 cells, and in the frame.
_LOCATED = (10.0, 1.0, 0.15, 0.12)
_COUNTED = (1.0, 0.1, 0.0, 0.3)
# A person may mark heads where the teacher marks middles. So of the two, the one with fewer frames
# is compared only coarsely.
_ROUGHLY_LOCATED = (0.0, 0.0, 0.5, 0.12)


@dataclass
class People:
    """Where a frame's people are. Each point stands for `masses` of them."""

    points: Array
    masses: Array

    def where(self, keep: Array) -> "People":
        return People(self.points[keep], self.masses[keep])

    def warped(self, warp: Warp) -> "People":
        """Those who are still in the picture."""
        points = warp.points(self.points)
        return People(points, self.masses).where(warp.shows(points))


class CrowdExamples:
    def __init__(self, footage: Footage, cell: int, draw: Draw, rng: np.random.Generator) -> None:
        self.footage, self.cell, self.draw, self.rng = footage, cell, draw, rng
        # One cell wider than the mask, since a person at its edge spreads beyond it.
        self.region = cv2.dilate(footage.region(cell).view(np.uint8), np.ones((3, 3))) > 0
        self._mattes = [footage.matte(index) for index in range(len(footage.images))]
        self.spread = round(_SPREAD * self.region.size**0.5, 2)  # in cells
        # bool [n, rows, columns]. An ignored person's density would spread beyond their box.
        margin = self.spread * cell * np.array([-1, -1, 2, 2]) / 2
        self.known = np.array(
            [
                ~box_mask(None if s.ignored is None else s.ignored + margin, footage.size, cell)
                for s in footage.samples
            ]
        )
        self.people = self._locate()
        self._growth = _perspective(self._mattes, self.people)
        trusted = is_trusted(footage.samples)
        weights = np.where((trusted == (trusted.mean() > 0.5))[:, None], _LOCATED, _ROUGHLY_LOCATED)
        weights[[sample.points is None for sample in footage.samples]] = _COUNTED
        self._loss_weights = weights.astype(np.float32)

    @property
    def counts(self) -> Array:
        """Of each frame, outside its ignored regions."""
        return np.array(
            [
                people.masses.sum() - (0 if known.all() else self._density(people)[~known].sum())
                for people, known in zip(self.people, self.known, strict=True)
            ]
        )

    @property
    def mark_height(self) -> float:
        """Metres. Heads have their people below them, and feet above."""
        samples = self.footage.samples
        if np.mean([s.boxes is not None or s.origin == "model" for s in samples]) > 0.5:
            return MIDDLE_HEIGHT
        sides, reach = np.ones(2), np.array([0, 0.7 * self.spread * self.cell])
        for matte, people in zip(self._mattes, self.people, strict=True):
            sides += [inside(matte > 127, people.points + way * reach).sum() for way in (-1, 1)]
        above = sides[0] / sides.sum()
        return (
            _HEAD_HEIGHT if above < _LOPSIDED else 0.0 if above > 1 - _LOPSIDED else MIDDLE_HEIGHT
        )

    def scale_teacher(self, factor: float) -> None:
        for people, trusted in zip(self.people, is_trusted(self.footage.samples), strict=True):
            people.masses *= 1 if trusted else factor

    def __call__(self) -> Example:
        """The picture, its density, the mask of cells that count, and the loss's weights."""
        footage, rng, index = self.footage, self.rng, self.draw()
        warp = Warp.jitter(footage.size, rng, _ZOOM, _MIRRORED)
        image = warp.picture(footage.detailed[index], smooth=rng.random() < 0.15)
        people = self.people[index].warped(warp)
        if rng.random() < _CLUTTER_SHARE:
            keep = self._occupied(warp.picture(self._mattes[index]), people)
            image = add_clutter(image, footage.background(self.draw()), keep, rng)
        if rng.random() < _SHADOW_SHARE:
            matte = warp.picture(self._mattes[index])
            blobs = cv2.connectedComponentsWithStats((matte > 127).view(np.uint8))[2][1:]
            image = cast_shadows(image, blobs[blobs[:, 4] > 15, :4], matte, rng)
        mask = warp.picture((self.region & self.known[index]).view(np.uint8), self.cell)
        if rng.random() < _PASTE_SHARE:
            image, people = self._paste(image, people, self.draw(), warp)
        return image, self._density(people), mask, self._loss_weights[index]

    def _density(self, people: People) -> Array:
        rows, columns = self.region.shape
        across = unit_bumps(people.points[:, 0] / self.cell, columns, self.spread)
        down = unit_bumps(people.points[:, 1] / self.cell, rows, self.spread)
        return ((down.T * people.masses) @ across).astype(np.float32)

    def _occupied(self, matte: Array, people: People) -> Array:
        """uint8 [H, W]: 255 on what moves, and around each label, since some people sit still."""
        occupied = cv2.dilate(matte, np.ones((3, 3)))
        radius = round(0.6 * self.spread * self.cell)
        for point in people.points[~inside(occupied > 127, people.points)].astype(int).tolist():
            cv2.ellipse(occupied, point, (radius, 2 * radius), 0, 0, 360, 255, -1)
        return occupied

    def _paste(self, image: Array, people: People, other: int, warp: Warp) -> tuple[Array, People]:
        """Add another frame's people, somewhere else.

        Without this, the model undercounts bigger crowds than it saw, and people in new places.
        """
        ignored = box_mask(self.footage.samples[other].ignored, self.footage.size, 1)
        move = self._somewhere_else(self.people[other].points, people.points)
        opacity = three_channels(self._mattes[other] * ~ignored)
        # Take their old background out, or its halo would give pasted people away.
        behind = cv2.multiply(self.footage.background(other), ~opacity, scale=1 / 255)
        alone = cv2.min(cv2.subtract(self.footage.images[other], behind), opacity)
        alone, opacity = (move.picture(x, border=cv2.BORDER_CONSTANT) for x in (alone, opacity))
        # New colours keep the model from learning a few people's clothes by heart.
        mixing = np.eye(3)[self.rng.permutation(3)] * np.exp(self.rng.uniform(-0.4, 0.4))
        alone = cv2.transform(alone, mixing)
        if self.rng.random() < _LIGHTENED:
            lift = self.rng.uniform(0, 0.3) + self.rng.uniform(0, 0.2, 3)
            alone = cv2.add(alone, cv2.transform(opacity, np.diag(lift)))
        image = cv2.add(cv2.multiply(image, ~opacity, scale=1 / 255), alone)
        added = self.people[other].warped(move)
        added = added.where(inside(cv2.dilate(opacity[..., 0], np.ones((3, 3))), added.points))
        # Outside the region they show, but count 0, as the frame's own people do.
        added = added.where(self.footage.in_region(warp.sources(added.points)))
        return image, People(
            np.vstack([people.points, added.points]), np.hstack([people.masses, added.masses])
        )

    def _somewhere_else(self, theirs: Array, ours: Array) -> Warp:
        """Sideways, and often up or down too; lower in the picture, people look larger."""
        size, rng = self.footage.size, self.rng
        mirror = -1 if rng.random() < 0.5 else 1
        if len(theirs) and len(ours) and rng.random() < _BESIDE:
            source = theirs[rng.integers(len(theirs))]
            target = ours[rng.integers(len(ours))] + rng.normal(0, self.spread * self.cell, 2)
            heights = 1 + (np.array([source[1], target[1]]) / size[1] - 0.5) * np.mean(self._growth)
            zoom = np.clip(heights[1] / max(heights[0], 0.2), 0.5, 1.6)
            linear = np.diag([zoom * mirror, zoom])
            return Warp(size, linear, target - linear @ source)
        offset = rng.uniform(-0.5, 0.5, 2) * (1, rng.random() < _UP_OR_DOWN)
        zoom = max(0.4, 1 + offset[1] * rng.uniform(*self._growth))
        return Warp.about_middle(size, np.diag([zoom * mirror, zoom]), np.round(offset * size))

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


def _perspective(mattes: list[Array], people: list[People]) -> tuple[float, float]:
    """The range of how much taller a person is at the bottom of the picture than at the top, over
    their height in the middle. It is measured on those who stand alone."""
    rows, heights, step = [], [], max(1, len(mattes) // 300)
    for matte, present in zip(mattes[::step], people[::step], strict=True):
        moving = cv2.dilate(matte, np.ones((3, 3))) > 127
        count, blobs, boxes, middles = cv2.connectedComponentsWithStats(moving.view(np.uint8))
        x, y = np.clip(present.points, 0, np.subtract(size_of(matte), 1)).astype(int).T
        lone = 1 + np.flatnonzero(np.bincount(blobs[y, x], minlength=count)[1:] == 1)
        rows += list(middles[lone, 1] / len(matte) - 0.5)
        heights += list(boxes[lone, 3] - 2)
    if len(rows) < _FEWEST_LONE or np.std(rows) < 0.03:
        return 0, 2
    every = 1 + len(rows) // 1000  # the estimator compares all pairs
    slope, middle, *_ = theilslopes(heights[::every], rows[::every], method="joint")
    growth = float(np.clip(slope / max(middle, 1), 0, 2.5))
    return 0.6 * growth - 0.2, 1.2 * growth + 0.2
