"""`teach`: sample each source, have the teacher label it, and add it to the model's data folder."""

import hashlib
import json
import shutil
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from edge_smmr.arrays import Array
from edge_smmr.console import log, progress
from edge_smmr.data.csv_writer import write_labels
from edge_smmr.data.dataset import Sample
from edge_smmr.data.folder import read_folder
from edge_smmr.data.formats.csv_labels import find_table
from edge_smmr.data.pictures import place_shapes
from edge_smmr.errors import InputError
from edge_smmr.files import natural_key, write_atomic
from edge_smmr.geometry import centres
from edge_smmr.images import read_image, same_shape, size_of
from edge_smmr.sources.recording import Stills
from edge_smmr.sources.source import Source
from edge_smmr.tasks import Task
from edge_smmr.teaching import sampling
from edge_smmr.teaching.labelling import Labeller, choose_threshold, doubt, frames_to_label
from edge_smmr.teaching.tiles import Detector, Teacher
from edge_smmr.training.footage import inside
from edge_smmr.training.holdout import FEWEST_SAMPLES
from edge_smmr.training.region import remember_region

FORMAT_VERSION = 1
DEFAULT_LIVE_SECONDS = 30 * 60
_FEWEST_OBJECTS = 10
_OCCUPIED_SHARE = 0.03


def data_folder(model: Path) -> Path:
    return model.with_name(f"{model.stem}-data")


@dataclass
class Lesson:
    """A model's data folder, and the record in teach.json of what is in it."""

    folder: Path
    task: Task
    teacher_name: str
    load_teacher: Callable[[], Teacher]

    def __post_init__(self) -> None:
        self._record_path = self.folder / "teach.json"
        self._record = self._read_record()

    def add(self, sources: list[Source], duration: float | None, roi: Array | None) -> None:
        """Label the sources that are not in the folder yet. Labels that are there stay."""
        known = {entry["id"] for entry in self._record["sources"]}
        # A live source has new footage each time, unless the last run stopped after labelling it.
        repeat_live = not self._record.get("untrained")
        by_id = {_identify(source, duration): source for source in sources}
        new = {
            key: s for key, s in by_id.items() if key not in known or (s.is_live and repeat_live)
        }
        for key, source in by_id.items():
            if key not in new:
                log.info("%s is in %s already", source.name, self.folder)
        labeller = Labeller(cache(self._detector))  # the teacher's memory is freed on return
        for key, source in new.items():
            work = self.folder / ".work" / key
            if not self._record_path.exists():
                self.folder.mkdir(exist_ok=True)
                self._save_record()
            try:
                seconds = duration or (DEFAULT_LIVE_SECONDS if source.is_live else None)
                candidates = sampling.gather(source, work, seconds)
                self._label(labeller, key, source.name, candidates, len(new), roi)
            except InputError:
                # Refused footage leaves no pictures behind.
                is_unused = not self._record["sources"] and not find_table(self.folder)
                shutil.rmtree(self.folder if is_unused else work, ignore_errors=True)
                raise
            shutil.rmtree(work)
        if roi is not None:
            remember_region(self.folder, roi)

    def mark_trained(self) -> None:
        self._record.pop("untrained", None)
        self._save_record()

    def _label(
        self,
        labeller: Labeller,
        key: str,
        name: str,
        candidates: list[Path],
        sources: int,
        roi: Array | None,
    ) -> None:
        thumbs = sampling.thumbnails(candidates) if candidates else np.zeros((0, 1, 1))
        usable = sampling.has_picture(thumbs)
        candidates, thumbs = [candidates[i] for i in np.flatnonzero(usable)], thumbs[usable]
        if len(candidates) < FEWEST_SAMPLES:
            raise InputError(
                f"{name} has {len(candidates)} frames that are not black or blank, "
                "and teaching needs "
                f"at least {FEWEST_SAMPLES}. Record a few minutes in which the camera can see."
            )
        size = size_of(read_image(candidates[0]))
        for what, other in (
            ("the earlier footage", self._record.get("frame_size")),
            ("the region mask", None if roi is None else size_of(roi)),
        ):
            if other and not same_shape(size, other):
                raise InputError(
                    f"{name} has another aspect ratio than {what}. For another camera, "
                    "choose another -o."
                )
        sampling.require_fixed_camera(thumbs, name)

        grid = labeller.choose_grid(candidates)
        frames = [
            candidates[i] for i in sampling.choose_varied(thumbs, frames_to_label(grid, sources))
        ]
        log.info("Labelling %d frames of %s, in %dx%d tiles", len(frames), name, grid, grid)
        found = [
            labeller.detections(frame, grid) for frame in progress(frames, "Labelling", len(frames))
        ]
        if roi is not None:
            found = [
                rows[inside(roi, centres(rows[:, :4]) * size_of(roi) / size)] for rows in found
            ]
        threshold = choose_threshold(found)
        self._require_objects([int((rows[:, 4] >= threshold).sum()) for rows in found], name)

        number = len(self._record["sources"]) + 1
        if roi is not None:  # first, so that no label is ever there without it
            remember_region(self.folder, roi)
        self._store(number, frames, found, threshold)
        entry = {
            "id": key,
            "source": name,
            "files": f"{number:02}-*.jpg",
            "teacher": self.teacher_name,
        }
        self._record["sources"].append(entry | {"tiles": grid, "threshold": round(threshold, 3)})
        self._record |= {"frame_size": size, "untrained": True}
        self._record["source_size"] = sampling.source_size(candidates[0].parent)
        self._save_record()

    def _require_objects(self, counts: list[int], name: str) -> None:
        is_empty = sum(counts) < _FEWEST_OBJECTS or np.mean(np.array(counts) > 0) < _OCCUPIED_SHARE
        # An empty night is worth learning, once the model knows what to look for.
        if is_empty and not self._record["sources"]:
            wanted = " or ".join(self.task.teacher_classes.values())
            raise InputError(
                f"The teacher found almost no {wanted} in {name}: "
                f"{sum(counts)} in {len(counts)} frames. "
                "Record at a busier time. If they are there but too small for it, "
                "use `edge-smmr label`."
            )

    def _store(self, number: int, frames: list[Path], found: list[Array], threshold: float) -> None:
        table, dataset = find_table(self.folder), read_folder(self.folder)
        kind = dataset.kind if dataset else self.task.frame_labels
        samples = {sample.path: sample for sample in dataset.samples} if dataset else {}
        names = list(self.task.teacher_classes.values())
        for frame, rows in zip(frames, found, strict=True):
            sample = Sample(
                self.folder / f"{number:02}-{frame.name}", origin="model", doubt=doubt(rows)
            )
            rows = rows[rows[:, 4] >= threshold]
            labels = [names[int(index)] for index in rows[:, 5]] if kind == "boxes" else []
            place_shapes(sample, rows[:, :4], size_of(read_image(frame)), True, labels)
            write_atomic(sample.path, frame.read_bytes())
            samples.setdefault(sample.path, sample)
        write_labels(
            table.path if table else self.folder / f"{kind}.csv", kind, list(samples.values())
        )

    def _detector(self) -> Detector:
        teacher = self.load_teacher()
        if missing := set(self.task.teacher_classes) - set(teacher.classes):
            raise InputError(
                f"The teacher has no class {missing.pop()!r}. Use one trained on COCO."
            )
        return Detector(teacher, list(self.task.teacher_classes))

    def _read_record(self) -> dict[str, Any]:
        if not self._record_path.exists():
            if self.folder.exists() and (self.folder.is_file() or any(self.folder.iterdir())):
                raise InputError(
                    f"{self.folder} exists, and `teach` did not make it. Choose another -o."
                )
            return {
                "format_version": FORMAT_VERSION,
                "task": self.task.name,
                "labels": "model-labelled",
                "sources": [],
            }
        try:
            record = json.loads(self._record_path.read_bytes())
            version, task, _ = record["format_version"], record["task"], record["sources"]
        except (ValueError, KeyError, TypeError) as error:
            raise InputError(
                f"{self._record_path} is damaged. Restore it, or choose another -o."
            ) from error
        if version > FORMAT_VERSION:
            raise InputError(f"{self.folder} is from a newer release. Upgrade edge-smmr.")
        if task != self.task.name:
            raise InputError(
                f"{self.folder} holds {task} labels. For {self.task.name}, choose another -o."
            )
        return record

    def _save_record(self) -> None:
        write_atomic(self._record_path, json.dumps(self._record, indent=2) + "\n")


def _identify(source: Source, duration: float | None) -> str:
    """The same footage gives the same answer, wherever it is moved to."""
    digest = hashlib.sha256(ascii(source.name if source.is_live else duration).encode())
    paths = source.recording.paths if source.recording else []
    stills = len(paths) if isinstance(source.recording, Stills) else 0
    for path in sorted(paths, key=natural_key)[:: max(1, len(paths) // 20)]:
        with path.open("rb") as file:
            digest.update(file.read(2**20) + f"{path.stat().st_size} {stills}".encode())
    return digest.hexdigest()[:16]
