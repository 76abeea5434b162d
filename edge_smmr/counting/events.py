"""Things that happen once. Every total is a sum over these."""

from typing import Any, NamedTuple

DIRECTIONS = ("in", "out")


class Crossing(NamedTuple):
    line: str
    direction: str
    label: str
    track: int

    def to_dict(self) -> dict[str, Any]:
        return {"type": "crossing", **self._asdict()}


Event = Crossing
