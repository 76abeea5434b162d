"""Running totals of movements, visits and speeds. Adding to one makes a new one."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from edge_smmr.counting.events import Crossing, Event, Movement, Visit
from edge_smmr.counting.frozen import FrozenDict, Totals


class Sum(NamedTuple):
    number: int = 0
    total: float = 0.0
    last: float | None = None

    def plus(self, value: float) -> "Sum":
        return Sum(self.number + 1, self.total + value, value)


@dataclass(frozen=True, slots=True)
class Tally:
    # By origin, destination and class.
    movements: Mapping[str, Mapping[str, Mapping[str, int]]] = field(default_factory=FrozenDict)
    visits: Mapping[str, Sum] = field(default_factory=FrozenDict)  # of seconds, by zone
    speeds: Mapping[str, Sum] = field(default_factory=FrozenDict)  # of km/h, by line

    def plus(self, events: Iterable[Event]) -> "Tally":
        tally = self
        for event in events:
            if isinstance(event, Movement):
                tally = tally.with_movements(event.origin, event.destination, event.label, 1)
            elif isinstance(event, Visit):
                tally = replace(tally, visits=_added(tally.visits, event.zone, event.seconds))
            elif isinstance(event, Crossing) and event.speed is not None:
                tally = replace(tally, speeds=_added(tally.speeds, event.line, event.speed))
        return tally

    def with_movements(self, origin: str, destination: str, label: str, more: int) -> "Tally":
        row = self.movements.get(origin, {})
        cell = Totals(row.get(destination, {})).plus(label, more)
        changed = FrozenDict({**row, destination: cell})
        return replace(self, movements=FrozenDict({**self.movements, origin: changed}))


def _added(sums: Mapping[str, Sum], name: str, value: float) -> Mapping[str, Sum]:
    return FrozenDict({**sums, name: sums.get(name, Sum()).plus(value)})
