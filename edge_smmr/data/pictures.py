"""Finding the pictures that labels name, and placing labels on them."""

import unicodedata
from collections import defaultdict
from pathlib import Path, PurePosixPath

import numpy as np

from edge_smmr.arrays import Array, Size
from edge_smmr.data.dataset import Sample
from edge_smmr.errors import InputError
from edge_smmr.images import images_under

# A label may miss the frame by this share of its size, as someone walking out of it does.
_SLACK = 0.05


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
            self._by_name[_fold(path.name)].append(path)

    def find(self, name: str, place: str) -> Path:
        if name in self._exact:
            return self._exact[name]
        wanted = PurePosixPath(_fold(name))
        matches = self._by_name.get(wanted.name, [])
        if len(matches) > 1:
            matches = [p for p in matches if _fold(str(p)).endswith(f"/{wanted}")] or matches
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


def place_shapes(
    sample: Sample, shapes: list[list[float]], places: list[str], size: Size, boxes: bool
) -> None:
    """Give the sample its points or boxes, clipped. `places` says where each was written."""
    given = np.array(shapes, np.float32).reshape(-1, 4 if boxes else 2)
    low = given[:, :2]
    high = low + given[:, 2:] if boxes else low
    extent = np.array(size, np.float32)
    outside = ((low > extent * (1 + _SLACK)) | (high < -extent * _SLACK)).any(axis=1)
    if outside.any():
        index = int(outside.argmax())
        raise InputError(
            f"{places[index]}: ({low[index, 0]:g}, {low[index, 1]:g}) is well outside the "
            f"{size[0]}x{size[1]} frame. The labels were probably made at another resolution: "
            "scale them to this one."
        )
    if boxes and (flat := (given[:, 2:] <= 0).any(axis=1)).any():
        raise InputError(
            f"{places[int(flat.argmax())]}: the box has no area. "
            "Boxes are x, y, width, height; correct it or remove it."
        )
    low, high = np.clip(low, 0, extent - boxes), np.clip(high, 0, extent)
    sample.count = len(given)
    sample.points = (low + high) / 2
    if boxes:
        sample.boxes = np.hstack([low, np.maximum(high - low, 1)])


def class_name(name: object) -> str:
    if name is None or not str(name).strip():
        raise ValueError("a class has no name")
    return str(name).strip()


def box_array(boxes: list[list[float]]) -> Array | None:
    return np.array(boxes, np.float32) if boxes else None
