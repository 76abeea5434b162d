"""What a model says about one picture."""

from dataclasses import dataclass, field
from typing import Any

from edge_smmr.arrays import Array


@dataclass(slots=True)
class Vehicle:
    box: list[float]  # x, y, width, height in pixels of the source frame
    label: str
    score: float
    probabilities: list[float] = field(repr=False)  # in the order of the model's classes

    def to_json(self) -> dict[str, Any]:
        box = [round(value) for value in self.box]
        return {"box": box, "label": self.label, "score": round(self.score * 1000) / 1000}


@dataclass(slots=True)
class Prediction:
    """Fields that the task does not have are None, as is every count unless `status` is ok."""

    status: str = "ok"
    # How unlike its training footage a frame looks, whatever the status: 95% of that is under 1.
    novelty: float | None = None
    count: float | None = None
    # People in each cell of a grid that covers the whole frame; it sums to `count`.
    density: Array | None = field(default=None, repr=False)
    vehicles: list[Vehicle] | None = None
    label: str | None = None
    score: float | None = None
    probabilities: list[float] | None = field(default=None, repr=False)
    angle: float | None = None
    age: float | None = None
    prediction: list[float] | None = None  # the outputs of a user's own regression
    # The fields that this model answers, and so the keys of its JSON.
    fields: tuple[str, ...] = field(default=(), repr=False)

    @property
    def objects(self) -> list[Vehicle] | None:
        """A street model's name for `vehicles`, which then include people."""
        return self.vehicles

    def to_json(self) -> dict[str, Any]:
        return {name: _plain(getattr(self, name)) for name in self.fields}


def _plain(value: Any) -> Any:
    if isinstance(value, list):
        return [item.to_json() if isinstance(item, Vehicle) else item for item in value]
    return round(value, 3) if isinstance(value, float) else value
