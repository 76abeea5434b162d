"""A study's figures, as `report --json` gives them. What was not observed is None, never 0."""

from typing import Any

import numpy as np

from edge_smmr.arrays import Array
from edge_smmr.camera.result import iso_time
from edge_smmr.counting.events import DIRECTIONS
from edge_smmr.history.periods import DAY, HOUR, QUARTER, Period
from edge_smmr.history.study import CameraStudy, Shape
from edge_smmr.tasks import is_person

Figures = dict[str, Any]
_WHOLE_HOUR = 0.75  # of an hour that was observed, for it to be the peak
_FAIR_SAMPLE = 1000 * QUARTER  # observed in some hour of the day or week, for its rate to be given


def summarise(studies: list[CameraStudy]) -> Figures:
    return {"cameras": {study.name: camera_figures(study) for study in studies}}


def camera_figures(study: CameraStudy) -> Figures:
    view, lines = study.shapes.get(("view", "")), study.named("line")
    figures: Figures = {"from": _iso(study.period.start), "to": _iso(study.period.end)}
    figures |= _levels(study, view) if view else {"observed": 0.0, "mean": None, "max": None}
    return figures | {
        "lines": {name: _line(study, shape) for name, shape in lines.items()},
        "zones": {name: _zone(study, shape) for name, shape in study.named("zone").items()},
        "movements": {name: moves for name, s in lines.items() if (moves := _movements(s))},
        "occupancy": {name: _occupancy(study, s) for name, s in study.named("occupancy").items()},
        "models": [definition for _, definition in view.versions] if view else [],
        "made_up_times": study.has_made_up_times,
        "checks": {
            n: {"truth": truth, "error": error} for n, (truth, error) in study.checks.items()
        },
    }


def is_motor(label: str) -> bool:
    return not is_person(label) and label.casefold() not in ("bicycle", "bike", "cyclist")


def means(totals: Array, weights: Array) -> Array:
    """NaN where there is no weight."""
    return np.divide(totals, weights, out=np.full(len(totals), np.nan), where=weights > 0)


def profile(period: Period, amounts: Array, observed: Array, hours: int) -> list[float | None]:
    """The amount in an observed hour, for each of a day's 24 or a week's 168."""
    amount, time = (
        np.bincount(period.hours_of_week % hours, period.gather(binned, QUARTER), hours)
        for binned in (amounts, observed)
    )
    return [_plain(rate) for rate in means(amount * 1000 * HOUR, time * (time >= _FAIR_SAMPLE))]


def _iso(time: float) -> str:
    return iso_time(time / 1000)


def _plain(value: float, digits: int = 2) -> float | None:
    return None if np.isnan(value) else round(float(value), digits)


def _share(study: CameraStudy, shape: Shape) -> float:
    """Never rounded to nothing."""
    share = study.share(shape)
    return share and max(round(share, 3), 0.001)


def _levels(study: CameraStudy, shape: Shape) -> Figures:
    mean = means(shape.totals.sum(keepdims=True), shape.weights.sum(keepdims=True))[0]
    peak = np.fmax.reduce(shape.peaks)
    amounts = shape.totals / 1000 / HOUR
    return {
        "observed": _share(study, shape),
        "mean": _plain(mean),
        "max": _plain(peak),
        "day_profile": profile(study.period, amounts, shape.weights, 24),
        "week_profile": profile(study.period, amounts, shape.weights, 168),
    }


def _by_class(shape: Shape, kind: str, detail: str) -> dict[str, int]:
    return {
        label: int(series.counts.sum())
        for (own, other, label), series in sorted(shape.series.items())
        if (own, other) == (kind, detail)
    }


def _speeds(values: Array) -> Figures | None:
    if not len(values):
        return None
    median, fast = np.percentile(values, [50, 85])
    return {"median": _plain(median, 1), "p85": _plain(fast, 1), "measured": len(values)}


def _line(study: CameraStudy, shape: Shape) -> Figures:
    crossings, period = shape.counts("crossing"), study.period
    is_seen = bool(shape.observed.any() or crossings.any())
    figures: Figures = {w: _by_class(shape, "crossing", w) if is_seen else None for w in DIRECTIONS}
    speeds = {n: _speeds(shape.values("crossing", None, n)) for n in shape.labels("crossing")}
    return figures | {
        "observed": _share(study, shape),
        "speed": _speeds(shape.values("crossing")),
        "speed_by_class": {name: speed for name, speed in speeds.items() if speed},
        "motor_speed": _speeds(
            np.concatenate(
                [np.zeros(0), *(shape.values("crossing", None, n) for n in speeds if is_motor(n))]
            )
        ),
        "speed_by_direction": {way: _speeds(shape.values("crossing", way)) for way in DIRECTIONS},
        "peak_hour": _peak_hour(period, crossings, shape.observed),
        "day_profile": profile(period, crossings, shape.observed, 24),
        "week_profile": profile(period, crossings, shape.observed, 168),
    }


def _peak_hour(period: Period, crossings: Array, observed: Array) -> Figures | None:
    """The busiest four quarters in a row."""
    counts, time = (
        np.convolve(period.gather(x, QUARTER), [1] * 4)[3:] for x in (crossings, observed)
    )
    shares = time / 1000 / HOUR
    best = int(np.argmax(np.where(shares >= _WHOLE_HOUR, counts + shares / 2, -1)))
    if shares[best] < _WHOLE_HOUR:
        return None
    start = _iso(period.edges(QUARTER)[best])
    return {"start": start, "crossings": int(counts[best]), "observed": _plain(shares[best], 3)}


def _zone(study: CameraStudy, shape: Shape) -> Figures:
    seconds, following = shape.values("visit"), study.shapes.get(("following", ""))
    is_timed = len(seconds) or (following and (following.observed * shape.observed).any())
    median, long = np.percentile(seconds, [50, 85]) if len(seconds) else (np.nan, np.nan)
    return _levels(study, shape) | {
        "visits": len(seconds) if is_timed else None,
        "visits_by_class": _by_class(shape, "visit", "") if is_timed else None,
        "median_seconds": _plain(median, 1),
        "p85_seconds": _plain(long, 1),
        "total_seconds": _plain(seconds.sum(dtype=float), 1) if is_timed else None,
    }


def _movements(shape: Shape) -> Figures:
    places = sorted({detail for kind, detail, _ in shape.series if kind == "movement"})
    return {place: _by_class(shape, "movement", place) for place in places}


def _occupancy(study: CameraStudy, shape: Shape) -> Figures:
    period, resets = study.period, []
    for series in shape.of("reset"):
        assert series.sums is not None
        drifts, edges = period.gather(series.sums, DAY), period.edges(DAY)
        days = np.flatnonzero(period.gather(series.counts, DAY))
        resets += [{"day": _iso(edges[day])[:10], "drift": round(drifts[day])} for day in days]
    return _levels(study, shape) | {"resets": resets}
