"""MOTChallenge labels: gt/gt.txt, with frames and pixels numbered from 1."""

import csv
import math
import re
from pathlib import Path

from edge_smmr.data.annotations import Annotated, Mark, to_dataset
from edge_smmr.data.dataset import Dataset
from edge_smmr.data.splits import Splits
from edge_smmr.data.table import read_text
from edge_smmr.errors import InputError
from edge_smmr.images import images_under
from edge_smmr.sources.video import Video, list_videos

_CLASSES = (
    *("person", "person on vehicle", "car", "bicycle", "motorbike", "non-motorized vehicle"),
    *("static person", "distractor", "occluder", "occluder", "occluder", "reflection", "crowd"),
)
_NEVER_COUNTED = {"person on vehicle", "static person", "distractor", "reflection", "crowd"}


def read_mot(folder: Path, splits: Splits) -> Dataset | None:
    path = next(filter(Path.is_file, (folder / "gt/gt.txt", folder / "gt.txt")), None)
    if path is None:
        return None
    marks = _read_rows(path)
    frames = _frames(folder, first=0 if 0 in marks else 1)
    for number, found in sorted(marks.items()):
        if number not in frames:
            where = found[0].place if found else path
            raise InputError(
                f"{where}: there is no frame {number} among the {len(frames)} in {folder} "
                "(MOTChallenge numbers them from 1). Check that the labels belong to this footage."
            )
        frames[number].marks = found
    labelled = set(marks)
    # An empty frame has no row. CVAT exports whole sequences; others may label only a stretch.
    if path.with_name("labels.txt").is_file():
        labelled = set(frames)
    elif marks and (folder / "seqinfo.ini").is_file():
        labelled = frames.keys() & range(min(marks), max(marks) + 1)
    return to_dataset([frames[number] for number in labelled], len(frames))


def _frames(folder: Path, first: int) -> dict[int, Annotated]:
    """By the number that the labels know them by."""
    images = images_under(folder / "img1" if (folder / "img1").is_dir() else folder)
    if not images and (videos := list_videos(folder)):
        video = Video(videos[0])
        count = video.count_frames()
        return {first + n: Annotated(video.path, frame=n, size=video.size) for n in range(count)}
    # Images named for their frame keep their labels when some are missing; CVAT's start from 0.
    numbers = [int(n[-1]) for image in images if (n := re.findall(r"\d+", image.stem))]
    is_named = all(image.stem.isdecimal() for image in images) or 0 in numbers
    if not is_named or len(set(numbers)) != len(images):
        numbers = list(range(len(images)))
    shift = first if 0 in numbers else 0
    return {n + shift: Annotated(image) for n, image in zip(numbers, images, strict=True)}


def _cells(line: str) -> list[str]:
    """Split on one separator only, so that a decimal comma is refused rather than misread."""
    separator = next((mark for mark in ";\t," if mark in line), " ")
    row = next(
        csv.reader(
            [line.strip(f"{separator} ")[:1000]], delimiter=separator, skipinitialspace=True
        ),
        [],
    )
    return [cell.strip() for cell in row]


def _read_rows(path: Path) -> dict[int, list[Mark]]:
    """By frame."""
    own_names = path.with_name("labels.txt")  # as CVAT exports them
    names = read_text(own_names).splitlines() if own_names.is_file() else _CLASSES
    frames: dict[int, list[Mark]] = {}
    for number, line in enumerate(read_text(path).splitlines(), 1):
        cells = _cells(line)
        if not cells or cells[0].casefold() == "frame":
            continue
        place = f"{path}, row {number}"
        try:
            frame, track, x, y, width, height, *rest = values = [float(cell) for cell in cells]
            # The 2015 layout has ten columns, ending in world coordinates instead of a class.
            name = names[int(rest[1]) - 1] if len(rest) in (2, 3) and rest[1] > 0 else "person"
            if len(values) > 10 or not math.isfinite(sum(values)):
                raise ValueError(line)
        except (ValueError, IndexError, OverflowError) as error:
            raise InputError(
                f"{place}: expected frame, id, x, y, width, height, flag, class, but found "
                f"{line[:60]!r}. Write plain numbers, with decimal points."
            ) from error
        is_ignored = rest[:1] == [0] or name in _NEVER_COUNTED
        mark = Mark(
            name.strip(),
            (x - 1, y - 1, width, height),
            place,
            is_ignored,
            f"{track:.0f}" * (track >= 0),
        )
        frames.setdefault(int(frame), []).extend([] if name == "occluder" else [mark])
    return frames
