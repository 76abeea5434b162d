"""Reading a period of the history, as sums over time bins. Memory does not grow with minutes."""

import json
import sqlite3
import zlib
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path
from typing import Any

import numpy as np

from edge_smmr.arrays import Array
from edge_smmr.counting.sightings import PERSON
from edge_smmr.errors import InputError
from edge_smmr.history.database import HEAT_GRID, connected, milliseconds
from edge_smmr.history.periods import DAY, MINUTE, Period, local

# Read at a time. A camera that is writing waits only for one such piece.
_PIECE = 40 * DAY * 1000
_NULL = -(2**31)


@dataclass
class Series:
    counts: Array  # by bin
    values: list[Array] = field(default_factory=list)  # in tenths, of the events that have one
    sums: Array | None = None  # of those, by bin


@dataclass
class Shape:
    """All that has gone by one name. Arrays are by bin."""

    observed: Array  # milliseconds
    weights: Array  # of `totals`
    totals: Array  # of the mean counts
    peaks: Array  # NaN where unknown
    versions: list[tuple[int, Any]] = field(default_factory=list)  # since when, and definition
    series: dict[tuple[str, str, str], Series] = field(default_factory=dict)  # type, detail, class

    def of(self, kind: str, detail: str | None = None, label: str | None = None) -> list[Series]:
        return [
            series
            for key, series in self.series.items()
            if all(
                wanted in (None, own)
                for wanted, own in zip((kind, detail, label), key, strict=True)
            )
        ]

    def counts(self, *key: Any) -> Array:
        return sum((series.counts for series in self.of(*key)), np.zeros(len(self.observed), int))

    def values(self, *key: Any) -> Array:
        parts = [part for series in self.of(*key) for part in series.values]
        return np.concatenate([np.zeros(0, np.float32), *parts], dtype=np.float32) / 10

    def labels(self, kind: str) -> list[str]:
        return sorted({label for own, _, label in self.series if own == kind})


@dataclass
class CameraStudy:
    name: str
    period: Period
    shapes: dict[tuple[str, str], Shape] = field(default_factory=dict)  # by kind and name
    heat: Array | None = None  # the mean count in each cell
    checks: dict[str, tuple[int, int]] = field(default_factory=dict)  # true crossings, and error
    has_made_up_times: bool = False  # from a recording with no date
    # For each class, the bins in which a model that knows it was counting.
    known: dict[str, Array] = field(default_factory=dict)

    def named(self, kind: str) -> dict[str, Shape]:
        return {name: shape for (own, name), shape in self.shapes.items() if own == kind}

    def tallies(self, shape: Shape, observed: Array, step: int, *key: str) -> tuple[Array, Array]:
        """Of a type, detail and class, for each step: the share observed, and the count. That is
        NaN where nothing was observed, or the model did not know the class."""
        kind, detail, label = key
        known = self.known.get(label, True)
        counts, seen, anything = (
            self.period.gather(values, step)
            for values in (
                shape.counts(kind, detail, label or None),
                observed * known,
                shape.counts(kind) * known,
            )
        )
        shares = np.minimum(1, self.period.shares(observed * known, step))
        return shares, np.where(seen + anything + counts > 0, counts, np.nan)

    def share(self, shape: Shape) -> float:
        """Of the period, for which it was observed."""
        return min(1.0, float(shape.observed.sum()) / (self.period.end - self.period.start))


def read_study(
    path: Path, interval: float, start: datetime | None = None, end: datetime | None = None
) -> list[CameraStudy]:
    """Each camera's period is from its first minute to its last, unless it is given."""
    if interval % MINUTE or interval > 366 * DAY:
        raise InputError("The history is kept by the minute. Give an interval from 1m to 366d.")
    minute = 1000 * MINUTE
    low = start and milliseconds(start.timestamp()) // minute * minute
    high = end and -(-milliseconds(end.timestamp()) // minute) * minute
    if low and high and low >= high:
        raise InputError("The period ends before it begins. Give a --to that is after --from.")
    studies = []
    with connected(path) as database:
        spans = dict(_spans(database))
        for name, (first, last) in spans.items():
            if (low or first) < last and first < (high or last):
                period = Period(low or first, high or last, int(interval))
                studies.append(_read_camera(database, CameraStudy(name, period), bool(high)))
    if not spans:
        raise InputError(f"{path} holds no counts yet. They are written once a minute.")
    if not studies:
        first, last = min(s[0] for s in spans.values()), max(s[1] for s in spans.values())
        raise InputError(
            f"{path} holds counts from {local(first):%Y-%m-%dT%H:%M} to "
            f"{local(last):%Y-%m-%dT%H:%M}. Choose a period within that."
        )
    return studies


def _spans(database: sqlite3.Connection) -> list[tuple[str, tuple[int, int]]]:
    rows = database.execute(
        "SELECT camera, min((SELECT min(time) FROM minutes WHERE shape = id)), max((SELECT time + "
        "length FROM minutes WHERE shape = id ORDER BY time DESC LIMIT 1)) FROM shapes "
        "GROUP BY camera ORDER BY camera"
    )
    return [(camera, (first, last)) for camera, first, last in rows if first]


def _read_camera(database: sqlite3.Connection, study: CameraStudy, is_cut: bool) -> CameraStudy:
    """Unless the period `is_cut` at its end, the events of its very last frame are in it."""
    period, heat, weight = study.period, np.zeros(HEAT_GRID[::-1]), 0.0
    used: dict[int, str] = {}  # the names of the shapes that counted in the period
    query = "SELECT id, kind, name, definition FROM shapes WHERE camera = ? ORDER BY id"
    for number, kind, name, definition in database.execute(query, [study.name]).fetchall():
        blank = np.zeros((4, len(period.bins) - 1)) + np.array([[0], [0], [0], [np.nan]])
        shape = study.shapes.get((kind, name)) or Shape(*blank)
        before = shape.weights.copy()
        since = _add_minutes(
            database, period, number, shape, has_counts=kind not in ("line", "following")
        )
        if since is None:
            continue
        shape.versions = sorted(
            [*shape.versions, (since, json.loads(definition))], key=lambda v: v[0]
        )
        for label in json.loads(definition).get("classes") or [PERSON] if kind == "view" else ():
            study.known[label] = study.known.get(label, False) | (shape.weights > before)
        study.shapes[kind, name], used[number] = shape, name
        _add_events(database, period, number, shape, period.end + (not is_cut))
        for time, length, observed, cells in database.execute(
            "SELECT time, length, observed, map FROM heat WHERE shape = ? AND time > ? AND time < "
            "?",
            [number, period.start - DAY * 1000, period.end],
        ):
            share = max(0, min(time + length, period.end) - max(time, period.start)) / length
            cells = np.frombuffer(zlib.decompress(cells), "<f2").reshape(heat.shape)
            heat, weight = heat + cells.astype(float) * share * observed, weight + share * observed
    undated = "SELECT 1 FROM undated WHERE camera = ? AND time < ? AND time + length > ?"
    study.has_made_up_times = any(database.execute(undated, [study.name, period.end, period.start]))
    study.heat = heat / weight if weight else None
    for line, view, truth, error in database.execute("SELECT * FROM checks"):
        if line in used and view in used:
            study.checks[used[line]] = truth, error
    return study


def _add_minutes(
    database: sqlite3.Connection, period: Period, number: int, shape: Shape, has_counts: bool
) -> int | None:
    """Gives the time of the first."""
    since, size = None, len(shape.observed)
    columns = ["observed", *["mean", "peak"] * has_counts]
    for times, observed, *counts in _pieces(
        database, "minutes", "shape", number, columns, period.start, period.end
    ):
        bins, since = period.place(times), since or int(times.min())
        shape.observed += np.bincount(bins, observed, size)
        if counts:
            known = counts[0] != _NULL
            # Stills that are far apart have no observed time, but each is a sample.
            bins, weights = bins[known], np.maximum(observed[known], 1)
            shape.weights += np.bincount(bins, weights, size)
            shape.totals += np.bincount(bins, weights * counts[0][known] / 100, size)
            np.fmax.at(shape.peaks, bins, counts[1][known] / 100)
    return since


def _add_events(
    database: sqlite3.Connection, period: Period, number: int, shape: Shape, end: int
) -> None:
    size, query = len(shape.observed), "SELECT id, type, detail, label FROM series WHERE shape = ?"
    for own, kind, detail, label in database.execute(query, [number]).fetchall():
        for times, values in _pieces(
            database, "events", "series", own, ["value"], period.start, end
        ):
            series = shape.series.setdefault(
                (kind, detail, label), Series(np.zeros(size, np.int32))
            )
            bins, known = period.place(times), values != _NULL
            series.counts += np.bincount(bins, minlength=size)
            series.values.append(values[known].astype(np.int32))
            if kind in ("visit", "reset"):
                sums = np.bincount(bins[known], values[known] / 10, size)
                series.sums = sums if series.sums is None else series.sums + sums


def _pieces(
    database: sqlite3.Connection,
    table: str,
    key: str,
    number: int,
    columns: list[str],
    start: int,
    end: int,
) -> Iterator[list[Array]]:
    """Times, then the columns. As text that NumPy parses, they come several times faster than as
    rows of Python objects."""
    joined = "".join(f", group_concat(ifnull({column}, {_NULL}))" for column in columns)
    query = (
        f"SELECT group_concat(time - ?2){joined} FROM {table} WHERE {key} = ?1 AND time >= ?2 AND "
        "time < ?3"
    )
    for low in range(start, end, _PIECE):
        texts = database.execute(query, [number, low, min(low + _PIECE, end)]).fetchone()
        if texts[0]:
            times, *others = (np.fromstring(text, np.int64, sep=",") for text in texts)
            yield [times + low, *others]
