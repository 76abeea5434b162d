"""Scoring an exported model on a data folder."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import compress
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from edge_smmr.arrays import Size
from edge_smmr.console import log, progress
from edge_smmr.data.dataset import Dataset, Sample
from edge_smmr.data.folder import read_dataset
from edge_smmr.data.splits import EVAL_SPLITS
from edge_smmr.errors import InputError
from edge_smmr.geometry import box_mask, crop
from edge_smmr.images import size_of
from edge_smmr.runtime import Model, Prediction
from edge_smmr.runtime.metadata import UNKNOWN
from edge_smmr.tasks import TASKS
from edge_smmr.training import scores
from edge_smmr.training.footage import checksum, inside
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
    is_seen: bool = False  # in training
    matching: scores.Matching | None = None


@dataclass
class Evaluation:
    model: Model
    cases: list[Case]  # the ones that the model could see
    scores: scores.Scores
    unknown: list[Case]  # and the others
    options: dict[str, str]  # what bears on the scores, in words


def evaluate(
    model: Model, folder: Path, min_size: float = 0, classes: Sequence[str] = ()
) -> Evaluation:
    """Frames that the model cannot see are counted as `unknown_frames`, and not scored."""
    if model.info.task not in TASKS:
        raise InputError(
            f"{model.name} is your own pipeline, which `eval` has no task for. Score it in Python."
        )
    dataset = read_dataset([folder], TASKS[model.info.task], EVAL_SPLITS, classes)
    if model.info.kind == "frame" and dataset.kind == "classes":
        raise InputError(
            f"{model.name} takes whole frames, but {folder} holds crops. Give frames with boxes."
        )
    every, is_seen = _fairest(predict_all(model, dataset))
    # The model's other classes are left out too, if it has these names.
    if (chosen := {name.casefold() for name in classes}) & {
        n.casefold() for n in model.info.classes
    }:
        for found in (case.prediction.vehicles for case in every if case.prediction.vehicles):
            found[:] = [one for one in found if one.label.casefold() in chosen]
    cases = [case for case in every if case.prediction.status == "ok"]
    if not cases:
        statuses = (
            ", ".join(sorted({case.prediction.status for case in every})) or "no labelled objects"
        )
        raise InputError(
            f"{model.name} cannot score anything in {folder} ({statuses}). "
            "Is it this camera's footage?"
        )
    against = "labels" if is_trusted([case.sample for case in every]).all() else "teacher"
    unknown = [case for case in every if case.prediction.status != "ok"]
    counts: scores.Scores = {"samples": len(cases), "against": against}
    if is_seen:
        counts["trained_on"] = True
    if model.info.kind == "frame":
        causes = Counter(case.prediction.status for case in unknown)
        counts |= {"unknown_frames": len(unknown), "unknown_causes": dict(causes.most_common())}
    options = {"Labels": folder.resolve().name, "Classes": ", ".join(classes) or "the task's own"}
    if model.info.kind == "frame":
        options["Region"] = "the model's" if model.info.region else "the whole frame"
        options["Other aspect ratios"] = "stretched to fit" if model.stretch else "refused"
    if model.answer == "boxes":
        options["A box is found when it overlaps its label by"] = (
            f"{scores.MATCH_IOU:.0%} of their union"
        )
        options["Boxes left out of F1"] = f"under {min_size:g} pixels" if min_size else "none"
    if model.info.threshold:
        options["Least score"] = f"{model.info.threshold:.2f}"
    return Evaluation(model, cases, counts | score_cases(model, cases, min_size), unknown, options)


def score_cases(model: Model, cases: list[Case], min_size: float = 0) -> scores.Scores:
    """Also gives each case its answer and its error."""
    return _SCORERS[model.answer](cases, min_size)


def _fairest(cases: list[Case]) -> tuple[list[Case], bool]:
    """The cases that say most about the true error, and whether the model was trained on them."""
    unseen = [case for case in cases if not case.is_seen]
    is_seen = len(unseen) < min(FEWEST_CHECKED, len(cases))
    if not is_seen and len(unseen) < len(cases):
        log.info("Leaving out the %d frames that it was trained on", len(cases) - len(unseen))
        cases = unseen
    # Beside checked frames, the teacher's labels would only blur a true figure.
    trusted = list(compress(cases, is_trusted([case.sample for case in cases])))
    return trusted if len(trusted) >= FEWEST_CHECKED else cases, is_seen


def predict_all(model: Model, dataset: Dataset) -> list[Case]:
    cases, trained_on = [], set(model.info.trained_on)
    # A format 1 model does not list its frames; one that was taught saw those that `teach` made.
    is_unlisted = not trained_on and model.info.labels != "given"
    region = model.info.region_mask()
    for sample, image in progress(dataset.images(), "Scoring", len(dataset.samples)):
        if model.info.kind == "crop" and sample.boxes is not None:
            for box, name in zip(sample.boxes, sample.object_labels, strict=True):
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
            prediction = model.predict(image)
            if sample.origin == "model" and sample.ignored is not None:
                truth = _count_where_known(prediction, sample, size_of(image))
            is_seen = is_unlisted and sample.origin != "given"
            is_seen |= bool(trained_on) and checksum(model.prepare(image)) in trained_on
            cases.append(Case(sample, prediction, truth=truth, is_seen=is_seen))
    return cases


def _count_where_known(prediction: Prediction, sample: Sample, size: Size) -> float:
    """Gives the teacher's count. Where it had doubts, both that and the model's are left out."""
    if prediction.density is None or sample.points is None:
        return sample.count or 0
    known = ~box_mask(sample.ignored, size, 1)
    shares = cv2.resize(
        known.astype(np.float32), size_of(prediction.density), None, 0, 0, cv2.INTER_AREA
    )
    prediction.count = float((prediction.density * shares).sum())
    return float(inside(known, sample.points).sum())


def _numbers(field: str) -> Callable[[list[Case], float], scores.Scores]:
    def score(cases: list[Case], _: float) -> scores.Scores:
        for case in cases:
            case.answer = getattr(case.prediction, field)
            case.error = abs(case.answer - case.truth)
        return _number_scores(cases)

    return score


def _number_scores(cases: list[Case]) -> scores.Scores:
    """Beside the labels' mean, and the error of always answering that."""
    truth = np.array([case.truth for case in cases])
    baseline = {
        "mean": float(truth.mean()),
        "mae_guessing_the_mean": float(np.abs(truth - truth.mean()).mean()),
    }
    return scores.number_scores(truth, [case.answer for case in cases]) | baseline


def _angles(cases: list[Case], _: float) -> scores.Scores:
    for case in cases:
        case.answer = case.prediction.angle
        case.error = float(scores.angle_errors(case.truth, case.answer))
    return scores.angle_scores([case.truth for case in cases], [case.answer for case in cases])


def _classes(cases: list[Case], _: float) -> scores.Scores:
    for case in cases:
        case.answer = case.prediction.label or UNKNOWN
        case.error = (case.answer != case.truth) * (case.prediction.score or 0)
    truth = [case.truth for case in cases]
    baseline = {"error_guessing_the_commonest": 1 - max(Counter(truth).values()) / len(truth)}
    return scores.class_scores(truth, [case.answer for case in cases]) | baseline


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
    labels = [case.sample.object_labels for case in cases]
    recalls = {"recall_by_class": scores.recall_by_class(matchings, labels)}
    return scores.box_scores(matchings, named, labels) | recalls | _number_scores(cases)


_SCORERS = {
    "count": _numbers("count"),
    "age": _numbers("age"),
    "angle": _angles,
    "probabilities": _classes,
    "boxes": _boxes,
}
