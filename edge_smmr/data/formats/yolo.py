"""YOLO labels: one text file a picture, as Ultralytics, Darknet and the labelling tools lay out."""

from collections import defaultdict
from pathlib import Path
from typing import Any

import numpy as np
import yaml

from edge_smmr.console import log
from edge_smmr.data.annotations import (
    Annotated,
    Mark,
    annotated,
    bounding_box,
    class_name,
    to_dataset,
)
from edge_smmr.data.dataset import Dataset
from edge_smmr.data.pictures import ImageIndex
from edge_smmr.data.splits import Splits, choose_split, split_of
from edge_smmr.data.table import read_text, starts_with
from edge_smmr.errors import InputError
from edge_smmr.images import IMAGE_SUFFIXES, images_under, list_files

_USUAL_SETTINGS = ("data.yaml", "data.yml", "dataset.yaml")
_NAME_LISTS = ("classes.txt", "labels/classes.txt", "_darknet.labels")
_ROW = r"^\s*\d+(\.0)?(\s+[-+\d.e]+){4}"


def read_yolo(folder: Path, splits: Splits) -> Dataset | None:
    index = ImageIndex(folder)
    settings_path, settings = _find_settings(folder)
    names = _names(folder, settings_path, settings)
    if not names and not any((p := _label_file(x)) and starts_with(p, _ROW) for x in index.paths):
        return None
    is_root = settings_path is not None and settings_path.parent == folder
    parts = _parts(folder, settings) if is_root else {}
    parts = parts or _parts_by_name(folder)
    chosen = next(iter(parts)) if len(parts) == 1 else choose_split(parts, splits)
    if chosen is None and any(map(split_of, parts)):
        raise InputError(
            f"{folder} has the splits {', '.join(parts)}, but no {splits[0]}. Give one's folder."
        )
    if parts and chosen:
        log.info("%s: using its %s split", folder, chosen)
    pictures = []
    places = parts[chosen] if chosen else [p for part in parts.values() for p in part] or [folder]
    for place in places:
        for image in images_under(place) if place.is_dir() else _listed(place, index):
            if labels := _label_file(image):
                pictures.append(_read(image, labels, names, "kpt_shape" in settings))
            elif place.is_file():  # CVAT lists a picture with nothing in it, but writes no file
                pictures.append(Annotated(image))
    return to_dataset(pictures, index) if pictures else None


def _find_settings(folder: Path) -> tuple[Path | None, dict[str, Any]]:
    """A YAML file with `names` in the folder or, for one split of a data set, just above it."""
    above = [
        place / name for place in list(folder.absolute().parents)[:2] for name in _USUAL_SETTINGS
    ]
    own = sorted(list_files(folder, {".yaml", ".yml"}), key=lambda p: p.name not in _USUAL_SETTINGS)
    for path in (*own, *filter(Path.is_file, above)):
        text = read_text(path)
        if path.name in _USUAL_SETTINGS or "names" in text:
            try:
                return path, dict(yaml.safe_load(text))
            except (yaml.YAMLError, TypeError, ValueError) as error:
                raise InputError(f"{path} is not valid YAML. Mend it: {error}") from error
    return None, {}


def _names(folder: Path, path: Path | None, settings: dict[str, Any]) -> dict[int, str]:
    if path:
        try:
            listed = settings["names"]
            pairs = listed.items() if isinstance(listed, dict) else enumerate(list(listed))
            return {int(number): class_name(name) for number, name in pairs}
        except (KeyError, TypeError, ValueError) as error:
            raise InputError(f"{path} must have a `names` list of the classes. Add it.") from error
    for place in (folder, folder.absolute().parent):
        lists = [*(place / name for name in _NAME_LISTS), *sorted(place.glob("*.names"))]
        if found := next(filter(Path.is_file, lists), None):
            lines = enumerate(read_text(found).splitlines())
            return {number: name.strip() for number, name in lines if name.strip()}
    return {}


def _parts(root: Path, settings: dict[str, Any]) -> dict[str, list[Path]]:
    """By split: the folders and lists that the settings name. Roboflow names absent ones too."""
    parts: dict[str, list[Path]] = defaultdict(list)
    for key, value in settings.items():
        entries = value if isinstance(value, list) else [value]
        for entry in (str(entry).replace("\\", "/") for entry in entries if entry):
            if not (split_of(str(key)) or entry.endswith(".txt")):
                continue
            # Roboflow writes ../train/images for a folder that lies beside data.yaml.
            bases = (root, root / str(settings.get("path") or ""))
            places = [root / entry.removeprefix("../"), *(base / entry for base in bases)]
            if place := next((place for place in places if place.exists()), None):
                parts[str(key)].append(place)
            elif split_of(str(key)) == "train" and not _parts_by_name(root):
                raise InputError(
                    f"{root}: its {key} split, {entry}, is missing. Correct the YAML file."
                )
    return parts


def _parts_by_name(root: Path) -> dict[str, list[Path]]:
    """With no settings to name them: lists of pictures, or else folders named as splits."""
    suffixes = "|".join(suffix[1:] for suffix in IMAGE_SUFFIXES)
    named = [p for p in list_files(root, {".txt"}) if split_of(p.stem) or p.stem == "default"]
    lists = {p.stem: [p] for p in named if starts_with(p, rf"(?i)\.({suffixes})\s*(\n|$)")}
    below = (
        place for parent in (root, root / "images") if parent.is_dir() for place in parent.iterdir()
    )
    return lists or {p.name: [p] for p in sorted(below) if p.is_dir() and split_of(p.name)}


def _listed(path: Path, index: ImageIndex) -> list[Path]:
    """A list's paths are often from another machine, or start with a data/ that is not there."""
    lines = dict.fromkeys(filter(None, map(str.strip, read_text(path).splitlines())))
    beside = {line: path.parent / line for line in lines}
    return [p if p.is_file() else index.find(line, str(path)) for line, p in beside.items()]


def _label_file(image: Path) -> Path | None:
    parts = list(image.absolute().with_suffix(".txt").parts)
    places = [Path(*parts)]
    if "images" in parts:
        parts[len(parts) - 1 - parts[::-1].index("images")] = "labels"
        places.insert(0, Path(*parts))
    places += [place.with_suffix(".TXT") for place in places]
    return next((place for place in places if place.is_file()), None)


def _read(image: Path, labels: Path, names: dict[int, str], has_poses: bool) -> Annotated:
    """With no names, the classes are called by their numbers."""
    picture = annotated(image, (None, None), labels)
    assert picture.size
    for number, line in enumerate(read_text(labels).splitlines(), 1):
        if not line.strip():
            continue
        place = f"{labels}, row {number}"
        try:
            kind, *values = map(float, line.split())
            name = names[int(kind)] if names else str(int(kind))
            x, y, width, height = values[:4]
            is_box = has_poses or _starts_with_box(values)
            box = [x - width / 2, y - height / 2, width, height] if is_box else bounding_box(values)
        except (KeyError, ValueError, OverflowError) as error:
            raise InputError(
                f"{place}: expected the number of a listed class, then centre x, centre y, width "
                f"and height from 0 to 1, but found {line[:60]!r}. Correct it."
            ) from error
        picture.marks.append(Mark(name, (np.tile(picture.size, 2) * box).tolist(), place))
    return picture


def _starts_with_box(values: list[float]) -> bool:
    """And goes on with a score and a track, or with key points, rather than being an outline."""
    middle, size, rest = np.array(values[:2]), np.array(values[2:4]), values[4:]
    if len(rest) < 2 or (len(rest) == 2 and rest[1] >= 1):
        return True
    if len(rest) % 3 == 0 and set(rest[2::3]) <= {0, 1, 2}:  # their visibility
        return True
    for step in (step for step in (2, 3) if len(rest) % step == 0):
        points = np.reshape(rest, (-1, step))[:, :2]
        offsets = np.abs(points[points.any(axis=1)] - middle)
        # In an outline the second pair is a corner like the rest, and so lies among them.
        if (offsets < 0.6 * size).all() and (np.abs(size - middle) > 0.6 * size).any():
            return True
    return False
