"""What a running service serves: the overview, each camera's preview, metrics and health."""

import base64
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4

from edge_smmr.camera.loop import Camera
from edge_smmr.camera.outputs.health import ADVICE
from edge_smmr.camera.outputs.latest import Latest, View
from edge_smmr.camera.outputs.metrics import Metrics
from edge_smmr.camera.settings import WebSettings
from edge_smmr.console import log
from edge_smmr.errors import InputError
from edge_smmr.images import encode_jpeg, shrink_to_fit
from edge_smmr.sources.urls import expand
from edge_smmr.web.server import Reply, Request, Routes, Server, json_reply, page
from edge_smmr.web.study import study_routes

_LONGEST_SIDE = 960
_ADVICE = ADVICE | {"finished": "The recording has been counted to its end."}


@contextmanager
def serving(cameras: Sequence[Camera], web: WebSettings) -> Iterator[None]:
    monitor = Monitor(cameras)
    routes = (monitor.pages() if web.preview else {}) | (monitor.probes() if web.metrics else {})
    with closing(Server(routes, web.host, web.port, expand(web.token or ""))) as server:
        if web.preview:
            log.info("Preview: %s/%s", server.url, "?token=YOUR_TOKEN" if web.token else "")
        if web.metrics:
            log.info("Metrics: %s/metrics", server.url)
        yield


class Monitor:
    """A request's `camera` names one of several."""

    def __init__(self, cameras: Sequence[Camera]) -> None:
        self._cameras = [camera.latest for camera in cameras]
        self._histories = {c.latest.name: p for c in cameras if (p := c.settings.history.path)}

    def pages(self) -> Routes:
        return {
            "GET /": lambda r: page("overview.html" if self._chosen(r)[1:] else "preview.html"),
            "GET /cameras": lambda _: json_reply([_numbers(c, c.view) for c in self._cameras]),
            "GET /state": self.state,
        } | study_routes(self._history)

    def state(self, request: Request) -> Reply:
        camera = self._chosen(request)[0]
        return json_reply(_state(camera) | {"hasHistory": camera.name in self._histories})

    def _history(self, request: Request) -> Path:
        for camera in self._chosen(request):
            if camera.name in self._histories:
                return self._histories[camera.name]
        raise InputError("No history is kept. Start `camera` with --history counts.db.")

    def probes(self) -> Routes:
        metrics = Metrics(self._cameras)
        return {
            "GET /metrics": lambda _: Reply(metrics.text(), CONTENT_TYPE_PLAIN_0_0_4),
            "GET /health": self._health,
        }

    def _chosen(self, request: Request) -> list[Latest]:
        name = request.query.get("camera")
        if chosen := [camera for camera in self._cameras if name in (None, camera.name)]:
            return chosen
        raise InputError("There is no camera of that name. The overview at / lists them.")

    def _health(self, request: Request) -> Reply:
        statuses = {camera.name: camera.status for camera in self._chosen(request)}
        worst = next((s for s in statuses.values() if s not in ("ok", "finished")), "ok")
        each = {"cameras": statuses} if len(statuses) > 1 else {}
        return json_reply({"status": worst, **each}, 200 if worst == "ok" else 503)


def _numbers(camera: Latest, view: View | None) -> dict[str, Any]:
    plain: dict[str, Any] = {"name": camera.name, "unit": camera.layout and camera.layout.unit}
    plain |= {"status": camera.status, "count": None, "history": list(camera.history)}
    if view:
        plain |= view.result.counts_to_dict() | view.result.totals_to_dict()
    elif camera.status != "offline":  # its totals are final
        plain["lines"] = {name: line.to_dict(camera.elapsed) for name, line in camera.lines.items()}
    return plain | {"advice": camera.failure or _ADVICE.get(plain["status"])}


def _state(camera: Latest) -> dict[str, Any]:
    """A picture is encoded only here, when a viewer asks for one."""
    view = camera.view
    plain = _numbers(camera, view)
    if view and view.picture:
        jpeg = encode_jpeg(shrink_to_fit(view.picture.full(), _LONGEST_SIDE), 75)
        plain["picture"] = base64.b64encode(jpeg).decode()
    if view and camera.is_previewed and view.result.shapes.size:
        result, density = view.result, view.result.density
        plain |= {
            "size": result.shapes.size,
            "shapes": result.shapes.to_json(),
            "density": None if density is None else density.astype(float).round(4).tolist(),
            "objects": [track.to_dict() for track in result.tracks or ()],
        }
    return plain
