"""What the parts of a camera's study share: its data, and its usual charts."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from edge_smmr.arrays import Array
from edge_smmr.history import charts
from edge_smmr.history.periods import DAY, local
from edge_smmr.history.study import CameraStudy, Shape
from edge_smmr.history.summary import Figures
from edge_smmr.markup import figure

_HOURS = [f"{hour:02}:00" for hour in range(24)]
_WEEK = [
    f"{day} {hour}" for day in ("Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun") for hour in _HOURS
]
_BINS = 24  # of a histogram, about
_ROUND_STEPS = (0.2, 0.5, 1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 1800, 3600, 86400)


def histogram(values: Mapping[str, Array], unit: str, counted: str) -> str:
    top = max(np.percentile(each, 99) for each in values.values() if len(each))
    step = next((step for step in _ROUND_STEPS if top / step < _BINS), _ROUND_STEPS[-1])
    last = min(int(top / step) + 1, _BINS)
    counts = {
        name: np.bincount(np.minimum(each / step + 1e-4, last).astype(int), minlength=last + 1)
        for name, each in values.items()
    }
    labels = [f"{n * step:g}–{(n + 1) * step:g}" for n in range(last)] + [f"{last * step:g}+"]
    return charts.bars(labels, counts, counted, x_title=unit)


class Section:
    def __init__(self, study: CameraStudy, figures: Figures) -> None:
        self.study, self.period, self.figures = study, study.period, figures
        self.lines, self.step = study.named("line"), study.period.chart_step

    def labels(self, step: int) -> list[str]:
        is_long = self.period.end - self.period.start > 1000 * DAY
        pattern = "%a %d %b" if step >= DAY else "%a %d %H:%M" if is_long else "%H:%M"
        return [f"{local(edge):{pattern}}" for edge in self.period.edges(step)[:-1].tolist()]

    def over_time(self, shape: Shape, series: Mapping[str, Array], unit: str, caption: str) -> str:
        shares = self.period.shares(shape.observed, self.step)
        return figure(charts.bars(self.labels(self.step), series, unit, shares), caption, "chart")

    def profiles(self, figures: Mapping[str, Any], unit: str, what: str) -> Iterator[str]:
        for key, labels, every, name in (
            ("day_profile", _HOURS, 2, "day"),
            ("week_profile", _WEEK, 24, "week"),
        ):
            series = {name: each[key] for name, each in figures.items()}
            known = max(sum(value is not None for value in values) for values in series.values())
            if known > (24 if name == "week" else 1):
                caption = f"{what} in the average {name}, hour by hour. A gap was not observed."
                yield figure(charts.curves(labels, series, unit, every), caption, "chart")
