"""The label page's side of a data folder: its frames, its labels, and the shapes in camera.toml."""

import math
import shutil
import threading
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import tomlkit

from edge_smmr.arrays import Size
from edge_smmr.camera.settings import CameraSettings, read_settings
from edge_smmr.console import log, progress
from edge_smmr.data.csv_labels import UNNAMED_CLASS
from edge_smmr.data.csv_writer import write_labels
from edge_smmr.data.dataset import FRAME_KINDS, Dataset, Sample
from edge_smmr.data.folder import find_table, read_folder, table_files
from edge_smmr.data.pictures import place_shapes
from edge_smmr.errors import InputError
from edge_smmr.files import natural_key, write_atomic
from edge_smmr.images import encode_jpeg, images_under, read_image, size_of
from edge_smmr.sources.video import Video, list_videos
from edge_smmr.tasks import Task
from edge_smmr.web.server import Reply, Request, Routes, json_reply, page

MOST_FRAMES = 400  # offered at a time; run it again for more
_ORDER = {"model": 0, "none": 1, "given": 2, "checked": 3}


class LabelSession:
    def __init__(self, folder: Path, task: Task, settings_path: Path) -> None:
        table, dataset = (find_table(folder) if folder.is_dir() else None), read_folder(folder)
        if (dataset and not table) or (dataset and dataset.kind not in FRAME_KINDS):
            raise InputError(
                f"{folder} holds labels that this page does not edit; it edits points, boxes and "
                "counts in our CSV. Label new frames in another folder: `train` takes both."
            )
        if not table and table_files(folder):
            log.info("%s is not a table of labels, and is left alone", table_files(folder)[0])
        dataset = dataset or Dataset(task.frame_labels, [])
        self._kind = "boxes" if dataset.kind == "boxes" else "points"
        self._table = table.path if table else folder / f"{self._kind}.csv"
        self._settings_path = settings_path
        self._samples = {_key(sample): sample for sample in dataset.samples}
        names = sorted({name for sample in dataset.samples for name in sample.box_labels})
        self._classes = names or list(task.teacher_classes.values())
        self._encoded: dict[tuple[Path, int | None], bytes] = {}
        self._offered = self._offer(folder)
        self._size = self._size_of(self._offered[0])
        self._stamp = self._table_stamp()
        self._saving = threading.Lock()
        self._shapes()  # a broken camera.toml is reported now, in the terminal

    def routes(self) -> Routes:
        return {
            "GET /": lambda _: page("label.html"),
            "GET /session": lambda _: self._session(),
            "GET /picture": self._picture,
            "POST /frame": lambda request: self._guarded(self._save_frame, request),
            "POST /shapes": lambda request: self._guarded(self._save_shapes, request),
        }

    def _offer(self, folder: Path) -> list[Sample]:
        """The teacher's frames, most doubtful first; then unlabelled ones; then the rest."""
        labelled = list(self._samples.values())
        videos, images = list_videos(folder), images_under(folder)
        video = (
            Video(videos[0])
            if videos and (labelled[0].frame is not None if labelled else len(videos) == 1)
            else None
        )
        if video:
            self._size = video.size
        every = (
            [Sample(video.path, n) for n in range(video.count_frames())]
            if video
            else list(map(Sample, images))
        )
        if not every:
            raise InputError(
                f"{folder} should hold images or one video. Put the footage there first."
            )
        groups: dict[str, list[Sample]] = {origin: [] for origin in _ORDER}
        for frame in every:
            sample = self._samples.get(_key(frame))
            groups[sample.origin if sample else "none"].append(sample or frame)
        doubtful = sorted(groups.pop("model"), key=lambda sample: -sample.doubt)[:MOST_FRAMES]
        share = max(50, (MOST_FRAMES - len(doubtful)) // max(1, sum(map(bool, groups.values()))))
        offered = doubtful + [
            s for group in groups.values() for s in group[:: math.ceil(len(group) / share) or 1]
        ]
        if video:  # seeking is not exact, and a label on the wrong frame would go unnoticed
            numbers = {sample.frame for sample in offered}
            for index, image in progress(
                video.images(numbers.__contains__), "Reading", len(numbers)
            ):
                self._encoded[video.path, index] = encode_jpeg(image, 92)
        return offered

    def _size_of(self, frame: Sample) -> Size:
        return size_of(read_image(frame.path)) if frame.frame is None else self._size

    def _session(self) -> Reply:
        return json_reply(
            {
                "kind": self._kind,
                "classes": self._classes,
                "takesCounts": self._kind == "points"
                or self._classes in (["person"], [UNNAMED_CLASS]),
                "size": self._size,
                "frames": [self._describe(index) for index in range(len(self._offered))],
                "shapes": self._shapes(),
                "settingsName": self._settings_path.name,
            }
        )

    def _describe(self, index: int) -> dict[str, Any]:
        frame = self._offered[index]
        name = frame.path.name if frame.frame is None else f"frame {frame.frame}"
        described = {"id": index, "name": name, "origin": "none", "marks": None, "count": None}
        if sample := self._samples.get(_key(frame)):
            described["origin"] = sample.origin
            shapes = sample.boxes if self._kind == "boxes" else sample.points
            if shapes is None:
                described["count"] = sample.count
            else:
                labels = sample.box_labels or [""] * len(shapes)
                described["marks"] = [
                    {"at": at, "label": n} for at, n in zip(shapes.tolist(), labels, strict=True)
                ]
        return described

    def _picture(self, request: Request) -> Reply:
        index = int(request.query.get("id", ""))
        if not 0 <= index < len(self._offered):
            return Reply(b"Not found.", code=404)
        frame = self._offered[index]
        return Reply(
            self._encoded.get(_key(frame)) or encode_jpeg(read_image(frame.path), 92), "image/jpeg"
        )

    def _guarded(self, save: Any, request: Request) -> Reply:
        try:
            with self._saving:
                save(request.body)
        except (KeyError, TypeError, IndexError, AttributeError) as error:
            raise InputError(f"The request is malformed ({error!r}).") from error
        except OSError as error:
            return Reply(f"{error.strerror}.".encode(), code=500)
        return json_reply({})

    def _save_frame(self, posted: dict[str, Any]) -> None:
        frame = self._offered[posted["id"]]
        if posted["origin"] not in _ORDER:
            raise InputError("The origin is not one that we know.")
        if self._table_stamp() != self._stamp:
            raise InputError(
                f"{self._table.name} was changed by another program. Start `label` again."
            )
        sample = replace(
            frame, origin=posted["origin"], count=None, points=None, boxes=None, box_labels=[]
        )
        if (marks := posted["marks"]) is not None:
            shapes = np.array([mark["at"] for mark in marks], float).reshape(
                len(marks), 4 if self._kind == "boxes" else 2
            )
            place_shapes(
                sample,
                shapes.tolist(),
                [frame.name] * len(marks),
                self._size_of(frame),
                self._kind == "boxes",
            )
            sample.box_labels = (
                [str(mark["label"]) for mark in marks] if self._kind == "boxes" else []
            )
            self._classes += [
                name for name in dict.fromkeys(sample.box_labels) if name not in self._classes
            ]
        elif posted["count"] is not None and posted["count"] >= 0:
            sample.count = float(posted["count"])
        samples = {key: kept for key, kept in self._samples.items() if key != _key(frame)}
        if sample.count is not None:
            samples[_key(frame)] = sample
        # Saving drops columns that we do not read, so the table is kept once as it came.
        backup = self._table.with_name(f"{self._table.name}.bak")
        if self._table.exists() and not backup.exists():
            shutil.copyfile(self._table, backup)
        in_order = sorted(samples.values(), key=lambda s: (natural_key(s.path), s.frame or 0))
        write_labels(self._table, self._kind, in_order)
        self._samples, self._stamp = samples, self._table_stamp()

    def _table_stamp(self) -> int | None:
        return self._table.stat().st_mtime_ns if self._table.exists() else None

    def _shapes(self) -> dict[str, object]:
        settings = (
            read_settings(self._settings_path) if self._settings_path.exists() else CameraSettings()
        )
        return settings.shapes().fitted(self._size).to_json()

    def _save_shapes(self, posted: dict[str, Any]) -> None:
        """Only the shapes change: other settings, and comments, stay."""
        CameraSettings(
            region=posted["region"], zones=posted["zones"], lines=posted["lines"]
        ).shapes().fitted(self._size).check_in_view()
        path = self._settings_path
        document = tomlkit.parse(path.read_text(encoding="utf-8-sig") if path.exists() else "")
        document["frame_size"] = list(self._size)
        for key in ("region", "zones", "lines"):
            if posted[key]:
                document[key] = posted[key]
            else:
                document.pop(key, None)
        write_atomic(path, tomlkit.dumps(document))


def _key(sample: Sample) -> tuple[Path, int | None]:
    return sample.path, sample.frame
