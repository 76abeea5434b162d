"""MOTChallenge labels: gt/gt.txt, with frames and pixels numbered from 1."""

import csv
import math
from collections import defaultdict
from pathlib import Path

from edge_smmr.data.dataset import Dataset, Sample
from edge_smmr.data.pictures import box_array, place_shapes
from edge_smmr.data.table import read_text
from edge_smmr.errors import InputError
from edge_smmr.images import images_under, read_image, size_of
from edge_smmr.sources.video import Video, list_videos

_CLASSES = (
    *("person", "person on vehicle", "car", "bicycle", "motorbike", "non-motorized vehicle"),
    *("static person", "distractor", "occluder", "occluder", "occluder", "reflection", "crowd"),
)
_NEVER_COUNTED = {"person on vehicle", "static person", "distractor", "reflection", "crowd"}


def find_mot(folder: Path) -> Path | None:
    return next(
        (path for path in (folder / "gt/gt.txt", folder / "gt.txt") if path.is_file()), None
    )


def read_mot(folder: Path, path: Path) -> Dataset:
    images = images_under(folder / "img1" if (folder / "img1").is_dir() else folder)
    videos = [] if images else list_videos(folder)
    video = Video(videos[0]) if videos else None
    total = video.count_frames() if video else len(images)
    # Images named for their frame keep their labels when some are missing; CVAT's start from 0.
    numbers = [int(image.stem) for image in images if image.stem.isdecimal()]
    if len(numbers) != len(images) or 0 in numbers or video:
        numbers = list(range(1, total + 1))
    positions = {number: position for position, number in enumerate(numbers)}
    samples = []
    for frame, rows in sorted(_read_rows(path).items()):
        if frame not in positions:
            raise InputError(
                f"{rows[0][0]}: there is no frame {frame} among the {total} in {folder} "
                "(MOTChallenge numbers them from 1). Check that the labels belong to this footage."
            )
        position = positions[frame]
        sample = Sample(video.path, position) if video else Sample(images[position])
        size = video.size if video else size_of(read_image(sample.path))
        counted = [(place, box, name) for place, box, name, used in rows if used]
        place_shapes(sample, [row[1] for row in counted], [row[0] for row in counted], size, True)
        sample.box_labels = [row[2] for row in counted]
        sample.ignored = box_array(
            [b for _, b, name, used in rows if not used and name != "occluder"]
        )
        samples.append(sample)
    return Dataset("boxes", samples, total - len(samples))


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


def _read_rows(path: Path) -> dict[int, list[tuple[str, list[float], str, bool]]]:
    """By frame: where the row is, its box, its class, and whether it counts."""
    own_names = path.with_name("labels.txt")  # as CVAT exports them
    names = read_text(own_names).splitlines() if own_names.is_file() else _CLASSES
    frames = defaultdict(list)
    for number, line in enumerate(read_text(path).splitlines(), 1):
        cells = _cells(line)
        if not cells or cells[0].casefold() == "frame":
            continue
        place = f"{path}, row {number}"
        try:
            frame, _, x, y, width, height, *rest = values = [float(cell) for cell in cells]
            # The 2015 layout has ten columns, ending in world coordinates instead of a class.
            name = names[int(rest[1]) - 1] if len(rest) in (2, 3) and rest[1] > 0 else "person"
            if len(values) > 10 or not math.isfinite(sum(values)):
                raise ValueError(line)
        except (ValueError, IndexError, OverflowError) as error:
            raise InputError(
                f"{place}: expected frame, id, x, y, width, height, flag, class, but found "
                f"{line[:60]!r}. Write plain numbers, with decimal points."
            ) from error
        used = rest[:1] != [0] and name not in _NEVER_COUNTED and name != "occluder"
        frames[int(frame)].append((place, [x - 1, y - 1, width, height], name.strip(), used))
    return frames
