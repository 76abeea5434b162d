"""LabelMe: one JSON file a picture."""

import json
import math
from collections import Counter, defaultdict
from pathlib import Path

from edge_smmr.data.annotations import (
    Annotated,
    Mark,
    annotated,
    bounding_box,
    class_name,
    log_unread,
    reading,
    to_dataset,
)
from edge_smmr.data.dataset import Dataset
from edge_smmr.data.pictures import ImageIndex, label_files
from edge_smmr.data.splits import Splits
from edge_smmr.data.table import read_text, starts_with

_OUTLINES = ("rectangle", "oriented_rectangle", "polygon", "mask", "circle")


def read_labelme(folder: Path, splits: Splits) -> Dataset | None:
    files = [
        p for p in label_files(folder, ".json") if starts_with(p, '"(shapes|imagePath|imageData)"')
    ]
    if not files:
        return None
    index, unread = ImageIndex(folder), Counter[str]()
    pictures = [_read(path, index, unread) for path in files]
    log_unread(folder, unread)
    return to_dataset(pictures, index)


def _read(path: Path, index: ImageIndex, unread: Counter[str]) -> Annotated:
    with reading(path, "LabelMe JSON, with a label and points for each shape"):
        saved = json.loads(read_text(path))
        image = index.beside(path) or index.find(saved["imagePath"], str(path))
        picture = annotated(image, (saved.get("imageWidth"), saved.get("imageHeight")), path)
        # The pieces of a partly hidden object share a group.
        outlines: dict[tuple[str, object], list[list[float]]] = defaultdict(list)
        for number, shape in enumerate(saved["shapes"]):
            kind, name = shape.get("shape_type") or "polygon", class_name(shape["label"])
            points = [[float(x), float(y)] for x, y in shape["points"]]
            if kind == "circle":
                (x, y), radius = points[0], math.dist(*points)
                points = [[x - radius, y - radius], [x + radius, y + radius]]
            group = shape.get("group_id") if kind == "polygon" else None
            if kind in _OUTLINES:
                outlines[name, ("alone", number) if group is None else group] += points
            elif kind == "point":
                picture.marks.append(Mark(name, points[0], str(path)))
            else:
                unread[kind] += 1
        picture.marks += [Mark(n, bounding_box(p), str(path)) for (n, _), p in outlines.items()]
    return picture
