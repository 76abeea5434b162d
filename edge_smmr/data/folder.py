"""From data folders, in any format that we read, to one Dataset."""

from collections.abc import Callable, Sequence
from pathlib import Path

from edge_smmr.arrays import Array
from edge_smmr.console import log
from edge_smmr.data.alignment import check_label_scale
from edge_smmr.data.classes import keep_classes, require_classes, unify_spellings
from edge_smmr.data.dataset import FRAME_KINDS, Dataset, Sample
from edge_smmr.data.formats.coco import read_coco
from edge_smmr.data.formats.csv_labels import read_csv_labels, table_files
from edge_smmr.data.formats.cvat import read_cvat
from edge_smmr.data.formats.label_studio import read_label_studio
from edge_smmr.data.formats.labelme import read_labelme
from edge_smmr.data.formats.mot import read_mot
from edge_smmr.data.formats.voc import read_voc
from edge_smmr.data.formats.yolo import read_yolo
from edge_smmr.data.splits import TRAIN_SPLITS, Splits, choose_split, split_of
from edge_smmr.data.teacher_notes import add_notes
from edge_smmr.errors import InputError
from edge_smmr.images import images_under, is_hidden, read_image
from edge_smmr.tasks import Task

_READERS: tuple[Callable[[Path, Splits], Dataset | None], ...] = (
    *(read_csv_labels, read_mot, read_label_studio, read_labelme, read_coco),
    *(read_cvat, read_voc, read_yolo),
)
_MOST_STRAYS = 0.02  # of the labels; past this it is no slip, but another resolution


def read_dataset(
    folders: Sequence[Path], task: Task, splits: Splits = TRAIN_SPLITS, classes: Sequence[str] = ()
) -> Dataset:
    """Every folder's labels that bear on the task. Logs how many frames have them."""
    unique = {folder.resolve(): folder for folder in folders}.values()
    whole = {folder: _read_for_task(folder, task, splits) for folder in unique}
    require_classes(list(whole.values()), classes)
    parts = []
    for folder, every in whole.items():
        part = keep_classes(every, folder, task, classes)
        check_label_scale(part)
        log.info("%s: %s", folder, part.summary())
        parts.append(part)
    kinds = {part.kind for part in parts}
    if len(kinds) > 1 and not kinds <= set(FRAME_KINDS):
        raise InputError(
            f"Folders of {' and of '.join(sorted(kinds))} do not combine. Give one kind."
        )
    kind = kinds.pop() if len(kinds) == 1 else min(kinds, key=FRAME_KINDS.index)
    samples = [sample for part in parts for sample in part.samples]
    dataset = Dataset(kind, samples, sum(part.unlabelled for part in parts))
    unify_spellings(dataset)
    return dataset


def read_folder(folder: Path, splits: Splits = TRAIN_SPLITS) -> Dataset | None:
    """One folder's labels, or None if it has none in any format."""
    if not folder.is_dir():
        problem = "is a file" if folder.exists() else "does not exist"
        raise InputError(
            f"{folder} {problem}. Give the folder that holds the footage and its labels."
        )
    for read in _READERS:
        if dataset := read(folder, splits):
            _check_strays(dataset, folder)
            add_notes(folder, dataset.samples)
            unify_spellings(dataset)
            return dataset
    below = [
        path for path in sorted(folder.iterdir()) if path.is_dir() and not is_hidden(path.name)
    ]
    if name := choose_split((path.name for path in below), splits):
        log.info("%s: using its %s split", folder, name)
        return read_folder(folder / name, splits)
    if any(split_of(path.name) == path.name or path.name in ("images", "labels") for path in below):
        return None
    samples = [Sample(image, label=path.name) for path in below for image in images_under(path)]
    return Dataset("classes", samples) if samples else None


def read_roi(path: Path) -> Array:
    """A region mask: True where the picture is not black."""
    grey = read_image(path).max(axis=2)
    if not grey.any():
        raise InputError(f"{path} is all black, so nothing would count. Paint the region white.")
    return grey > grey.max() // 2


def _read_for_task(folder: Path, task: Task, splits: Splits) -> Dataset:
    dataset = read_folder(folder, splits)
    if dataset is None:
        raise InputError(_no_labels_message(folder))
    if dataset.kind not in task.label_kinds:
        raise InputError(
            f"{folder} holds {dataset.kind}, but the {task.name} task needs "
            f"{' or '.join(task.label_kinds)}. Check --task and the folder."
        )
    if not dataset.samples:
        raise InputError(f"Nothing in {folder} is labelled. Run `edge-smmr label {folder}`.")
    return dataset


def _check_strays(dataset: Dataset, folder: Path) -> None:
    strays = [stray for sample in dataset.samples if (stray := sample.strays)]
    if not strays:
        return
    count, first = sum(stray.count for stray in strays), strays[0]
    total = count + round(sum(sample.count or 0 for sample in dataset.samples))
    if count > _MOST_STRAYS * total:
        raise InputError(f"{first.problem}, as with {count} of the {total} labels. {first.remedy}")
    log.warning("%s: leaving out %d of %d labels, such as %s", folder, count, total, first.problem)


def _no_labels_message(folder: Path) -> str:
    if tables := table_files(folder):
        return (
            f"{tables[0]} has no header that we know. Its first row should name the columns, such "
            "as frame,x,y or file,count."
        )
    return (
        f"{folder} has no labels (CSV, YOLO, COCO, Pascal VOC, CVAT, LabelMe, Label Studio, "
        f"MOTChallenge or class folders). Make some with `edge-smmr label {folder}`, or do "
        "without: `edge-smmr teach`."
    )
