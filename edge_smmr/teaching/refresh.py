"""`teach` on collected frames: how stale the model is, and a better one if it can be had."""

from collections.abc import Generator, Iterator, Sequence
from dataclasses import replace
from itertools import compress
from pathlib import Path

import numpy as np

from edge_smmr.arrays import Array
from edge_smmr.data.dataset import Dataset, Sample
from edge_smmr.data.formats.csv_labels import table_files
from edge_smmr.errors import InputError
from edge_smmr.evaluation.evaluate import Case, predict_all, score_cases
from edge_smmr.export.trained import Trained
from edge_smmr.export.writer import to_onnx_bytes
from edge_smmr.files import digest_of
from edge_smmr.runtime import Model
from edge_smmr.sources.collected import list_collected, parse_name
from edge_smmr.sources.source import Source
from edge_smmr.teaching.given_labels import adopt_labels, has_given, region_of, use_given_classes
from edge_smmr.teaching.lesson import Lesson
from edge_smmr.teaching.taught_folder import Entry
from edge_smmr.teaching.views import Views
from edge_smmr.training.holdout import FEWEST_SAMPLES, hold_out, is_trusted
from edge_smmr.training.scores import Scores
from edge_smmr.training.settings import Settings

_SHARE_OF_PASSES, _MOST_FRAMES = 0.5, 100
_DAY = range(7, 19)  # hours, by the device's clock
_RUN, _ONE_IN = 3, 4  # of the runs of new frames, that judge the new model and do not train it
# The old model knows its own frames by heart, so any other is a little worse there. To count, that
# must be beyond chance, and over this share of the objects.
_STANDARD_ERRORS, _NEGLIGIBLE = 2, 0.02


def refresh(
    lesson: Lesson,
    collection: Path,
    current: Trained,
    output: Path,
    settings: Settings,
    labels: Path | None,
) -> Iterator[str]:
    """Gives what there is to tell, as it is found. `current` is the model at `output`, and
    `labels` trained it, if it was not taught."""
    if (current.info.task, current.info.kind) != (lesson.folder.task.name, "frame"):
        raise InputError(f"{output} is not the model of {lesson.folder.path}. Choose another -o.")
    if lesson.roi is None:
        lesson.roi = region_of(current.info)
    if labels:
        adopt_labels(lesson.folder, labels, current.info)
    if all("collected" in entry for entry in lesson.folder.finished):
        raise InputError(
            f"{lesson.folder.path} does not have the frames that trained {output}, and a refresh "
            "would forget them. Add --labels with the folder that `train` had."
        )

    def attempt() -> str:
        return f"{digest_of(*table_files(lesson.folder.path))} {settings.effort} {settings.seed}"

    if not (entry := _label_new_frames(lesson, collection, attempt())):
        yield (
            f"{collection} has fewer than {FEWEST_SAMPLES} new frames, so {output} stays as it is."
        )
        return
    before = Model(to_onnx_bytes(current))
    if has_given(lesson.folder):
        use_given_classes(lesson.folder, before)
    cases = predict_all(before, Dataset("", lesson.folder.samples(entry)))
    yield from _staleness(before, cases, entry)
    # Where neither can see anything, the view is not known to be empty.
    lesson.folder.remove([c.sample for c in cases if c.prediction.status != "ok" and not c.truth])

    dataset, new_paths = lesson.dataset(), {case.sample.path for case in cases}
    if unknown := {n for s in dataset.samples for n in s.object_labels} - set(current.info.classes):
        dataset.samples = [sample.ignoring(unknown) for sample in dataset.samples]
        yield (
            f"The model has no class {' or '.join(sorted(unknown))}, and a refresh adds none. For "
            f"that, run `edge-smmr train` on {lesson.folder.path}."
        )
    old, new = ([s for s in dataset.samples if (s.path in new_paths) == x] for x in (False, True))
    judges = [sample for n, sample in enumerate(new) if n // _RUN % _ONE_IN == 1]
    if judges:
        aside = {sample.path for sample in judges}
        dataset.samples = [sample for sample in dataset.samples if sample.path not in aside]
        trained = lesson.train(replace(settings, start=current), dataset)
        is_better = yield from _compare(before, trained, old, judges)
    if judges and is_better:
        entry.pop("rejected", None)
        lesson.save(trained, output)
        yield (
            f"Replaced {output} and {output.with_suffix('.onnx')}. The last ones are in "
            f"{lesson.folder.previous}."
        )
    else:
        entry["rejected"] = attempt()
        lesson.folder.mark_trained()
        yield (
            f"Kept {output} as it is. The new frames stay in {lesson.folder.path}. To try again on "
            "them, correct some with `edge-smmr label`, or raise --effort."
        )


def _label_new_frames(lesson: Lesson, collection: Path, attempt: str) -> Entry | None:
    """The entry to refresh on. It may be one that an interrupted run labelled, or on which
    another `attempt` was rejected."""
    folder, last = lesson.folder, (lesson.folder.finished or [{}])[-1]
    if "collected" in last and folder.is_untrained:
        return last
    known = {name for entry in folder.finished for name in entry.get("collected", ())}
    names = [frame.name for frame in sorted(list_collected(collection)) if frame.name not in known]
    for entry in list(folder.record["sources"]):
        if entry.get("unfinished") and entry.get("collected", names) != names:
            folder.abandon(entry)  # the collection has changed since
    if len(names) < FEWEST_SAMPLES:
        return last if last.get("rejected", attempt) != attempt else None
    source = Source(*(collection / name for name in names))
    source.name = str(collection)
    views, passes = Views.of_entry(last), round(lesson.passes * _SHARE_OF_PASSES)
    if views:
        passes = min(passes, _MOST_FRAMES * views.passes)
    notes = {"collected": names}
    replace(lesson, passes=passes, views=views, notes=notes, is_one_view=True).add([source])
    return folder.finished[-1]


def _staleness(model: Model, cases: list[Case], entry: Entry) -> Iterator[str]:
    def is_day(case: Case) -> bool:
        frame = parse_name(entry["collected"][int(case.sample.path.stem.partition("-")[2])])
        return bool(frame and frame.time.hour in _DAY)

    yield "The model against the teacher, on the new frames (agreement, not accuracy):"
    hours = f"{_DAY.start:02}:00", f"{_DAY.stop:02}:00"
    for name, wanted, (start, end) in (("By day", True, hours), ("At night", False, hours[::-1])):
        own = [case for case in cases if is_day(case) == wanted]
        seen = [case for case in own if case.prediction.status == "ok"]
        figures = [f"{len(own)} frames"] + [f"{len(own) - len(seen)} unknown"] * bool(own)
        scores = score_cases(model, seen) if seen else {}
        if "mae" in scores:
            figures.append(f"counts {scores['mae']:.2f} apart, of about {scores['mean']:.1f}")
        if "f1" in scores:
            figures.append(f"F1 {scores['f1']:.2f}")
        yield f"  {name}, {start} to {end}: {', '.join(figures)}"


def _compare(
    before: Model, trained: Trained, old: list[Sample], new: list[Sample]
) -> Generator[str, None, bool]:
    """Whether it is no worse on the old frames, and better on the new.

    It takes its scores on the new, which are the only ones that it has not seen."""
    after, checked = Model(to_onnx_bytes(trained)), is_trusted(old)
    unchecked = list(compress(old, ~checked))
    groups = {
        "old held-out": list(compress(unchecked, hold_out(unchecked))) if unchecked else [],
        "checked or given": list(compress(old, checked)),
        "new held-out": new,
    }
    yield "Mistakes a frame, before and after:"
    is_better = True
    for name, samples in groups.items():
        if not samples:
            continue
        (then, _), (now, scores) = (_mistakes(model, samples) for model in (before, after))
        change, noise = (now - then).mean(), (now - then).std() / len(samples) ** 0.5
        slack = max(
            _STANDARD_ERRORS * noise,
            _NEGLIGIBLE * np.mean([sample.count or 0 for sample in samples]),
        )
        is_met = bool(change < 0 if samples is new else change <= slack)
        is_better &= is_met
        verdict = ("better", "no better") if samples is new else ("no worse", "worse")
        yield (
            f"  {len(samples)} {name} frames: {then.mean():.2f}, {now.mean():.2f} "
            f"({verdict[not is_met]})"
        )
    thin = {k: v for k, v in trained.info.validation.items() if k == "thin_classes"}
    trained.info.validation = scores | thin
    return is_better


def _mistakes(model: Model, samples: Sequence[Sample]) -> tuple[Array, Scores]:
    """In each frame, and the scores. A frame that it cannot see costs all that is in it."""
    cases = predict_all(model, Dataset("", list(samples)))
    seen = [case for case in cases if case.prediction.status == "ok"]
    scores = {"samples": len(seen), "against": "teacher"} | (
        score_cases(model, seen) if seen else {}
    )
    errors = [c.error if c.prediction.status == "ok" else max(c.truth, 1) for c in cases]
    return np.array(errors, float), scores
