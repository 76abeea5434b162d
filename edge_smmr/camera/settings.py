"""camera.toml: every setting of `edge-smmr camera`, checked as it is read."""

import difflib
import math
import platform
import tomllib
import types
import zlib
from dataclasses import dataclass, field, fields, is_dataclass
from datetime import datetime
from pathlib import Path
from typing import Any, get_args, get_origin

from edge_smmr.counting.alert import AlertSettings
from edge_smmr.counting.occupancy import OccupancySettings
from edge_smmr.counting.shapes import Shapes
from edge_smmr.errors import InputError
from edge_smmr.sources.urls import redact
from edge_smmr.tasks import LIVE_TASKS, get_task

_MAX_BYTES = 2**20
_SHORTEST_ROW, _LONGEST_ROW = 0.01, 366 * 86400


@dataclass
class CsvSettings:
    path: Path | None = None
    interval: float = 60.0


@dataclass
class MqttSettings:
    url: str | None = None
    username: str | None = None
    password: str | None = None
    ca_file: Path | None = None
    interval: float = 5.0
    topic_prefix: str = "edge-smmr"
    discovery: bool = True
    discovery_prefix: str = "homeassistant"


@dataclass
class WebSettings:
    preview: bool = False
    metrics: bool = False
    host: str = "127.0.0.1"
    port: int = 8080
    token: str | None = None
    private: bool = False


@dataclass
class HistorySettings:
    path: Path | None = None
    days: float | None = None


@dataclass
class CameraSettings:
    task: str | None = None
    name: str | None = None
    source: list[str] = field(default_factory=lambda: ["0"])  # one, or a recording's files
    wait_for_source: bool = False
    model: Path | None = None
    classifier: Path | None = None
    stretch: bool = False
    fps: float | None = None
    frame_interval: float | None = None
    follow: bool = False
    smoothing: float = 2.0
    start: datetime | None = None
    json: bool = False
    save_video: Path | None = None
    collect: Path | None = None
    frame_size: list[float] | None = None
    region: list[float] | None = None
    ground: list[float] | None = None
    zones: dict[str, list[float]] = field(default_factory=dict)
    lines: dict[str, list[float]] = field(default_factory=dict)
    csv: CsvSettings = field(default_factory=CsvSettings)
    mqtt: MqttSettings = field(default_factory=MqttSettings)
    web: WebSettings = field(default_factory=WebSettings)
    history: HistorySettings = field(default_factory=HistorySettings)
    alert: AlertSettings = field(default_factory=AlertSettings)
    alerts: dict[str, AlertSettings] = field(default_factory=dict)
    occupancy: dict[str, OccupancySettings] = field(default_factory=dict)

    def shapes(self) -> Shapes:
        return Shapes.parse(self.zones, self.lines, self.region, self.frame_size, self.ground)

    def public_name(self) -> str:
        """In MQTT, metrics and pages, where two unnamed cameras must not be taken for one."""
        source = ascii(redact("".join(self.source[:1]))).encode()
        return self.name or f"{platform.node()}-{zlib.crc32(source) % 2**16:04x}"

    def check(self) -> None:
        """What types alone do not rule out."""
        if self.task and not get_task(self.task).live:
            live = ", ".join(LIVE_TASKS)
            raise InputError(
                f"`camera` runs the tasks {live}. For {self.task}, use `edge-smmr predict`."
            )
        if not self.source:
            raise InputError("source is an empty list. Name a camera, or a recording's files.")
        if self.name is not None and not self.name.isprintable():
            raise InputError(
                "The camera's name holds a line break or a control character. Remove it."
            )
        if set("+#\0") & set(self.mqtt.topic_prefix + self.mqtt.discovery_prefix):
            raise InputError("An MQTT prefix cannot hold + or #. Remove them.")
        if not _SHORTEST_ROW <= self.csv.interval <= _LONGEST_ROW:
            raise InputError(
                f"csv.interval is {self.csv.interval:g}. Make it from {_SHORTEST_ROW} s to a year."
            )
        self.shapes()
        positive = {
            "fps": self.fps,
            "frame_interval": self.frame_interval,
            "mqtt.interval": self.mqtt.interval,
            "history.days": self.history.days,
        }
        for key, value in positive.items():
            if value is not None and not 0 < value < math.inf:
                raise InputError(f"{key} is {value:g}. Make it a number above 0.")


def read_settings(path: Path) -> CameraSettings:
    """Paths in the file are relative to its folder."""
    if not path.is_file() or path.stat().st_size > _MAX_BYTES:
        raise InputError(f"{path} is not a settings file of under 1 MB. Check the path.")
    try:
        return parse_settings(path.read_text(encoding="utf-8-sig"), path)
    except UnicodeDecodeError as error:
        raise InputError(f"{path} is not in UTF-8. Save it as that.") from error


def parse_settings(text: str, path: Path) -> CameraSettings:
    try:
        document = tomllib.loads(text)
    except tomllib.TOMLDecodeError as error:
        raise InputError(f"{path} is not valid TOML: {error}. Correct it.") from error
    settings: CameraSettings = _convert(document, CameraSettings, "", path)
    settings.source = [_beside(path, source) for source in settings.source]
    return settings


def _beside(path: Path, source: str) -> str:
    is_recording = (
        "://" not in source and not source.isdecimal() and (path.parent / source).exists()
    )
    return str(path.parent / source) if is_recording else source


_DESCRIPTIONS: dict[object, str] = {
    bool: "true or false",
    int: "a whole number",
    float: "a number",
    str: "text in quotes",
    Path: "a path in quotes",
    datetime: "a time without quotes, such as 2027-01-02T08:00:00",
    list[str]: 'a list of names, such as ["door"]',
    list: "a list of numbers, such as [10, 20, 30, 40]",
}


def _convert(value: Any, kind: Any, key: str, path: Path) -> Any:
    if isinstance(kind, types.UnionType):
        kind = get_args(kind)[0]
    origin = get_origin(kind) or kind
    if kind is HistorySettings and isinstance(value, str):
        value = {"path": value}
    if is_dataclass(kind) and isinstance(value, dict):
        known = {item.name: item.type for item in fields(kind)}
        for name in value.keys() - known.keys():
            raise InputError(f"{path}: {_unknown_key(name, key, list(known))}")
        return origin(
            **{n: _convert(v, known[n], f"{key}.{n}".lstrip("."), path) for n, v in value.items()}
        )
    if origin is dict and isinstance(value, dict):
        return {n: _convert(v, get_args(kind)[1], f"{key}.{n}", path) for n, v in value.items()}
    if key == "source":
        names = value if isinstance(value, list) else [value]
        return [str(n) if type(n) is int else _convert(n, str, "each source", path) for n in names]
    if origin is list and isinstance(value, list):
        # Points may be grouped, as in [[10, 20], [30, 40]].
        items = (item for part in value for item in (part if isinstance(part, list) else [part]))
        return [_convert(item, get_args(kind)[0], f"each item of {key}", path) for item in items]
    if kind is Path and isinstance(value, str):
        return path.parent / Path(value).expanduser()
    if type(value) is kind or (type(value) is int and kind is float):
        return value if kind is datetime else origin(value)
    wanted = _DESCRIPTIONS.get(kind) or _DESCRIPTIONS.get(origin, f"a [{key}] section")
    raise InputError(f"{path}: {key} should be {wanted}.")


def _unknown_key(name: str, section: str, known: list[str]) -> str:
    problem = f"there is no setting {name!r}" + (f" in [{section}]." if section else ".")
    if section and name in {item.name for item in fields(CameraSettings)}:
        return f"{problem} Move it above the first [section]."
    close = difflib.get_close_matches(name.lower(), known, 1)
    return (
        f"{problem} Did you mean {close[0]!r}?"
        if close
        else f"{problem} Choose from {', '.join(known)}."
    )
