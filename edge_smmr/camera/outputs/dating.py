"""Intervals under their true times, on a device that starts before its clock is set."""

import time
from collections import deque
from typing import Generic

from edge_smmr.camera.clock import is_clock_set
from edge_smmr.camera.outputs.intervals import Intervals, Kind
from edge_smmr.camera.result import Result
from edge_smmr.console import log

# An interval, and the seconds to add to its times: None if its date was never learned.
Dated = list[tuple[Kind, float | None]]


class DatedIntervals(Generic[Kind]):
    """While the clock is not set, intervals are held, for up to `patience` seconds."""

    def __init__(self, intervals: Intervals[Kind], is_live: bool, patience: float) -> None:
        self._intervals, self._patience = intervals, patience
        self._is_dated = not is_live or is_clock_set()
        self._held: deque[tuple[Kind, float]] = deque()  # each with the boot time that it used
        self._boot_time = _boot_time()
        if not self._is_dated:
            log.warning("The clock is not set yet. Counts wait in memory for it.")

    def add(self, result: Result) -> Dated[Kind]:
        if self._is_dated:
            return [(interval, 0.0) for interval in self._intervals.add(result)]
        held, ready = self._held, list[tuple[Kind, float | None]]()
        if is_clock_set():  # this result's own date may be from just before
            self._is_dated = True
            self._hold(self._intervals.finish())
            ready += [(interval, _boot_time() - boot_time) for interval, boot_time in held]
            held.clear()
        else:
            self._hold(self._intervals.add(result))
            self._boot_time = _boot_time()
            while held and held[-1][0].end - held[0][0].end > self._patience:
                ready.append((held.popleft()[0], None))
        return ready

    def finish(self) -> Dated[Kind]:
        left = [*(interval for interval, _ in self._held), *self._intervals.finish()]
        return [(interval, 0.0 if self._is_dated else None) for interval in left]

    def _hold(self, intervals: list[Kind]) -> None:
        self._held.extend((interval, self._boot_time) for interval in intervals)


def _boot_time() -> float:
    """By the wall clock, so it moves by just as much as that is set."""
    return time.time() - time.monotonic()
