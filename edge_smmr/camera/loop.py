"""The camera's loop: each frame is counted, and its result goes to every output."""

import platform
import threading
import time
import zlib
from contextlib import ExitStack, closing
from pathlib import Path

import cv2

from edge_smmr.camera.counter import Counter
from edge_smmr.camera.counting import make_counter
from edge_smmr.camera.find_model import find_model, load_for_task, teach_command
from edge_smmr.camera.occupancy import Occupancy
from edge_smmr.camera.outputs.health import HealthLog
from edge_smmr.camera.outputs.opening import open_outputs
from edge_smmr.camera.result import Layout
from edge_smmr.camera.settings import CameraSettings
from edge_smmr.camera.shapes import Shapes
from edge_smmr.camera.sources import FOLDER_FPS, Source
from edge_smmr.errors import InputError
from edge_smmr.tasks import TASKS, get_task

# Live frames a second, unless --fps says otherwise. With a line, every frame is used.
_CROWD_FPS, _VEHICLE_FPS = 5.0, 15.0


def run(settings: CameraSettings, flagged: Shapes, stop: threading.Event) -> None:
    """Count until the source ends or `stop` is set. `flagged` are shapes from the command line."""
    settings.check()
    cv2.setNumThreads(1)  # on pictures this small, more only spin
    counter = _open_counter(settings, flagged)
    source = Source(settings.source)
    _refuse_overwriting(settings, source, counter)
    layout = _layout(settings, source, counter)
    fps = settings.fps
    if fps is None and source.is_live and not layout.lines:
        fps = _VEHICLE_FPS if layout.has_vehicles else _CROWD_FPS
    own_fps = source.video.fps if source.video else fps or FOLDER_FPS
    occupancy = Occupancy(settings.smoothing, settings.alert)
    start = settings.start.timestamp() if settings.start else time.time()
    pickle_name = Path(counter.model.name).with_suffix(".pkl").name

    with ExitStack() as stack:
        frames = stack.enter_context(closing(source.frames(fps, stop, settings.wait_for_source)))
        outputs = open_outputs(settings, layout, min(own_fps, fps or own_fps), stop, stack)
        outputs.append(HealthLog(teach_command(layout.task, settings.source, pickle_name)))
        for frame in frames:
            result = counter(frame)
            result.clock = time.time() if layout.is_live else start + frame.time
            occupancy.update(result)
            for output in outputs:
                output.write(result)


def _open_counter(settings: CameraSettings, flagged: Shapes) -> Counter:
    live = " or ".join(name for name, task in TASKS.items() if task.live)
    if settings.task is None:
        raise InputError(f"Say what to count with --task: {live}.")
    task, stretch = settings.task, settings.stretch
    if not get_task(task).live:
        raise InputError(f"`camera` runs the task {live}. For {task}, use `edge-smmr predict`.")
    shapes = settings.shapes()
    classifier = load_for_task(settings.classifier, task, stretch) if settings.classifier else None
    if settings.model:
        model = load_for_task(settings.model, task, stretch)
    else:
        model = find_model(task, settings.source, stretch, other_than=settings.classifier)
    return make_counter(model, shapes, flagged, classifier)


def _refuse_overwriting(settings: CameraSettings, source: Source, counter: Counter) -> None:
    used = [Path(counter.model.name), settings.csv.path, source.video and source.video.path]
    if settings.save_video and settings.save_video.resolve() in [
        path.resolve() for path in used if path
    ]:
        raise InputError(
            f"--save-video would overwrite {settings.save_video}. Choose another name."
        )


def _layout(settings: CameraSettings, source: Source, counter: Counter) -> Layout:
    zone = settings.alert.zone
    if zone and zone not in counter.shapes.zones:
        raise InputError(f"alert.zone is {zone!r}, but there is no such zone. Check its name.")
    # Two cameras on one device must not share a topic.
    name = (
        settings.name or f"{platform.node()}-{zlib.crc32(ascii(source.name).encode()) % 2**16:04x}"
    )
    return counter.layout(name, source.is_live, has_alert=settings.alert.above is not None)
