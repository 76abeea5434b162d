"""Finding the pictures that labels name, and placing labels on them."""

import unicodedata
from collections import defaultdict
from collections.abc import Callable, Sequence
from itertools import compress
from pathlib import Path, PurePosixPath
from typing import Any

import numpy as np

from edge_smmr.arrays import Size
from edge_smmr.data.dataset import Sample, Strays
from edge_smmr.errors import InputError
from edge_smmr.images import images_under, list_files

# A label may miss the frame by this share of its size, as someone walking out of it does.
_SLACK = 0.05
_LABEL_FOLDERS = ("annotations", "labels", "images")


def _fold(name: str) -> str:
    return unicodedata.normalize("NFC", name).replace("\\", "/").casefold()


class ImageIndex:
    """Looks names up as other systems write them: another letter case, slash or leading folder."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.paths = images_under(folder)
        self._exact = {path.relative_to(folder).as_posix(): path for path in self.paths}
        self._by_name: dict[str, list[Path]] = defaultdict(list)
        for path in self.paths:
            for name in (path.name, path.stem):  # some tools leave the suffix off
                self._by_name[_fold(name)].append(path)

    def has(self, name: str) -> bool:
        return PurePosixPath(_fold(name)).name in self._by_name

    def beside(self, labels: Path) -> Path | None:
        """The one picture with this file's stem. A pair keeps that when it is renamed."""
        matches = self._by_name.get(_fold(labels.stem), [])
        return matches[0] if len(matches) == 1 else None

    def find(self, name: str, place: str, subset: str = "") -> Path:
        """Of pictures with one name, it takes the one in the `subset`'s or the name's folders."""
        if name in self._exact:
            return self._exact[name]
        wanted = PurePosixPath(_fold(name))
        matches = self._by_name.get(wanted.name, [])
        for folder in (*reversed(wanted.parts[:-1]), _fold(subset)):
            if len(matches) > 1:
                within = (
                    p
                    for p in matches
                    if folder in _fold(str(p.relative_to(self.folder))).split("/")
                )
                matches = list(within) or matches
        if len(matches) != 1:
            problem = "several images match" if matches else "there is no image"
            raise InputError(
                f"{place}: {problem} {name!r} in {self.folder}. "
                "Correct the name or remove the label."
            )
        return matches[0]

    def count_unlabelled(self, samples: list[Sample]) -> int:
        """Images that lie beside labelled ones and have no label."""
        folders = {sample.path.parent for sample in samples} or {self.folder}
        return sum(path.parent in folders for path in self.paths) - len(samples)


def label_files(folder: Path, suffix: str) -> list[Path]:
    """In the folder, or in one below it where tools keep labels."""
    below = [
        p for p in sorted(folder.iterdir()) if p.name.casefold() in _LABEL_FOLDERS and p.is_dir()
    ]
    return [path for place in (folder, *below) for path in list_files(place, {suffix})]


def check_stated_size(path: Path, size: Size, stated: Sequence[Any], source: object) -> None:
    """A side that is stated as nothing, or as 0, is not known."""
    sides = [str(side or "").strip().removesuffix(".0") for side in stated]
    if any(side not in ("", "0", str(real)) for side, real in zip(sides, size, strict=True)):
        raise InputError(
            f"{source} says that {path.name} is {'x'.join(sides)}, but upright it is "
            f"{size[0]}x{size[1]}. The labels were made at another resolution or rotation: "
            "export them again with their images."
        )


def place_shapes(
    sample: Sample,
    shapes: Any,
    size: Size,
    boxes: bool,
    labels: Sequence[str] = (),
    place: Callable[[int], str] = str,
) -> None:
    """Give the sample its points or boxes, clipped, and their labels. Those that cannot be in the
    picture become its `strays`; `place` says where one was written."""
    given = (
        np.clip(np.array(shapes, float), -1e9, 1e9)
        .astype(np.float32)
        .reshape(-1, 4 if boxes else 2)
    )
    low = given[:, :2]
    high = low + given[:, 2:] if boxes else low
    extent = np.array(size, np.float32)
    is_outside = ((low > extent * (1 + _SLACK)) | (high < -extent * _SLACK)).any(axis=1)
    is_stray = is_outside | (given[:, 2:] <= 0).any(axis=1)
    if is_stray.any():
        index = int(is_stray.argmax())
        problem, remedy = "the box has no area", "Boxes are x, y, width, height; correct them."
        if is_outside[index]:
            x, y = low[index]
            problem = f"({x:g}, {y:g}) is well outside the {size[0]}x{size[1]} frame"
            remedy = "They were probably made at another resolution: scale them to this one."
        sample.strays = Strays(int(is_stray.sum()), f"{place(index)}: {problem}", remedy)
    low, high = np.clip(low[~is_stray], 0, extent - boxes), np.clip(high[~is_stray], 0, extent)
    sample.count, sample.points = len(low), (low + high) / 2
    sample.object_labels = list(compress(labels, ~is_stray))
    sample.tracks = list(compress(sample.tracks, ~is_stray))
    if boxes:
        sample.boxes = np.hstack([low, np.maximum(high - low, 1)])
