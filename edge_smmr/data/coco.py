"""COCO detection labels: one JSON file."""

import json
import math
from collections import defaultdict
from pathlib import Path
from typing import Any

from edge_smmr.console import log
from edge_smmr.data.dataset import Dataset, Sample
from edge_smmr.data.pictures import ImageIndex, box_array, class_name, place_shapes
from edge_smmr.data.table import read_text
from edge_smmr.errors import InputError
from edge_smmr.files import natural_key
from edge_smmr.images import list_files, read_image, size_of


def find_coco(folder: Path, splits: tuple[str, ...]) -> Path | None:
    places = [place for place in (folder, folder / "annotations") if place.is_dir()]
    files = [
        path
        for place in places
        for path in list_files(place, {".json"})
        if not path.name.startswith(("captions_", "person_keypoints_"))
        and '"images"' in read_text(path)
    ]
    if len(files) < 2:
        return files[0] if files else None
    for split in splits:
        if len(named := [path for path in files if split in path.name.casefold()]) == 1:
            log.info("%s: using %s", folder, named[0].name)
            return named[0]
    raise InputError(
        f"{folder} has several COCO files ({files[0].name}, {files[1].name}). Keep one."
    )


def read_coco(folder: Path, path: Path) -> Dataset:
    index = ImageIndex(folder)
    try:
        samples = _read_samples(json.loads(read_text(path)), index, path)
    except InputError:
        raise
    except (KeyError, TypeError, ValueError, AttributeError) as error:
        raise InputError(
            f"{path} is not complete COCO JSON ({type(error).__name__}: {error}). It needs images, "
            "categories and annotations with a bbox; export it again."
        ) from error
    samples.sort(key=lambda sample: natural_key(sample.path))
    return Dataset("boxes", samples, index.count_unlabelled(samples))


def _read_samples(coco: dict[str, Any], index: ImageIndex, path: Path) -> list[Sample]:
    names = {category["id"]: class_name(category["name"]) for category in coco["categories"]}
    notes = defaultdict(list)
    for note in coco["annotations"]:
        notes[note["image_id"]].append(note)
    samples = []
    for entry in coco["images"]:
        sample = Sample(index.find(entry["file_name"], str(path)))
        size = size_of(read_image(sample.path))
        stated = (int(entry.get("width") or size[0]), int(entry.get("height") or size[1]))
        if stated != size:
            raise InputError(
                f"{path} says that {entry['file_name']} is {stated[0]}x{stated[1]}, but upright it "
                f"is {size[0]}x{size[1]}. The labels were made at another resolution or rotation: "
                "export them again with their images."
            )
        boxes, ignored, places = [], [], []
        for note in notes.pop(entry["id"], []):
            x, y, width, height = map(float, note["bbox"])
            if not math.isfinite(x + y + width + height):
                raise ValueError(f"bbox {note['bbox']}")
            if note.get("iscrowd") or note.get("ignore"):
                ignored.append([x, y, width, height])
            else:
                boxes.append([x, y, width, height])
                sample.box_labels.append(names[note["category_id"]])
                places.append(f"{path}, annotation {note.get('id')}")
        place_shapes(sample, boxes, places, size, boxes=True)
        sample.ignored = box_array(ignored)
        samples.append(sample)
    if notes:
        raise InputError(f"{path} labels image id {next(iter(notes))}, which it does not list.")
    return samples
