"""Things that happen once. Every total is a sum over these."""

from typing import Any, NamedTuple

DIRECTIONS = ("in", "out")


class Crossing(NamedTuple):
    line: str
    direction: str
    label: str
    track: int
    speed: float | None = None  # km/h

    def to_dict(self) -> dict[str, Any]:
        plain = {"type": "crossing", **self._asdict()}
        if self.speed is None:
            del plain["speed"]
        return plain


class Movement(NamedTuple):
    """An object crossed one line, and next another."""

    origin: str
    destination: str
    label: str
    track: int

    def to_dict(self) -> dict[str, Any]:
        keys = ("type", "from", "to", "label", "track")
        return dict(zip(keys, ("movement", *self), strict=True))


class Visit(NamedTuple):
    """A stay in a zone, which has ended."""

    zone: str
    label: str
    track: int
    seconds: float

    def to_dict(self) -> dict[str, Any]:
        return {"type": "visit", **self._asdict()}


class Reset(NamedTuple):
    """An occupancy began a new day at 0."""

    occupancy: str
    drift: int  # the last day's entries less its exits, which would be 0 with no errors

    def to_dict(self) -> dict[str, Any]:
        return {"type": "reset", **self._asdict()}


Event = Crossing | Movement | Visit | Reset
