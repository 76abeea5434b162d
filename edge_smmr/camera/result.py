"""What the camera concludes from one frame. Every output takes this."""

from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

from edge_smmr.arrays import Array
from edge_smmr.camera.frames import Frame
from edge_smmr.camera.shapes import Shapes
from edge_smmr.runtime import Vehicle


@dataclass(slots=True)
class Result:
    """Unless `status` is ok, every count is None."""

    frame: Frame
    status: str
    shapes: Shapes
    count: float | None = None
    zones: dict[str, float | None] = field(default_factory=dict)
    lines: dict[str, dict[str, Any] | None] = field(default_factory=dict)
    density: Array | None = None
    vehicles: list[Vehicle] | None = None
    novelty: float | None = None  # given whatever the status, by a model that has it
    clock: float = 0.0  # seconds since 1970
    smoothed: float | None = None
    alert: bool | None = None

    def counts_json(self) -> dict[str, Any]:
        plain: dict[str, Any] = {"status": self.status, "count": rounded(self.count)}
        if self.zones:
            plain["zones"] = {name: rounded(count) for name, count in self.zones.items()}
        if self.lines:
            plain["lines"] = self.lines
        return plain


@dataclass(frozen=True)
class Layout:
    """What results will hold, for outputs that declare it before the first one."""

    name: str
    task: str
    is_live: bool
    has_vehicles: bool
    has_alert: bool
    zones: list[str]
    lines: list[str]
    classes: list[str]


def rounded(count: float | None) -> float | None:
    return None if count is None else round(count, 3)


def iso_time(clock: float, timespec: str = "seconds") -> str:
    """Local time, with its offset from UTC."""
    return datetime.fromtimestamp(clock).astimezone().isoformat(timespec=timespec)
