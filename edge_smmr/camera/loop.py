"""One camera: each frame from its source is counted, and the result goes to every output."""

import os
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, closing, nullcontext
from dataclasses import replace
from pathlib import Path

from edge_smmr.camera.counter import Counter
from edge_smmr.camera.doors import Building
from edge_smmr.camera.find_model import find_model, load_for_task, teach_command
from edge_smmr.camera.model_watch import ModelWatch
from edge_smmr.camera.outputs import Output
from edge_smmr.camera.outputs.health import HealthLog
from edge_smmr.camera.outputs.json_lines import JsonLines
from edge_smmr.camera.outputs.latest import Latest
from edge_smmr.camera.outputs.readout import Readout
from edge_smmr.camera.outputs.stdout import StandardOutput
from edge_smmr.camera.result import UNNAMED, Result
from edge_smmr.camera.settings import CameraSettings
from edge_smmr.console import log, progress
from edge_smmr.counting.shapes import Shapes
from edge_smmr.errors import InputError, RunError
from edge_smmr.sources.device import TIMEOUT, Demand
from edge_smmr.sources.frames import Frame, Picture
from edge_smmr.sources.live import LiveFrames
from edge_smmr.sources.source import Recording, Source

# A live camera's frames a second, when nothing is followed and --fps does not say.
_CROWD_FPS, _VEHICLE_FPS = 5.0, 15.0
_FOLLOWED_FPS = 10.0  # for large frames; the trackers were tuned at 7 to 10
_KEY_FRAMES_WITHIN = 2.25  # seconds: cameras mostly come set to 1 or 2
_LONGEST_PAUSE = 2.5  # seconds that playing in real time waits out of a gap
# Threads that count at once spend much of their time handing the GIL back and forth, so live
# cameras take turns. Recordings must not: they wait for each other, to share occupancies in order.
_TURNS = threading.Semaphore(max(1, (os.cpu_count() or 1) // 2))


class Camera:
    def __init__(self, settings: CameraSettings, is_alone: bool, stop: threading.Event) -> None:
        self.settings, self._is_alone, self._stop = settings, is_alone, stop
        self.latest = Latest(settings.public_name(), settings.web, self._patience)
        self.outputs: list[Output] = []
        self._closing = ExitStack()
        self._live: LiveFrames | None = None

    def open(
        self, flagged: Shapes, stdout: StandardOutput | None, building: Building, now: float
    ) -> None:
        """`flagged` are shapes from the command line. A recording with no date begins `now`."""
        settings = self.settings
        settings.check()
        self.counter = counter = _open_counter(settings, flagged, building)
        self._closing.callback(counter.finish)
        self._model_watch = ModelWatch(counter)
        self.source = source = Source(*settings.source)
        self._recording = recording = source.recording
        date = settings.start.timestamp() if settings.start else recording and recording.start
        self.start, self.is_dated = date or now, bool(date)
        self.latest.layout = counter.layout = replace(counter.layout, is_live=source.is_live)
        if source.device:
            if settings.start or settings.frame_interval:
                raise InputError("--start and --frame-interval are for recordings. Leave them out.")
            self._live = LiveFrames(source.device, self._demand(), self._stop)
        # Outputs that few runs use are imported only then, to start quickly.
        if settings.csv.path:
            from edge_smmr.camera.outputs.csv_log import CsvLog

            self.add(CsvLog(settings.csv.path, settings.csv.interval, counter.layout, bool(date)))
        if recording and not date and (settings.csv.path or settings.history.path):
            log.warning("%s has no date, so its times are made up. Give --start.", source.name)
        if settings.save_video:
            from edge_smmr.camera.outputs.annotated_video import AnnotatedVideo

            used = [
                Path(counter.model.name),
                settings.csv.path,
                settings.history.path,
                *(recording.paths if recording else ()),
            ]
            if settings.save_video.resolve() in {path.resolve() for path in used if path}:
                raise InputError(
                    f"--save-video would overwrite {settings.save_video}. Choose another name."
                )
            rate = recording.fps if recording else _VEHICLE_FPS
            self.video = AnnotatedVideo(settings.save_video, min(rate, settings.fps or rate))
            self.add(self.video)
        if settings.collect:
            from edge_smmr.camera.outputs.collector import Collector

            if recording and settings.collect.resolve() == recording.paths[0].parent.resolve():
                raise InputError("--collect names the source's own folder. Give it another.")
            self.add(Collector(settings.collect, source.is_live))
        frames = recording.declared_frames if recording else 0
        self._has_readout = bool(stdout) and sys.stdout.isatty()
        if stdout:
            self.add(
                JsonLines(stdout) if settings.json else Readout(stdout, self._is_alone, frames)
            )
        pickle_name = Path(counter.model.name).with_suffix(".pkl").name
        teach = teach_command(counter.layout.task, settings.source[0], pickle_name)
        self.add(HealthLog(teach if stdout else None))
        self.add(self.latest)

    def add(self, output: Output) -> None:
        """It is closed with the camera."""
        self.outputs.append(self._closing.enter_context(closing(output)))

    def run(self) -> None:
        """Count until the source ends or the service stops."""
        with self._closing:
            for result, picture in self._results():
                for output in self.outputs:
                    output.write(result, picture)

    def _results(self) -> Iterator[tuple[Result, Picture | None]]:
        """Visits that are still going on at the end are in the last result. A recording's results
        wait a frame for that; a live camera's cannot, so its last one is given again."""
        waits = (
            self._recording and self.counter.layout.is_followed and not self.settings.web.preview
        )
        last: tuple[Result, Picture | None] | None = None
        fault = None
        try:
            for frame in self._played(self._recording) if self._recording else self._live or ():
                with _TURNS if self._live else nullcontext():
                    self._model_watch.look()
                    before, last = last, (self.counter.count(frame), frame.picture)
                if ready := before if waits else last:
                    yield ready
                if self._stop.is_set():
                    if self._recording:
                        log.warning("Stopped at %.1f s, before the recording's end.", frame.time)
                    break
        except (InputError, RunError) as error:
            fault = error
        visits = self.counter.finish()
        if last and (waits or visits):
            result = last[0] if waits else replace(last[0], events=(), observed=0.0)
            yield result.with_events(visits), last[1]
        if fault:
            raise fault

    def close(self) -> None:
        self._closing.close()

    def _demand(self) -> Demand:
        settings, layout = self.settings, self.counter.layout
        size = self.counter.model.info.frame_size
        demand = Demand(
            size=(size[0], size[1]) if size else None,
            is_rate_chosen=bool(settings.fps),
            wait=settings.wait_for_source or not self._is_alone,
        )
        if settings.fps:  # key frames alone may give what was asked for
            return replace(demand, fps=settings.fps, key_frames_within=1.05 / settings.fps)
        if layout.is_followed:
            return replace(demand, fps_when_large=_FOLLOWED_FPS)
        fps = _VEHICLE_FPS if layout.has_boxes else _CROWD_FPS
        within = 0 if settings.save_video else _KEY_FRAMES_WITHIN
        return replace(demand, fps=fps, key_frames_within=within)

    def _played(self, recording: Recording) -> Iterator[Frame]:
        """With the wall clock's time: in real time for a viewer, and otherwise with progress."""
        settings = self.settings
        frames = recording.frames(settings.fps, settings.frame_interval)
        if self._is_alone and not settings.web.preview and not self._has_readout:
            total = recording.declared_frames
            frames = progress(frames, "Counting", total, lambda frame: frame.index + 1)
        due, last = time.monotonic(), 0.0
        for frame in frames:
            if settings.web.preview:
                due, last = due + min(frame.time - last, _LONGEST_PAUSE), frame.time
                self._stop.wait(max(0, due - time.monotonic()))
            yield replace(frame, clock=self.start + frame.time)

    def _patience(self) -> float:
        pace = 1 / self.settings.fps if self.settings.fps else _KEY_FRAMES_WITHIN
        return (self._live.patience if self._live else TIMEOUT) + pace + 1


def _open_counter(settings: CameraSettings, flagged: Shapes, building: Building) -> Counter:
    task, stretch = settings.task, settings.stretch
    if settings.model:
        model = load_for_task(settings.model, task, stretch)
    else:
        model = find_model(task, settings.source[0], stretch, other_than=settings.classifier)
    classifier = settings.classifier and load_for_task(
        settings.classifier, model.info.task, stretch
    )
    return Counter(
        model,
        zones=settings.zones,
        lines=settings.lines,
        region=settings.region,
        ground=settings.ground,
        frame_size=settings.frame_size,
        unscaled=flagged,
        follow=settings.follow,
        classifier=classifier,
        name=settings.name or UNNAMED,
        smoothing=settings.smoothing,
        alert=settings.alert,
        alerts=settings.alerts,
        occupancy=settings.occupancy,
        building=building,
    )
