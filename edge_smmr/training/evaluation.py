"""Scoring an exported model on a data folder."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from edge_smmr.console import progress
from edge_smmr.data.dataset import Dataset, Sample
from edge_smmr.data.folder import EVAL_SPLITS, read_dataset
from edge_smmr.errors import InputError
from edge_smmr.geometry import crop
from edge_smmr.media import size_of
from edge_smmr.runtime import Model, Prediction
from edge_smmr.runtime.metadata import UNKNOWN
from edge_smmr.tasks import TASKS
from edge_smmr.training import scores
from edge_smmr.training.footage import inside
from edge_smmr.training.holdout import FEWEST_CHECKED, is_trusted


@dataclass
class Case:
    """One frame or crop, and how the model did on it."""

    sample: Sample
    prediction: Prediction
    box: Any = None  # where in the sample's picture the crop is
    truth: Any = None
    answer: Any = None
    error: float = 0.0  # larger is worse
    matching: scores.Matching | None = None


@dataclass
class Evaluation:
    model: Model
    cases: list[Case]  # the ones that the model could see
    scores: scores.Scores


def evaluate(model: Model, folder: Path, min_size: float = 0) -> Evaluation:
    """Frames that the model cannot see are counted as `unknown_frames`, and not scored."""
    if model.info.task not in TASKS:
        raise InputError(
            f"{model.name} is your own pipeline, which `eval` has no task for. Score it in Python."
        )
    dataset = read_dataset([folder], TASKS[model.info.task], EVAL_SPLITS)
    if model.info.kind == "frame" and dataset.kind == "classes":
        raise InputError(
            f"{model.name} takes whole frames, but {folder} holds crops. Give frames with boxes."
        )
    trusted = is_trusted(dataset.samples)
    if trusted.sum() >= FEWEST_CHECKED:  # then the teacher's labels would only blur a true figure
        dataset.samples = [dataset.samples[index] for index in np.flatnonzero(trusted)]
    every = _predict(model, dataset)
    cases = [case for case in every if case.prediction.status == "ok"]
    if not cases:
        statuses = (
            ", ".join(sorted({case.prediction.status for case in every})) or "no labelled objects"
        )
        raise InputError(
            f"{model.name} cannot score anything in {folder} ({statuses}). "
            "Is it this camera's footage?"
        )
    against = "labels" if is_trusted(dataset.samples).all() else "teacher"
    counts = {"samples": len(cases), "against": against}
    counts |= {"unknown_frames": len(every) - len(cases)} if model.info.kind == "frame" else {}
    return Evaluation(model, cases, counts | _SCORERS[model.answer](cases, min_size))


def _predict(model: Model, dataset: Dataset) -> list[Case]:
    cases = []
    region = np.array([[cell == "1" for cell in row] for row in model.info.region or ["1"]])
    for sample, image in progress(dataset.images(), "Scoring", len(dataset.samples)):
        if model.info.kind == "crop" and sample.boxes is not None:
            for box, name in zip(sample.boxes, sample.box_labels, strict=True):
                cases.append(Case(sample, model.predict(crop(image, box)), box, name))
            continue
        if sample.points is not None and not region.all():
            sample = sample.keeping(
                inside(region, sample.points / size_of(image) * size_of(region))
            )
        truth = next(
            value for value in (sample.count, sample.label, sample.value) if value is not None
        )
        if model.answer != "boxes" or sample.boxes is not None:
            cases.append(Case(sample, model.predict(image), truth=truth))
    return cases


def _numbers(field: str) -> Callable[[list[Case], float], scores.Scores]:
    def score(cases: list[Case], _: float) -> scores.Scores:
        for case in cases:
            case.answer = getattr(case.prediction, field)
            case.error = abs(case.answer - case.truth)
        return scores.number_scores([case.truth for case in cases], [case.answer for case in cases])

    return score


def _angles(cases: list[Case], _: float) -> scores.Scores:
    for case in cases:
        case.answer = case.prediction.angle
        case.error = float(scores.angle_errors(case.truth, case.answer))
    return scores.angle_scores([case.truth for case in cases], [case.answer for case in cases])


def _classes(cases: list[Case], _: float) -> scores.Scores:
    for case in cases:
        case.answer = case.prediction.label or UNKNOWN
        case.error = (case.answer != case.truth) * (case.prediction.score or 0)
    return scores.class_scores([case.truth for case in cases], [case.answer for case in cases])


def _boxes(cases: list[Case], min_size: float) -> scores.Scores:
    matchings, named = [], []
    for case in cases:
        vehicles = case.prediction.vehicles or []
        found = np.reshape([vehicle.box for vehicle in vehicles], (-1, 4))
        matching = scores.match_boxes(
            found, np.asarray(case.sample.boxes), case.sample.ignored, min_size
        )
        case.matching, case.answer = matching, len(vehicles)
        case.error = len(matching.false) + len(matching.missed)
        matchings.append(matching)
        named.append([vehicle.label for vehicle in vehicles])
    return scores.box_scores(matchings, named, [case.sample.box_labels for case in cases])


_SCORERS = {
    "count": _numbers("count"),
    "age": _numbers("age"),
    "angle": _angles,
    "probabilities": _classes,
    "boxes": _boxes,
}
