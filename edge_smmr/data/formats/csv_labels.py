"""Our own format, and tables like it: images or one video, and one table."""

import re
import sys
from array import array
from collections.abc import Collection
from dataclasses import dataclass, field
from pathlib import Path

from edge_smmr.arrays import Size
from edge_smmr.console import log
from edge_smmr.data.dataset import FRAME_KINDS, Dataset, Sample
from edge_smmr.data.numbering import pictures_by_frame
from edge_smmr.data.pictures import ImageIndex, check_stated_size, place_shapes
from edge_smmr.data.splits import Splits
from edge_smmr.data.table import CORNERS, LABELS, Row, Table, read_table
from edge_smmr.errors import InputError
from edge_smmr.files import natural_key
from edge_smmr.images import list_files, read_image, size_of
from edge_smmr.sources.video import Video, list_videos

# The first kind whose columns are all there.
KIND_COLUMNS = {
    "boxes": ("x", "y", "width", "height"),
    "points": ("x", "y"),
    "counts": ("count",),
    "angles": ("angle",),
    "ages": ("age",),
    "classes": ("label",),
}
UNNAMED_CLASS = "object"
_ORIGINS = ("given", "model", "checked")  # of a picture's rows, the last here wins
_LIKE_A_SHAPE = re.compile(
    r"box|rect|polygon|coord|shape|segment|(^|[^a-z])(c?[xy](min|max|c|tl|br)?|bb|points?|left|top"
    r"|right|bottom|cent(er|re))([^a-z]|$)"
)


@dataclass(slots=True)
class _Picture:
    """What a picture's rows say, packed tightly."""

    first_line: int
    group: str | None
    stated_size: tuple[str | None, str | None]
    origin: int = 0
    doubt: float = 0.0
    lines: "array[int]" = field(default_factory=lambda: array("I"))  # of its shapes
    shapes: "array[float]" = field(default_factory=lambda: array("f"))
    labels: list[str] = field(default_factory=list)
    tracks: list[str] = field(default_factory=list)
    values: dict[float, int] = field(default_factory=dict)  # counts, angles or ages, and lines


def table_files(folder: Path) -> list[Path]:
    return list_files(folder, {".csv", ".tsv"})


def find_table(folder: Path) -> Table | None:
    tables = [table for path in table_files(folder) if (table := read_table(path))]
    if len(tables) > 1:
        names = ", ".join(table.path.name for table in tables)
        raise InputError(f"{folder} has several tables of labels ({names}). Keep one.")
    return tables[0] if tables else None


def read_csv_labels(folder: Path, splits: Splits) -> Dataset | None:
    table = find_table(folder)
    if table is None:
        return None
    key = next(column for column in table.columns if column in ("file", "frame"))
    videos = list_videos(folder) if key == "frame" else []
    if key == "frame" and not videos and (folder / "train").is_dir():
        return None  # above a set's splits, a table that numbers frames has no footage of its own
    kind, columns = _layout(table)
    if len(videos) > 1:
        raise InputError(
            f"{folder} has several videos ({videos[0].name}, {videos[1].name}), so its frame "
            "numbers are ambiguous. Give each video and its labels a folder of their own."
        )
    index = ImageIndex(folder)
    pictures = _gather(table, key, kind, columns, index)
    frames = {name: picture for name, picture in pictures.items() if isinstance(name, int)}
    if videos:
        video = Video(videos[0])
        total = video.declared_frames
        total = video.count_frames() if max(frames, default=0) >= total else total
        _require_frames(table, frames, range(total), str(video.path))
        found = (
            _fill(Sample(video.path, n), table, kind, frames[n], video.size) for n in sorted(frames)
        )
        labelled = [sample for sample in found if sample]
        return Dataset(kind, labelled, total - len(labelled))
    named = {name: picture for name, picture in pictures.items() if isinstance(name, Path)}
    if frames:
        beside = [path for path in index.paths if path.parent == folder] or index.paths
        paths = pictures_by_frame(beside, frames, table.path)
        _require_frames(table, frames, paths.keys(), f"{folder}, with no video,")
        named = {paths[frame]: picture for frame, picture in frames.items()}
    found = (
        _fill(Sample(path), table, kind, named[path]) for path in sorted(named, key=natural_key)
    )
    labelled = [sample for sample in found if sample]
    return Dataset(kind, labelled, index.count_unlabelled(labelled))


def _layout(table: Table) -> tuple[str, tuple[str, ...]]:
    """The kind of labels, and the columns that hold one."""
    present = set(table.columns)
    # Beside corners, width and height are the picture's.
    layouts = [("boxes", CORNERS), *KIND_COLUMNS.items()]
    kind, columns = next((pair for pair in layouts if set(pair[1]) <= present), ("", ()))
    unread = [
        name
        for name in table.columns
        if name not in columns and (_LIKE_A_SHAPE.search(name) or name in ("width", "height"))
    ]
    if columns == CORNERS:
        unread = [name for name in unread if name not in ("width", "height")]
    is_partial = kind == "points" and LABELS.known.intersection(unread)
    if not kind or is_partial or (kind == "classes" and set(unread) - {"width", "height"}):
        raise InputError(
            f"{table.path} has the columns {', '.join(filter(None, table.columns))}. After file or "
            "frame it needs x,y or x,y,width,height or xmin,ymin,xmax,ymax or, with no shapes, "
            "count, label, angle or age."
        )
    if unread:
        log.warning("%s: reading %s, and not %s", table.path, ",".join(columns), ",".join(unread))
    return kind, columns


def _gather(
    table: Table, key: str, kind: str, columns: tuple[str, ...], index: ImageIndex
) -> dict[Path | int, _Picture]:
    pictures: dict[Path | int, _Picture] = {}
    by_cell: dict[str, _Picture] = {}
    for line, row in table.rows():
        if key not in row:
            raise InputError(f"{table.place(line)}: {key} is blank. Fill it in on every row.")
        if row[key] not in by_cell:
            name = (
                index.find(row[key], table.place(line))
                if key == "file"
                else _frame(table, line, row)
            )
            stated = (row.get("width"), row.get("height")) if columns == CORNERS else (None, None)
            by_cell[row[key]] = pictures.setdefault(name, _Picture(line, row.get("group"), stated))
        _add_row(by_cell[row[key]], table, line, row, kind, columns)
    return pictures


def _frame(table: Table, line: int, row: Row) -> int:
    frame = table.number(line, row, "frame")
    if frame < 0 or not frame.is_integer():
        raise InputError(f"{table.place(line)}: there is no frame {frame:g}. Count them from 0.")
    return int(frame)


def _add_row(
    picture: _Picture, table: Table, line: int, row: Row, kind: str, columns: tuple[str, ...]
) -> None:
    if "origin" in row:
        if (origin := row["origin"].casefold()) not in _ORIGINS:
            raise InputError(
                f"{table.place(line)}: origin {origin!r} should be model, checked or blank."
            )
        picture.origin = max(picture.origin, _ORIGINS.index(origin))
    if "doubt" in row:
        picture.doubt = max(picture.doubt, table.number(line, row, "doubt"))
    has_shapes = kind in ("points", "boxes")
    if has_shapes and not row.keys().isdisjoint(columns):
        shape = [table.number(line, row, column) for column in columns]
        if columns == CORNERS:
            shape[2:] = shape[2] - shape[0], shape[3] - shape[1]
        picture.shapes.extend(shape)
        picture.lines.append(line)
        if "track" in table.columns:
            picture.tracks.append(sys.intern(row.get("track", "")))
        if kind == "boxes" or "label" in table.columns:
            picture.labels.append(_label(row, UNNAMED_CLASS if kind == "boxes" else "person"))
    elif kind == "classes":
        picture.labels += [_label(row, "")] * ("label" in row)
    elif (column := "count" if has_shapes else columns[0]) in row:
        value = table.number(line, row, column)
        if value < 0 and column != "angle":
            raise InputError(f"{table.place(line)}: {column} {value:g} is negative. Correct it.")
        picture.values[value] = line
        if len(picture.values) > 1:
            lines = " and ".join(map(str, picture.values.values()))
            raise InputError(
                f"{table.path}, rows {lines} give one picture two {column}s. Keep one."
            )


def _label(row: Row, unnamed: str) -> str:
    name = row.get("label", unnamed)
    # `write_labels` guards a name that a spreadsheet would run.
    return sys.intern(name[1:] if name[:2] in ("'=", "'+", "'-", "'@") else name)


def _require_frames(
    table: Table, frames: dict[int, _Picture], known: Collection[int], footage: str
) -> None:
    for frame, picture in frames.items():
        if frame not in known:
            raise InputError(
                f"{table.place(picture.first_line)}: there is no frame {frame}; {footage} has "
                f"{len(known)} frames, numbered from 0. Check that the labels belong to it."
            )


def _fill(
    sample: Sample, table: Table, kind: str, picture: _Picture, size: Size | None = None
) -> Sample | None:
    """The sample with its labels, or None if its rows hold no label."""
    sample.origin, sample.group, sample.doubt = (
        _ORIGINS[picture.origin],
        picture.group,
        picture.doubt,
    )
    value = next(iter(picture.values), None)
    if kind in ("points", "boxes") and (picture.lines or not value):
        size = size or size_of(read_image(sample.path))
        check_stated_size(sample.path, size, picture.stated_size, table.place(picture.first_line))
        shapes, labels, sample.tracks = picture.shapes, picture.labels, picture.tracks
        place_shapes(
            sample, shapes, size, kind == "boxes", labels, lambda n: table.place(picture.lines[n])
        )
    elif kind == "classes" and picture.labels:
        sample.label = picture.labels[0]
    elif value is None:
        return None
    elif kind in FRAME_KINDS:
        sample.count = value
    else:
        sample.value = value
    return sample
