"""From a fitted scikit-learn estimator or Pipeline to steps of plain data."""

from typing import Any

import numpy as np
import skl2onnx
from sklearn.decomposition import PCA, TruncatedSVD
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import MaxAbsScaler, MinMaxScaler, RobustScaler, StandardScaler

from edge_smmr.errors import InputError
from edge_smmr.graphs.steps import Step


def to_steps(estimator: Any) -> list[Step]:
    """Scalers and projections get our own steps, which keep their digits in float32."""
    if estimator is None or isinstance(estimator, str):  # "passthrough"
        return []
    if isinstance(estimator, Pipeline):
        return [step for _, part in estimator.steps for step in to_steps(part)]
    if hasattr(estimator, "to_step"):
        return [estimator.to_step()]
    if isinstance(estimator, PCA | TruncatedSVD):
        matrix = estimator.components_.T
        if getattr(estimator, "whiten", False):
            matrix = matrix / np.sqrt(estimator.explained_variance_)
        mean = getattr(estimator, "mean_", np.zeros(len(matrix)))
        return [{"step": "project", "mean": mean, "matrix": matrix}]
    return [_scaling(estimator) or _through_skl2onnx(estimator)]


def _scaling(scaler: Any) -> Step | None:
    offset = 0.0
    if isinstance(scaler, StandardScaler):
        mean, scale = scaler.mean_ if scaler.with_mean else None, scaler.scale_
    elif isinstance(scaler, RobustScaler):
        mean, scale = scaler.center_, scaler.scale_
    elif isinstance(scaler, MinMaxScaler) and not scaler.clip:
        mean, scale, offset = scaler.data_min_, 1 / scaler.scale_, float(scaler.feature_range[0])
    elif isinstance(scaler, MaxAbsScaler) and not getattr(scaler, "clip", False):
        mean, scale = None, scaler.scale_
    else:
        return None
    mean, scale = 0.0 if mean is None else mean, 1.0 if scale is None else scale
    return {"step": "scale", "mean": mean, "scale": scale, "offset": offset}


def _through_skl2onnx(step: Any) -> Step:
    try:
        example = np.zeros((1, step.n_features_in_), np.float32)
        model = skl2onnx.to_onnx(step, example, target_opset=17, black_op={"Scaler", "Normalizer"})
    except (RuntimeError, NotImplementedError, AttributeError, TypeError, ValueError) as error:
        raise InputError(
            f"{type(step).__name__} cannot be exported ({str(error).splitlines()[0]}). "
            "Take it out of the pipeline, and apply it before the model."
        ) from error
    return {"step": "foreign", "model": model.SerializeToString(), "features": step.n_features_in_}
