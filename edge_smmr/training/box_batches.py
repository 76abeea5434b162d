"""Training batches for the vehicle frame model: varied frames, and what each place should say."""

import cv2
import numpy as np

from edge_smmr.arrays import Array
from edge_smmr.geometry import centres
from edge_smmr.training.augment import View, box_mask, random_light
from edge_smmr.training.footage import Footage
from edge_smmr.training.frame_model import Draw

BATCH = 8
ZOOM = 0.15
_RECOLOURING = 0.6  # the share of batches with their channels shuffled
_HEAT_SPREAD = 0.12  # of a box's side


class BoxBatches:
    def __init__(
        self, footage: Footage, classes: list[str], cell: int, draw: Draw, rng: np.random.Generator
    ) -> None:
        self.footage, self.cell, self.draw, self.rng = footage, cell, draw, rng
        self.region = footage.region(cell)
        self._labels = [
            np.array([classes.index(n) for n in s.box_labels], int) for s in footage.samples
        ]
        rows, columns = self.region.shape
        self._places = np.stack(np.meshgrid(np.arange(columns), np.arange(rows)), axis=-1) + 0.5

    def __call__(self) -> tuple[Array, ...]:
        """images, background, light, then the maps of `_example`."""
        view = View.random(self.footage.size, self.rng, ZOOM)
        examples = [self._example(self.draw(), view.swayed(self.rng)) for _ in range(BATCH)]
        images, *maps = map(np.stack, zip(*examples, strict=True))
        background = view.picture(self.footage.background)
        # A few hundred frames show few buses; their colour must not be what marks them.
        if self.rng.random() < _RECOLOURING:
            order = np.eye(3)[self.rng.permutation(3)]
            images = np.stack([cv2.transform(image, order) for image in images])
            background = cv2.transform(background, order)
        return images, background, random_light(self.rng, BATCH, 1.5), *maps

    def _example(self, index: int, view: View) -> tuple[Array, ...]:
        """The picture; the mask of places that count; and for each place its heat, its nearest
        box and that box's class, and its share in learning them."""
        sample = self.footage.samples[index]
        boxes = np.asarray(sample.boxes)
        middles = view.points(centres(boxes))
        shown = view.shows(middles)
        middles, sizes = (
            middles[shown] / self.cell,
            boxes[shown, 2:] * np.abs(view.zoom) / self.cell,
        )
        ignored = box_mask(sample.ignored, self.footage.size, self.cell)
        mask = view.picture((self.region & ~ignored).view(np.uint8), self.cell)
        heat, shares = np.zeros((2, *mask.shape), np.float32)
        targets, labels = np.zeros((*mask.shape, 4), np.float32), np.zeros(mask.shape, np.int32)
        if shown.any():
            spreads = np.maximum(sizes * _HEAT_SPREAD, 0.4)
            across = _peaked(self._places[0, :, 0], middles[:, :1], spreads[:, :1])
            down = _peaked(self._places[:, 0, 1], middles[:, 1:], spreads[:, 1:])
            bumps = down[:, :, None] * across[:, None]
            nearest, heat[:] = bumps.argmax(axis=0), bumps.max(axis=0)
            shares[:] = heat * (heat > 0.1)
            shares /= np.bincount(nearest.ravel(), shares.ravel())[nearest] + 1e-6
            targets[..., :2], targets[..., 2:] = middles[nearest] - self._places, sizes[nearest]
            labels[:] = self._labels[index][shown][nearest]
        return view.picture(self.footage.images[index]), mask, heat, targets, labels, shares


def _peaked(places: Array, middles: Array, spreads: Array) -> Array:
    """[boxes, places]: Gaussians that are exactly 1 at the place nearest each middle."""
    exponents = -0.5 * ((places - middles) / spreads) ** 2
    return np.exp(exponents - exponents.max(axis=1, keepdims=True), dtype=np.float32)
