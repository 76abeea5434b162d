"""`edge-smmr camera`."""

import os
import signal
import threading
from contextlib import ExitStack
from pathlib import Path
from typing import Annotated, Any

from typer import Option

from edge_smmr.cli.options import Began, Ground, Lines, Stretch, Zones
from edge_smmr.console import log
from edge_smmr.errors import InputError
from edge_smmr.times import parse_time


def command(
    task: Annotated[
        str | None,
        Option(metavar="TASK", help="crowd, vehicle or street; the model's if not given."),
    ] = None,
    model: Annotated[
        Path | None,
        Option(
            metavar="MODEL.onnx",
            help="An .onnx file. If not given, the task's one in this folder or in study/.",
        ),
    ] = None,
    source: Annotated[
        list[str] | None,
        Option(
            metavar="SOURCE",
            help="A camera index (0 if not given), picamera, a stream or snapshot URL, a video, "
            "or a folder of videos or images. Repeat it for the files of one recording.",
        ),
    ] = None,
    as_json: Annotated[bool, Option("--json", help="Print one JSON object a frame.")] = False,
    zone: Zones = None,
    line: Lines = None,
    ground: Ground = None,
    follow: Annotated[
        bool, Option("--follow", help="Follow objects from frame to frame, even with no line.")
    ] = False,
    config: Annotated[
        list[Path] | None,
        Option(
            metavar="FILE.toml",
            help="A camera.toml; flags override it. Repeat it for several cameras.",
        ),
    ] = None,
    classifier: Annotated[
        Path | None,
        Option(
            metavar="MODEL.onnx", help="A crop model that names the vehicles which --model finds."
        ),
    ] = None,
    fps: Annotated[
        float | None,
        Option(
            metavar="N",
            help="Frames a second to use, rather than only key frames. For images, their rate.",
        ),
    ] = None,
    frame_interval: Annotated[
        float | None, Option(metavar="SECONDS", help="Seconds between the frames of a time-lapse.")
    ] = None,
    stretch: Stretch = False,
    save_video: Annotated[
        Path | None, Option(metavar="FILE.mp4", help="Write an annotated .mp4.")
    ] = None,
    csv: Annotated[
        Path | None, Option(metavar="FILE.csv", help="Append a row of counts for each interval.")
    ] = None,
    interval: Annotated[
        float | None, Option(metavar="SECONDS", help="Seconds in a CSV row; 60 if not given.")
    ] = None,
    history: Annotated[
        Path | None,
        Option(metavar="FILE.db", help="Keep events and counts in this database, for `report`."),
    ] = None,
    collect: Annotated[
        Path | None,
        Option(metavar="FOLDER", help="Keep up to 300 pictures here, for `teach` to refresh on."),
    ] = None,
    start: Began = None,
    mqtt: Annotated[
        str | None, Option(metavar="URL", help="Publish to mqtt://host or mqtts://host.")
    ] = None,
    name: Annotated[
        str | None, Option(metavar="NAME", help="This camera's name in JSON, MQTT and metrics.")
    ] = None,
    alert: Annotated[
        float | None, Option(metavar="N", help="Raise an alert while the count is above this.")
    ] = None,
    preview: Annotated[
        bool, Option("--preview", help="Serve a page with the live picture.")
    ] = False,
    private: Annotated[
        bool, Option("--private", help="Serve that page with outlines only, and no picture.")
    ] = False,
    metrics: Annotated[
        bool, Option("--metrics", help="Serve /metrics for Prometheus, and /health.")
    ] = False,
    host: Annotated[
        str | None,
        Option(metavar="ADDRESS", help="Where to serve; beyond 127.0.0.1 needs EDGE_SMMR_TOKEN."),
    ] = None,
    port: Annotated[
        int | None, Option(metavar="PORT", help="The port to serve on; 8080 if not given.")
    ] = None,
) -> None:
    """Count from a camera, a stream, or a recording's videos or images."""
    from edge_smmr.camera.fleet import read_cameras, shared_web
    from edge_smmr.camera.service import Service
    from edge_smmr.counting.shapes import Shapes, parse_numbers, parse_shapes
    from edge_smmr.history.recorder import keep_history

    cameras = read_cameras(config or [], bool(history))
    own: dict[str, object]
    own = {"--source": source, "--name": name, "--csv": csv, "--save-video": save_video}
    own |= {"--collect": collect, "--zone": zone, "--line": line, "--ground": ground}
    for flag, value in own.items():
        if value and cameras[1:]:
            raise InputError(f"{flag} is for one camera. With several, set it in each one's file.")
    for settings in cameras:
        _override(settings, task=task, model=model, classifier=classifier, stretch=stretch)
        _override(settings, source=source, fps=fps, frame_interval=frame_interval, follow=follow)
        _override(
            settings,
            name=name,
            json=as_json,
            save_video=save_video,
            collect=collect,
            start=parse_time(start, "--start"),
        )
        _override(settings.csv, path=csv, interval=interval)
        _override(settings.history, path=history)
        _override(settings.mqtt, url=mqtt)
        _override(settings.alert, above=alert)
        _override(settings.web, preview=preview or private, private=private, metrics=metrics)
        _override(settings.web, host=host, port=port)
        settings.web.token = settings.web.token or os.environ.get("EDGE_SMMR_TOKEN")
        if interval and not settings.csv.path:
            log.warning("--interval is for the count log, and there is none. Add --csv.")
    points = None if ground is None else parse_numbers(ground)
    flagged = Shapes.parse(
        parse_shapes(zone, "--zone"), parse_shapes(line, "--line"), ground=points
    )
    web = shared_web(cameras)

    with ExitStack() as stack:
        service = stack.enter_context(Service(cameras, flagged, _stop_on_signal(), keep_history))
        if web:
            from edge_smmr.web.monitor import serving

            stack.enter_context(serving(service.cameras, web))
        service.run()


def _stop_on_signal() -> threading.Event:
    stop = threading.Event()

    def finish(number: int, _: object) -> None:
        stop.set()
        signal.signal(number, signal.SIG_DFL)  # a second one ends it at once

    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, finish)
    return stop


def _override(settings: object, **flags: Any) -> None:
    for key, value in flags.items():
        if value is not None and value is not False:
            setattr(settings, key, value)
