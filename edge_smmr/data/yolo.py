"""YOLO labels: one text file an image, and a data.yaml with the class names."""

import math
from pathlib import Path
from typing import Any

import yaml

from edge_smmr.console import log
from edge_smmr.data.dataset import Dataset, Sample
from edge_smmr.data.pictures import class_name, place_shapes
from edge_smmr.data.table import read_text
from edge_smmr.errors import InputError
from edge_smmr.images import images_under, read_image, size_of


def find_yolo_settings(folder: Path) -> Path | None:
    """data.yaml in the folder or, for one split of a data set, just above it."""
    for place in (folder, *list(folder.absolute().parents)[:2]):
        for name in ("data.yaml", "data.yml", "dataset.yaml"):
            if (place / name).is_file():
                return place / name
    return None


def read_yolo(folder: Path, settings_path: Path, splits: tuple[str, ...]) -> Dataset:
    try:
        settings = yaml.safe_load(read_text(settings_path))
        listed = settings["names"]
        pairs = listed.items() if isinstance(listed, dict) else enumerate(list(listed))
        names = {int(number): class_name(name) for number, name in pairs}
    except (yaml.YAMLError, KeyError, TypeError, ValueError) as error:
        raise InputError(
            f"{settings_path} must be YAML with a `names` list of the classes. Mend it: {error}"
        ) from error
    is_root = settings_path.parent == folder
    images = _split_images(folder, settings, splits) if is_root else images_under(folder)
    found = [(image, _label_file(image)) for image in images]
    samples = [_read_sample(image, labels, names) for image, labels in found if labels]
    return Dataset("boxes", samples, len(images) - len(samples))


def _split_images(root: Path, settings: dict[str, Any], splits: tuple[str, ...]) -> list[Path]:
    split = next((name for name in splits if settings.get(name)), None)
    if split is None:
        return images_under(root)
    log.info("%s: using its %s split", root, split)
    entries = settings[split] if isinstance(settings[split], list) else [settings[split]]
    images = []
    for entry in (str(entry).replace("\\", "/") for entry in entries):
        # Roboflow writes ../train/images for a folder that lies beside data.yaml.
        bases = (root, root / str(settings.get("path") or ""))
        places = [root / entry.removeprefix("../"), *(base / entry for base in bases)]
        place = next((place for place in places if place.exists()), None)
        if place is None:
            raise InputError(f"{root}: its {split} split, {entry}, is missing. Correct data.yaml.")
        if place.is_dir():
            images += images_under(place)
        else:
            lines = filter(None, map(str.strip, read_text(place).splitlines()))
            images += [place.parent / line for line in lines]
    return images


def _label_file(image: Path) -> Path | None:
    parts = list(image.absolute().with_suffix(".txt").parts)
    places = [Path(*parts)]
    if "images" in parts:
        parts[len(parts) - 1 - parts[::-1].index("images")] = "labels"
        places.insert(0, Path(*parts))
    places += [place.with_suffix(".TXT") for place in places]
    return next((place for place in places if place.is_file()), None)


def _read_sample(image: Path, labels: Path, names: dict[int, str]) -> Sample:
    sample = Sample(image)
    width, height = size_of(read_image(image))
    boxes, places = [], []
    for number, line in enumerate(read_text(labels).splitlines(), 1):
        if not line.strip():
            continue
        places.append(f"{labels}, row {number}")
        try:
            kind, *values = map(float, line.split())
            sample.box_labels.append(names[int(kind)])
            x, y, w, h = _outline_box(values) if len(values) > 5 else values[:4]
            if not math.isfinite(x + y + w + h):
                raise ValueError(line)
        except (KeyError, ValueError, OverflowError) as error:
            raise InputError(
                f"{places[-1]}: expected a class from data.yaml, then centre x, centre y, width "
                f"and height from 0 to 1, but found {line[:60]!r}. Correct it."
            ) from error
        boxes.append([(x - w / 2) * width, (y - h / 2) * height, w * width, h * height])
    place_shapes(sample, boxes, places, (width, height), boxes=True)
    return sample


def _outline_box(values: list[float]) -> list[float]:
    """The centre and size of a segmentation outline."""
    xs, ys = zip(*zip(values[::2], values[1::2], strict=True), strict=True)
    return [(min(xs) + max(xs)) / 2, (min(ys) + max(ys)) / 2, max(xs) - min(xs), max(ys) - min(ys)]
