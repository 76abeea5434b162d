"""A folder's table of labels, which other programs may change meanwhile."""

import json
import shutil
from contextlib import suppress
from dataclasses import replace
from itertools import count
from pathlib import Path
from typing import Any

import numpy as np

from edge_smmr.console import log
from edge_smmr.counting.sightings import PERSON
from edge_smmr.data.csv_writer import labels_text
from edge_smmr.data.dataset import FRAME_KINDS, Dataset, Sample
from edge_smmr.data.folder import read_folder
from edge_smmr.data.formats.csv_labels import find_table, table_files
from edge_smmr.data.pictures import place_shapes
from edge_smmr.errors import InputError
from edge_smmr.files import file_stamp, natural_key, write_atomic
from edge_smmr.tasks import TASKS, Task
from edge_smmr.web.labelling import Conflict, Unreadable
from edge_smmr.web.labelling.frames import Frames

State = dict[str, Any]  # of a frame, as the page has it: origin, marks and count
_CLASSES = ".classes.json"  # in the order of their keys
_ORIGINS = ("none", "given", "model", "checked")
_ROUNDING = 0.05  # pixels


class Labels:
    def __init__(
        self, folder: Path, task: Task | None, most_frames: int, beside_teacher: bool
    ) -> None:
        """`beside_teacher`, which may revise its labels at any time, a person's always win."""
        self.folder, self._most, self._beside_teacher = folder, most_frames, beside_teacher
        self._table, dataset = _read(folder)
        if not self._table and (others := table_files(folder)):
            log.info("%s is not a table of labels, and is left alone", others[0])
        if task and dataset.samples and dataset.kind not in task.label_kinds:
            raise InputError(
                f"{self._table} holds {dataset.kind} for {len(dataset.samples)} frames, but the "
                f"{task.name} task needs {task.frame_labels}. To start afresh, move it away."
            )
        has_people = any(PERSON in sample.object_labels for sample in dataset.samples)
        task = (
            task
            or TASKS[
                ("street" if has_people else "vehicle") if dataset.kind == "boxes" else "crowd"
            ]
        )
        has_boxes = (dataset.kind if dataset.samples else task.frame_labels) == "boxes"
        self.kind, self._usual = "boxes" if has_boxes else "points", task.classes
        self.frames = Frames(folder, dataset.samples)
        self._is_foreign = False  # another program wrote the table last
        self._take(dataset)

    def refresh(self) -> None:
        if self._stamps() == self.stamp:
            return
        try:
            table, dataset = _read(self.folder)
        except InputError as error:
            raise Unreadable(str(error)) from error
        if dataset.samples and (dataset.kind == "boxes") != (self.kind == "boxes"):
            raise Unreadable(f"{table} now holds {dataset.kind}. Start `label` again.")
        self._table = table
        self.frames.refresh()
        self._take(dataset)

    def state(self, name: str) -> State:
        sample = self._samples.get(name) or Sample(self.folder, origin="none")
        shapes = sample.boxes if self.kind == "boxes" else sample.points
        if shapes is None:
            return {"origin": sample.origin, "marks": None, "count": sample.count}
        labels = sample.object_labels or [PERSON] * len(shapes)
        pairs = zip(shapes.astype(float).round(2).tolist(), labels, strict=True)
        marks = [{"at": at, "label": label} for at, label in pairs]
        return {"origin": sample.origin, "marks": marks, "count": None}

    def change(self, name: str, before: State, after: State) -> str | None:
        """Gives anything that the person should be told."""
        self.refresh()
        if name not in self.frames.by_name:
            raise Unreadable(f"{name} is no longer in {self.folder}. Put it back.")
        saved = self.state(name)
        if _same(saved, after):
            return None  # a reply was lost, and the change sent again
        if not _same(saved, before) and not (self._beside_teacher and saved["origin"] == "model"):
            raise Conflict(saved)
        samples = {key: sample for key, sample in self._samples.items() if key != name}
        if after["origin"] != "none":
            samples[name] = self._sample(self._samples.get(name, self.frames.by_name[name]), after)
        return self._write(samples)

    def add_class(self, name: str) -> None:
        self.refresh()
        if not name.strip() or not name.isprintable():
            raise InputError("A class needs a name on one line.")
        self._keep_classes([*self.classes, name])

    def _sample(self, frame: Sample, state: State) -> Sample:
        if state["origin"] not in _ORIGINS:
            raise InputError("The origin is not one that we know.")
        sample = replace(
            frame, origin=state["origin"], points=None, boxes=None, object_labels=[], tracks=[]
        )
        if (marks := state["marks"]) is None:
            sample.count = float(state["count"])
            if not 0 <= sample.count < 1e6:
                raise InputError("A count is a number from 0 to a million.")
            return sample
        labels = [str(mark["label"]) for mark in marks]
        has_boxes, places = self.kind == "boxes", [mark["at"] for mark in marks]
        named = labels if has_boxes or set(labels) - {PERSON} else []
        # Marks keep their order, and so their tracks, unless one was removed.
        if frame.tracks and len(marks) >= len(frame.tracks):
            sample.tracks = frame.tracks + [""] * (len(marks) - len(frame.tracks))
        place_shapes(sample, places, self.frames.size_of(frame), has_boxes, named)
        if sample.count != len(marks):
            raise InputError("A label is outside the picture.")
        return sample

    def _write(self, samples: dict[str, Sample]) -> str | None:
        table = self._table or self.folder / f"{self.kind}.csv"
        backup = self._back_up(table) if self._is_foreign else None
        write_atomic(table, self._text(table, samples))
        self._table, self._samples, self._is_foreign = table, samples, False
        self._keep_classes(self.classes)
        return (
            None
            if backup is None
            else (
                f"Saving drops any columns and rows that cannot be read, so {table.name} as it was "
                f"is kept in {backup.name}."
            )
        )

    def _text(self, table: Path, samples: dict[str, Sample]) -> str:
        in_order = sorted(samples.values(), key=lambda s: (natural_key(s.path), s.frame or 0))
        return labels_text(table, self.kind, in_order)

    def _back_up(self, table: Path) -> Path | None:
        """Unless we would have written just the same."""
        if table.read_bytes() == self._text(table, self._samples).encode():
            return None
        names = (table.with_name(f"{table.name}.bak{n if n > 1 else ''}") for n in count(1))
        return Path(shutil.copy(table, next(name for name in names if not name.exists())))

    def _keep_classes(self, names: list[str]) -> None:
        names = list(dict.fromkeys(names))
        if self.kind == "boxes" and names != self._kept_classes():
            write_atomic(self.folder / _CLASSES, json.dumps(names))
        self.classes, self.stamp = names, self._stamps()

    def _kept_classes(self) -> list[str]:
        with suppress(OSError, ValueError, TypeError):
            return list(map(str, json.loads((self.folder / _CLASSES).read_bytes())))
        return []

    def _take(self, dataset: Dataset) -> None:
        self._samples = {self.frames.name_of(sample): sample for sample in dataset.samples}
        used = sorted({name for sample in dataset.samples for name in sample.object_labels})
        first = self._kept_classes() or (self._usual if set(used) <= set(self._usual) else [])
        self.classes = list(dict.fromkeys([*first, *used])) if self.kind == "boxes" else [PERSON]
        self.offered = self.frames.offer(self._samples, self._most)
        self.stamp, self._is_foreign = self._stamps(), bool(self._table)

    def _stamps(self) -> list[object]:
        return [file_stamp(path) for path in (*table_files(self.folder), self.folder / _CLASSES)]


def _read(folder: Path) -> tuple[Path | None, Dataset]:
    table, dataset = (find_table(folder) if folder.is_dir() else None), read_folder(folder)
    # With no table, subfolders are days or cameras here, and not the classes of crops.
    if not dataset or (not table and dataset.kind == "classes"):
        return None, Dataset("", [])
    if not table or dataset.kind not in FRAME_KINDS:
        raise InputError(
            f"{folder} holds labels that this page does not edit; it edits points, boxes and "
            "counts in one CSV at the top of the folder. Open the folder that has the table, or "
            "label new frames in another: `train` takes both."
        )
    return table.path, dataset


def _same(first: State, second: State) -> bool:
    def outline(state: State) -> object:
        return (
            state["origin"],
            state["count"],
            state["marks"] and [m["label"] for m in state["marks"]],
        )

    if outline(first) != outline(second):
        return False
    places = ([mark["at"] for mark in state["marks"] or ()] for state in (first, second))
    return np.allclose(next(places), next(places), rtol=0, atol=_ROUNDING)
