"""From data folders, in any format that we read, to one Dataset."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from edge_smmr.arrays import Array
from edge_smmr.console import log
from edge_smmr.data.alignment import check_label_scale
from edge_smmr.data.coco import find_coco, read_coco
from edge_smmr.data.csv_labels import read_csv_labels
from edge_smmr.data.dataset import FRAME_KINDS, Dataset, Sample
from edge_smmr.data.mot import find_mot, read_mot
from edge_smmr.data.table import Table, read_table
from edge_smmr.data.yolo import find_yolo_settings, read_yolo
from edge_smmr.errors import InputError
from edge_smmr.images import images_under, is_hidden, list_files, read_image
from edge_smmr.sources.video import list_videos
from edge_smmr.tasks import Task

# Which part of a YOLO or COCO data set to take, in order of preference.
TRAIN_SPLITS = ("train",)
EVAL_SPLITS = ("test", "val", "train")
_PEOPLE = {"person", "persons", "people", "pedestrian", "pedestrians", "human", "head"}


def read_dataset(
    folders: Sequence[Path], task: Task, splits: tuple[str, ...] = TRAIN_SPLITS
) -> Dataset:
    """Every folder's labels that bear on the task. Logs how many frames have them."""
    parts = []
    for folder in {folder.resolve(): folder for folder in folders}.values():
        part = read_folder(folder, splits)
        if part is None:
            raise InputError(_no_labels_message(folder))
        if part.kind not in task.label_kinds:
            raise InputError(
                f"{folder} holds {part.kind}, but the {task.name} task needs "
                f"{' or '.join(task.label_kinds)}. Check --task and the folder."
            )
        if not part.samples:
            raise InputError(f"Nothing in {folder} is labelled. Run `edge-smmr label {folder}`.")
        part = _keep_classes(part, folder, people="person" in task.teacher_classes)
        check_label_scale(part)
        log.info("%s: %s", folder, part.summary())
        parts.append(part)
    kinds = {part.kind for part in parts}
    if len(kinds) > 1 and not kinds <= set(FRAME_KINDS):
        raise InputError(
            f"Folders of {' and of '.join(sorted(kinds))} do not combine. Give one kind."
        )
    kind = kinds.pop() if len(kinds) == 1 else min(kinds, key=FRAME_KINDS.index)
    samples = [sample for part in parts for sample in part.samples]
    return Dataset(kind, samples, sum(part.unlabelled for part in parts))


def read_folder(folder: Path, splits: tuple[str, ...] = TRAIN_SPLITS) -> Dataset | None:
    """One folder's labels, or None if it has none in any format."""
    if not folder.is_dir():
        problem = "is a file" if folder.exists() else "does not exist"
        raise InputError(
            f"{folder} {problem}. Give the folder that holds the footage and its labels."
        )
    # Above a set's splits, a table that numbers frames has no footage of its own.
    has_footage = not (folder / "train").is_dir() or list_videos(folder)
    if (table := find_table(folder)) and (has_footage or "file" in table.columns):
        return read_csv_labels(table)
    if path := find_mot(folder):
        return read_mot(folder, path)
    if path := find_coco(folder, splits):
        return read_coco(folder, path)
    if (path := find_yolo_settings(folder)) and (yolo := read_yolo(folder, path, splits)).samples:
        return yolo
    return _read_class_folders(folder)


def table_files(folder: Path) -> list[Path]:
    return list_files(folder, {".csv", ".tsv"})


def find_table(folder: Path) -> Table | None:
    tables = [table for path in table_files(folder) if (table := read_table(path))]
    if len(tables) > 1:
        names = ", ".join(table.path.name for table in tables)
        raise InputError(f"{folder} has several tables of labels ({names}). Keep one.")
    return tables[0] if tables else None


def read_roi(path: Path) -> Array:
    """A region mask: True where the picture is not black."""
    grey = read_image(path).max(axis=2)
    if not grey.any():
        raise InputError(f"{path} is all black, so nothing would count. Paint the region white.")
    return grey > grey.max() // 2


def _read_class_folders(folder: Path) -> Dataset | None:
    classes = [
        path for path in sorted(folder.iterdir()) if path.is_dir() and not is_hidden(path.name)
    ]
    if {path.name for path in classes} & {"train", "test", "images", "labels"}:
        return None
    samples = [Sample(image, label=path.name) for path in classes for image in images_under(path)]
    return Dataset("classes", samples) if samples else None


def _no_labels_message(folder: Path) -> str:
    if (folder / "train").is_dir():
        return f"{folder} holds several splits. Give one, such as {folder / 'train'}."
    if tables := table_files(folder):
        return (
            f"{tables[0]} has no header that we know. Its first row should name the columns, such "
            "as frame,x,y or file,count."
        )
    return (
        f"{folder} has no labels (CSV, YOLO with data.yaml, COCO, MOTChallenge or class folders). "
        f"Make some with `edge-smmr label {folder}`, or do without: `edge-smmr teach`."
    )


def _keep_classes(dataset: Dataset, folder: Path, people: bool) -> Dataset:
    """General data sets box people and vehicles alike; keep the task's own."""
    names = {name for sample in dataset.samples for name in sample.box_labels}
    kept = {name for name in names if (name.casefold() in _PEOPLE) == people}
    if people and len(kept) > 1:
        kept = {name for name in kept if name.casefold() != "head"}  # one box a person
    if kept == names or (len(names) == 1 and people):
        return dataset
    if not kept:
        hint = "Name the class to count `person`." if people else "Use --task crowd for people."
        raise InputError(f"The classes in {folder} are {', '.join(sorted(names))}. {hint}")
    log.info("%s: leaving out %s", folder, ", ".join(sorted(names - kept)))
    samples = [
        s if s.boxes is None else s.keeping(np.isin(s.box_labels, list(kept)))
        for s in dataset.samples
    ]
    return replace(dataset, samples=samples)
