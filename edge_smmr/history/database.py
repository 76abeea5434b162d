"""counts.db: its tables, and opening it. Times are milliseconds since 1970.

It uses SQLite's rollback journal rather than a write-ahead log, so that the one file is always
whole, and can be copied or read from a read-only disk.
"""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from edge_smmr.errors import InputError, RunError

FORMAT_VERSION = 1
HEAT_GRID = 40, 30  # across and down the frame
_APPLICATION = 0x534D4D52  # "SMMR"
_BUSY_SECONDS = 20
_SCHEMA = """
-- What is counted. A shape that is moved, or a view with another model or ground, is a new row.
CREATE TABLE shapes (
    id INTEGER PRIMARY KEY,
    camera TEXT NOT NULL,
    kind TEXT NOT NULL,  -- view, following, zone, line or occupancy
    name TEXT NOT NULL,
    definition TEXT NOT NULL,  -- JSON
    UNIQUE (camera, kind, name, definition)
);
-- Events that are alike.
CREATE TABLE series (
    id INTEGER PRIMARY KEY,
    shape INTEGER NOT NULL REFERENCES shapes,
    type TEXT NOT NULL,  -- crossing, movement, visit or reset
    detail TEXT NOT NULL,  -- a crossing's direction, or the line that a movement went to
    label TEXT NOT NULL,
    retired INTEGER NOT NULL DEFAULT 0,  -- events that retention has removed,
    retired_value INTEGER NOT NULL DEFAULT 0,  -- and their values' sum
    UNIQUE (shape, type, detail, label)
);
CREATE TABLE events (
    series INTEGER NOT NULL REFERENCES series,
    time INTEGER NOT NULL,
    track INTEGER NOT NULL,
    value INTEGER,  -- in tenths: a crossing's km/h, a visit's seconds, a reset's drift
    PRIMARY KEY (series, time, track)
) WITHOUT ROWID;
-- The part of each minute for which a camera ran.
CREATE TABLE minutes (
    shape INTEGER NOT NULL REFERENCES shapes,
    time INTEGER NOT NULL,
    length INTEGER NOT NULL,
    observed INTEGER NOT NULL,  -- how much of that it could count for
    mean INTEGER, peak INTEGER,  -- counts, in hundredths; null if unknown
    level INTEGER, drift INTEGER,  -- an occupancy's, at the end
    PRIMARY KEY (shape, time)
) WITHOUT ROWID;
-- The same for each hour.
CREATE TABLE heat (
    shape INTEGER NOT NULL REFERENCES shapes,
    time INTEGER NOT NULL,
    length INTEGER NOT NULL,
    observed INTEGER NOT NULL,
    map BLOB NOT NULL,  -- zlib of little-endian float16 [30, 40]: each cell's mean count
    PRIMARY KEY (shape, time)
);
-- The times that were made up for recordings with no date, so that a recount finds them.
CREATE TABLE undated (
    camera TEXT NOT NULL, footage TEXT NOT NULL, time INTEGER NOT NULL, length INTEGER NOT NULL,
    PRIMARY KEY (camera, footage)
);
-- A line's totals with a view's model, against a true count, from `eval`.
CREATE TABLE checks (
    line INTEGER NOT NULL REFERENCES shapes, view INTEGER NOT NULL REFERENCES shapes,
    truth INTEGER NOT NULL, error INTEGER NOT NULL,
    PRIMARY KEY (line, view)
);
"""


@contextmanager
def connected(path: Path, create: bool = False) -> Iterator[sqlite3.Connection]:
    """Commits when the block ends. With `create`, the block is one write transaction."""
    if not create and not path.is_file():
        raise InputError(
            f"There is no file {path}. Make one with `edge-smmr camera --history {path.name}`."
        )
    try:
        with (
            closing(sqlite3.connect(path, _BUSY_SECONDS, isolation_level=None)) as database,
            database,
        ):
            if create:
                database.execute("BEGIN IMMEDIATE")
            _check_format(database, path, create)
            yield database
    except sqlite3.OperationalError as error:  # a full disk, a lock, a permission
        raise OSError(None, str(error).capitalize(), str(path)) from error
    except sqlite3.DatabaseError as error:
        if error.sqlite_errorname == "SQLITE_NOTADB":
            raise _foreign(path) from error
        raise RunError(
            f"{path} is damaged ({error}). Restore it from a copy, or try sqlite3's .recover."
        ) from error


def _check_format(database: sqlite3.Connection, path: Path, create: bool) -> None:
    application, version, changes = (
        database.execute(f"PRAGMA {name}").fetchone()[0]
        for name in ("application_id", "user_version", "schema_version")
    )
    if create and not changes:
        for statement in _SCHEMA.split(";\n"):  # executescript would end the transaction
            database.execute(statement)
        database.execute(f"PRAGMA application_id = {_APPLICATION}")
        database.execute(f"PRAGMA user_version = {FORMAT_VERSION}")
    elif application != _APPLICATION:
        raise _foreign(path)
    elif version > FORMAT_VERSION:
        raise InputError(f"{path} is from a newer release (format {version}). Upgrade edge-smmr.")


def _foreign(path: Path) -> InputError:
    return InputError(f"{path} is not a history from `edge-smmr camera --history`. Check the name.")


def milliseconds(clock: float) -> int:
    return round(1000 * clock)
