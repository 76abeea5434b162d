"""Training examples for the box model: varied frames, and what each place should say."""

import cv2
import numpy as np

from edge_smmr.arrays import Array, Image
from edge_smmr.geometry import box_mask, centres
from edge_smmr.training.examples.batches import Example
from edge_smmr.training.examples.cutouts import Cutouts
from edge_smmr.training.examples.warp import Warp
from edge_smmr.training.footage import Footage
from edge_smmr.training.recipes.frame_model import Draw
from edge_smmr.training.weather.clutter import add_clutter, cast_shadows, headlights

_ZOOM = 0.15
# Shares of the examples.
_RECOLOURED, _CLUTTERED, _SHADOWED, _LIT = 0.4, 0.6, 0.1, 0.12
# The shares that are mirrored and pasted into. Both teach what objects look like, but also to
# expect them in the wrong places, which gives false boxes at night. So both fall toward the end.
_AT_FIRST, _SETTLED = (0.5, 0.5), (0.05, 0.12)
_PASTED_FOR_RARE = 0.3  # or a class that is seldom in the frames themselves is forgotten
_HEAT_SPREAD = 0.12  # of a box's side
_NEAR = 0.03  # the heat above which a place learns the box
_LEAST_VISIBLE = 0.35  # of an object that a warp moves over the edge; one with less is ignored


class BoxExamples:
    def __init__(
        self,
        footage: Footage,
        classes: list[str],
        cell: int,
        draw: Draw,
        rng: np.random.Generator,
        lifts_rare: bool = False,
    ) -> None:
        self.footage, self.cell, self.draw, self.rng = footage, cell, draw, rng
        self.region = footage.region(cell)
        self._mirrored, self._pasted = _AT_FIRST
        self._pasted_at_last = _PASTED_FOR_RARE if lifts_rare else _SETTLED[1]
        self._numbers = {name: number for number, name in enumerate(classes)}
        mattes = map(footage.matte, range(len(footage.images)))
        self._cutouts = Cutouts(footage, mattes, rng, lifts_rare)
        rows, columns = self.region.shape
        self._places = np.stack(np.meshgrid(np.arange(columns), np.arange(rows)), axis=-1) + 0.5

    def settle(self) -> None:
        self._mirrored, self._pasted = _SETTLED[0], self._pasted_at_last

    def __call__(self) -> Example:
        """The picture, the mask of places that count, and the maps of `_targets`."""
        footage, rng, index = self.footage, self.rng, self.draw()
        sample, warp = footage.samples[index], Warp.jitter(footage.size, rng, _ZOOM, self._mirrored)
        image = warp.picture(footage.detailed[index], smooth=rng.random() < 0.15)
        whole = warp.boxes(np.asarray(sample.boxes))
        low, high = (
            np.clip(p, 0, footage.size) for p in (whole[:, :2], whole[:, :2] + whole[:, 2:])
        )
        boxes = np.hstack([low, high - low])
        shown = boxes[:, 2:].prod(axis=1) > _LEAST_VISIBLE * whole[:, 2:].prod(axis=1)
        ignored = box_mask(sample.ignored, footage.size, self.cell)
        ignored &= ~box_mask(sample.boxes, footage.size, self.cell)
        mask = warp.picture((self.region & ~ignored).view(np.uint8), self.cell)
        mask &= ~box_mask(boxes[~shown], footage.size, self.cell)
        image, boxes = self._furnish(image, boxes), boxes[shown]
        labels = [name for name, kept in zip(sample.object_labels, shown, strict=True) if kept]
        if rng.random() < self._pasted:
            frames = [self.draw() for _ in range(3 * rng.integers(1, 7))]
            image, boxes, added = self._cutouts.paste(image, boxes, frames)
            labels += added
        if rng.random() < _LIT:
            image = headlights(image, boxes, rng)
        # A few hundred frames show few buses; their colour must not be what marks them.
        if rng.random() < _RECOLOURED:
            image = cv2.transform(image, np.eye(3)[rng.permutation(3)])
        return image, mask, *self._targets(boxes, labels)

    def _furnish(self, image: Image, boxes: Array) -> Image:
        """Clutter and shadows around the objects."""
        cluttered, shadowed = self.rng.random(2) < (_CLUTTERED, _SHADOWED)
        if cluttered or shadowed:
            keep = cv2.blur(box_mask(boxes, self.footage.size, 1) * np.uint8(255), (3, 3))
            if cluttered:
                image = add_clutter(image, self.footage.background(self.draw()), keep, self.rng)
            if shadowed:
                image = cast_shadows(image, boxes, keep, self.rng)
        return image

    def _targets(self, boxes: Array, names: list[str]) -> tuple[Array, ...]:
        """For each place: its heat, its nearest box and that box's class, and its share in
        learning them."""
        middles, sizes = centres(boxes) / self.cell, boxes[:, 2:] / self.cell
        shape = self.region.shape
        heat, shares = np.zeros((2, *shape), np.float32)
        targets, labels = np.zeros((*shape, 4), np.float32), np.zeros(shape, np.int32)
        if len(boxes):
            spreads = np.maximum(sizes * _HEAT_SPREAD, 0.4)
            across = _peaked(self._places[0, :, 0], middles[:, :1], spreads[:, :1])
            down = _peaked(self._places[:, 0, 1], middles[:, 1:], spreads[:, 1:])
            bumps = down[:, :, None] * across[:, None]
            heat[:] = bumps.max(axis=0)
            near = heat > _NEAR
            nearest = bumps[:, near].argmax(axis=0)
            shares[near] = heat[near] / np.bincount(nearest, heat[near])[nearest]
            targets[near] = np.hstack([middles[nearest] - self._places[near], sizes[nearest]])
            labels[near] = np.array([self._numbers[name] for name in names])[nearest]
        return heat, targets, labels, shares


def _peaked(places: Array, middles: Array, spreads: Array) -> Array:
    """[boxes, places]: Gaussians that are exactly 1 at the place nearest each middle."""
    exponents = -0.5 * ((places - middles) / spreads) ** 2
    exponents -= exponents.max(axis=1, keepdims=True)
    return np.exp(np.maximum(exponents, -30), dtype=np.float32)  # denormal numbers are slow
