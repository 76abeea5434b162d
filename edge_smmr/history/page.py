"""A study as one page, to hand on or to print."""

from collections.abc import Iterator, Mapping
from datetime import datetime
from typing import Any

import numpy as np

from edge_smmr.arrays import Array
from edge_smmr.camera.result import iso_time
from edge_smmr.counting.events import DIRECTIONS
from edge_smmr.history import charts
from edge_smmr.history.accuracy import known_error
from edge_smmr.history.periods import DAY, HOUR, MINUTE, WEEK, local
from edge_smmr.history.study import CameraStudy, Shape
from edge_smmr.history.summary import camera_figures, is_motor, means
from edge_smmr.markup import document, figure, table, tag
from edge_smmr.tasks import TASKS

_UNSEEN = "not observed"
_MOST_ROWS, _MOST_PRINTED = 700, 100  # of a table of intervals: a week of quarters, and a day
_HOURS = [f"{hour:02}:00" for hour in range(24)]
_WEEK = [
    f"{day} {hour}" for day in ("Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun") for hour in _HOURS
]
_BINS = 24  # of a histogram, about
_ROUND_STEPS = (0.2, 0.5, 1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 1800, 3600, 86400)


def render(studies: list[CameraStudy]) -> bytes:
    parts: list[str] = []
    for study in studies:
        parts += [tag("h2", study.name, "camera")] * (len(studies) > 1)
        parts += _Chapter(study).parts()
    return document(f"Counts at {', '.join(study.name for study in studies)}", parts)


def _number(value: float | None, digits: int = 0, blank: str = _UNSEEN) -> str:
    return blank if value is None or np.isnan(value) else f"{value:,.{digits}f}"


def _share(share: float) -> str:
    """Never rounded to all or nothing."""
    return "under 1%" if 0 < share < 0.01 else f"{min(share, 0.99) if share < 0.999 else 1:.0%}"


def _duration(seconds: float | None) -> str:
    if seconds is None:
        return "–"
    for unit, name in ((DAY, "days"), (HOUR, "hours"), (MINUTE, "minutes")):
        if seconds >= 2 * unit:
            return f"{round(seconds / unit, 1):g} {name}"
    return f"{round(seconds, 1):g} seconds"


def _each(step: int) -> str:
    return {MINUTE: "minute", HOUR: "hour", DAY: "day", WEEK: "week"}.get(step, _duration(step))


def _when(iso: str) -> str:
    return f"{datetime.fromisoformat(iso):%a %d %b %Y, %H:%M}"


def _histogram(values: Mapping[str, Array], unit: str, counted: str) -> str:
    top = max(np.percentile(each, 99) for each in values.values() if len(each))
    step = next((step for step in _ROUND_STEPS if top / step < _BINS), _ROUND_STEPS[-1])
    last = min(int(top / step) + 1, _BINS)
    counts = {
        name: np.bincount(np.minimum(each / step + 1e-4, last).astype(int), minlength=last + 1)
        for name, each in values.items()
    }
    labels = [f"{n * step:g}–{(n + 1) * step:g}" for n in range(last)] + [f"{last * step:g}+"]
    return charts.bars(labels, counts, counted, x_title=unit)


class _Chapter:
    """One camera's."""

    def __init__(self, study: CameraStudy) -> None:
        self._study, self._period, self._figures = study, study.period, camera_figures(study)
        self._lines, self._step = study.named("line"), study.period.chart_step

    def parts(self) -> Iterator[str]:
        figures, seconds = self._figures, (self._period.end - self._period.start) / 1000
        zone = local(self._period.start).astimezone().tzname()
        yield tag(
            "p",
            f"{_when(figures['from'])} to {_when(iso_time(self._period.end / 1000 + 30))} "
            f"({zone}): {_duration(seconds)}, "
            f"of which {_share(figures['observed'])} was observed. Totals are of the observed time "
            "only, and are not scaled up.",
        )
        said = "".join(tag("p", sentence) for sentence in known_error(figures))
        yield f"<div class=verdict>{tag('h3', 'How far to trust it')}{said}</div>"
        for section in (self._volumes, self._speeds, self._turns, self._occupancy, self._presence):
            yield from section()
        yield from self._heat()
        yield from self._intervals()
        yield from self._changes()

    def _labels(self, step: int) -> list[str]:
        is_long = self._period.end - self._period.start > 1000 * DAY
        pattern = "%a %d %b" if step >= DAY else "%a %d %H:%M" if is_long else "%H:%M"
        return [f"{local(edge):{pattern}}" for edge in self._period.edges(step)[:-1].tolist()]

    def _shares(self, shape: Shape, step: int) -> Array:
        return self._period.gather(shape.observed, step) / np.diff(self._period.edges(step))

    def _over_time(self, shape: Shape, series: Mapping[str, Array], unit: str, caption: str) -> str:
        shares = self._shares(shape, self._step)
        return figure(charts.bars(self._labels(self._step), series, unit, shares), caption, "chart")

    def _profiles(self, figures: Mapping[str, Any], unit: str) -> Iterator[str]:
        for key, labels, every, name in (
            ("day_profile", _HOURS, 2, "day"),
            ("week_profile", _WEEK, 24, "week"),
        ):
            series = {name: each[key] for name, each in figures.items()}
            known = max(sum(value is not None for value in values) for values in series.values())
            if known > (24 if name == "week" else 1):
                caption = f"The average {name}, hour by hour. A gap was not observed."
                yield figure(charts.curves(labels, series, unit, every), caption, "chart")

    def _volumes(self) -> Iterator[str]:
        lines = self._figures["lines"]
        if not lines:
            return
        classes = sorted(
            {label for shape in self._lines.values() for label in shape.labels("crossing")}
        )
        yield tag("h2", "Volumes")
        rows = [
            [
                name,
                way,
                *(_number(None if line[way] is None else n) for n in (*counts, sum(counts))),
                _share(line["observed"]),
            ]
            for name, line in lines.items()
            for way in DIRECTIONS
            for counts in [[(line[way] or {}).get(label, 0) for label in classes]]
        ]
        yield table(rows, ["Line", "Direction", *classes, "All", "Observed"])
        peaks = [
            [name, _when(peak["start"]), _number(peak["crossings"]), _share(peak["observed"])]
            for name, line in lines.items()
            if (peak := line["peak_hour"])
        ]
        header = ["Line", "Peak hour, from", "Crossings, both ways", "Observed"]
        yield (
            table(peaks, header)
            if peaks
            else tag("p", "There is no peak hour: no whole hour was observed.")
        )
        for name, shape in self._lines.items():
            ways = {
                w: self._period.gather(shape.counts("crossing", w), self._step) for w in DIRECTIONS
            }
            yield self._over_time(
                shape, ways, "crossings", f"{name}: crossings each {_each(self._step)}."
            )
        yield from self._profiles(lines, "crossings an hour")

    def _speeds(self) -> Iterator[str]:
        lines = {name: line for name, line in self._figures["lines"].items() if line["speed"]}
        if not lines:
            return
        yield tag("h2", "Speeds")
        yield tag(
            "p",
            "85 in 100 go no faster than the 85th percentile. A crossing on a short or doubtful "
            "track has no speed.",
        )
        rows = []
        for name, line in lines.items():
            groups = {label: ([label], speed) for label, speed in line["speed_by_class"].items()}
            if len(motors := list(filter(is_motor, self._lines[name].labels("crossing")))) > 1:
                groups["motor vehicles"] = motors, line["motor_speed"]
            for group, (labels, speed) in groups.items():
                total = sum(self._lines[name].counts("crossing", None, n).sum() for n in labels)
                figures = (_number(speed[key], 1) for key in ("median", "p85"))
                rows += (
                    [[name, group, f"{speed['measured']:,} of {total:,}", *figures]]
                    if speed
                    else []
                )
        yield table(rows, ["Line", "Class", "Measured", "Median, km/h", "85th percentile, km/h"])
        classes = sorted({label for line in lines.values() for label in line["speed_by_class"]})
        for name in lines:
            values = {n: self._lines[name].values("crossing", None, n) for n in classes}
            yield figure(_histogram(values, "km/h", "crossings"), f"{name}: speeds.", "chart")

    def _turns(self) -> Iterator[str]:
        moves = self._figures["movements"]
        if not moves:
            return
        names = list(self._lines)
        yield tag("h2", "Turning counts")
        yield tag("p", "Each row is the line that was crossed first, and each column the next.")
        rows = [
            [
                a,
                *(
                    "–"
                    if a == b or not self._ran_together(a, b)
                    else _number(sum(moves.get(a, {}).get(b, {}).values()))
                    for b in names
                ),
            ]
            for a in names
        ]
        yield table(rows, ["From", *(f"to {name}" for name in names)])
        cells = {(a, b): cell for a, row in moves.items() for b, cell in row.items()}
        if len(classes := sorted({label for cell in cells.values() for label in cell})) > 1:
            rows = [
                [f"{a} to {b}", *(_number(cell.get(n, 0)) for n in classes)]
                for (a, b), cell in cells.items()
            ]
            yield table(rows, ["Movement", *classes])

    def _ran_together(self, *names: str) -> bool:
        return bool(np.min([self._lines[name].observed for name in names], axis=0).any())

    def _level_chart(self, shape: Shape, name: str) -> str:
        gather, step = self._period.gather, self._step
        mean = means(gather(shape.totals, step), gather(shape.weights, step))
        series = {"mean": mean, "up to the most": gather(shape.peaks, step, np.fmax) - mean}
        return self._over_time(
            shape, series, "present", f"{name}: how many were there, each {_each(step)}."
        )

    def _occupancy(self) -> Iterator[str]:
        figures = self._figures["occupancy"]
        if not figures:
            return
        yield tag("h2", "Occupancy")
        rows = [
            [n, _number(f["mean"], 1), _number(f["max"]), _share(f["observed"])]
            for n, f in figures.items()
        ]
        yield table(rows, ["Inside", "Mean", "Most", "Observed"])
        for name, shape in self._study.named("occupancy").items():
            yield self._level_chart(shape, name)
            if drifts := [reset["drift"] for reset in figures[name]["resets"]]:
                yield tag(
                    "p",
                    f"{name} is entries less exits, and is set to 0 each day. At {len(drifts)} "
                    "resets "
                    f"it had drifted by {np.abs(drifts).mean():.1f} on average, from "
                    f"{min(drifts):+d} "
                    f"to {max(drifts):+d}. Above 0, more were counted in than out.",
                )
        yield from self._profiles(figures, "mean number inside")

    def _presence(self) -> Iterator[str]:
        figures, view = self._figures, self._study.shapes.get(("view", ""))
        if not view:
            return
        zones, shapes = figures["zones"], self._study.named("zone")
        unit = TASKS[figures["models"][-1]["task"]].unit
        yield tag("h2", f"{unit.capitalize()} in view" + (", and dwell in zones" if zones else ""))
        rows = [
            [
                name,
                _number(f["mean"], 1),
                _number(f["max"], 1),
                _share(f["observed"]),
                _number(f.get("visits"), blank="–"),
                _duration(f.get("median_seconds")),
                _duration(f.get("p85_seconds")),
            ]
            for name, f in [("The whole view", figures), *zones.items()]
        ]
        header = ["Where", "Mean", "Most", "Observed", "Visits", "Median stay", "85% stay up to"]
        columns = len(header) if any(zone["visits"] is not None for zone in zones.values()) else 4
        yield table([row[:columns] for row in rows], header[:columns])
        for name, shape in (shapes or {"The whole view": view}).items():
            yield self._level_chart(shape, name)
            if stays := {
                label: shape.values("visit", "", label) for label in shape.labels("visit")
            }:
                yield figure(
                    _histogram(stays, "seconds", "visits"), f"{name}: lengths of stay.", "chart"
                )
        yield from self._profiles(zones or {"The whole view": figures}, "mean number present")

    def _heat(self) -> Iterator[str]:
        if (heat := self._study.heat) is not None:
            shapes = self._study.shapes.items()
            outlines = [
                (name, s.versions[-1][1]) for (kind, name), s in shapes if kind in ("zone", "line")
            ]
            drawn = charts.heat_map(heat, self._figures["models"][-1]["aspect"], outlines)
            yield tag("h2", "Where they were")
            caption = (
                "The camera's view, darker where more time was spent. A line's arrow points the "
                "way that is counted as in."
            )
            yield figure(drawn, caption)

    def _intervals(self) -> Iterator[str]:
        period, step = self._period, self._period.interval
        if len(period.edges(step)) > _MOST_ROWS and self._lines:
            yield tag(
                "p",
                f"Volumes for each {_each(step)} are too many to list here; they are in the CSV.",
            )
            step = DAY
        labels = self._labels(step)
        for name, shape in self._lines.items() if len(labels) <= _MOST_ROWS else ():
            keys = [(way, label) for way in DIRECTIONS for label in shape.labels("crossing")]
            columns = [period.gather(shape.counts("crossing", *key), step) for key in (*keys, ())]
            rows = [
                [
                    label,
                    *(f"{n:,}" if share or counts[-1] else "–" for n in counts),
                    _share(min(share, 1)) if share else _UNSEEN,
                ]
                for label, share, counts in zip(
                    labels,
                    self._shares(shape, step),
                    np.column_stack(columns).tolist(),
                    strict=True,
                )
            ]
            title = tag("summary", f"{name}: volumes for each {_each(step)}")
            listed = table(
                rows, ["From", *(f"{label} {way}" for way, label in keys), "All", "Observed"]
            )
            yield f"<details{' open' * (len(rows) <= _MOST_PRINTED)}>{title}{listed}</details>"

    def _changes(self) -> Iterator[str]:
        for (kind, name), shape in self._study.shapes.items():
            for since, _ in shape.versions[1:]:
                what = "The model or the ground points" if kind == "view" else f"The {kind} {name}"
                yield tag(
                    "p",
                    f"{what} changed on {local(since):%d %b %Y, at %H:%M}. The figures cover both.",
                    "quiet",
                )
