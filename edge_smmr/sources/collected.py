"""A folder from `camera --collect`: frames named by their local time and their novelty."""

import json
from contextlib import suppress
from datetime import datetime
from pathlib import Path
from typing import NamedTuple

from edge_smmr.errors import InputError
from edge_smmr.files import write_atomic
from edge_smmr.images import list_files

FORMAT_VERSION = 1
MARKER = "collected.json"
_TIME, _JOINT = "%Y-%m-%d_%H-%M-%S", "_novelty_"


class Collected(NamedTuple):
    time: datetime
    novelty: float

    @property
    def name(self) -> str:
        return f"{self.time:{_TIME}}{_JOINT}{self.novelty:.1f}.jpg"


def parse_name(name: str) -> Collected | None:
    """None for a file that we did not name."""
    time, _, novelty = name.removesuffix(".jpg").partition(_JOINT)
    with suppress(ValueError):
        frame = Collected(datetime.strptime(time, _TIME), float(novelty))
        return frame if frame.name == name else None
    return None


def is_collection(folder: Path) -> bool:
    return (folder / MARKER).is_file()


def list_collected(folder: Path) -> list[Collected]:
    return list(filter(None, (parse_name(path.name) for path in list_files(folder))))


def make_collection(folder: Path) -> None:
    """Frames get deleted there, so it must be ours alone."""
    if is_collection(folder):
        return
    if folder.is_file() or (folder.exists() and list_files(folder)):
        raise InputError(f"{folder} holds other things. Give --collect a new or empty folder.")
    folder.mkdir(parents=True, exist_ok=True)
    write_atomic(folder / MARKER, json.dumps({"format_version": FORMAT_VERSION}) + "\n")
