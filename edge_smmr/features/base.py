"""A scikit-learn transformer around a feature's ONNX graph."""

from collections.abc import Callable
from typing import Any, ClassVar

import cv2
import numpy as np
from sklearn.base import BaseEstimator, TransformerMixin
from spox import Var

from edge_smmr.arrays import Array, Size
from edge_smmr.graphs.ops import build_model, image_input
from edge_smmr.graphs.steps import FEATURE_GRAPHS, Step, run_steps
from edge_smmr.runtime.model import as_bgr
from edge_smmr.runtime.session import open_session


class GraphFeatures(TransformerMixin, BaseEstimator):
    """Takes uint8 pictures of any size, BGR or grey, and gives one row of features for each.

    It runs the graph that export writes, so training and deployment cannot disagree.
    """

    stored_as: ClassVar[str]  # its name in a model.pkl, for ever
    graph: ClassVar[Callable[..., Var]]  # takes the picture and the settings
    size: int

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        FEATURE_GRAPHS[cls.stored_as] = cls.graph

    @property
    def input_size(self) -> Size:
        return self.size, self.size

    def fit(self, X: Any, y: Any = None) -> "GraphFeatures":
        return self

    def transform(self, X: Any) -> Array:
        image = image_input(self.input_size)
        model = build_model({"image": image}, run_steps(image, [self.to_step()]))
        session = open_session(model.SerializeToString())
        return np.vstack([session.run(None, {"image": self.resize(x)[None]})[0] for x in X])

    def resize(self, picture: Array) -> Array:
        return cv2.resize(as_bgr(picture), self.input_size)

    def to_step(self) -> Step:
        return {"step": "features", "graph": self.stored_as, "settings": self._settings()}

    def _settings(self) -> dict[str, Any]:
        return self.get_params()

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.requires_fit = False
        return tags
