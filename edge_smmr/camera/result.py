"""What the counter concludes from one frame. Every output takes this."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

from edge_smmr.arrays import Array
from edge_smmr.counting.events import Event
from edge_smmr.counting.lines import LineCount
from edge_smmr.counting.shapes import Shapes
from edge_smmr.counting.tracks import Track
from edge_smmr.files import printable

UNNAMED = "camera"


@dataclass(frozen=True)
class Layout:
    """What a camera's results hold, for outputs that declare it before the first one."""

    name: str
    task: str
    has_boxes: bool
    is_followed: bool
    has_alert: bool
    zones: tuple[str, ...]
    lines: tuple[str, ...]
    classes: tuple[str, ...]
    is_live: bool = False

    @property
    def unit(self) -> str:
        """What is counted; also the name of JSON's list of objects."""
        return "vehicles" if self.has_boxes else "people"


@dataclass(frozen=True, slots=True, eq=False)
class Result:
    """Unless `status` is ok, every count is None."""

    frame: int
    time: float  # seconds, as the frame was given
    status: str
    count: float | None
    smoothed: float | None
    zones: Mapping[str, float | None]
    lines: Mapping[str, LineCount | None]
    tracks: tuple[Track, ...] | None  # the objects in view
    events: tuple[Event, ...]  # what happened at this frame
    novelty: float | None  # given whatever the status, by a model that has it
    alert: bool | None
    observed: float  # the seconds before this frame that it accounts for; 0 after a gap
    elapsed: float  # seconds since the first frame
    clock: float | None  # seconds since 1970
    file: str | None
    dropped: int
    density: Array | None = field(repr=False)
    shapes: Shapes = field(repr=False)
    layout: Layout = field(repr=False)

    @property
    def camera(self) -> str:
        return self.layout.name

    def to_dict(self) -> dict[str, Any]:
        """The line that `camera --json` prints."""
        layout = self.layout
        plain = {"camera": layout.name, "frame": self.frame, "time": round(self.time, 3)}
        plain |= self.counts_to_dict()
        if self.novelty is not None:
            plain["novelty"] = rounded(self.novelty)
        if self.file:
            plain["file"] = printable(self.file)
        if layout.has_boxes or layout.is_followed:
            plain[layout.unit] = None if self.tracks is None else [t.to_dict() for t in self.tracks]
        plain["events"] = [event.to_dict() for event in self.events]
        if layout.has_alert:
            plain["alert"] = self.alert
        if layout.is_live and self.clock:
            plain["timestamp"] = iso_time(self.clock, "milliseconds")
            plain["smoothed"], plain["dropped"] = rounded(self.smoothed), self.dropped
        return plain

    def counts_to_dict(self) -> dict[str, Any]:
        plain: dict[str, Any] = {"status": self.status, "count": rounded(self.count)}
        if self.zones:
            plain["zones"] = {name: rounded(count) for name, count in self.zones.items()}
        if self.lines:
            plain["lines"] = {
                name: line and line.to_dict(self.elapsed) for name, line in self.lines.items()
            }
        return plain


def rounded(count: float | None) -> float | None:
    return None if count is None else round(count, 3)


def iso_time(clock: float, timespec: str = "seconds") -> str:
    """Local time, with its offset from UTC."""
    return datetime.fromtimestamp(clock).astimezone().isoformat(timespec=timespec)
