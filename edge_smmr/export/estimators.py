"""Exporting a user's own SMMR, HME or Pipeline."""

import warnings
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.base import is_classifier
from sklearn.exceptions import NotFittedError
from sklearn.pipeline import Pipeline
from sklearn.utils.validation import check_is_fitted

from edge_smmr.arrays import Array
from edge_smmr.errors import InputError
from edge_smmr.export.sklearn_steps import to_steps
from edge_smmr.export.trained import Trained
from edge_smmr.export.writer import write_onnx
from edge_smmr.features.base import GraphFeatures
from edge_smmr.graphs.steps import Step
from edge_smmr.models.hme import HME
from edge_smmr.models.smmr import SMMR
from edge_smmr.runtime.metadata import ModelInfo

_PROBES = 64


def export_estimator(estimator: Any, path: str | PathLike[str], examples: Any = None) -> None:
    """Write a fitted SMMR or HME, or a Pipeline that ends in one, as an ONNX file.

    The file is checked against the estimator first: on `examples`, which are rows or pictures as
    `predict` takes them, or else on inputs made up from what the steps have learned.
    """
    write_onnx(from_estimator(estimator, examples), Path(path))


def from_estimator(estimator: Any, examples: Any = None) -> Trained:
    estimator = getattr(estimator, "best_estimator_", estimator)
    first, last = estimator, estimator
    while isinstance(first, Pipeline):
        first = next(step for _, step in first.steps if step not in (None, "passthrough"))
    while isinstance(last, Pipeline):
        last = last[-1]
    if not isinstance(last, SMMR | HME):
        raise InputError(
            f"The model is a {type(last).__name__}. "
            "Export takes a model.pkl from `edge-smmr train`, "
            "an SMMR, an HME, or a Pipeline that ends in one."
        )
    try:
        check_is_fitted(last)
    except NotFittedError as error:
        raise InputError(
            f"The {type(last).__name__} is not fitted. Call fit, then save it."
        ) from error
    steps = to_steps(estimator)
    if isinstance(first, GraphFeatures):
        made_up = np.random.default_rng(0).integers(0, 256, (3, 16, 16, 3), np.uint8)
        probes = np.stack(
            [first.resize(x) for x in (made_up if examples is None else examples[:8])]
        )
        kind, size = "crop", list(first.input_size)
    else:
        rows = _made_up_rows(steps) if examples is None else examples
        probes = np.asarray(rows, np.float32)[:_PROBES]
        kind, size = "table", [probes.shape[1], 1]
    output = "probabilities" if is_classifier(last) else "prediction"
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "X does not have valid feature names")
        predict = estimator.predict_proba if is_classifier(last) else estimator.predict
        expected = predict(probes if kind == "crop" else probes.astype(np.float64))
    classes = [str(name) for name in getattr(last, "classes_", [])]
    info = ModelInfo("custom", kind, "own", size, classes=classes)
    return Trained(
        info, "pipeline_table", {"steps": steps, "output": output}, probes, {output: expected}
    )


def _made_up_rows(steps: list[Step]) -> Array:
    """Rows like the training data: the last step's usual inputs, taken back through the rest."""
    rng = np.random.default_rng(0)
    last = steps[-1]
    rows = rng.normal(size=(_PROBES, len(last["mean"]))) * last["scale"] + last["mean"]
    for step in reversed(steps[:-1]):
        if step["step"] == "scale":
            rows = (rows - step["offset"]) * step["scale"] + step["mean"]
        elif step["step"] == "project":
            rows = rows @ np.linalg.pinv(step["matrix"]) + step["mean"]
        else:  # it has no inverse, so start again at its input
            rows = rng.normal(size=(_PROBES, step["features"]))
    return rows
