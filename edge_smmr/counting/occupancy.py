"""How many are inside: those who came in through the doors, less those who went out."""

import math
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from typing import NamedTuple

from edge_smmr.counting.events import Crossing, Event, Reset
from edge_smmr.counting.lines import LineCount
from edge_smmr.errors import InputError
from edge_smmr.tasks import is_person

_AFTER_THE_END = 2.0  # seconds; cameras that record together do not stop on the same frame


@dataclass
class OccupancySettings:
    lines: list[str] = field(default_factory=list)  # LINE, or CAMERA/LINE; their `in` enters
    reversed: list[str] = field(default_factory=list)  # lines whose `out` enters
    classes: list[str] = field(default_factory=list)  # none: people, or all where there are none
    reset_hour: int = 3


@dataclass(frozen=True, slots=True)
class Occupants:
    count: int | None  # None while a door is not being counted
    drift: int  # today's exits that found it empty already, as a negative number
    level: int  # the count that it will go on from


class Doors(NamedTuple):
    """What a camera has to offer an occupancy."""

    lines: Collection[str]
    classes: Collection[str]


class Occupancy:
    """`cameras` are all that it may name, its `owner` included. One that has failed is None."""

    def __init__(
        self,
        name: str,
        settings: OccupancySettings,
        owner: str,
        cameras: Mapping[str, Doors | None],
    ) -> None:
        self.name, self.owner, self._hour = name, owner, settings.reset_hour
        if self._hour not in range(24):
            raise InputError(f"occupancy.{name}.reset_hour is {self._hour}. Make it from 0 to 23.")
        named = [(n, "in") for n in settings.lines] + [(n, "out") for n in settings.reversed]
        self._entering = {self._find(text, cameras): way for text, way in named}
        if not named or len(self._entering) < len(named):
            raise InputError(f"occupancy.{name} needs some lines, each named once. List its doors.")
        self.cameras = {camera for camera, _ in self._entering}
        known = {n for camera in self.cameras if (doors := cameras[camera]) for n in doors.classes}
        if stray := set(settings.classes) - known:
            raise InputError(
                f"occupancy.{name} has the class {stray.pop()!r}, which its cameras' models do not "
                f"know. Choose from {', '.join(sorted(known))}."
            )
        self._classes = set(settings.classes) or set(filter(is_person, known)) or known
        self._counted_until = dict.fromkeys(self._entering, -math.inf)
        self._level = self._drift = 0
        self._next_reset: float | None = None
        self._resets: list[Event] = []

    def carry_on(self, level: int, drift: int, clock: float) -> None:
        """From where an earlier run left it."""
        self._level, self._drift, self._next_reset = level, drift, self._reset_after(clock)

    def add(
        self,
        camera: str,
        clock: float | None,
        events: Iterable[Event],
        lines: Mapping[str, LineCount | None],
    ) -> None:
        """One frame of any of its cameras. With no `clock`, it is never reset."""
        if clock is not None and clock >= (self._next_reset or 0):
            if self._next_reset:
                self._resets.append(Reset(self.name, self._level + self._drift))
            self.carry_on(0, 0, clock)
        for name, line in lines.items():
            if (camera, name) in self._entering:
                self._counted_until[camera, name] = (
                    math.inf if line and not line.reason else -math.inf
                )
        for event in events:
            if isinstance(event, Crossing) and event.label in self._classes:
                entering = self._entering.get((camera, event.line))
                level = self._level + (1 if event.direction == entering else -1) * bool(entering)
                self._level, self._drift = max(0, level), self._drift + min(0, level)

    def leave(self, camera: str, clock: float) -> None:
        """It will give no more frames."""
        for door, until in self._counted_until.items():
            if door[0] == camera:
                self._counted_until[door] = min(until, clock + _AFTER_THE_END)

    def read(self, clock: float | None) -> tuple[Occupants, list[Event]]:
        """With the resets since it was last read."""
        is_known = min(self._counted_until.values()) >= (clock or 0)
        resets, self._resets = self._resets, []
        return Occupants(self._level if is_known else None, self._drift, self._level), resets

    def _reset_after(self, clock: float) -> float:
        today = datetime.fromtimestamp(clock).replace(
            hour=self._hour, minute=0, second=0, microsecond=0, fold=0
        )
        return (today if today.timestamp() > clock else today + timedelta(days=1)).timestamp()

    def _find(self, text: str, cameras: Mapping[str, Doors | None]) -> tuple[str, str]:
        readings = [(self.owner, text)]
        readings += [(c, text[len(c) + 1 :]) for c in cameras if text.startswith(f"{c}/")]
        for camera, line in readings:
            if (doors := cameras[camera]) is None or line in doors.lines:
                return camera, line
        known = [f"{c}/{line}" for c, doors in cameras.items() if doors for line in doors.lines]
        raise InputError(
            f"occupancy.{self.name} has the line {text!r}, but no camera here does. "
            + (f"Choose from {', '.join(known)}." if known else "Add it under [lines].")
        )
