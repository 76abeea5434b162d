"""A count log with one row an interval. Each row is one append, which is kind to an SD card."""

import csv
import io
import os
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path

from edge_smmr.camera.outputs.background import BackgroundWriter
from edge_smmr.camera.result import Layout, Result, iso_time
from edge_smmr.errors import InputError
from edge_smmr.files import check_writable

_BACKLOG = 10_000  # rows kept in memory while the disk is full: a week of minutes
_DIRECTIONS = ("in", "out")


@dataclass
class _Interval:
    number: int
    observed: float = 0.0  # seconds
    frames: int = 0  # that were ok
    sums: list[float] = field(default_factory=list)  # of the count, then of each zone
    peaks: list[float] = field(default_factory=list)
    crossings: Counter[tuple[str, str, str]] = field(default_factory=Counter)
    reliable: set[str] = field(default_factory=set)  # lines that counted at some time


def _encode(cells: list[str]) -> bytes:
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerow(cells)
    return text.getvalue().encode()


class CsvLog:
    def __init__(self, path: Path, seconds: float, layout: Layout) -> None:
        self._path, self._seconds = path, seconds
        self._keys = [
            (n, way, label) for n in layout.lines for way in _DIRECTIONS for label in layout.classes
        ]
        # Users' names come after a prefix, so a spreadsheet never takes one for a formula.
        measures = ["", *(f"zone_{name}_" for name in layout.zones)]
        columns = [
            "start",
            "end",
            "observed",
            *(m + kind for m in measures for kind in ("mean", "max")),
        ]
        self._blanks = [""] * 2 * len(measures)
        self._columns = columns + [f"line_{'_'.join(key)}" for key in self._keys]
        self._check_existing()
        self._writer = BackgroundWriter(str(path), self._append, _BACKLOG)
        self._open: _Interval | None = None
        self._last_ok: float | None = None  # the previous frame's time, if it was ok
        self._totals: Counter[tuple[str, str, str]] = Counter()

    def write(self, result: Result) -> None:
        number, into = divmod(result.clock, self._seconds)
        is_ok = result.count is not None
        # Durations come from the frames' own times: a Raspberry Pi's clock jumps when it is set.
        watched = result.frame.time - self._last_ok if is_ok and self._last_ok is not None else 0
        self._last_ok = result.frame.time if is_ok else None
        if self._open and self._open.number != number:
            self._open.observed += max(0, watched - into)
            self._finish()
            watched = min(watched, into)
        interval = self._open = self._open or _Interval(int(number))
        interval.observed += watched
        if is_ok:
            self._add(interval, result)

    def close(self) -> None:
        self._finish()
        self._writer.close()

    def _add(self, interval: _Interval, result: Result) -> None:
        counts = [count or 0 for count in (result.count, *result.zones.values())]
        interval.sums = [
            a + b for a, b in zip(interval.sums or [0] * len(counts), counts, strict=True)
        ]
        interval.peaks = list(map(max, interval.peaks or counts, counts))
        interval.frames += 1
        for name, line in result.lines.items():
            if line and line["status"] == "ok":
                interval.reliable.add(name)
                for way in _DIRECTIONS:
                    for label, total in line[way].items():
                        interval.crossings[name, way, label] += (
                            total - self._totals[name, way, label]
                        )
                        self._totals[name, way, label] = total

    def _finish(self) -> None:
        interval, self._open = self._open, None
        if interval is None:
            return
        start = interval.number * self._seconds
        precision = "milliseconds" if self._seconds % 1 else "seconds"
        cells = [iso_time(start, precision), iso_time(start + self._seconds, precision)]
        cells.append(f"{min(1, interval.observed / self._seconds):.3f}")
        pairs = zip(interval.sums, interval.peaks, strict=True)
        cells += [
            f"{n:.2f}" for total, peak in pairs for n in (total / interval.frames, peak)
        ] or self._blanks
        cells += [
            str(interval.crossings[key]) if key[0] in interval.reliable else ""
            for key in self._keys
        ]
        self._writer.put(_encode(cells))

    def _check_existing(self) -> None:
        check_writable(self._path)
        if not self._path.is_file() or not self._path.stat().st_size:
            return
        with self._path.open(encoding="utf-8-sig", errors="replace", newline="") as file:
            header = next(csv.reader(io.StringIO(file.read(2**17), newline="")))
        if header != self._columns:
            raise InputError(
                f"{self._path} has other columns than this camera's zones, lines and classes give. "
                "Move it away, or choose another file."
            )

    def _append(self, row: bytes) -> None:
        # Opening it for each row lets the file be moved away at any time.
        with self._path.open("a+b", buffering=0) as file:
            length = file.seek(0, os.SEEK_END)
            if length:
                file.seek(-1, os.SEEK_END)
                row = row if file.read(1) == b"\n" else b"\n" + row  # after a power cut
            else:
                row = _encode(self._columns) + row
            try:
                while row:
                    row = row[file.write(row) :]
                os.fsync(file.fileno())
            except OSError:
                file.truncate(length)  # leave no half row
                raise
