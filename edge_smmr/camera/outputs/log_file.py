"""A count log's file: one writer, whole rows, and columns that can grow."""

import csv
import io
import os
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from edge_smmr.errors import InputError
from edge_smmr.files import atomic_path, check_writable

Row = dict[str, str]
FIRST_COLUMNS = ["start", "end", "observed", "mean", "max"]
_LONGEST_HEADER = 2**20


def _encode(rows: list[list[str]]) -> bytes:
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows(rows)
    return text.getvalue().encode()


def lock_beside(path: Path, suffix: str) -> FileLock:
    """Held until it is released, or the process ends. It is a file apart, so that the log itself
    can be moved away."""
    if path.is_fifo() or (
        path.absolute().parent in (Path("/dev/fd"), Path("/dev")) and path.is_symlink()
    ):
        raise InputError(
            f"Counts are kept in a file, and {path} is not one. For a pipe, use --json."
        )
    check_writable(path)
    real = path.resolve()
    lock = FileLock(real.with_name(f".{real.name}.{suffix}"), thread_local=False)
    try:
        if real.is_file() or not real.exists():
            lock.acquire(blocking=False)
    except Timeout:
        raise InputError(
            f"Another camera is writing to {path}, and two would double its totals. "
            "Stop that one, or choose another file; a history may be shared under another --name."
        ) from None
    return lock


def read_columns(path: Path) -> list[str]:
    """Of the log that is there, if one is."""
    if not path.is_file() or not path.stat().st_size:
        return []
    with path.open(encoding="utf-8-sig", errors="replace", newline="") as file:
        try:
            columns = next(csv.reader(io.StringIO(file.read(_LONGEST_HEADER), newline="")), [])
        except csv.Error:
            columns = []
    if columns[: len(FIRST_COLUMNS)] != FIRST_COLUMNS:
        raise InputError(
            f"{path} does not start with {','.join(FIRST_COLUMNS)}, so it is another file, or a "
            "count log that a spreadsheet has saved. Move it away, or choose another name."
        )
    return columns


def is_count_log(path: Path) -> bool:
    try:
        return bool(read_columns(path))
    except InputError:
        return False


def append_rows(path: Path, rows: list[Row]) -> None:
    """In one write, which is kind to an SD card. The file is opened anew each time, so it may be
    moved away whenever. A column that a row lacks is left blank."""
    try:
        known = read_columns(path)
    except InputError as error:
        raise OSError("it is no longer a count log") from error
    columns = list(dict.fromkeys([*known, *rows[0]]))
    if known and columns != known:
        _widen(path, columns)
    content = _encode([[row.get(column, "") for column in columns] for row in rows])
    with path.open("a+b", buffering=0) as file:
        if length := file.seek(0, os.SEEK_END):
            file.seek(-1, os.SEEK_END)
            content = content if file.read(1) == b"\n" else b"\n" + content  # after a power cut
        else:
            content = _encode([columns]) + content
        try:
            while content:
                content = content[file.write(content) :]
            os.fsync(file.fileno())
        except OSError:
            if path.is_file():
                file.truncate(length)  # leave no half row
            raise


def _widen(path: Path, columns: list[str]) -> None:
    """Add columns at the right, blank in the rows that are there. This also upgrades format 1."""
    text: Any = {"encoding": "utf-8", "errors": "surrogateescape", "newline": ""}
    with atomic_path(path) as scratch, path.open(**text) as old, scratch.open("w", **text) as new:
        rows, writer = csv.reader(old), csv.writer(new, lineterminator="\n")
        next(rows)
        writer.writerow(columns)
        writer.writerows(row + [""] * (len(columns) - len(row)) for row in rows if row)
