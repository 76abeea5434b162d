"""Dividing a study's time into intervals of the local clock."""

from dataclasses import dataclass
from datetime import datetime
from functools import cached_property

import numpy as np

from edge_smmr.arrays import Array
from edge_smmr.camera.clock import local_interval
from edge_smmr.errors import InputError
from edge_smmr.history.database import milliseconds

MINUTE, QUARTER, HOUR, DAY, WEEK = 60, 900, 3600, 86400, 7 * 86400
MOST_INTERVALS = 200_000  # over five years of quarters
_MOST_BARS = 200


@dataclass(frozen=True)
class Period:
    """From `start` to `end`, in milliseconds. Everything is summed first into `bins`, which are
    fine enough to make up the tables' `interval`, the charts' step, quarters and days."""

    start: int
    end: int
    interval: int  # seconds

    def __post_init__(self) -> None:
        if (self.end - self.start) / 1000 / min(self.interval, QUARTER) > MOST_INTERVALS:
            raise InputError(
                f"From {local(self.start):%Y-%m-%d} to {local(self.end):%Y-%m-%d} is over "
                f"{MOST_INTERVALS:,} intervals. Narrow it with --from and --to."
            )

    @property
    def chart_step(self) -> int:
        seconds = (self.end - self.start) / 1000
        if seconds <= HOUR:
            return MINUTE
        return next((step for step in (QUARTER, HOUR, DAY) if seconds / step <= _MOST_BARS), WEEK)

    @cached_property
    def _edges(self) -> dict[int, Array]:
        edges = {}
        for step in {self.interval, self.chart_step, QUARTER, DAY}:
            clocks = [local_interval(self.start / 1000, step)[0]]
            while clocks[-1] < self.end / 1000:
                clocks.append(local_interval(clocks[-1], step)[1])
            edges[step] = np.array(list(map(milliseconds, clocks)))
        return edges

    @cached_property
    def bins(self) -> Array:
        """Their edges."""
        return np.unique(np.concatenate(list(self._edges.values())))

    def edges(self, step: int) -> Array:
        return self._edges[step]

    def place(self, times: Array) -> Array:
        """The bin of each time."""
        return np.searchsorted(self.bins, times, "right").clip(1, len(self.bins) - 1) - 1

    def gather(self, binned: Array, step: int, how: np.ufunc = np.add) -> Array:
        """From one value a bin, to one for each interval of `step`."""
        return how.reduceat(binned, np.searchsorted(self.bins, self.edges(step)[:-1]))

    def shares(self, observed: Array, step: int) -> Array:
        """From milliseconds a bin, to the share of each interval of `step`."""
        return self.gather(observed, step) / np.diff(self.edges(step))

    @cached_property
    def hours_of_week(self) -> Array:
        """For each quarter: 0 is Monday's first hour."""
        moments = map(local, self.edges(QUARTER)[:-1].tolist())
        return np.array([24 * moment.weekday() + moment.hour for moment in moments])


def local(time: float) -> datetime:
    return datetime.fromtimestamp(time / 1000)
