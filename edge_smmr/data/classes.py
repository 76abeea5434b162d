"""Which of a data set's classes are counted."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from edge_smmr.console import log
from edge_smmr.data.dataset import Dataset, Sample
from edge_smmr.data.riders import merge_riders
from edge_smmr.errors import InputError
from edge_smmr.geometry import centres
from edge_smmr.tasks import Task, is_person


def unify_spellings(dataset: Dataset) -> None:
    """Car, CAR and car are one class, under its commonest spelling."""
    spellings: dict[str, str] = {}
    for name, _ in _tally(dataset).most_common():
        spellings.setdefault(name.casefold(), name)
    for sample in dataset.samples:
        sample.object_labels = [spellings[name.casefold()] for name in sample.object_labels]
        sample.label = sample.label and spellings[sample.label.casefold()]


def keep_classes(dataset: Dataset, folder: Path, task: Task, chosen: Sequence[str]) -> Dataset:
    """The `chosen` classes, or else the task's own: general sets box people and vehicles alike."""
    people, is_street = task.unit == "people", task.name == "street"
    if is_street:
        dataset = replace(dataset, samples=list(map(_with_riders_merged, dataset.samples)))
    names = set(_tally(dataset))
    listed = f"The classes in {folder} are {', '.join(sorted(names))}."
    if chosen and names:
        kept = {name for name in names if name.casefold() in map(str.casefold, chosen)}
    elif is_street or dataset.kind == "classes" or (people and len(names) == 1):
        kept = names
    else:
        kept = {name for name in names if is_person(name) == people}
        if people and len(kept) > 1:
            kept = {name for name in kept if name.casefold() != "head"}  # one box a person
    if kept == names:
        return dataset
    if not kept:
        hint = "" if people or chosen else ", or use --task crowd for people"
        raise InputError(f"{listed} Choose which to count with --classes a,b{hint}.")
    log.info("%s: leaving out %s", folder, ", ".join(sorted(names - kept)))
    samples = [
        sample.keeping(np.isin(sample.object_labels, list(kept)))
        if sample.object_labels
        else sample
        for sample in dataset.samples
        if sample.label is None or sample.label in kept
    ]
    return replace(dataset, samples=samples)


def _with_riders_merged(sample: Sample) -> Sample:
    if sample.boxes is None or sample.origin != "given":  # ours are merged already
        return sample
    boxes, hosts = merge_riders(sample.boxes, sample.object_labels)
    return replace(sample, boxes=boxes, points=centres(boxes)).keeping(
        hosts == np.arange(len(hosts))
    )


def require_classes(datasets: Sequence[Dataset], chosen: Sequence[str]) -> None:
    """A misspelt class would otherwise be learned as background."""
    names = sorted({name for dataset in datasets for name in _tally(dataset)})
    for name in chosen:
        if name.casefold() not in map(str.casefold, names):
            known = f"Choose from {', '.join(names)}" if names else "They have none; leave it out"
            raise InputError(f"--classes has {name!r}, but the labels have no such class. {known}.")


def _tally(dataset: Dataset) -> Counter[str]:
    tally = Counter(name for sample in dataset.samples for name in sample.object_labels)
    return tally + Counter(sample.label for sample in dataset.samples if sample.label)
