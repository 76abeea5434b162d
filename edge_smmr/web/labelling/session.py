"""What the label page asks for, and what it sends."""

import json
import threading
import zlib
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from edge_smmr.arrays import Size
from edge_smmr.camera.settings import CameraSettings
from edge_smmr.counting.ground import ground_points, metre_grid
from edge_smmr.counting.sightings import PERSON
from edge_smmr.data.formats.csv_labels import UNNAMED_CLASS
from edge_smmr.errors import InputError
from edge_smmr.files import file_stamp
from edge_smmr.images import TAUGHT_SIDE
from edge_smmr.sources.source import Source
from edge_smmr.tasks import Task
from edge_smmr.teaching.taught_folder import RECORD, turn_at_labels
from edge_smmr.training.region import choose_region
from edge_smmr.web.labelling import Conflict, Unreadable
from edge_smmr.web.labelling.labels import Labels
from edge_smmr.web.labelling.shape_file import ShapeFile
from edge_smmr.web.server import Reply, Request, Routes, json_reply, page


class LabelSession:
    def __init__(
        self,
        folder: Path,
        task: Task | None,
        settings: Path,
        most_frames: int,
        beside_teacher: bool = False,
    ) -> None:
        self._labels = labels = Labels(folder, task, most_frames, beside_teacher)
        self.identity = zlib.crc32(labels.frames.identity.encode())
        region = choose_region([folder], None)
        mask = np.ones((1, 1), bool) if region is None else region
        self._shapes = ShapeFile(settings, labels.frames.size, self._source_size, mask)
        self._turn = threading.Lock()
        try:
            self._shapes.read()
        except Unreadable as error:
            raise InputError(str(error)) from error

    def routes(self) -> Routes:
        labels, shapes = self._labels, self._shapes
        changes: dict[str, Callable[[Any], object]] = {
            "frame": lambda c: labels.change(c["name"], c["before"], c["after"]),
            "class": lambda c: labels.add_class(c["after"]),
            "shape": lambda c: shapes.change(c["before"], c["after"], tuple(c["size"])),
        }
        return {
            "GET /": lambda _: page("label.html"),
            "GET /session": partial(self._in_turn, self._session),
            "GET /picture": self._picture,
            "POST /change": partial(self._in_turn, lambda r: changes[r.body["what"]](r.body)),
        }

    def _in_turn(self, act: Callable[[Request], object], request: Request) -> Reply:
        try:
            self._require_same_folder(request)
            with self._turn, turn_at_labels(self._labels.folder):
                return json_reply(act(request))
        except Conflict as conflict:
            return json_reply({"saved": conflict.saved}, 409)
        except Unreadable as error:
            return Reply(str(error).encode(errors="replace"), code=503)
        except OSError as error:
            return Reply(f"{error.strerror}.".encode(), code=503)
        except (KeyError, TypeError, IndexError, AttributeError) as error:
            raise InputError(f"The request is malformed ({error!r}).") from error

    def _require_same_folder(self, request: Request) -> None:
        stated = request.query.get("folder")
        if stated != str(self.identity) and (stated or request.body):
            raise Unreadable(
                "`label` is now open on other footage. Start it on this page's folder again, "
                "or reload."
            )

    def _session(self, request: Request) -> dict[str, Any] | None:
        """None if the page has this version already."""
        labels, path = self._labels, self._shapes.path
        labels.refresh()
        version = zlib.crc32(ascii((labels.stamp, file_stamp(path), labels.offered)).encode())
        if request.query.get("version") == str(version):
            return None
        shapes, size = self._shapes.read()
        return {
            "folder": self.identity,
            "version": version,
            "kind": labels.kind,
            "classes": labels.classes,
            "takesCounts": labels.classes in ([PERSON], [UNNAMED_CLASS]),
            "frames": [[name, labels.state(name)] for name in labels.offered],
            "shapes": shapes,
            "grid": next(
                (metre_grid(ground_points(s["points"])) for s in shapes if s["kind"] == "ground"),
                None,
            ),
            "shapeSize": size or labels.frames.size,
            "settingsName": path.name,
        }

    def _picture(self, request: Request) -> Reply:
        with suppress(KeyError, Unreadable):
            self._require_same_folder(request)
            return Reply(self._labels.frames.jpeg(request.query["name"]), "image/jpeg")
        return Reply(b"Not found.", code=404)

    def _source_size(self, settings: CameraSettings) -> Size | None:
        """The size of the frames that `camera` will see."""
        with suppress(InputError):
            if recording := Source(*settings.source).recording:
                return recording.size
        record, size = self._labels.folder / RECORD, self._labels.frames.size
        if not record.exists() or max(size) < TAUGHT_SIDE:
            return size
        width, height = json.loads(record.read_bytes()).get("source_size") or (0, 0)
        return (width, height) if width else None
