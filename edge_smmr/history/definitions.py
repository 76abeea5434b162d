"""What makes a shape in the history the same as before."""

from pathlib import Path
from typing import Any

from edge_smmr.arrays import Array
from edge_smmr.counting.shapes import Shapes
from edge_smmr.runtime import Model


def outline(points: Array, shapes: Shapes) -> list[list[float]]:
    """In shares of the frame, so that it is the same on a substream."""
    return (points / (shapes.size or 1)).round(3).tolist()


def of_model(model: Model) -> dict[str, Any]:
    info = model.info
    named = {"task": info.task, "model": Path(model.name).name, "classes": info.classes}
    return named | {"validation": info.validation}


def of_view(model: Model, shapes: Shapes) -> dict[str, Any]:
    width, height = shapes.size or (1, 1)
    ground = None if shapes.ground is None else outline(shapes.ground[:, :2], shapes)
    places = None if shapes.ground is None else shapes.ground[:, 2:].tolist()
    return of_model(model) | {"aspect": round(width / height, 2), "ground": [ground, places]}
