"""One camera's rows in the database: replacing a period, retiring the old, and summing the past."""

import json
import sqlite3
from collections.abc import Collection, Iterable, Sequence
from typing import Any

# The longest that a row can last, with room for a clock that is set meanwhile.
_LONGEST = {"minutes": 2 * 60_000, "heat": 2 * 3600_000}


class Store:
    """For one transaction."""

    def __init__(self, database: sqlite3.Connection, camera: str) -> None:
        self.database, self.camera = database, camera
        self._ids: dict[tuple[object, ...], int] = {}

    def shape(self, kind: str, name: str, definition: object) -> int:
        key = {"camera": self.camera, "kind": kind, "name": name}
        return self._id("shapes", key | {"definition": json.dumps(definition, sort_keys=True)})

    def series(self, shape: int, kind: str, detail: str, label: str) -> int:
        return self._id("series", {"shape": shape, "type": kind, "detail": detail, "label": label})

    def versions(self, names: Iterable[tuple[str, str]] | None = None) -> list[int]:
        """Every shape that has had one of these kinds and names, or else all of the camera's."""
        wanted = None if names is None else set(names)
        rows = self.database.execute(
            "SELECT id, kind, name FROM shapes WHERE camera = ?", [self.camera]
        )
        return [shape for shape, *key in rows if wanted is None or tuple(key) in wanted]

    def twins(self, shapes: Iterable[int]) -> set[tuple[str, str]]:
        """The kinds and names of these shapes, and of any that differ in their name alone."""
        query = (
            "SELECT kind, other.name FROM shapes AS own JOIN shapes AS other "
            "USING (camera, kind, definition) WHERE own.id = ?"
        )
        return {key for shape in shapes for key in self.database.execute(query, [shape])}

    def goes_on(self, shape: int, time: int) -> bool:
        """Whether its counts, in any version or under any name, go on from this very time."""
        query = "SELECT 1 FROM minutes WHERE shape = ? AND time = ?"
        shapes = self.versions(self.twins([shape]))
        return any(self.database.execute(query, [each, time]).fetchone() for each in shapes)

    def definitions(self, kind: str, name: str) -> dict[int, Any]:
        query = "SELECT id, definition FROM shapes WHERE camera = ? AND kind = ? AND name = ?"
        rows = self.database.execute(query, [self.camera, kind, name])
        return {shape: json.loads(definition) for shape, definition in rows}

    def insert(self, table: str, rows: Sequence[Sequence[Any]]) -> None:
        if rows:
            blanks = ", ".join("?" * len(rows[0]))
            self.database.executemany(f"INSERT OR REPLACE INTO {table} VALUES ({blanks})", rows)

    def latest(self) -> int:
        """The end of all that it holds."""
        last = "SELECT time + length FROM minutes WHERE shape = ? ORDER BY time DESC LIMIT 1"
        return max(
            (end for s in self.versions() for (end,) in self.database.execute(last, [s])), default=0
        )

    def clear(
        self, shapes: Sequence[int], start: int, end: int, lines: Collection[str] | None = None
    ) -> None:
        """Their events and minutes, after `start` and up to `end`. Movements to any but `lines`
        stay."""
        self.cut("minutes", shapes, start, end)
        query = "SELECT id, type, detail FROM series WHERE shape = ?"
        doomed = [
            (series, start, end)
            for shape in shapes
            for series, kind, detail in self.database.execute(query, [shape])
            if kind != "movement" or lines is None or detail in lines
        ]
        self.database.executemany(
            "DELETE FROM events WHERE series = ? AND time > ? AND time <= ?", doomed
        )

    def cut(self, table: str, shapes: Sequence[int], start: int, end: int) -> None:
        """A row that reaches outside the period keeps that share of its observed time."""
        where = f"FROM {table} WHERE shape = ? AND time > ? AND time < ? AND time + length > ?"
        for shape in shapes:
            values = shape, start - _LONGEST[table], end, start
            rows = self.database.execute(f"SELECT * {where}", values).fetchall()
            self.database.execute(f"DELETE {where}", values)
            kept = [
                (shape, low, high - low, round(observed * (high - low) / length), *rest)
                for _, time, length, observed, *rest in rows
                for low, high in ((time, start), (end, time + length))
                if high > low
            ]
            self.insert(table, kept)

    def retire(self, before: int) -> None:
        """Running totals stay as they are."""
        self.database.execute("PRAGMA secure_delete = ON")
        old = "FROM events WHERE series = series.id AND time < :before"
        for shape in self.versions():
            values = {"shape": shape, "before": before}
            for statement in (
                "UPDATE series SET (retired, retired_value) = (SELECT retired + count(*), "
                f"retired_value + total(value) {old}) WHERE shape = :shape",
                "DELETE FROM events WHERE series IN (SELECT id FROM series WHERE shape = :shape) "
                "AND time < :before",
                *(f"DELETE FROM {t} WHERE shape = :shape AND time < :before" for t in _LONGEST),
            ):
                self.database.execute(statement, values)

    def totals(self, until: int) -> list[tuple[str, str, str, str, int, float]]:
        """For each series: its type, shape's name, detail and class; its events, and their sum."""
        found = self.database.execute(
            "SELECT series.id, type, name, detail, label, retired, retired_value FROM series "
            "JOIN shapes ON shape = shapes.id WHERE camera = ?",
            [self.camera],
        ).fetchall()
        summing = "SELECT count(*), total(value) FROM events WHERE series = ? AND time <= ?"
        return [
            (kind, name, detail, label, retired + number, (retired_value + value) / 10)
            for series, kind, name, detail, label, retired, retired_value in found
            for number, value in self.database.execute(summing, [series, until])
        ]

    def level(self, occupancy: str, until: int) -> tuple[int, int, int] | None:
        """When it was last known before then, with its level and drift."""
        last = (
            "SELECT time + length - 1, level, drift FROM minutes WHERE shape = ? AND time < ? "
            "AND time + length <= ? ORDER BY time DESC LIMIT 1"
        )
        shapes = self.versions([("occupancy", occupancy)])
        rows = (row for s in shapes for row in self.database.execute(last, [s, until, until + 1]))
        return max(rows, default=None)

    def _id(self, table: str, values: dict[str, Any]) -> int:
        if (key := (table, *values.values())) not in self._ids:
            names, blanks = ", ".join(values), ", ".join("?" * len(values))
            self.database.execute(
                f"INSERT OR IGNORE INTO {table} ({names}) VALUES ({blanks})", key[1:]
            )
            query = f"SELECT id FROM {table} WHERE ({names}) = ({blanks})"
            self._ids[key] = self.database.execute(query, key[1:]).fetchone()[0]
        return self._ids[key]
