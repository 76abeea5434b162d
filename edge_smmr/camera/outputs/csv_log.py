"""A count log, with one row an interval."""

import time
from collections import deque
from functools import partial
from itertools import product
from pathlib import Path

from edge_smmr.camera.clock import is_clock_set
from edge_smmr.camera.outputs.background import BackgroundWriter
from edge_smmr.camera.outputs.intervals import Interval, Intervals
from edge_smmr.camera.outputs.log_file import (
    FIRST_COLUMNS,
    Row,
    append_rows,
    lock_log,
    read_columns,
)
from edge_smmr.camera.outputs.logged_time import LoggedTime
from edge_smmr.camera.result import Layout, Result, iso_time
from edge_smmr.console import log
from edge_smmr.counting.events import DIRECTIONS
from edge_smmr.errors import InputError, RunError

_BACKLOG = 10_000  # a live camera's rows that wait while the disk is full: a week of minutes
_WAIT_FOR_CLOCK = 3600.0  # seconds that a row is held for the clock to be set


class CsvLog:
    """While the clock is not set, rows are held, and then written under their true times. If it
    stays unset they go to a file apart, where their dates mislead nobody."""

    def __init__(self, path: Path, seconds: float, layout: Layout, is_past: bool = False) -> None:
        """`is_past`: the results are of a dated recording, which the log may hold already."""
        self._path, self._layout = path, layout
        self._precision = "milliseconds" if seconds % 1 else "seconds"
        self._keys = list(product(layout.lines, DIRECTIONS, layout.classes))
        # Users' names come after a prefix, so a spreadsheet never takes one for a formula.
        self._columns = [
            *FIRST_COLUMNS,
            *(f"zone_{name}_{kind}" for name in layout.zones for kind in ("mean", "max")),
            *(f"line_{'_'.join(key)}" for key in self._keys),
            *(f"line_{name}_{kind}" for name in layout.lines for kind in ("observed", "reason")),
        ]
        if len(set(self._columns)) < len(self._columns):
            raise InputError(f"Two lines' names give the same column in {path}. Rename one.")
        read_columns(path)
        self._lock = lock_log(path)
        self._logged = LoggedTime(path) if is_past else None
        self._is_refused = False
        self._intervals = Intervals(seconds)
        self._writers: dict[Path, BackgroundWriter[Row]] = {}
        self._undated = path.with_name(f"{path.stem}.undated{path.suffix}")
        self._is_dated = not layout.is_live or is_clock_set()
        self._held: deque[tuple[Interval, float]] = deque()  # each with the boot time that it used
        self._boot_time = _boot_time()
        if not self._is_dated:
            log.warning("The clock is not set yet. Rows for %s wait for it.", path)

    def write(self, result: Result, picture: object) -> None:
        if self._is_dated:
            for interval in self._intervals.add(result):
                self._put(self._path, interval)
        elif is_clock_set():  # this result's own date may be from just before
            self._is_dated = True
            self._hold(self._intervals.finish())
            while self._held:
                interval, boot_time = self._held.popleft()
                self._put(self._path, interval, shift=_boot_time() - boot_time)
        else:
            self._hold(self._intervals.add(result))
            self._boot_time = _boot_time()
            while self._held and self._held[-1][0].end - self._held[0][0].end > _WAIT_FOR_CLOCK:
                self._put(self._undated, self._held.popleft()[0])

    def close(self) -> None:
        left = [*(held for held, _ in self._held), *self._intervals.finish()]
        try:
            for interval in [] if self._is_refused else left:
                self._put(self._path if self._is_dated else self._undated, interval)
        finally:
            self._flush()

    def _flush(self) -> None:
        losses = [
            f"{lost} rows of {path} were not written: {writer.problem}."
            for path, writer in self._writers.items()
            if (lost := writer.close())
        ]
        self._lock.release()
        if losses:
            raise RunError(f"{' '.join(losses)} Make room, or choose another disk.")

    def _hold(self, intervals: list[Interval]) -> None:
        self._held.extend((interval, self._boot_time) for interval in intervals)

    def _put(self, path: Path, interval: Interval, shift: float = 0.0) -> None:
        row = self._row(interval, shift)
        if self._logged and self._logged.has(row):
            self._is_refused = True
            raise InputError(
                f"{path} has counts for {row['start']} already, and more would double its totals. "
                "Choose another file, or give only footage that is not in it yet."
            )
        if path not in self._writers:
            if path == self._undated:
                log.warning("The clock was never set, so rows go to %s.", path)
            backlog = _BACKLOG if self._layout.is_live else None
            self._writers[path] = BackgroundWriter(str(path), partial(append_rows, path), backlog)
        self._writers[path].put(row)

    def _row(self, interval: Interval, shift: float) -> Row:
        def share(seconds: float) -> str:
            return f"{min(1, seconds / (interval.end - interval.start)):.3f}"

        cells = [iso_time(t + shift, self._precision) for t in (interval.start, interval.end)]
        cells.append(share(interval.observed))
        pairs = zip(interval.sums, interval.peaks, strict=True)
        counts = [f"{n:.2f}" for total, peak in pairs for n in (total / interval.frames, peak)]
        cells += counts or [""] * 2 * (1 + len(self._layout.zones))
        counting = {name for name, seconds in interval.line_observed.items() if seconds > 1e-6}
        counting |= {name for name, _, _ in interval.crossings}
        cells += [str(interval.crossings[key]) if key[0] in counting else "" for key in self._keys]
        for name in self._layout.lines:
            reasons = (why for (line, why), _ in interval.reasons.most_common() if line == name)
            reason = next(reasons, "" if name in counting else "no_frames")
            cells += [share(interval.line_observed.get(name, 0)), reason]
        return dict(zip(self._columns, cells, strict=True))


def _boot_time() -> float:
    """By the wall clock, so it moves by just as much as that is set."""
    return time.time() - time.monotonic()
