"""COCO detection labels: one JSON file a split."""

import json
from pathlib import Path
from typing import Any

from edge_smmr.console import log
from edge_smmr.data.annotations import Mark, annotated, class_name, is_set, reading, to_dataset
from edge_smmr.data.dataset import Dataset
from edge_smmr.data.pictures import ImageIndex, label_files
from edge_smmr.data.splits import Splits, choose_split
from edge_smmr.data.table import read_text
from edge_smmr.errors import InputError


def read_coco(folder: Path, splits: Splits) -> Dataset | None:
    path = _find(folder, splits)
    if path is None:
        return None
    index, subset = ImageIndex(folder), path.stem.partition("_")[2]
    with reading(path, "COCO JSON, with images, categories and a bbox for each annotation"):
        coco = json.loads(read_text(path))
        names = {str(kind["id"]): class_name(kind["name"]) for kind in coco["categories"]}
        pictures = {
            str(entry["id"]): annotated(
                index.find(entry["file_name"], str(path), subset),
                (entry.get("width"), entry.get("height")),
                path,
            )
            for entry in coco["images"]
        }
        are_masks = all(map(_is_mask, coco["annotations"]))
        for note in coco["annotations"]:
            if str(note["image_id"]) not in pictures:
                raise InputError(
                    f"{path} labels image id {note['image_id']}, which it does not list."
                )
            x, y, width, height = map(float, note["bbox"])
            # CVAT, known by its attributes, marks every mask as a crowd.
            is_object = _is_mask(note) and (are_masks or "attributes" in note)
            is_ignored = is_set(note.get("ignore")) or (
                is_set(note.get("iscrowd")) and not is_object
            )
            name, place = names[str(note["category_id"])], f"{path}, annotation {note.get('id')}"
            mark = Mark(name, (x, y, width, height), place, is_ignored)
            pictures[str(note["image_id"])].marks.append(mark)
    return to_dataset(pictures.values(), index)


def _is_mask(note: dict[str, Any]) -> bool:
    return isinstance(note.get("segmentation"), dict)


def _find(folder: Path, splits: Splits) -> Path | None:
    files = {
        path.name: path
        for path in label_files(folder, ".json")
        if not path.name.startswith(("captions_", "person_keypoints_"))
        and '"images"' in read_text(path)
    }
    if len(files) < 2:
        return next(iter(files.values()), None)
    if name := choose_split(files, splits):
        log.info("%s: using %s", folder, name)
        return files[name]
    raise InputError(f"{folder} has several COCO files ({', '.join(list(files)[:2])}). Keep one.")
