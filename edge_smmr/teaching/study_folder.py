"""`start`: from footage to a model, counts and a report in one folder, doing only what is due."""

import json
import shlex
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from datetime import datetime
from pathlib import Path
from typing import Any

import numpy as np
import tomlkit

from edge_smmr.camera.loop import Camera
from edge_smmr.camera.result import Result
from edge_smmr.camera.service import Service
from edge_smmr.camera.settings import CameraSettings, HistorySettings, read_settings
from edge_smmr.console import log
from edge_smmr.counting.shapes import Shapes
from edge_smmr.data.formats.csv_labels import table_files
from edge_smmr.errors import InputError
from edge_smmr.files import digest_of, write_atomic
from edge_smmr.history.page import render
from edge_smmr.history.periods import MINUTE, QUARTER
from edge_smmr.history.recorder import keep_history
from edge_smmr.history.study import read_study
from edge_smmr.sources.recording import Videos
from edge_smmr.sources.source import Source
from edge_smmr.sources.urls import expand, redact
from edge_smmr.teaching.lesson import Lesson
from edge_smmr.teaching.plan import PASSES
from edge_smmr.teaching.taught_folder import TaughtFolder, data_folder, turn_at_labels
from edge_smmr.training.region import choose_region
from edge_smmr.training.settings import Settings

LIVE_SECONDS = 120.0  # that a camera is watched for, and then counted for half as long
# A short clip has less to teach, so it gets a share of the usual passes and steps.
_LEAST_SHARE, _FULL_AT = 0.3, 600.0  # and the seconds of footage that get all of them
_FEWEST_PASSES = 180
_LONG_STUDY = 2 * 3600  # seconds; a shorter one is reported by the minute
_VIDEO_SIDE = 960  # pixels; encoding 1080p would take most of the counting's time
_STATE = "start.json"


@dataclass
class StudyFolder:
    path: Path
    task: str | None
    names: list[str]  # a camera, or the files of one recording
    duration: float | None
    began: datetime | None
    classes: Sequence[str]
    teacher: str | None
    seed: int
    effort: float

    def __post_init__(self) -> None:
        self.model, self.settings, self.history, self.video, self.report = (
            self.path / name
            for name in ("model.pkl", "camera.toml", "counts.db", "annotated.mp4", "report.html")
        )
        self.exported = self.model.with_suffix(".onnx")
        self.source = Source(*self.names)
        if self.source.is_live and self.began:
            raise InputError("--start is for recordings. Leave it out.")
        if self.source.is_live:
            self.duration = self.duration or LIVE_SECONDS
        self._state = self._read_state()
        self._date_key = "" if self.source.is_live else f"start of {self.source.identity()}"
        if not self.began and self._date_key in self._state:
            self.began = datetime.fromisoformat(self._state[self._date_key])
        self.taught = TaughtFolder(data_folder(self.model), self.task, self.classes)
        self.camera: Camera | None = None  # the latest to have counted

    @contextmanager
    def opened(self, shapes: Shapes, camera: str | None, is_watched: bool) -> Iterator[None]:
        """`shapes`, in pixels of the source, replace those of their names in camera.toml. If it
        `is_watched`, labels and pictures are there for a page as they are made."""
        before = self.settings.read_text(encoding="utf-8-sig") if self.settings.exists() else ""
        text = self._settings_with(before, shapes, camera)
        self._edit = before, text
        self.path.mkdir(parents=True, exist_ok=True)
        with self.taught.claimed():
            self._note(**{self._date_key: self.began.isoformat()} if self.began else {})
            write_atomic(self.settings, text)
            most, region = (
                PASSES[self.taught.task.frame_labels],
                choose_region([self.taught.path], None),
            )
            passes = round(np.interp(self._share, (_LEAST_SHARE, 1), (_FEWEST_PASSES, most)))
            self._lesson = Lesson(
                self.taught, self.teacher, region, passes, is_watched, is_one_view=True
            )
            yield

    def catch_up(self) -> Iterator[str]:
        """Do each step that is due, having given its name."""
        yield "label"
        # A camera is watched once, however often the command is run.
        if not (self.source.is_live and self.taught.finished):
            try:
                self._lesson.add([self.source], self.duration)
            except InputError:
                self._undo_edit()
                raise
        self._name_source()
        yield from self.train_if_due()
        yield from self.count_if_due()

    def _undo_edit(self) -> None:
        """Refused footage may be another camera's, and so may the shapes that came with it."""
        before, after = self._edit
        if before and self.settings.read_bytes() == after.encode():
            write_atomic(self.settings, before)

    def _settings_with(self, text: str, shapes: Shapes, camera: str | None) -> str:
        own = read_settings(self.settings).shapes() if text else Shapes()
        recording, known = self.source.recording, self.taught.record.get("source_size")
        if size := recording.size if recording else known and tuple(known):
            shapes = shapes.fitted(size)
            shapes.check_in_view(np.ones((1, 1), bool))
            shapes = shapes.fitted(own.size or size)
        document = tomlkit.parse(text)
        document["task"], document["model"] = self.taught.task.name, self.exported.name
        if camera:
            document["name"] = camera
        if shapes.ground is not None:
            document["ground"] = shapes.ground.tolist()
        for kind in ("zones", "lines"):
            for name, points in getattr(shapes, kind).items():
                document.setdefault(kind, tomlkit.table())[name] = points.ravel().tolist()
        return tomlkit.dumps(document)

    @property
    def _share(self) -> float:
        """Of a full lesson's passes and steps."""
        recording, seconds = self.source.recording, self.duration or _FULL_AT
        if isinstance(recording, Videos):
            seconds = min(seconds, sum(video.duration for video in recording.videos) or seconds)
        elif recording:
            seconds = 2.0 * len(recording.paths)
        return float(np.clip((seconds / _FULL_AT) ** 0.5, _LEAST_SHARE, 1))

    @property
    def needs_training(self) -> bool:
        """Also for more effort or another seed; and once a label has been corrected, unless a model
        has been made or put back since."""
        if not (self.model.exists() and self.exported.exists()):
            return True
        state, made = self._state, self.model.stat().st_mtime
        if state.get("model") == digest_of(self.model):
            effort, seed = state.get("effort", self.effort), state.get("seed", self.seed)
            if self.effort > effort or self.seed not in (0, seed):
                return True
            if state.get("trained") == self._labels_digest():
                return False
            if state.get("made", made) == made:  # labels may have changed while it trained
                return True
        return any(table.stat().st_mtime > made for table in table_files(self.taught.path))

    def train_if_due(self) -> Iterator[str]:
        if self.needs_training:
            yield "train"
            labels = self._labels_digest()
            settings = Settings(self.seed, effort=self.effort * self._share)
            self._lesson.save(self._lesson.train(settings), self.model)
            how = {"effort": self.effort, "seed": self.seed, "made": self.model.stat().st_mtime}
            self._note(trained=labels, model=digest_of(self.model), **how)

    def count_if_due(self) -> Iterator[str]:
        """Again once the model or a shape has changed."""
        inputs = self.inputs_digest()
        is_there = all(path.exists() for path in (self.history, self.video, self.report))
        if is_there and self._state.get("counted") == inputs:
            return
        yield "count"
        # Our own earlier count may hold shapes that are gone. Anybody else's must stay.
        is_ours = not self.history.exists() or self._state.get("history") == digest_of(self.history)
        if is_ours:
            self.history.unlink(missing_ok=True)
        try:
            self._count()
        finally:
            if is_ours:
                self._note(history=digest_of(self.history), counted="")
        (study, *_) = studies = read_study(self.history, QUARTER)
        if study.period.end - study.period.start < 1000 * _LONG_STUDY:
            studies = read_study(self.history, MINUTE)
        write_atomic(self.report, render(studies))
        self._note(counted=inputs)

    def _count(self) -> None:
        stop = threading.Event()
        with Service(
            [self._for_counting()], Shapes(), stop, keep_history, is_quiet=True
        ) as service:
            (camera,) = service.cameras
            camera.latest.is_previewed, self.camera = self._lesson.is_watched, camera
            camera.video.longest_side = _VIDEO_SIDE
            if self.duration:
                camera.add(_Until(self.duration / (1 + self.source.is_live), stop))
            service.run()

    def device_command(self) -> str:
        """For a folder on the device that holds model.onnx and camera.toml."""
        source = [] if self.source.is_live else ["--source", "0"]
        flags = ["--config", self.settings.name, *source, "--history", "device.db"]
        return shlex.join(["edge-smmr", "camera", *flags])

    def _for_counting(self) -> CameraSettings:
        """The file's shapes, but none of the outputs that may be there for the device."""
        own, blank = read_settings(self.settings), CameraSettings()
        unused = {key: getattr(blank, key) for key in ("csv", "mqtt", "web", "collect")}
        history, own.start = HistorySettings(self.history), self.began or own.start
        return replace(own, source=self.names, history=history, save_video=self.video, **unused)

    def _name_source(self) -> None:
        """In camera.toml, once its footage has been accepted."""
        is_live = self.source.is_live
        names = [name if is_live else str(Path(expand(name)).resolve()) for name in self.names]
        with turn_at_labels(self.taught.path):
            document = tomlkit.parse(self.settings.read_text(encoding="utf-8-sig"))
            document["source"] = names
            if is_live and redact(names[0]) != names[0]:
                self.settings.chmod(0o600)
                log.warning("%s holds the camera's password.", self.settings)
            write_atomic(self.settings, tomlkit.dumps(document))

    def _labels_digest(self) -> str:
        return digest_of(*table_files(self.taught.path))

    def inputs_digest(self) -> str:
        return f"{digest_of(self.exported, self.settings)} {self.duration} {self.began}"

    def _read_state(self) -> dict[str, Any]:
        if not (path := self.path / _STATE).exists():
            made = (self.model, self.exported, self.history, self.video, self.report)
            if self.path.is_file() or any(map(Path.exists, made)):
                raise InputError(
                    f"{self.path} holds work that `start` did not make, and would replace. "
                    "Choose another -o."
                )
            return {}
        try:
            return dict(json.loads(path.read_bytes()))
        except (ValueError, TypeError):
            return {}  # which costs only time

    def _note(self, **done: object) -> None:
        self._state |= done
        write_atomic(self.path / _STATE, json.dumps(self._state) + "\n")


class _Until:
    """An output that stops the counting after so many seconds of footage."""

    def __init__(self, seconds: float, stop: threading.Event) -> None:
        self._seconds, self._stop = seconds, stop

    def write(self, result: Result, picture: object) -> None:
        if result.elapsed >= self._seconds:
            self._stop.set()

    def close(self) -> None:
        pass
