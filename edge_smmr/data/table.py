"""A table as people save it: any separator, a title, blank rows, decimal commas."""

import csv
import math
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from pathlib import Path

from edge_smmr.errors import InputError
from edge_smmr.images import IMAGE_SUFFIXES

MAX_LABEL_FILE_BYTES = 200 * 2**20
_SEPARATORS = ",;\t|"
_TITLE_LINES = 30
CORNERS = ("xmin", "ymin", "xmax", "ymax")
_ALIASES = {
    **dict.fromkeys(("filename", "file name", "file_name", "image", "image_name"), "file"),
    **{"w": "width", "h": "height", "class": "label", "class_name": "label"},
    **{
        alias: name
        for aliases in (
            "x_min y_min x_max y_max",
            "x1 y1 x2 y2",
            "xtl ytl xbr ybr",
            "left top right bottom",
        )
        for alias, name in zip(aliases.split(), CORNERS, strict=True)
    },
}
_SNIFFED = 4096  # bytes
_PLAIN = re.compile(r"-?\d{1,9}(\.(\d{1,2}|\d{4,}))?")
# 1,234 and 1.234 may be a thousand and more, or one and a bit.
_GROUPED = re.compile(r"[-+]?[1-9]\d{0,2}([.,])\d{3}")


Row = dict[str, str]  # the cells that are not blank, of the columns that we know


@dataclass(frozen=True)
class Schema:
    """The columns of a kind of table. It has one of the `keys`, and some other."""

    keys: tuple[str, ...]
    numeric: tuple[str, ...]
    words: tuple[str, ...]
    aliases: Mapping[str, str]

    @cached_property
    def known(self) -> set[str]:
        return {*self.keys, *self.numeric, *self.words}

    def column_name(self, cell: str) -> str:
        name = cell.strip().lstrip("\ufeff").casefold()
        return self.aliases.get(name) or _ALIASES.get(name, name)


LABELS = Schema(
    keys=("file", "frame"),
    numeric=("x", "y", "width", "height", *CORNERS, "count", "angle", "age", "doubt"),
    words=("label", "group", "origin", "track"),
    aliases=dict.fromkeys(("track_id", "track id", "trackid"), "track"),
)


def check_size(path: Path) -> None:
    if path.stat().st_size > MAX_LABEL_FILE_BYTES:
        raise InputError(f"{path} is over the limit of 200 MB. Split the footage into folders.")


def read_text(path: Path) -> str:
    check_size(path)
    try:
        return path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError as error:
        raise InputError(f"{path} is not UTF-8 text. Save it as UTF-8 (CSV UTF-8).") from error


def starts_with(path: Path, pattern: str) -> bool:
    """Whether the pattern is found near the start of the file, which tells its format."""
    with path.open(encoding="utf-8-sig", errors="replace") as file:
        return re.search(pattern, file.read(_SNIFFED), re.DOTALL) is not None


@dataclass
class Table:
    """Its rows are read as they are needed: as Python objects they would take 40 times the file."""

    path: Path
    columns: list[str]
    separator: str
    header_line: int
    schema: Schema

    def rows(self) -> Iterator[tuple[int, Row]]:
        """Each with its line number."""
        known = [(n, name) for n, name in enumerate(self.columns) if name in self.schema.known]
        key = next(name for name in self.columns if name in self.schema.keys)
        for line, cells in self._records():
            if len(cells) > len(self.columns) and "".join(cells[len(self.columns) :]).strip():
                raise InputError(
                    f"{self.place(line)} has more cells than the header. If its numbers have "
                    "decimal commas, save it with semicolons between cells."
                )
            row = {name: cell for n, name in known if n < len(cells) and (cell := cells[n].strip())}
            repeats_header = key in row and self.schema.column_name(row[key]) == key
            if row and not repeats_header and not _is_comment(cells[0]):
                yield line, row

    def _records(self) -> Iterator[tuple[int, list[str]]]:
        with self.path.open(encoding="utf-8-sig") as file:
            lines = islice(file, self.header_line, None)
            reader = csv.reader(lines, delimiter=self.separator, skipinitialspace=True)
            line = self.header_line + 1
            try:
                for cells in reader:
                    end = self.header_line + reader.line_num
                    if end > line and self._swallows_rows(cells):
                        raise csv.Error("a quotation mark opens a cell, and takes in later rows")
                    yield line, cells
                    line = end + 1
            except csv.Error as error:
                raise InputError(
                    f"{self.place(line)} cannot be read: {error}. Close or remove any lone "
                    "quotation mark in it."
                ) from error

    def _swallows_rows(self, cells: list[str]) -> bool:
        """A note may run over several lines, but then they do not look like rows."""
        later = (line for cell in cells for line in cell.split("\n")[1:])
        return any(re.search(rf"(\d|\.\w+)[ \"]*[{self.separator}]", line) for line in later)

    @cached_property
    def decimal_mark(self) -> str | None:
        """None where the file gives no evidence."""
        for _, row in self.rows():
            for cell in (row[name] for name in self.schema.numeric if name in row):
                if ("." in cell or "," in cell) and not _GROUPED.fullmatch(cell):
                    return str(re.findall(r"[.,]", cell)[-1])
        return "." if self.separator == "," else None

    def place(self, line: int) -> str:
        return f"{self.path}, row {line}"

    def number(self, line: int, row: Row, column: str) -> float:
        if column not in row:
            raise InputError(f"{self.place(line)}: {column} is blank. Fill it in.")
        if _PLAIN.fullmatch(row[column]):
            return float(row[column])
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


def read_table(path: Path, schema: Schema = LABELS) -> Table | None:
    """The table in `path`, or None if no line looks like the header of one."""
    lines = read_text(path).split("\n", _TITLE_LINES)[:_TITLE_LINES]
    for number, line in enumerate(lines, 1):
        for separator in _SEPARATORS:
            cells = next(
                csv.reader([line[:10_000]], delimiter=separator, skipinitialspace=True), []
            )
            names = list(map(schema.column_name, cells))
            if set(schema.keys) & set(names) and len(schema.known & set(names)) > 1:
                if twice := [name for name in schema.known if names.count(name) > 1]:
                    raise InputError(
                        f"{path} has two columns named {twice[0]}. Remove or rename one."
                    )
                return Table(path, _with_sizes(names), separator, number, schema)
    return None


def _with_sizes(names: list[str]) -> list[str]:
    """One corner with a width and a height, as in left,top,width,height, is our own x and y."""
    if {"width", "height"} <= set(names) and not {"x", "y", "xmax", "ymax"} & set(names):
        return [{"xmin": "x", "ymin": "y"}.get(name, name) for name in names]
    return names


def _is_comment(cell: str) -> bool:
    return cell.startswith("# ") and Path(cell.strip()).suffix.lower() not in IMAGE_SUFFIXES
