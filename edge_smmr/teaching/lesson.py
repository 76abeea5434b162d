"""`teach`: sample each source, have the teacher label it, and train on the model's data folder."""

import time
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path

import numpy as np

from edge_smmr.arrays import Array, Size
from edge_smmr.console import log, progress
from edge_smmr.data.dataset import Dataset, Sample
from edge_smmr.data.folder import read_dataset
from edge_smmr.data.pictures import place_shapes
from edge_smmr.errors import InputError
from edge_smmr.export.model_file import save_model
from edge_smmr.export.trained import Trained
from edge_smmr.export.writer import to_onnx_bytes
from edge_smmr.files import write_atomic
from edge_smmr.geometry import centres
from edge_smmr.images import has_picture, read_image, same_shape, size_of, thumbnail
from edge_smmr.sources.source import Source
from edge_smmr.teaching import DEFAULT_TEACHER, sampling
from edge_smmr.teaching.changes import Changes
from edge_smmr.teaching.given_labels import has_given
from edge_smmr.teaching.plan import PASSES, SURE, choose_views, frames_to_label
from edge_smmr.teaching.pseudo_labels import Decided, decide, doubt
from edge_smmr.teaching.taught_folder import Entry, TaughtFolder
from edge_smmr.teaching.teacher import Remembering, open_teacher
from edge_smmr.teaching.views import Detector, Views
from edge_smmr.training.footage import inside
from edge_smmr.training.holdout import FEWEST_SAMPLES
from edge_smmr.training.region import remember_region
from edge_smmr.training.settings import Settings
from edge_smmr.training.train import fit

DEFAULT_LIVE_SECONDS = 30 * 60
_FEWEST_OBJECTS = 10
_OCCUPIED_SHARE = 0.03
_CALIBRATION_FRAMES, _COMPARED = 4, 60
_PREVIEWS, _PREVIEW_EVERY = 8, 20  # while sampling, until one shows something; in sampled frames
_SHOW_EVERY = 2.0  # seconds


@dataclass
class Lesson:
    folder: TaughtFolder
    teacher: str | None  # if None, the folder's last, or else the default
    roi: Array | None = None
    passes: int = 0  # of the teacher, for all new sources together; if 0, the usual number
    is_watched: bool = False  # labels then reach the folder as they are made, for a page to show
    is_one_view: bool = False  # another camera's footage is then refused
    views: Views | None = None  # if not chosen for each source
    notes: Entry = field(default_factory=dict)  # for each new source's entry in the record

    def __post_init__(self) -> None:
        self.passes = self.passes or PASSES[self.folder.task.frame_labels]

    def add(self, sources: Sequence[Source], duration: float | None = None) -> None:
        """Label the sources that are not in the folder yet. Labels that are there stay."""
        new = {source_key(source, duration): source for source in sources}
        known = {entry["id"]: entry for entry in self.folder.finished}
        for key in new.keys() & known.keys():
            # A live source has new footage each time, unless the last run stopped after labelling.
            if not new[key].is_live or self.folder.is_untrained:
                log.info("%s is in %s already", new.pop(key).name, self.folder.path)
                own = known[key].get("teacher", DEFAULT_TEACHER)
                if self.teacher and own not in (self.teacher, str(Path(self.teacher).resolve())):
                    log.warning("It keeps the labels of %s. For others, choose another -o.", own)
        if new:
            self._add_new(new, duration)
        if self.roi is not None:
            remember_region(self.folder.path, self.roi)

    def dataset(self) -> Dataset:
        """With every class that is labelled there, which may be more than the task's own."""
        labelled = sorted({name for s in self.folder.samples() for name in s.object_labels})
        return read_dataset([self.folder.path], self.folder.task, classes=labelled)

    def train(self, settings: Settings, dataset: Dataset | None = None) -> Trained:
        """A class that the teacher never saw is thin too."""
        trained = fit(self.folder.task, dataset or self.dataset(), replace(settings, roi=self.roi))
        absent = set(self.folder.classes) - set(trained.info.classes)
        if absent and trained.info.classes and not has_given(self.folder):
            thin = trained.info.validation.setdefault("thin_classes", {})
            thin.update(dict.fromkeys(sorted(absent), 0))
        return trained

    def save(self, trained: Trained, output: Path) -> None:
        """The .pkl at `output`, and the .onnx beside it. The last ones are kept."""
        exported = to_onnx_bytes(trained)
        for path in filter(Path.exists, (output, output.with_suffix(".onnx"))):
            self.folder.previous.mkdir(exist_ok=True)
            write_atomic(self.folder.previous / path.name, path.read_bytes())
        save_model(trained, output)
        write_atomic(output.with_suffix(".onnx"), exported)
        self.folder.mark_trained()

    def _add_new(self, sources: dict[str, Source], duration: float | None) -> None:
        # Before sampling, which may take half an hour. The teacher's memory is freed on return.
        earlier = [
            entry["teacher"] for entry in self.folder.record["sources"] if "teacher" in entry
        ]
        name = self.teacher or [DEFAULT_TEACHER, *earlier][-1]
        teacher, digest = open_teacher(name)
        name = str(Path(name).resolve()) if Path(name).exists() else name
        if missing := set(self.folder.classes) - set(teacher.classes):
            known = ", ".join(each for each in teacher.classes if each not in ("", "N/A"))
            raise InputError(
                f"The teacher has no class {missing.pop()!r}. Give --classes from: {known}."
            )
        for key, source in sources.items():
            entry = self.folder.begin(key, source.name)
            entry |= {"teacher": name, **self.notes}
            remembering = Remembering(teacher, digest, self.folder.work(entry))
            labelling = _Labelling(self, entry, Detector(remembering, self.folder.classes))
            try:
                labelling.run(source, duration, len(sources))
            except InputError:
                self.folder.abandon(entry)
                raise


class _Labelling:
    """Of one source."""

    def __init__(self, lesson: Lesson, entry: Entry, detector: Detector) -> None:
        self._lesson, self._folder, self._roi = lesson, lesson.folder, lesson.roi
        self._entry, self._detector = entry, detector
        self._decide = partial(decide, self._folder.classes, self._folder.task.frame_labels)
        self._name: str = entry["source"]
        self._size: Size | None = None
        self._sampled, self._previews = 0, _PREVIEWS * lesson.is_watched

    def run(self, source: Source, duration: float | None, sources: int) -> None:
        work, seconds = self._folder.work(self._entry), DEFAULT_LIVE_SECONDS * source.is_live
        candidates, thumbs = self._usable(
            sampling.gather(source, work, duration or seconds, self._preview)
        )
        examples = sampling.choose_varied(thumbs, _CALIBRATION_FRAMES)
        self._detector.teacher.speed_up([read_image(candidates[n]) for n in examples])
        views = self._lesson.views or choose_views(
            self._detector, candidates, thumbs, self._lesson.passes, self._folder.task.frame_labels
        )
        count = frames_to_label(views, self._lesson.passes, sources)
        chosen = {candidates[n].name for n in sampling.choose_varied(thumbs, count)}
        chosen |= {s.path.name.partition("-")[2] for s in self._folder.samples(self._entry)}
        frames = [frame for frame in candidates if frame.name in chosen]
        log.info("Labelling %d frames of %s, %s", len(frames), self._name, views)
        found = self._detect_all(frames, views)
        decided = self._decide(found, Changes(frames))
        self._require_objects([len(each.sure) for each in decided])
        self._store(frames, found, decided)
        self._entry |= views.to_entry()
        self._note_source_size()
        self._folder.finish(self._entry, frame_size=self._size)

    def _preview(self, frame: Path) -> None:
        """Check the first frame's size, and give a page some finds while sampling goes on."""
        self._sampled += 1
        if self._size and not (self._previews and self._sampled % _PREVIEW_EVERY == 0):
            return
        if has_picture(thumbnail(image := read_image(frame))):
            if not self._size:
                self._check_size(size_of(image))
            if self._previews:
                rows = self._detect(frame, Views())
                self._store([frame], [rows], self._decide([rows]))
                self._previews = 0 if (rows[:, 4] >= SURE).any() else self._previews - 1

    def _usable(self, candidates: list[Path]) -> tuple[list[Path], Array]:
        """And their thumbnails."""
        thumbs = {path: thumbnail(read_image(path)) for path in candidates}
        thumbs = {path: thumb for path, thumb in thumbs.items() if has_picture(thumb)}
        if len(thumbs) < FEWEST_SAMPLES:
            raise InputError(
                f"{self._name} has {len(thumbs)} frames that are not black or blank, and teaching "
                f"needs {FEWEST_SAMPLES}. Record a few minutes in which the camera can see."
            )
        self._check_size(size_of(read_image(next(iter(thumbs)))))
        sampling.require_fixed_camera(stacked := np.array(list(thumbs.values())), self._name)
        if self._lesson.is_one_view and self._folder.finished:
            self._require_same_view(stacked)
        return list(thumbs), stacked

    def _require_same_view(self, thumbs: Array) -> None:
        earlier = [s.path for entry in self._folder.finished for s in self._folder.samples(entry)]
        known = [thumbnail(read_image(path)) for path in earlier[:: 1 + len(earlier) // _COMPARED]]
        if known and not sampling.is_same_view(thumbs, np.array(known)):
            raise InputError(
                f"{self._name} shows another view than {self._folder.path}. For another camera, "
                "choose another -o."
            )

    def _check_size(self, size: Size) -> None:
        for what, other in (
            ("the earlier footage", self._folder.record.get("frame_size")),
            ("the region mask", None if self._roi is None else size_of(self._roi)),
        ):
            if other and not same_shape(size, other):
                raise InputError(
                    f"{self._name} has another aspect ratio than {what}. For another camera, "
                    "choose another -o."
                )
        self._size = size
        if not self._folder.finished:  # at once, for a page on which shapes are drawn meanwhile
            self._note_source_size()

    def _note_source_size(self) -> None:
        self._folder.record["source_size"] = sampling.source_size(self._folder.work(self._entry))
        self._folder.save()

    def _detect(self, frame: Path, views: Views) -> Array:
        rows = self._detector(image := read_image(frame), views)
        if self._roi is None:
            return rows
        return rows[inside(self._roi, centres(rows[:, :4]) * size_of(self._roi) / size_of(image))]

    def _detect_all(self, frames: list[Path], views: Views) -> list[Array]:
        found: list[Array] = []
        shown, due = 0, 0.0
        for frame in progress(frames, "Labelling", len(frames)):
            found.append(self._detect(frame, views))
            if self._lesson.is_watched and time.monotonic() > due:
                decided = self._decide(found)[shown:]
                self._store(frames[shown : len(found)], found[shown:], decided)
                shown, due = len(found), time.monotonic() + _SHOW_EVERY
        return found

    def _require_objects(self, counts: list[int]) -> None:
        is_empty = sum(counts) < _FEWEST_OBJECTS or np.mean(np.array(counts) > 0) < _OCCUPIED_SHARE
        # An empty night is worth learning, once the model knows what to look for.
        if is_empty and not self._folder.finished:
            raise InputError(
                f"The teacher found almost no {' or '.join(self._folder.classes)} in {self._name}: "
                f"{sum(counts)} in {len(counts)} frames. Record at a busier time. If they are "
                "there but too small for it, use `edge-smmr label`."
            )

    def _store(self, frames: list[Path], found: list[Array], decided: list[Decided]) -> None:
        if self._roi is not None:  # first, so that no label is ever there without it
            remember_region(self._folder.path, self._roi)
        labelled, has_boxes = [], self._folder.task.frame_labels == "boxes"
        for frame, rows, (sure, ignored) in zip(frames, found, decided, strict=True):
            sample = Sample(frame, ignored=ignored, origin="model", doubt=doubt(rows))
            names = [self._folder.classes[int(index)] for index in sure[:, 5] if has_boxes]
            place_shapes(sample, sure[:, :4], size_of(read_image(frame)), True, names)
            labelled.append((frame, sample))
        self._folder.store(self._entry, labelled)


def source_key(source: Source, duration: float | None) -> str:
    return source.identity(ascii(source.name if source.is_live else duration))
