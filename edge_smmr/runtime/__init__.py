"""Load an exported model and predict on arrays. Needs only the device install."""

from edge_smmr.runtime.metadata import ModelInfo
from edge_smmr.runtime.model import Model, load
from edge_smmr.runtime.prediction import Prediction, Vehicle

__all__ = ["Model", "ModelInfo", "Prediction", "Vehicle", "load"]
