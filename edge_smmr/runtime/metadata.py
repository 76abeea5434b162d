"""What a model file says about itself."""

import json
from dataclasses import asdict, dataclass, field, fields
from typing import Any

import numpy as np

from edge_smmr.arrays import Array
from edge_smmr.errors import InputError

FORMAT_VERSION = 1
METADATA_KEY = "edge_smmr"
# The `status` output is an index into this.
STATUSES = ("ok", "scene_changed", "obstructed", "too_dark", "poor_visibility")
# What only a camera's loop can tell.
SOURCE_STATUSES = ("offline", "frozen", "damaged")
UNKNOWN = "unknown"
MIDDLE_HEIGHT = 0.87


@dataclass
class ModelInfo:
    task: str
    kind: str  # "frame": one scene; "crop": one object; "table": rows of a user's own features
    recipe: str
    input_size: list[int]  # width, height of the graph's input
    frame_size: list[int] | None = None  # width, height of a frame model's training footage
    classes: list[str] = field(default_factory=list)
    # A frame model's boxes below this score are dropped; a crop below it is "unknown".
    threshold: float = 0.0
    # Each person is a Gaussian of this deviation, in cells of `density`. 0: they cannot be located.
    spread: float = 0.0
    # Metres above the ground of the point that `density` marks on a person: their middle, or head.
    mark_height: float = MIDDLE_HEIGHT
    # A frame model's region of interest, as rows of 0 and 1 over the frame. Empty: all of it.
    region: list[str] = field(default_factory=list)
    validation: dict[str, Any] = field(default_factory=dict)
    labels: str = "given"  # "model" where a teacher made them, "mixed" where people checked some
    statuses: list[str] = field(default_factory=list)
    # The training footage's other shapes, where it came from several cameras.
    other_frame_sizes: list[list[int]] = field(default_factory=list)
    # A checksum of each frame that a frame model was trained on, so that `eval` can leave it out.
    trained_on: list[int] = field(default_factory=list, repr=False)
    format_version: int = FORMAT_VERSION

    def region_mask(self) -> Array:
        """bool [rows, columns] over the frame: where the model counts."""
        return np.array([[cell == "1" for cell in row] for row in self.region or ["1"]])

    def to_metadata(self) -> dict[str, str]:
        return {METADATA_KEY: json.dumps(asdict(self))}

    @classmethod
    def from_metadata(cls, metadata: dict[str, str], name: object) -> "ModelInfo":
        try:
            stored = json.loads(metadata[METADATA_KEY])
            if stored["format_version"] <= FORMAT_VERSION:
                return cls(**{f.name: stored[f.name] for f in fields(cls) if f.name in stored})
        except (KeyError, TypeError, ValueError) as error:
            raise InputError(
                f"{name} is not an edge-smmr model. Make one with `edge-smmr export model.pkl`."
            ) from error
        raise InputError(
            f"{name} is from a newer release (format {stored['format_version']}; this one reads "
            f"up to {FORMAT_VERSION}). Upgrade edge-smmr."
        )
