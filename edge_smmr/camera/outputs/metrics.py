"""Prometheus metrics."""

from collections.abc import Iterator, Sequence
from itertools import product

from prometheus_client import CollectorRegistry, Metric, generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily

from edge_smmr.camera.outputs.latest import Latest
from edge_smmr.counting.events import DIRECTIONS
from edge_smmr.runtime.metadata import SOURCE_STATUSES, STATUSES

# Each metric's meaning, and its labels besides the camera.
_FAMILIES: dict[str, tuple[str, tuple[str, ...]]] = {
    "status": ("1 for the present status.", ("status",)),
    "frames_total": ("Results, by status.", ("status",)),
    "observed_seconds_total": ("Time for which the camera has counted.", ()),
    "dropped_frames_total": ("Live frames that the counter was too slow for.", ()),
    "objects": ("People or vehicles in view.", ()),
    "zone_objects": ("The same, in a zone.", ("zone",)),
    "alert": ("1 while the occupancy alert is raised.", ()),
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


def _samples(camera: Latest) -> Iterator[tuple[str, Sequence[str], float | None]]:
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
    if view:
        yield "objects", [], view.result.count
        yield "alert", [], view.result.alert
        for name, count in view.result.zones.items():
            yield "zone_objects", [name], count
