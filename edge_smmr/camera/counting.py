"""The counter that suits a model."""

from edge_smmr.camera.counter import Counter
from edge_smmr.camera.crowd_counter import CrowdCounter
from edge_smmr.camera.shapes import Shapes
from edge_smmr.camera.vehicle_counter import VehicleCounter
from edge_smmr.errors import InputError
from edge_smmr.runtime import Model


def make_counter(
    model: Model, shapes: Shapes, overrides: Shapes, classifier: Model | None = None
) -> Counter:
    if model.answer != "count":
        return VehicleCounter(model, shapes, overrides, classifier)
    if classifier:
        raise InputError("--classifier is for --task vehicle. Leave it out.")
    return CrowdCounter(model, shapes, overrides)
