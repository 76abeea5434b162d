"""`edge-smmr camera`."""

import os
import signal
import threading
from datetime import datetime
from pathlib import Path
from typing import Annotated, Any

from typer import Option

from edge_smmr.cli.options import Stretch
from edge_smmr.errors import InputError


def command(
    task: Annotated[str | None, Option(metavar="TASK", help="crowd or vehicle.")] = None,
    model: Annotated[
        Path | None,
        Option(help="An .onnx file. If not given, the one for the task in this folder."),
    ] = None,
    source: Annotated[
        str | None,
        Option(
            help="A camera index (0 if not given), picamera, a stream URL, "
            "a video or an image folder."
        ),
    ] = None,
    as_json: Annotated[bool, Option("--json", help="Print one JSON object a frame.")] = False,
    zone: Annotated[
        list[str] | None,
        Option(metavar="NAME=x,y,x,y,...", help="Count inside a polygon. Repeatable."),
    ] = None,
    line: Annotated[
        list[str] | None,
        Option(
            metavar="NAME=x,y,x,y",
            help="Count crossings; drawn left to right, `in` is downward. Repeatable.",
        ),
    ] = None,
    config: Annotated[Path | None, Option(help="A camera.toml. Flags override it.")] = None,
    classifier: Annotated[
        Path | None, Option(help="A crop model that names the vehicles which --model finds.")
    ] = None,
    fps: Annotated[
        float | None, Option(help="Use at most this many frames a second. For images, their rate.")
    ] = None,
    stretch: Stretch = False,
    save_video: Annotated[Path | None, Option(help="Write an annotated .mp4.")] = None,
    csv: Annotated[Path | None, Option(help="Append a row of counts for each interval.")] = None,
    interval: Annotated[float | None, Option(help="Seconds in a CSV row; 60 if not given.")] = None,
    start: Annotated[
        str | None, Option(help="When a recording began, such as 2027-01-02T08:00, for the CSV.")
    ] = None,
    mqtt: Annotated[
        str | None, Option(metavar="URL", help="Publish to mqtt://host or mqtts://host.")
    ] = None,
    name: Annotated[str | None, Option(help="This camera's name in MQTT and metrics.")] = None,
    alert: Annotated[
        float | None, Option(help="Raise an alert while the count is above this.")
    ] = None,
    preview: Annotated[
        bool, Option("--preview", help="Serve a page with the live picture.")
    ] = False,
    metrics: Annotated[
        bool, Option("--metrics", help="Serve /metrics for Prometheus, and /health.")
    ] = False,
    host: Annotated[
        str | None, Option(help="Where to serve; beyond 127.0.0.1 needs EDGE_SMMR_TOKEN.")
    ] = None,
    port: Annotated[int | None, Option(help="The port to serve on; 8080 if not given.")] = None,
) -> None:
    """Count from a camera, a stream, a video or a folder of images."""
    from edge_smmr.camera.loop import run
    from edge_smmr.camera.settings import CameraSettings, read_settings
    from edge_smmr.camera.shapes import parse_shapes

    settings = read_settings(config) if config else CameraSettings()
    _override(
        settings, task=task, model=model, source=source, classifier=classifier, fps=fps, name=name
    )
    _override(
        settings, json=as_json, stretch=stretch, save_video=save_video, start=_parse_time(start)
    )
    _override(settings.csv, path=csv, interval=interval)
    _override(settings.mqtt, url=mqtt)
    _override(settings.alert, above=alert)
    _override(settings.web, preview=preview, metrics=metrics, host=host, port=port)
    settings.web.token = settings.web.token or os.environ.get("EDGE_SMMR_TOKEN")
    flagged = CameraSettings(
        zones=parse_shapes(zone, "--zone"), lines=parse_shapes(line, "--line")
    ).shapes()

    stop = threading.Event()

    def finish(number: int, _: object) -> None:
        stop.set()
        signal.signal(number, signal.SIG_DFL)  # a second one ends it at once

    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, finish)
    run(settings, flagged, stop)


def _override(settings: object, **flags: Any) -> None:
    for key, value in flags.items():
        if value is not None and value is not False:
            setattr(settings, key, value)


def _parse_time(text: str | None) -> datetime | None:
    try:
        return datetime.fromisoformat(text) if text else None
    except ValueError as error:
        raise InputError(
            f"--start {text!r} is not a time. Write it as 2027-01-02T08:00."
        ) from error
