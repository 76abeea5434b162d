"""model.pkl: versioned plain data, read by an unpickler that admits only known names."""

import io
import pickle
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np

from edge_smmr.errors import InputError
from edge_smmr.export import status_v1
from edge_smmr.export.trained import Trained
from edge_smmr.files import write_atomic
from edge_smmr.runtime.metadata import ModelInfo

FORMAT = "edge-smmr"
FORMAT_VERSION = 4
MAX_BYTES = 2**30

_NUMPY_CORE = {
    "multiarray": {"_reconstruct", "scalar"},
    "numeric": {"_frombuffer"},
}
_ADMITTED = {
    "builtins": {"set", "frozenset", "slice", "range", "complex", "bytearray"},
    "_codecs": {"encode"},  # how protocols 2 and older spell bytes
    "numpy": {"ndarray", "dtype", "float32", "float64"},
    **{
        f"numpy.{core}.{name}": names
        for core in ("core", "_core")
        for name, names in _NUMPY_CORE.items()
    },
    "numpy.ma": {"MaskedArray"},
    "numpy.ma.core": {"_mareconstruct", "MaskedArray"},
    "numpy.random._pickle": {"__randomstate_ctor", "__bit_generator_ctor"},
    "numpy.random._mt19937": {"MT19937"},
    "edge_smmr.models.smmr": {"SMMR"},
    "edge_smmr.models.hme": {"HME"},
    "edge_smmr.models.mfa": {"MFA"},
    "edge_smmr.features.bif": {"BIF"},
    "edge_smmr.features.hog": {"HOG"},
    "edge_smmr.features.second_moments": {"SecondMoments"},
    "edge_smmr.features.segments": {"SegmentFeatures"},
    "sklearn.pipeline": {"Pipeline", "FeatureUnion"},
    "sklearn.preprocessing._data": {
        *("StandardScaler", "MinMaxScaler", "MaxAbsScaler", "RobustScaler"),
        *("Normalizer", "PowerTransformer"),
    },
    "sklearn.preprocessing._polynomial": {"PolynomialFeatures"},
    "sklearn.decomposition._pca": {"PCA"},
    "sklearn.decomposition._truncated_svd": {"TruncatedSVD"},
    "sklearn.impute._base": {"SimpleImputer"},
    "sklearn.feature_selection._variance_threshold": {"VarianceThreshold"},
    "sklearn.feature_selection._univariate_selection": {"SelectKBest", "f_classif", "f_regression"},
    "sklearn.model_selection._search": {"GridSearchCV"},
    "sklearn.model_selection._split": {"KFold", "StratifiedKFold", "GroupKFold", "TimeSeriesSplit"},
    "sklearn.metrics._scorer": {"_PassthroughScorer"},
}


class _Unpickler(pickle.Unpickler):
    def __init__(self, content: bytes, path: Path) -> None:
        super().__init__(io.BytesIO(content))
        self._path = path

    def find_class(self, module: str, name: str) -> Any:
        if name in _ADMITTED.get(module, ()):
            return super().find_class(module, name)
        raise InputError(
            f"{self._path} asks for {module}.{name}, which could run code, so it was not opened. "
            "If you made the file yourself, add --trust."
        )


def save_model(trained: Trained, path: Path) -> None:
    stored = {"format": FORMAT, "format_version": FORMAT_VERSION, **asdict(trained)}
    write_atomic(path, pickle.dumps(_plain(stored), protocol=4))


def _plain(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    if isinstance(value, np.generic):
        return value.item()
    return np.asarray(value) if hasattr(value, "__array__") else value


def load_model(path: Path, trust: bool = False) -> Trained:
    """Our own file, or a user's pickled estimator. `trust` lets the file run any code."""
    stored = _unpickle(path, trust)
    if not (isinstance(stored, dict) and stored.get("format") == FORMAT):
        from edge_smmr.export.estimators import from_estimator

        return from_estimator(stored)
    try:
        if stored["format_version"] > FORMAT_VERSION:
            raise InputError(
                f"{path} is from a newer release (format {stored['format_version']}; "
                "this one reads "
                f"up to {FORMAT_VERSION}). Upgrade edge-smmr."
            )
        if stored["format_version"] == 1:
            _upgrade_format_1(stored["family"], stored["parts"])
        if stored["format_version"] <= 2 and stored["family"] == "dense_boxes":
            stored["parts"]["novelty_discount"] = 0.0
        if stored["format_version"] <= 3 and stored["family"] == "dense_boxes":
            stored["parts"] |= {"overlap": 0.5, "peaks_only": True}
        rest = (stored[name] for name in ("family", "parts", "probe_inputs", "probe_outputs"))
        return Trained(ModelInfo(**stored["info"]), *rest)
    except (KeyError, TypeError) as error:
        raise InputError(f"{path} is damaged: {error} is missing or wrong. Train again.") from error


def _upgrade_format_1(family: str, parts: dict[str, Any]) -> None:
    """Spell out what format 1 left implied. Its status tests stay as they are, under "scene"."""
    if network := parts.get("network"):  # one set of gates for all of a cell's places
        network |= {name: network[name][:, None] for name in ("centres", "log_priors")}
        network["normalised"] = 1
    if family == "dense_density":
        parts["floor"] = 0.0
    if family == "pipeline_count":
        parts["first_filters"] = status_v1.fixed_filters()


def _unpickle(path: Path, trust: bool) -> Any:
    if not path.is_file():
        raise InputError(f"There is no file {path}. Make one with `edge-smmr train` or `teach`.")
    if path.suffix.lower() == ".onnx":
        raise InputError(f"{path} is exported already. Give the .pkl file that it came from.")
    if path.stat().st_size > MAX_BYTES:
        raise InputError(f"{path} is over 1 GB, far more than any model. Check the path.")
    try:
        if trust:
            import joblib

            return joblib.load(path)  # reads plain pickles too
        return _Unpickler(path.read_bytes(), path).load()
    except (InputError, OSError):
        raise
    except Exception as error:  # a damaged pickle can fail in any way at all
        hint = "" if trust else " If you made it with joblib.dump, add --trust."
        raise InputError(
            f"{path} is truncated or not a pickle ({type(error).__name__}). "
            f"Copy or train it again.{hint}"
        ) from error
