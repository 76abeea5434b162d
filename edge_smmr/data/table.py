"""A table as people save it: any separator, a title, blank rows, decimal commas."""

import csv
import io
import math
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from edge_smmr.errors import InputError

MAX_LABEL_FILE_BYTES = 200 * 2**20
_SEPARATORS = ",;\t|"
_TITLE_LINES = 30
_ALIASES = {
    **dict.fromkeys(("filename", "file name", "file_name", "image"), "file"),
    **{"w": "width", "h": "height", "class": "label"},
}
_NUMERIC = ("x", "y", "width", "height", "count", "angle", "age", "doubt")
_COLUMNS = {"file", "frame", "label", "group", "origin", *_NUMERIC}
# 1,234 and 1.234 may be a thousand and more, or one and a bit.
_GROUPED = re.compile(r"[-+]?[1-9]\d{0,2}([.,])\d{3}")


def read_text(path: Path) -> str:
    if path.stat().st_size > MAX_LABEL_FILE_BYTES:
        raise InputError(f"{path} is over the limit of 200 MB. Split the footage into folders.")
    try:
        return path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError as error:
        raise InputError(f"{path} is not UTF-8 text. Save it as UTF-8 (CSV UTF-8).") from error


@dataclass
class Table:
    path: Path
    columns: list[str]
    rows: list[tuple[int, dict[str, str]]]  # line number, and the cells that are not blank
    decimal_mark: str | None  # None where the file gives no evidence

    def place(self, line: int) -> str:
        return f"{self.path}, row {line}"

    def number(self, line: int, row: dict[str, str], column: str) -> float:
        if column not in row:
            raise InputError(f"{self.place(line)}: {column} is blank. Fill it in.")
        text = "".join(row[column].split()).replace("−", "-").replace("'", "")
        # A frame number has no fraction, so its separator can only group thousands.
        if (grouped := _GROUPED.fullmatch(text)) and self.decimal_mark is None:
            if column != "frame":
                raise InputError(
                    f"{self.place(line)}: {column} {row[column]!r} could be thousands or a "
                    "fraction. Save the numbers without thousands separators."
                )
            text = text.replace(grouped[1], "")
        elif self.decimal_mark == "," and (grouped or "," in text):
            text = text.replace(".", "").replace(",", ".")
        elif re.fullmatch(r"[-+]?\d{1,3}(,\d{3})+(\.\d*)?", text):
            text = text.replace(",", "")
        try:
            value = float(text)
        except ValueError:
            value = math.nan
        if not math.isfinite(value):
            raise InputError(
                f"{self.place(line)}: {column} {row[column]!r} is not a number. "
                "Correct it or remove the row."
            )
        return value


def read_table(path: Path) -> Table | None:
    """The table in `path`, or None if no line looks like the header of a table of labels."""
    text = read_text(path)
    try:
        found = _find_header(text)
        if found is None:
            return None
        separator, header_line, columns = found
        if twice := [name for name in _COLUMNS if columns.count(name) > 1]:
            raise InputError(f"{path} has two columns named {twice[0]}. Remove or rename one.")
        rows = list(_rows(path, text, separator, header_line, columns))
    except csv.Error as error:
        raise InputError(f"{path} is not a readable table ({error}). Save it as CSV.") from error
    return Table(path, columns, rows, _decimal_mark(rows, separator))


def _column_names(cells: list[str]) -> list[str]:
    names = (cell.strip().lstrip("\ufeff").casefold() for cell in cells)
    return [_ALIASES.get(name, name) for name in names]


def _find_header(text: str) -> tuple[str, int, list[str]] | None:
    for number, line in enumerate(text.split("\n", _TITLE_LINES)[:_TITLE_LINES], 1):
        for separator in _SEPARATORS:
            cells = next(
                csv.reader([line[:10_000]], delimiter=separator, skipinitialspace=True), []
            )
            names = _column_names(cells)
            if {"file", "frame"} & set(names) and len(_COLUMNS & set(names)) > 1:
                return separator, number, names
    return None


def _rows(
    path: Path, text: str, separator: str, header_line: int, columns: list[str]
) -> Iterator[tuple[int, dict[str, str]]]:
    lines = io.StringIO(text)
    for _ in range(header_line):
        next(lines)
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    for cells in reader:
        line = header_line + reader.line_num
        if any(cell.strip() for cell in cells[len(columns) :]):
            raise InputError(
                f"{path}, row {line} has more cells than the header. If its numbers have decimal "
                "commas, save it with semicolons between cells."
            )
        row = {name: cell.strip() for name, cell in zip(columns, cells, strict=False)}
        row = {name: cell for name, cell in row.items() if cell and name in _COLUMNS}
        repeats_header = all(_column_names([cell]) == [name] for name, cell in row.items())
        if not repeats_header and not cells[0].startswith("# "):
            yield line, row


def _decimal_mark(rows: list[tuple[int, dict[str, str]]], separator: str) -> str | None:
    for _, row in rows:
        for cell in (row[name] for name in _NUMERIC if name in row):
            marks = re.findall(r"[.,]", cell)
            if marks and not _GROUPED.fullmatch(cell):
                return marks[-1]
    return "." if separator == "," else None
