"""A count log, with one row an interval."""

from collections import Counter
from dataclasses import dataclass, field
from functools import partial
from itertools import product
from pathlib import Path

from edge_smmr.camera.outputs.background import BackgroundWriter
from edge_smmr.camera.outputs.dating import DatedIntervals
from edge_smmr.camera.outputs.intervals import Interval, Intervals
from edge_smmr.camera.outputs.log_file import (
    FIRST_COLUMNS,
    Row,
    append_rows,
    lock_beside,
    read_columns,
)
from edge_smmr.camera.outputs.logged_time import LoggedTime
from edge_smmr.camera.result import Layout, Result, iso_time
from edge_smmr.console import log
from edge_smmr.counting.events import DIRECTIONS
from edge_smmr.errors import InputError, RunError

_BACKLOG = 10_000  # a live camera's rows that wait while the disk is full: a week of minutes
_WAIT_FOR_CLOCK = 3600.0  # seconds that a row is held for the clock to be set


@dataclass
class _Row(Interval):
    classes: Counter[tuple[str | None, str]] = field(default_factory=Counter)  # summed, by zone

    def add_counts(self, result: Result) -> None:
        super().add_counts(result)
        for zone in (None, *result.zones) if result.layout.own_classes else ():
            for label, number in (result.classes(zone) or {}).items():
                self.classes[zone, label] += number


class CsvLog:
    """While the clock is not set, rows are held, and then written under their true times. If it
    stays unset they go to a file apart, where their dates mislead nobody."""

    def __init__(self, path: Path, seconds: float, layout: Layout, is_past: bool = False) -> None:
        """`is_past`: the results are of a dated recording, which the log may hold already."""
        self._path, self._layout = path, layout
        self._precision = "milliseconds" if seconds % 1 else "seconds"
        self._keys = list(product(layout.lines, DIRECTIONS, layout.classes))
        self._classes = list(product((None, *layout.zones), layout.own_classes))
        # Users' names come after a prefix, so a spreadsheet never takes one for a formula.
        self._columns = [
            *FIRST_COLUMNS,
            *(f"zone_{name}_{kind}" for name in layout.zones for kind in ("mean", "max")),
            *(f"line_{'_'.join(key)}" for key in self._keys),
            *(f"line_{name}_{kind}" for name in layout.lines for kind in ("observed", "reason")),
            *(
                f"{f'zone_{zone}' if zone else 'class'}_{label}_mean"
                for zone, label in self._classes
            ),
        ]
        if len(set(self._columns)) < len(self._columns):
            raise InputError(f"Two shapes' names give the same column in {path}. Rename one.")
        read_columns(path)
        self._lock = lock_beside(path, "lock")
        self._logged = LoggedTime(path) if is_past else None
        self._intervals = DatedIntervals(Intervals(seconds, _Row), layout.is_live, _WAIT_FOR_CLOCK)
        self._writers: dict[Path, BackgroundWriter[Row]] = {}
        self._undated = path.with_name(f"{path.stem}.undated{path.suffix}")

    def write(self, result: Result, picture: object) -> None:
        for interval, shift in self._intervals.add(result):
            self._put(interval, shift)

    def close(self) -> None:
        for interval, shift in self._intervals.finish():
            self._put(interval, shift)
        losses = [
            f"{lost} rows of {path} were not written: {writer.problem}."
            for path, writer in self._writers.items()
            if (lost := writer.close())
        ]
        self._lock.release()
        if losses:
            raise RunError(f"{' '.join(losses)} Make room, or choose another disk.")

    def _put(self, interval: _Row, shift: float | None) -> None:
        path, row = self._undated if shift is None else self._path, self._row(interval, shift or 0)
        if self._logged and self._logged.has(row):
            self._logged = None
            log.warning(
                "%s has counts for %s already, so its totals will hold that time twice. "
                "--history replaces a period instead.",
                path,
                row["start"],
            )
        if path not in self._writers:
            if path == self._undated:
                log.warning("The clock was never set, so rows go to %s.", path)
            backlog = _BACKLOG if self._layout.is_live else None
            self._writers[path] = BackgroundWriter(str(path), partial(append_rows, path), backlog)
        self._writers[path].put(row)

    def _row(self, interval: _Row, shift: float) -> Row:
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
        frames = interval.frames
        cells += [
            f"{interval.classes[key] / frames:.2f}" if frames else "" for key in self._classes
        ]
        return dict(zip(self._columns, cells, strict=True))
