"""`teach`: sample each source, have the teacher label it, and add it to the model's data folder."""

import json
import shutil
from collections.abc import Callable, Sequence
from dataclasses import dataclass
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
from edge_smmr.export.trained import Trained
from edge_smmr.files import write_atomic
from edge_smmr.geometry import centres
from edge_smmr.images import read_image, same_shape, size_of
from edge_smmr.sources.source import Source
from edge_smmr.tasks import Task
from edge_smmr.teaching import sampling
from edge_smmr.teaching.labelling import Labeller, choose_thresholds, doubt, frames_to_label
from edge_smmr.teaching.tiles import Detector, Teacher
from edge_smmr.training.footage import inside
from edge_smmr.training.holdout import FEWEST_SAMPLES
from edge_smmr.training.region import remember_region
from edge_smmr.training.settings import Settings
from edge_smmr.training.train import train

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
    chosen: Sequence[str] = ()  # of the teacher's classes; else the folder's, or the task's

    def __post_init__(self) -> None:
        self._record_path = self.folder / "teach.json"
        self._record = self._read_record()
        chosen = list(dict.fromkeys(name.casefold() for name in self.chosen))
        self.classes: list[str] = self._record.get("classes", self.task.classes)
        if chosen and not self._record["sources"]:
            self.classes = self._record["classes"] = chosen
        elif chosen and set(chosen) != set(self.classes):
            raise InputError(
                f"{self.folder} is labelled with {', '.join(self.classes)}. For fewer classes, use "
                "`edge-smmr train --classes` on it; for others, choose another -o."
            )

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
        if not new:
            return self._finish(roi)
        # Before sampling, which may take half an hour. The teacher's memory is freed on return.
        labeller = Labeller(self._detector())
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
        return self._finish(roi)

    def _finish(self, roi: Array | None) -> None:
        if roi is not None:
            remember_region(self.folder, roi)

    def train(self, settings: Settings) -> Trained:
        """A class that the teacher never saw is thin too."""
        trained = train(self.task, [self.folder], settings, classes=self._labelled_classes())
        if trained.info.classes and (absent := set(self.classes) - set(trained.info.classes)):
            trained.info.validation.setdefault("thin_classes", {}).update(
                dict.fromkeys(sorted(absent), 0)
            )
        return trained

    def mark_trained(self) -> None:
        self._record.pop("untrained", None)
        self._save_record()

    def _labelled_classes(self) -> list[str]:
        dataset = read_folder(self.folder)
        return (
            sorted({name for s in dataset.samples for name in s.object_labels}) if dataset else []
        )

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
        thresholds = choose_thresholds(found, self.classes)
        sure = [rows[rows[:, 4] >= thresholds[rows[:, 5].astype(int)]] for rows in found]
        self._require_objects(list(map(len, sure)), name)

        number = len(self._record["sources"]) + 1
        if roi is not None:  # first, so that no label is ever there without it
            remember_region(self.folder, roi)
        self._store(number, frames, sure, list(map(doubt, found)))
        entry: dict[str, object] = {
            "id": key,
            "source": name,
            "files": f"{number:02}-*.jpg",
            "teacher": self.teacher_name,
        }
        entry |= {"tiles": grid, "threshold": round(thresholds.min(), 3)}
        self._record["sources"].append(entry)
        self._record |= {"frame_size": size, "untrained": True}
        self._record["source_size"] = sampling.source_size(candidates[0].parent)
        self._save_record()

    def _require_objects(self, counts: list[int], name: str) -> None:
        is_empty = sum(counts) < _FEWEST_OBJECTS or np.mean(np.array(counts) > 0) < _OCCUPIED_SHARE
        # An empty night is worth learning, once the model knows what to look for.
        if is_empty and not self._record["sources"]:
            wanted = " or ".join(self.classes)
            raise InputError(
                f"The teacher found almost no {wanted} in {name}: "
                f"{sum(counts)} in {len(counts)} frames. "
                "Record at a busier time. If they are there but too small for it, "
                "use `edge-smmr label`."
            )

    def _store(
        self, number: int, frames: list[Path], found: list[Array], doubts: list[float]
    ) -> None:
        table, dataset = find_table(self.folder), read_folder(self.folder)
        kind = dataset.kind if dataset else self.task.frame_labels
        samples = {sample.path: sample for sample in dataset.samples} if dataset else {}
        for frame, rows, unsure in zip(frames, found, doubts, strict=True):
            sample = Sample(self.folder / f"{number:02}-{frame.name}", origin="model", doubt=unsure)
            labels = [self.classes[int(index)] for index in rows[:, 5]] if kind == "boxes" else []
            place_shapes(sample, rows[:, :4], size_of(read_image(frame)), True, labels)
            write_atomic(sample.path, frame.read_bytes())
            samples.setdefault(sample.path, sample)
        write_labels(
            table.path if table else self.folder / f"{kind}.csv", kind, list(samples.values())
        )

    def _detector(self) -> Detector:
        teacher = self.load_teacher()
        if missing := set(self.classes) - set(teacher.classes):
            known = ", ".join(name for name in teacher.classes if name not in ("", "N/A"))
            raise InputError(
                f"The teacher has no class {missing.pop()!r}. Give --classes from: {known}."
            )
        return Detector(teacher, self.classes)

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
    return source.identity(ascii(source.name if source.is_live else duration))
