"""Bringing a model that `train` made into a taught folder, so that a refresh keeps what it knew."""

from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np

from edge_smmr.arrays import Array
from edge_smmr.console import log, progress
from edge_smmr.data.dataset import Sample
from edge_smmr.data.folder import read_dataset
from edge_smmr.errors import InputError
from edge_smmr.files import write_atomic
from edge_smmr.geometry import overlaps
from edge_smmr.images import encode_jpeg, read_image, resize, size_of
from edge_smmr.runtime import Model
from edge_smmr.runtime.metadata import ModelInfo
from edge_smmr.teaching.sampling import CANDIDATES
from edge_smmr.teaching.taught_folder import TaughtFolder
from edge_smmr.training.footage import checksum
from edge_smmr.training.scores import MATCH_IOU

_KEY = "given"
_FAINT = 0.1  # the score from which a box of the model's says something of its class


def adopt_labels(folder: TaughtFolder, labels: Path, model: ModelInfo) -> None:
    """Copy evenly spaced frames of the data that trained `model`, unless that has been done."""
    if has_given(folder):
        log.info("%s has its labelled frames already, so --labels is not used", folder.path)
        return
    dataset = read_dataset([labels], folder.task, classes=model.classes)
    dataset.samples = dataset.samples[:: 1 + (len(dataset.samples) - 1) // CANDIDATES]
    seen = set(model.trained_on)  # empty in a model from release 0.1
    if seen and not any(checksum(resize(x, model.input_size)) in seen for _, x in dataset.images()):
        raise InputError(
            f"The model was not trained on {labels}. Give --labels the folder that `train` had."
        )
    entry = folder.begin(_KEY, str(labels))
    copies: list[tuple[Path, Sample]] = []
    folder.work(entry).mkdir(parents=True, exist_ok=True)
    for sample, image in progress(dataset.images(), "Copying", len(dataset.samples)):
        write_atomic(frame := folder.work(entry) / f"{len(copies):06}.jpg", encode_jpeg(image, 95))
        names = sample.object_labels if model.classes else []
        copies.append((frame, replace(sample, frame=None, object_labels=names, tracks=[])))
    folder.store(entry, copies)
    folder.finish(entry, size_of(image))


def has_given(folder: TaughtFolder) -> bool:
    return any(entry["id"] == _KEY for entry in folder.finished)


def use_given_classes(folder: TaughtFolder, model: Model) -> None:
    """The user's classes come first. The teacher calls a van a car or a bus, so where the model
    sees a class that the teacher lacks, it names the box. A class that it lacks teaches nothing."""
    if folder.task.frame_labels != "boxes":
        return
    classes, changed = model.info.classes, []
    spelling = {name.casefold(): name for name in classes}
    for sample in folder.samples():
        if sample.origin != "model" or sample.boxes is None:
            continue
        seen = model.outputs(image := read_image(sample.path))
        boxes = seen["boxes"] * np.tile(size_of(image), 2)
        fits = (overlaps(sample.boxes, boxes) >= MATCH_IOU) * seen["scores"]
        for index, fit in enumerate(fits):
            name, theirs = (
                classes[seen["probabilities"][fit.argmax()].argmax()],
                sample.object_labels[index],
            )
            is_own = fit.max() > _FAINT and name.casefold() not in folder.classes
            sample.object_labels[index] = (
                name if is_own else spelling.get(theirs.casefold(), theirs)
            )
        changed.append(sample.ignoring(set(sample.object_labels) - set(classes)))
    folder.relabel(changed)


def region_of(model: ModelInfo) -> Array | None:
    """The model's region of interest, at the size of its frames."""
    if not model.region:
        return None
    cells = model.region_mask().view(np.uint8)
    return cv2.resize(cells, model.frame_size, interpolation=cv2.INTER_NEAREST) > 0
