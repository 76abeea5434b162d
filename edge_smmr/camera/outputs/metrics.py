"""Prometheus metrics."""

from collections.abc import Iterator, Sequence
from itertools import product

from prometheus_client import CollectorRegistry, Metric, generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily

from edge_smmr.camera.outputs.latest import Latest
from edge_smmr.camera.result import Layout, Result
from edge_smmr.counting.events import DIRECTIONS
from edge_smmr.counting.tally import Sum, Tally
from edge_smmr.runtime.metadata import SOURCE_STATUSES, STATUSES

_Sample = tuple[str, Sequence[str], float | None]  # the metric, its labels, and any value
# Each metric's meaning, and its labels besides the camera.
_FAMILIES: dict[str, tuple[str, tuple[str, ...]]] = {
    "status": ("1 for the present status.", ("status",)),
    "frames_total": ("Results, by status.", ("status",)),
    "observed_seconds_total": ("Time for which the camera has counted.", ()),
    "dropped_frames_total": ("Live frames that the counter was too slow for.", ()),
    "objects": ("People or vehicles in view.", ()),
    "zone_objects": ("The same, in a zone.", ("zone",)),
    "class_objects": (
        "The same, by class. The zone is empty for the whole view.",
        ("zone", "class"),
    ),
    "alert": ("1 while the occupancy alert is raised.", ()),
    "alert_raised": ("1 while an alert is raised.", ("alert",)),
    "occupancy": ("Entries less exits, since the day's reset.", ("occupancy",)),
    "occupancy_drift": ("Exits since then that found it empty, as a negative.", ("occupancy",)),
    "zone_waiting_seconds": ("The longest visit in progress.", ("zone",)),
    "zone_visits_total": ("Visits that have ended.", ("zone",)),
    "zone_visit_seconds_total": ("Their length.", ("zone",)),
    "movements_total": ("Crossings of one line and then another.", ("from", "to", "class")),
    "line_speeds_total": ("Crossings that had a speed.", ("line",)),
    "line_speed_meters_per_second_total": ("The sum of those speeds.", ("line",)),
    "line_crossings_total": ("Crossings.", ("line", "direction", "class")),
    "line_observed_seconds_total": ("Time for which the line has counted.", ("line",)),
    "line_reliable": ("1 while the line is counting.", ("line",)),
}


class Metrics:
    def __init__(self, cameras: Sequence[Latest]) -> None:
        self._cameras = cameras
        self._registry = CollectorRegistry(auto_describe=False)
        self._registry.register(self)

    def text(self) -> bytes:
        return generate_latest(self._registry)

    def collect(self) -> Iterator[Metric]:
        """An unknown count has no sample, so that it cannot be summed as 0."""
        families = {
            name: (CounterMetricFamily if name.endswith("_total") else GaugeMetricFamily)(
                f"edge_smmr_{name}", meaning, labels=["camera", *labels]
            )
            for name, (meaning, labels) in _FAMILIES.items()
        }
        for camera in self._cameras:
            for name, labels, number in _samples(camera):
                if number is not None:
                    families[name].add_metric([camera.name, *labels], float(number))
        yield from families.values()


def _samples(camera: Latest) -> Iterator[_Sample]:
    view, layout = camera.view, camera.layout
    for status in SOURCE_STATUSES + STATUSES:
        yield "status", [status], status == (view.result.status if view else "offline")
        yield "frames_total", [status], camera.frames[status]
    if layout is None:
        return
    yield "observed_seconds_total", [], camera.observed
    yield "dropped_frames_total", [], camera.dropped
    for name, line in camera.lines.items():
        yield "line_observed_seconds_total", [name], line.observed
        for way, label in product(DIRECTIONS, layout.classes):
            yield "line_crossings_total", [name, way, label], line.totals[way].get(label, 0)
    for name in layout.lines:
        now = view.result.lines[name] if view else None
        yield "line_reliable", [name], bool(now and not now.reason)
    yield from _sums(camera.tally, layout)
    if view:
        yield from _present(view.result)


def _sums(tally: Tally, layout: Layout) -> Iterator[_Sample]:
    for name in layout.zones if layout.is_followed else ():
        number, seconds, _ = tally.visits.get(name, Sum())
        yield from (
            ("zone_visits_total", [name], number),
            ("zone_visit_seconds_total", [name], seconds),
        )
    for name in layout.lines if layout.has_speeds else ():
        number, speeds, _ = tally.speeds.get(name, Sum())
        yield "line_speeds_total", [name], number
        yield "line_speed_meters_per_second_total", [name], speeds / 3.6
    for origin, row in tally.movements.items():
        for destination, cell in row.items():
            yield from (("movements_total", [origin, destination, n], cell[n]) for n in cell)


def _present(result: Result) -> Iterator[_Sample]:
    yield "objects", [], result.count
    yield "alert", [], result.alert
    for family, values in (
        ("zone_objects", result.zones),
        ("zone_waiting_seconds", result.waiting),
        ("alert_raised", result.alerts),
    ):
        yield from ((family, [name], value) for name, value in values.items())
    for name, occupants in result.occupancy.items():
        yield from (
            ("occupancy", [name], occupants.count),
            ("occupancy_drift", [name], occupants.drift),
        )
    for zone in ("", *result.zones):
        if (classes := result.classes(zone)) is not None:
            yield from (("class_objects", [zone, n], classes[n]) for n in result.layout.classes)
