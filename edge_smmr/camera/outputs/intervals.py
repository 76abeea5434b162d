"""Summing results over intervals of the local clock."""

from collections import Counter
from dataclasses import dataclass, field
from typing import Generic, TypeVar

from edge_smmr.camera.clock import local_interval
from edge_smmr.camera.result import Result
from edge_smmr.counting.events import Crossing

_CLOCK_JUMP = 60.0  # seconds by which the clock and the frames' times may part before it was set
_MOST_BLANKS = 100_000  # intervals that one gap is filled with: ten weeks of minutes


@dataclass
class Interval:
    start: float
    end: float
    observed: float = 0.0  # seconds
    frames: int = 0  # that were ok
    sums: list[float] = field(default_factory=list)  # of the count, then of each zone
    peaks: list[float] = field(default_factory=list)
    crossings: Counter[tuple[str, str, str]] = field(default_factory=Counter)  # line, way, class
    line_observed: dict[str, float] = field(default_factory=dict)
    reasons: Counter[tuple[str, str]] = field(default_factory=Counter)  # frames, by line and reason

    def add_time(self, result: Result, seconds: float) -> None:
        """Some of the time that a result accounts for."""
        self.observed += seconds
        for name, line in result.lines.items():
            if line and line.step:
                self.line_observed[name] = self.line_observed.get(name, 0) + seconds

    def add_counts(self, result: Result) -> None:
        for name, line in result.lines.items():
            if reason := line.reason if line else result.status:
                self.reasons[name, reason] += 1
        if result.count is None:
            return
        counts = [count or 0 for count in (result.count, *result.zones.values())]
        self.sums = list(map(sum, zip(self.sums or [0] * len(counts), counts, strict=True)))
        self.peaks = list(map(max, self.peaks or counts, counts))
        self.frames += 1
        for event in result.events:
            if isinstance(event, Crossing):
                self.crossings[event.line, event.direction, event.label] += 1


Kind = TypeVar("Kind", bound=Interval)


class Intervals(Generic[Kind]):
    def __init__(self, seconds: float, kind: type[Kind]) -> None:
        self._seconds, self._kind = seconds, kind
        self._open: Kind | None = None
        self._offset = 0.0  # of the clock from the frames' times

    def add(self, result: Result) -> list[Kind]:
        """The intervals that this result ends, with empty ones for a gap."""
        assert result.clock is not None
        clock, ended = round(result.clock, 6), []
        offset, self._offset = self._offset, clock - result.time
        if abs(self._offset - offset) > _CLOCK_JUMP:
            ended = self.finish()
        left = result.observed
        interval = self._open or self._kind(*local_interval(clock, self._seconds))
        while clock >= interval.end:
            earlier = max(0, left - (clock - interval.end))
            interval.add_time(result, earlier)
            left -= earlier
            ended.append(interval)
            is_far = clock - interval.end > _MOST_BLANKS * self._seconds
            interval = self._kind(*local_interval(clock if is_far else interval.end, self._seconds))
        interval.add_time(result, left)
        interval.add_counts(result)
        self._open = interval
        return ended

    def finish(self) -> list[Kind]:
        interval, self._open = self._open, None
        return [interval] if interval else []
