"""What each family of graph is built from. A model.pkl stores these as they are, as plain data."""

from typing import Any, NotRequired, TypedDict

from edge_smmr.arrays import Array
from edge_smmr.graphs.steps import Step
from edge_smmr.models.layers import Network


class Monitor(TypedDict):
    """`edge_smmr.export.status` shows how each is used."""

    templates: Array
    look_weights: Array
    look_biases: Array
    hidden_weights: Array
    hidden_biases: Array
    score_weights: Array
    score_biases: Array
    codes: Array
    prototypes: Array


class Watched(TypedDict):
    """A frame model has one of these, once it is fitted."""

    monitor: NotRequired[Monitor]
    scene: NotRequired[dict[str, Any]]  # format 1's status tests


class FrameParts(Watched):
    network: Network
    region: Array  # bool [rows, columns]


class DensityParts(FrameParts):
    floor: float
    scale: float


class BoxParts(FrameParts):
    most_boxes: int
    novelty_discount: float
    overlap: float  # the IoU above which a better box suppresses another
    peaks_only: bool  # else small objects may be in neighbouring places


class CropParts(TypedDict):
    network: Network


class AngleParts(CropParts):
    sharpness: float


class AgeParts(CropParts):
    mean: float
    scale: float


class PipelineParts(TypedDict):
    steps: list[Step]


class TableParts(PipelineParts):
    output: str  # its name


class CountParts(PipelineParts, Watched):
    first_filters: Array  # for the status


Parts = (
    DensityParts
    | BoxParts
    | CropParts
    | AngleParts
    | AgeParts
    | PipelineParts
    | TableParts
    | CountParts
)
