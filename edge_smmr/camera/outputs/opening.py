"""Opening the outputs that the settings ask for. Each is imported only then, to start quickly."""

import os
import threading
from contextlib import ExitStack, closing

from edge_smmr.camera.outputs import Output
from edge_smmr.camera.outputs.json_lines import JsonLines
from edge_smmr.camera.outputs.readout import Readout
from edge_smmr.camera.result import Layout
from edge_smmr.camera.secrets import expand
from edge_smmr.camera.settings import CameraSettings
from edge_smmr.console import log


def open_outputs(
    settings: CameraSettings,
    layout: Layout,
    video_fps: float,
    stop: threading.Event,
    stack: ExitStack,
) -> list[Output]:
    """`stack` closes them."""
    outputs: list[Output] = []

    def add(output: Output) -> None:
        outputs.append(stack.enter_context(closing(output)))

    if settings.csv.path:
        from edge_smmr.camera.outputs.csv_log import CsvLog

        add(CsvLog(settings.csv.path, settings.csv.interval, layout))
    if settings.save_video:
        from edge_smmr.camera.outputs.video import AnnotatedVideo

        add(AnnotatedVideo(settings.save_video, video_fps, layout))
    if settings.web.preview or settings.web.metrics:
        add(_serve(settings, layout, stack))
    if settings.mqtt.url:
        from edge_smmr.camera.outputs.mqtt import Mqtt

        add(Mqtt(settings.mqtt, layout))
    add((JsonLines if settings.json else Readout)(layout, stop))
    if address := os.environ.get("NOTIFY_SOCKET"):
        from edge_smmr.camera.outputs.watchdog import Watchdog

        add(Watchdog(address))
    return outputs


def _serve(settings: CameraSettings, layout: Layout, stack: ExitStack) -> Output:
    from edge_smmr.camera.outputs.latest import Latest
    from edge_smmr.camera.outputs.metrics import Metrics
    from edge_smmr.camera.outputs.preview import preview_routes
    from edge_smmr.web.server import Server

    web, latest = settings.web, Latest(settings.fps)
    routes = preview_routes(latest, layout) if web.preview else {}
    routes |= Metrics(latest, layout).routes() if web.metrics else {}
    server = stack.enter_context(
        closing(Server(routes, web.host, web.port, expand(web.token or "")))
    )
    if web.preview:
        log.info("Preview: %s/%s", server.url, "?token=YOUR_TOKEN" if web.token else "")
    if web.metrics:
        log.info("Metrics: %s/metrics", server.url)
    return latest
