"""Prometheus metrics, and a health endpoint."""

from collections.abc import Iterator

from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, CollectorRegistry, Metric, generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily

from edge_smmr.camera.outputs.latest import Latest
from edge_smmr.camera.result import Layout
from edge_smmr.runtime.metadata import SOURCE_STATUSES, STATUSES
from edge_smmr.web.server import Reply, Routes, json_reply

Series = dict[tuple[str, ...], float | None]


class Metrics:
    def __init__(self, latest: Latest, layout: Layout) -> None:
        self._latest, self._layout = latest, layout
        self._registry = CollectorRegistry(auto_describe=False)
        self._registry.register(self)

    def routes(self) -> Routes:
        return {
            "GET /metrics": lambda _: Reply(
                generate_latest(self._registry), CONTENT_TYPE_PLAIN_0_0_4
            ),
            "GET /health": lambda _: self._health(),
        }

    def collect(self) -> Iterator[Metric]:
        """An unknown count has no sample, so that it cannot be summed as 0."""
        latest, layout, result = self._latest, self._layout, self._latest.result
        status, statuses = result.status if result else "offline", SOURCE_STATUSES + STATUSES
        yield self._family(
            "status", "1 for the present status.", ["status"], {(s,): s == status for s in statuses}
        )
        yield self._family(
            "frames_total",
            "Results, by status.",
            ["status"],
            {(s,): latest.frames[s] for s in statuses},
        )
        if result is None:
            return
        crossings: Series = {
            (name, way, label): line[way].get(label, 0)
            for name, line in latest.line_totals.items()
            for way in ("in", "out")
            for label in layout.classes
        }
        reliable: Series = {
            (n,): bool(line and line["status"] == "ok") for n, line in result.lines.items()
        }
        yield self._family("objects", "People or vehicles in view.", [], {(): result.count})
        yield self._family(
            "zone_objects",
            "The same, in a zone.",
            ["zone"],
            {(n,): c for n, c in result.zones.items()},
        )
        yield self._family(
            "line_crossings_total", "Crossings.", ["line", "direction", "class"], crossings
        )
        yield self._family("line_reliable", "1 while the line is counting.", ["line"], reliable)
        yield self._family(
            "alert", "1 while the occupancy alert is raised.", [], {(): result.alert}
        )
        yield self._family(
            "dropped_frames_total",
            "Live frames that came too fast.",
            [],
            {(): result.frame.dropped},
        )

    def _family(self, name: str, meaning: str, labels: list[str], series: Series) -> Metric:
        kind = CounterMetricFamily if name.endswith("_total") else GaugeMetricFamily
        family = kind(f"edge_smmr_{name}", meaning, labels=["camera", *labels])
        for values, number in series.items():
            if number is not None:
                family.add_metric([self._layout.name, *values], float(number))
        return family

    def _health(self) -> Reply:
        result = self._latest.result
        status = result.status if result else "offline"
        return json_reply({"status": status}, 200 if status == "ok" else 503)
