"""A study as one long table: a row for each interval and each thing that is counted."""

import csv
from collections.abc import Iterator
from itertools import product
from pathlib import Path
from typing import TextIO

import numpy as np

from edge_smmr.arrays import Array
from edge_smmr.camera.result import iso_time
from edge_smmr.counting.events import DIRECTIONS
from edge_smmr.files import atomic_path, spreadsheet_text
from edge_smmr.history.study import CameraStudy, Shape
from edge_smmr.history.summary import means

COLUMNS = "start,end,camera,type,name,direction,class,observed,count,mean,max"
# type, name, direction, class; then observed, count, mean and max, each by interval or None
_Measure = tuple[tuple[str, str, str, str], list[Array | None]]


def write_table(studies: list[CameraStudy], path: Path) -> None:
    with atomic_path(path) as scratch, scratch.open("w", encoding="utf-8", newline="") as file:
        write_rows(studies, file)


def write_rows(studies: list[CameraStudy], file: TextIO) -> None:
    writer = csv.writer(file, lineterminator="\n")
    writer.writerow(COLUMNS.split(","))
    for study in studies:
        times = [iso_time(edge / 1000) for edge in study.period.edges(study.period.interval)]
        for names, columns in _measures(study):
            named = [spreadsheet_text(name) for name in (study.name, *names)]
            cells = (_cells(column, len(times) - 1) for column in columns)
            rows = zip(times, times[1:], *cells, strict=False)
            writer.writerows((start, end, *named, *values) for start, end, *values in rows)


def _cells(column: Array | None, length: int) -> list[str]:
    values = [np.nan] * length if column is None else column.round(3).tolist()
    return ["" if value != value else f"{value:.10g}" for value in values]


def _measures(study: CameraStudy) -> Iterator[_Measure]:
    period, step = study.period, study.period.interval
    following = study.shapes.get(("following", ""))

    def share(observed: Array) -> Array:
        return np.minimum(1, period.shares(observed, step))

    def counted(
        shape: Shape, observed: Array, kind: str, detail: str, label: str
    ) -> list[Array | None]:
        return [*study.tallies(shape, observed, step, kind, detail, label), None, None]

    for (kind, name), shape in study.shapes.items():
        if kind == "line":
            for way, label in product(DIRECTIONS, shape.labels("crossing") or [""]):
                yield (
                    ("crossing", name, way, label),
                    counted(shape, shape.observed, "crossing", way, label),
                )
            for own, place, label in sorted(shape.series):
                if own == "movement":
                    other = study.shapes.get(("line", place), shape)
                    both = np.minimum(shape.observed, other.observed)
                    yield (own, name, place, label), counted(shape, both, own, place, label)
        elif kind != "following":
            mean = means(period.gather(shape.totals, step), period.gather(shape.weights, step))
            peak = period.gather(shape.peaks, step, np.fmax)
            yield (kind, name, "", ""), [share(shape.observed), None, mean, peak]
        for label in shape.labels("visit"):
            timed = np.minimum(shape.observed, following.observed) if following else shape.observed
            columns, (series,) = (
                counted(shape, timed, "visit", "", label),
                shape.of("visit", "", label),
            )
            assert series.sums is not None
            columns[2] = means(period.gather(series.sums, step), period.gather(series.counts, step))
            yield ("visit", name, "", label), columns
