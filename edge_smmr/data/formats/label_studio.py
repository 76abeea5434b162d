"""Label Studio's JSON export: a list of tasks, with places in per cent of the picture."""

import json
import re
from collections import Counter
from pathlib import Path
from typing import Any
from urllib.parse import parse_qs, unquote, urlsplit

import numpy as np

from edge_smmr.arrays import Size
from edge_smmr.data.annotations import (
    Annotated,
    Mark,
    annotated,
    bounding_box,
    class_name,
    log_unread,
    reading,
    rectangle,
    to_dataset,
)
from edge_smmr.data.dataset import Dataset
from edge_smmr.data.formats.csv_labels import UNNAMED_CLASS
from edge_smmr.data.pictures import ImageIndex, label_files
from edge_smmr.data.splits import Splits
from edge_smmr.data.table import read_text, starts_with
from edge_smmr.errors import InputError
from edge_smmr.images import IMAGE_SUFFIXES

_SHAPES = ("rectangle", "polygon", "ellipse", "keypoint")
_UPLOAD_PREFIX = re.compile(r"(?<=/)[0-9a-f]{8}-(?=[^/]*$)")


def read_label_studio(folder: Path, splits: Splits) -> Dataset | None:
    sign = r'^\s*\[\s*\{.*"(annotations|annotation_id|data)"'
    files = [path for path in label_files(folder, ".json") if starts_with(path, sign)]
    if not files:
        return None
    if files[1:]:
        raise InputError(
            f"{folder} has several Label Studio exports ({files[0].name}, {files[1].name}). "
            "Keep one."
        )
    path, index, unread = files[0], ImageIndex(folder), Counter[str]()
    with reading(path, "Label Studio JSON, as its JSON export is and JSON-MIN is not"):
        tasks = json.loads(read_text(path))
        pictures = [found for task in tasks if (found := _read(task, index, path, unread))]
    log_unread(path, unread)
    return to_dataset(pictures, index)


def _read(
    task: dict[str, Any], index: ImageIndex, path: Path, unread: Counter[str]
) -> Annotated | None:
    """None for a task that nobody has done. A model's predictions are not labels."""
    data = task["data"]
    done = [one for one in task.get("annotations", []) if not one.get("was_cancelled")]
    if not done:
        return None
    results = max(reversed(done), key=lambda one: bool(one.get("ground_truth")))["result"]
    name, *_ = (
        n for n in map(_file_name, data.values()) if Path(n).suffix.lower() in IMAGE_SUFFIXES
    )
    name = name if index.has(name) else _UPLOAD_PREFIX.sub("", name)
    picture = annotated(index.find(name, str(path)), (None, None), path)
    assert picture.size
    # A bare shape takes its class from another result of the same id.
    names = {r.get("id"): r["value"]["labels"] for r in results if r["type"] == "labels"}
    for result in results:
        kind = result["type"].removesuffix("labels")
        if kind == "brush":
            raise InputError(f"{path} has brush masks, which we do not read. Export it as COCO.")
        if kind in _SHAPES:
            value = result["value"]
            label = (value.get(result["type"]) or names.get(result.get("id")) or [UNNAMED_CLASS])[0]
            at = _place(kind, value, picture.size)
            picture.marks.append(Mark(class_name(label), at, f"{path}, {picture.path.name}"))
        elif kind:
            unread[kind] += 1
    return picture


def _file_name(address: object) -> str:
    parts = urlsplit(str(address))
    return parse_qs(parts.query).get("d", [unquote(parts.path)])[0]  # ?d= names a local file


def _place(kind: str, value: dict[str, Any], size: Size) -> list[float]:
    pixels = np.divide(size, 100)
    if kind == "polygon":
        return bounding_box(np.array(value["points"], float) * pixels)
    anchor = pixels * (value["x"], value["y"])
    if kind == "keypoint":
        return list(anchor.tolist())
    if kind == "ellipse":
        radii = pixels * (value["radiusX"], value["radiusY"])
        low, high = anchor - radii, anchor + radii
    else:
        low, high = anchor, anchor + pixels * (value["width"], value["height"])
    return bounding_box(rectangle(*low, *high), value.get("rotation", 0), anchor)
