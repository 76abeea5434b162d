"""A table of crossings that somebody counted: one row a line, or a line and class or period."""

from collections import Counter
from dataclasses import dataclass, field
from itertools import pairwise
from pathlib import Path

from edge_smmr.data.table import CORNERS, Row, Schema, Table, read_table
from edge_smmr.errors import InputError

_SCHEMA = Schema(
    keys=("name",),
    numeric=("in", "out", "count", *CORNERS),
    words=("label", "direction", "start", "end"),
    aliases={"line": "name", "from": "start", "to": "end"},
)
_WAYS = ("in", "out")
_TOTALS = {"total", "totals", "sum", "all"}
Period = tuple[float, float]  # seconds into the footage
WHOLE: Period = (0, float("inf"))


@dataclass
class TrueCounts:
    # By line, direction, class and period. A class of "" stands for all of them.
    crossings: Counter[tuple[str, str, str, Period]] = field(default_factory=Counter)
    lines: dict[str, list[float]] = field(default_factory=dict)  # whose ends the table gives


def read_hand_counts(path: Path) -> TrueCounts:
    table = read_table(path, _SCHEMA) if path.is_file() else None
    columns = set(table.columns) if table else set()
    if not table or not (columns & set(_WAYS) or {"direction", "count"} <= columns):
        raise InputError(
            f"{path} is not a table of counts. Its first row should name the columns: line,in,out, "
            "and perhaps class, start and end."
        )
    counts = TrueCounts()
    for number, row in table.rows():
        name, label = row.get("name", ""), row.get("label", "").casefold()
        if name.casefold() in _TOTALS and counts.crossings:
            continue
        if not name:
            raise InputError(f"{table.place(number)}: the line is blank. Fill it in on every row.")
        if not row.keys().isdisjoint(CORNERS):
            counts.lines[name] = [table.number(number, row, column) for column in CORNERS]
        period = _seconds(table, number, row, "start"), _seconds(table, number, row, "end")
        ways = {way: way for way in _WAYS if way in row}
        ways |= {row.get("direction", "").casefold(): "count"} if "count" in row else {}
        for way, column in ways.items():
            count, key = (
                table.number(number, row, column),
                (name, way, label * (label not in _TOTALS), period),
            )
            if way not in _WAYS or count < 0 or count % 1 or period[0] >= period[1]:
                raise InputError(
                    f"{table.place(number)} needs whole counts from 0, going in or out, and any "
                    "end after its start. Correct it."
                )
            if key in counts.crossings:
                raise InputError(
                    f"{table.place(number)} counts {name} again. Add the two up, or give each its "
                    "start and end."
                )
            counts.crossings[key] = int(count)
    if not counts.crossings:
        raise InputError(f"{path} has no counts. Fill in its rows.")
    for before, after in pairwise(sorted(counts.crossings)):
        if before[:3] == after[:3] and after[3][0] < before[3][1]:
            raise InputError(
                f"{path} counts {after[0]} in two periods that overlap, from {after[3][0]:g} s. "
                "Correct their start and end."
            )
    return counts


def _seconds(table: Table, number: int, row: Row, column: str) -> float:
    """From 90, or 0:01:30."""
    if column not in row:
        return WHOLE[column == "end"]
    parts = row[column].split(":")
    if len(parts) == 2:
        raise InputError(
            f"{table.place(number)}: {column} {row[column]!r} could be hours or minutes. Write the "
            "time into the footage as h:mm:ss, or in seconds."
        )
    values = (table.number(number, {column: part}, column) for part in reversed(parts))
    return sum(value * 60**power for power, value in enumerate(values))
