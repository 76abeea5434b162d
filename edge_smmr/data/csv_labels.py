"""Our own format: images or one video, and one table."""

from collections import Counter, defaultdict
from pathlib import Path

from edge_smmr.arrays import Size
from edge_smmr.data.dataset import FRAME_KINDS, Dataset, Sample
from edge_smmr.data.pictures import ImageIndex, place_shapes
from edge_smmr.data.table import Table
from edge_smmr.errors import InputError
from edge_smmr.files import natural_key
from edge_smmr.images import read_image, size_of
from edge_smmr.sources.video import Video, list_videos

Rows = list[tuple[int, dict[str, str]]]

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


def read_csv_labels(table: Table) -> Dataset:
    kind = next((k for k, need in KIND_COLUMNS.items() if set(need) <= set(table.columns)), None)
    if kind is None or (kind == "points" and {"width", "height"} & set(table.columns)):
        raise InputError(
            f"{table.path} has the columns {', '.join(filter(None, table.columns))}. After file or "
            "frame it needs x,y or x,y,width,height or count, label, angle or age."
        )
    _unify_class_names(table)
    key = next(column for column in table.columns if column in ("file", "frame"))
    for line, row in table.rows:
        if key not in row:
            raise InputError(f"{table.place(line)}: {key} is blank. Fill it in on every row.")
    if key == "frame" and (videos := list_videos(table.path.parent)):
        return _read_video_labels(table, kind, videos)
    index = ImageIndex(table.path.parent)
    if key == "frame":
        paths = [path for path in index.paths if path.parent == index.folder] or index.paths
        numbered = _group_by_frame(table, len(paths), f"{index.folder}, with no video,")
        groups = {paths[frame]: rows for frame, rows in numbered.items()}
    else:
        groups = defaultdict(list)
        for line, row in table.rows:
            groups[index.find(row["file"], table.place(line))].append((line, row))
    samples = []
    for path in sorted(groups, key=natural_key):
        size = size_of(read_image(path)) if kind in ("points", "boxes") else (0, 0)
        samples.append(_fill(Sample(path), table, kind, groups[path], size))
    labelled = [sample for sample in samples if sample]
    return Dataset(kind, labelled, index.count_unlabelled(labelled))


def _unify_class_names(table: Table) -> None:
    """Car, CAR and car are one class, under its commonest spelling."""
    spellings: dict[str, str] = {}
    for name, _ in Counter(row["label"] for _, row in table.rows if "label" in row).most_common():
        spellings.setdefault(name.casefold(), name)
    for _, row in table.rows:
        if "label" in row:
            name = spellings[row["label"].casefold()]
            # `write_labels` guards a name that a spreadsheet would run.
            row["label"] = name[1:] if name[:2] in ("'=", "'+", "'-", "'@") else name


def _read_video_labels(table: Table, kind: str, videos: list[Path]) -> Dataset:
    if len(videos) > 1:
        raise InputError(
            f"{table.path.parent} has several videos ({videos[0].name}, {videos[1].name}), so its "
            "frame numbers are ambiguous. Give each video and its labels a folder of their own."
        )
    video = Video(videos[0])
    total = video.declared_frames
    if any(table.number(line, row, "frame") >= total for line, row in table.rows):
        total = video.count_frames()
    groups = _group_by_frame(table, total, str(video.path))
    samples = [
        _fill(Sample(video.path, frame), table, kind, groups[frame], video.size)
        for frame in sorted(groups)
    ]
    labelled = [sample for sample in samples if sample]
    return Dataset(kind, labelled, total - len(labelled))


def _group_by_frame(table: Table, total: int, footage: str) -> dict[int, Rows]:
    groups: dict[int, Rows] = defaultdict(list)
    for line, row in table.rows:
        frame = table.number(line, row, "frame")
        if not (frame.is_integer() and 0 <= frame < total):
            raise InputError(
                f"{table.place(line)}: there is no frame {frame:g}; {footage} has {total} frames, "
                "numbered from 0. Check that the labels belong to this footage."
            )
        groups[int(frame)].append((line, row))
    return groups


def _fill(sample: Sample, table: Table, kind: str, rows: Rows, size: Size) -> Sample | None:
    """The sample with its labels, or None if its rows hold no label."""
    origins = {row.get("origin", "given").casefold() for _, row in rows}
    if unknown := origins - {"given", "model", "checked"}:
        raise InputError(
            f"{table.place(rows[0][0])}: origin {unknown.pop()!r} should be model, "
            "checked or blank."
        )
    sample.origin = next(name for name in ("checked", "model", "given") if name in origins)
    sample.group = rows[0][1].get("group")
    sample.doubt = max(table.number(n, row, "doubt") if "doubt" in row else 0 for n, row in rows)
    columns = KIND_COLUMNS[kind]
    filled = [(line, row) for line, row in rows if any(column in row for column in columns)]
    if kind in ("points", "boxes"):
        count = None if filled else _single_number(table, rows, "count")
        if count:
            sample.count = count
            return sample
        shapes = [[table.number(line, row, column) for column in columns] for line, row in filled]
        place_shapes(sample, shapes, [table.place(n) for n, _ in filled], size, kind == "boxes")
        if kind == "boxes":
            sample.box_labels = [row.get("label", UNNAMED_CLASS) for _, row in filled]
    elif not filled:
        return None
    elif kind == "classes":
        sample.label = filled[0][1]["label"]
    elif kind in FRAME_KINDS:
        sample.count = _single_number(table, filled, "count")
    else:
        sample.value = _single_number(table, filled, columns[0])
    return sample


def _single_number(table: Table, rows: Rows, column: str) -> float | None:
    values = {table.number(line, row, column): line for line, row in rows if column in row}
    if len(values) > 1:
        lines = " and ".join(map(str, list(values.values())[:2]))
        raise InputError(f"{table.path}, rows {lines} give one picture two {column}s. Keep one.")
    for value, line in values.items():
        if value < 0 and column != "angle":
            raise InputError(f"{table.place(line)}: {column} {value:g} is negative. Correct it.")
        return value
    return None
