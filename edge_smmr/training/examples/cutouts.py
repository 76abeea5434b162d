"""Copy-paste augmentation for boxes: objects cut from their frames, and put in new places."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass

import cv2
import numpy as np

from edge_smmr.arrays import Array, Image
from edge_smmr.geometry import centres, crop, overlaps
from edge_smmr.images import size_of
from edge_smmr.training.footage import Footage
from edge_smmr.training.weather.effects import blend

_MOST_HIDDEN = 0.25  # of an object, by other boxes, for it to be cut out or pasted over
_SMALLEST = 6  # input pixels
_ANYWHERE = 0.5  # the share of pastes that do not go where objects were seen
_MOST_A_FRAME = 12
_FEW = 10  # cutouts; a class with fewer may be a teacher's slip, and is lifted less


@dataclass(frozen=True)
class Cutout:
    box: Array
    label: str
    opacity: Array  # uint8, over the box at the input size


class Cutouts:
    def __init__(
        self, footage: Footage, mattes: Iterable[Array], rng: np.random.Generator, lifts_rare: bool
    ) -> None:
        """If it `lifts_rare`, every class is pasted alike."""
        self._footage, self._rng = footage, rng
        self._by_frame = [self._cut(index, matte) for index, matte in enumerate(mattes)]
        counts = Counter(cutout.label for cutouts in self._by_frame for cutout in cutouts)
        self._all = [(n, cutout) for n, cutouts in enumerate(self._by_frame) for cutout in cutouts]
        self._rarity = {
            label: min(1, _FEW / count) if lifts_rare else count**-0.5
            for label, count in counts.items()
        }
        self._chances_of_all = self._chances(self._all) if lifts_rare else None
        boxes = np.vstack([np.asarray(sample.boxes) for sample in footage.samples])
        self._places = centres(boxes)
        # Perspective: how the logarithm of an object's size grows down the picture.
        rows, sizes = self._places[:, 1], np.log(boxes[:, 2:]).mean(axis=1)
        self._growth = np.mean((rows - rows.mean()) * sizes) / (rows.var() + 100)

    def _cut(self, index: int, matte: Array) -> list[Cutout]:
        sample = self._footage.samples[index]
        boxes = np.asarray(sample.boxes)
        is_clear = overlaps(boxes, boxes, over_union=False).sum(axis=1) < 1 + _MOST_HIDDEN
        is_whole = (boxes[:, :2] > 1) & (boxes[:, :2] + boxes[:, 2:] < np.array(size_of(matte)) - 1)
        usable = is_clear & (is_whole & (boxes[:, 2:] >= _SMALLEST)).all(axis=1)
        usable &= self._footage.in_region(centres(boxes))
        return [
            Cutout(boxes[n], sample.object_labels[n], _opacity(crop(matte, boxes[n])))
            for n in self._rng.permutation(np.flatnonzero(usable))[:_MOST_A_FRAME]
        ]

    def paste(
        self, image: Image, boxes: Array, frames: list[int]
    ) -> tuple[Image, Array, list[str]]:
        """Add about one object for every three of `frames`, clear of `boxes`. Gives the picture,
        all its boxes and the new ones' labels."""
        offered, chances = self._all, self._chances_of_all
        if chances is None:
            offered = [(index, cutout) for index in frames for cutout in self._by_frame[index]]
            chances = self._chances(offered)
        image, labels = image.copy(), []
        draws = self._rng.random(len(frames) // 3 if offered else 0) * chances[-1]
        for index, cutout in (offered[n] for n in np.searchsorted(chances[1:], draws)):
            box = self._somewhere_else(cutout.box)
            left, top, width, height = box
            if min(box) < 0 or (box[:2] + box[2:] > size_of(image)).any():
                continue
            if overlaps(boxes, box[None], over_union=False).max(initial=0) > _MOST_HIDDEN:
                continue
            place = image[top : top + height, left : left + width]
            place[:] = blend(place, *self._redrawn(index, cutout, (width, height)))
            boxes = np.vstack([boxes, box])
            labels.append(cutout.label)
        return image, boxes, labels

    def _chances(self, offered: list[tuple[int, Cutout]]) -> Array:
        """Cumulative, from 0."""
        return np.cumsum([0, *(self._rarity[cutout.label] for _, cutout in offered)])

    def _somewhere_else(self, box: Array) -> Array:
        rng, size = self._rng, self._footage.size
        if rng.random() < _ANYWHERE:
            middle = rng.random(2) * size
        else:
            middle = self._places[rng.integers(len(self._places))] + rng.normal(
                0, 0.04 * size[0], 2
            )
        growth = self._growth * (middle[1] - box[1] - box[3] / 2) + rng.normal(0, 0.12)
        sides = np.maximum(box[2:] * np.exp(np.clip(growth, -1, 0.5)), 3)
        return np.hstack([middle - sides / 2, sides]).round().astype(int)

    def _redrawn(self, index: int, cutout: Cutout, size: tuple[int, int]) -> tuple[Image, Array]:
        """At a new size, in new colours, and perhaps facing the other way."""
        source, rng = self._footage.detailed[index], self._rng
        pixels = crop(source, cutout.box * source.shape[1] / self._footage.size[0])
        mixing = np.eye(3)[rng.permutation(3)] * np.exp(rng.uniform(-0.5, 0.3))
        pixels = cv2.transform(cv2.resize(pixels, size), mixing)
        opacity = cv2.resize(cutout.opacity, size)
        return (pixels[:, ::-1], opacity[:, ::-1]) if rng.random() < 0.5 else (pixels, opacity)


def _opacity(matte: Array) -> Array:
    """The matte, with its holes closed: a grey car is as solid as a red one."""
    height, width = matte.shape
    x, y = np.linspace(-1, 1, width), np.linspace(-1, 1, height)[:, None]
    # Where the matte is poor, as for a parked car, an oval that nearly fills the box has to do.
    reach = 0.75 if matte.mean() > 70 else 1.0
    core = np.clip((reach - np.hypot(x, y)) * 4 + 1, 0, 1) * 255
    closed = cv2.morphologyEx(matte, cv2.MORPH_CLOSE, np.ones((3, 3)))
    return np.maximum(closed, core.astype(np.uint8))
