"""What the counter concludes from one frame. Every output takes this."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from datetime import datetime
from itertools import compress, repeat
from typing import Any

from edge_smmr.arrays import Array
from edge_smmr.counting.events import Event
from edge_smmr.counting.frozen import FrozenDict, Totals
from edge_smmr.counting.lines import LineCount
from edge_smmr.counting.occupancy import Doors, Occupants
from edge_smmr.counting.shapes import Shapes
from edge_smmr.counting.tally import Sum, Tally
from edge_smmr.counting.tracks import Track
from edge_smmr.files import printable
from edge_smmr.tasks import TASKS

UNNAMED, MAIN_ALERT = "camera", "alert"


@dataclass(frozen=True)
class Layout:
    """What a camera's results hold, for outputs that declare it before the first one."""

    name: str
    task: str
    has_boxes: bool
    is_followed: bool
    has_speeds: bool
    zones: tuple[str, ...]
    lines: tuple[str, ...]
    classes: tuple[str, ...]
    occupancies: tuple[str, ...]
    alerts: tuple[str, ...]
    is_live: bool = False

    @property
    def unit(self) -> str:
        """What is counted; also the name of JSON's list of objects."""
        return TASKS[self.task].unit

    @property
    def doors(self) -> Doors:
        return Doors(self.lines, self.classes)

    @property
    def own_classes(self) -> tuple[str, ...]:
        """Those that get columns and entities of their own. A street's sum means little."""
        return self.classes if self.task == "street" else ()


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
    waiting: Mapping[str, float | None]  # seconds of each zone's longest visit in progress
    occupancy: Mapping[str, Occupants]
    tally: Tally  # since the start
    tracks: tuple[Track, ...] | None  # the objects in view
    events: tuple[Event, ...]  # what happened at this frame
    novelty: float | None  # given whatever the status, by a model that has it
    observed: float  # the seconds before this frame that it accounts for; 0 after a gap
    elapsed: float  # seconds since the first frame
    clock: float | None  # seconds since 1970
    file: str | None
    dropped: int
    density: Array | None = field(repr=False)
    inside: tuple[tuple[bool, ...], ...] = field(repr=False)  # by zone and track
    shapes: Shapes = field(repr=False)
    layout: Layout = field(repr=False)
    alerts: Mapping[str, bool | None] = field(default_factory=FrozenDict)

    @property
    def camera(self) -> str:
        return self.layout.name

    @property
    def alert(self) -> bool | None:
        return self.alerts.get(MAIN_ALERT)

    def classes(self, zone: str | None = None) -> Mapping[str, int] | None:
        """How many of each class are in view, or in a zone. A crowd model has no classes."""
        if self.tracks is None or not self.layout.has_boxes:
            return None
        members = self.inside[self.layout.zones.index(zone)] if zone else repeat(True)
        labels = [track.label for track in compress(self.tracks, members)]
        return Totals({label: labels.count(label) for label in labels})

    def with_events(self, more: tuple[Event, ...]) -> "Result":
        return replace(self, events=self.events + more, tally=self.tally.plus(more))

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
        if self.layout.has_boxes:
            plain["classes"] = self.classes()
            if self.zones:
                plain["zone_classes"] = {name: self.classes(name) for name in self.zones}
        if self.waiting:
            plain["waiting"] = self.waiting
        if self.occupancy:
            plain["occupancy"] = {
                name: {"count": each.count, "drift": each.drift}
                for name, each in self.occupancy.items()
            }
        if MAIN_ALERT in self.alerts:
            plain[MAIN_ALERT] = self.alert
        if self.alerts.keys() - {MAIN_ALERT}:
            plain["alerts"] = self.alerts
        return plain

    def totals_to_dict(self) -> dict[str, Any]:
        """Sums over the events so far, for outputs that do not pass each one on."""
        layout, tally, plain = self.layout, self.tally, {}
        if len(layout.lines) > 1:
            plain["movements"] = dict[str, Any](tally.movements)
        if self.waiting:
            visits = {name: tally.visits.get(name, Sum()) for name in layout.zones}
            plain["visits"] = {
                name: {"count": n, "seconds": round(total, 1), "last": last}
                for name, (n, total, last) in visits.items()
            }
        if layout.has_speeds:
            plain["speeds"] = {name: tally.speeds.get(name, Sum()).last for name in layout.lines}
        return plain


def rounded(count: float | None) -> float | None:
    return None if count is None else round(count, 3)


def iso_time(clock: float, timespec: str = "seconds") -> str:
    """Local time, with its offset from UTC."""
    return datetime.fromtimestamp(clock).astimezone().isoformat(timespec=timespec)
