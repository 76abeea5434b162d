"""Writing samples in our own format."""

import csv
import io
from pathlib import Path

from edge_smmr.data.dataset import Sample
from edge_smmr.data.formats.csv_labels import KIND_COLUMNS
from edge_smmr.files import spreadsheet_text, write_atomic


def write_labels(path: Path, kind: str, samples: list[Sample]) -> None:
    """Replace the table at `path` with these frames' points, boxes or counts."""
    write_atomic(path, labels_text(path, kind, samples))


def labels_text(path: Path, kind: str, samples: list[Sample]) -> str:
    key = "frame" if any(sample.frame is not None for sample in samples) else "file"
    columns = [key, *KIND_COLUMNS[kind]]
    optional = {
        "label": kind == "boxes" or any(sample.object_labels for sample in samples),
        "track": any(sample.tracks for sample in samples),
        "count": kind != "counts" and any(sample.points is None for sample in samples),
        "group": any(sample.group for sample in samples),
        "origin": any(sample.origin != "given" for sample in samples),
        "doubt": any(sample.doubt for sample in samples),
    }
    columns += [name for name, used in optional.items() if used]
    text = io.StringIO()
    writer = csv.DictWriter(text, columns, extrasaction="ignore", lineterminator="\n")
    writer.writeheader()
    for sample in samples:
        shared = {
            "frame": sample.frame,
            "file": _file_cell(sample.path.relative_to(path.parent).as_posix()),
            "group": sample.group,
            "origin": "" if sample.origin == "given" else sample.origin,
            "doubt": f"{sample.doubt:.2f}",
        }
        writer.writerows({**shared, **row} for row in _label_cells(sample, kind))
    return text.getvalue()


def _file_cell(name: str) -> str:
    is_plain = spreadsheet_text(name) == name and not name.startswith(("#", " "))
    return name if is_plain else f"./{name}"


def _label_cells(sample: Sample, kind: str) -> list[dict[str, str]]:
    shapes = sample.boxes if kind == "boxes" else sample.points
    if kind == "counts" or shapes is None:
        return [{"count": f"{sample.count:g}"}]
    rows = [
        {
            name: f"{round(value, 2):g}"
            for name, value in zip(KIND_COLUMNS[kind], shape, strict=True)
        }
        for shape in shapes.tolist()
    ]
    for row, label in zip(rows, sample.object_labels, strict=False):
        row["label"] = spreadsheet_text(label)
    for row, track in zip(rows, sample.tracks, strict=False):
        row["track"] = spreadsheet_text(track)
    return rows or [{}]  # blank coordinates mark an empty frame
