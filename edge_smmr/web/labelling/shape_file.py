"""The shapes in camera.toml, changed one at a time. All else in the file stays as it is."""

import re
import tomllib
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

import tomlkit

from edge_smmr.arrays import Array, Size
from edge_smmr.camera.settings import CameraSettings, parse_settings, read_settings
from edge_smmr.errors import InputError
from edge_smmr.files import write_atomic
from edge_smmr.web.labelling import Conflict, Unreadable

Shape = dict[str, Any]  # kind, name and points
NAMED, SINGLE = ("zones", "lines"), ("region", "ground")


class ShapeFile:
    """`size` is of the page's frames, and `source_size` gives the camera's own, if it is known.
    `mask` is where the model will count."""

    def __init__(
        self,
        path: Path,
        size: Size,
        source_size: Callable[[CameraSettings], Size | None],
        mask: Array,
    ) -> None:
        self.path, self._size, self._source_size, self._mask = path, size, source_size, mask

    def read(self) -> tuple[list[Shape], Size | None]:
        """The shapes, and the size of the frame whose pixels they are in."""
        try:
            settings = read_settings(self.path) if self.path.exists() else CameraSettings()
            size = settings.shapes().size
        except InputError as error:
            raise Unreadable(str(error)) from error
        shapes = _listed(settings)
        return shapes, size or (self._source_size(settings) if shapes else self._size)

    def change(self, before: Shape | None, after: Shape | None, size: Size) -> None:
        """Add, move, rename or remove a shape."""
        shapes, own_size = self.read()
        old, new = (_find(shapes, shape) for shape in (before, after))
        if new == after and old in (None, new):
            return  # a reply was lost, and the change sent again
        if old != before or (new and not before):
            raise Conflict(old if before else new)
        if new and new is not old:
            raise InputError(f"There is a {new['name']!r} already. Choose another name.")
        if own_size is None:
            raise InputError(
                f"{self.path.name} has shapes but no frame_size, and these frames were shrunk. "
                "Add the camera's own at its top, as in frame_size = [1920, 1080]."
            )
        if own_size != size:
            raise InputError(f"frame_size in {self.path.name} has changed. Draw it again.")
        text = self.path.read_bytes().decode("utf-8-sig") if self.path.exists() else ""
        text = _edited(text, before, after, None if shapes else size)
        self._check(parse_settings(text, self.path), after, size)
        write_atomic(self.path, text)

    def _check(self, settings: CameraSettings, changed: Shape | None, size: Size) -> None:
        """As `camera` will, but for faults that were there already."""
        if not changed:
            return
        for kind in NAMED if changed["kind"] != "region" else ():
            own = {changed["name"]: changed["points"]} if kind == changed["kind"] else {}
            settings.shapes()  # there may be too many
            setattr(settings, kind, own)
        if changed["kind"] != "ground":
            settings.ground = None
        settings.shapes().fitted(size).check_in_view(self._mask)


def _listed(settings: CameraSettings) -> list[Shape]:
    found = [(kind, kind, getattr(settings, kind)) for kind in SINGLE]
    found += [(kind, n, p) for kind in NAMED for n, p in getattr(settings, kind).items()]
    return [
        {"kind": kind, "name": name, "points": points} for kind, name, points in found if points
    ]


def _find(shapes: list[Shape], like: Shape | None) -> Shape | None:
    key = like and (like["kind"], like["name"])
    return next((shape for shape in shapes if (shape["kind"], shape["name"]) == key), None)


def _edited(text: str, before: Shape | None, after: Shape | None, size: Size | None) -> str:
    """`size` is stated in the file, unless one is there."""
    shape = after or before or {}
    kind, name = shape["kind"], shape["name"]
    if kind not in NAMED + SINGLE or not name.strip() or not name.isprintable():
        raise InputError("A shape needs a name on one line.")
    if before and before["name"] != name:
        text = _renamed(text, kind, before["name"], name)
    document = tomlkit.parse(text)
    if before and kind in NAMED:
        _follow(document, kind, before["name"], name if after else None)
    if size and "frame_size" not in document:
        document["frame_size"] = list(size)
    if kind in NAMED and kind not in document:
        document[kind] = tomlkit.table()
    table: Any = document[kind] if kind in NAMED else document
    if not after:
        del table[name]
    elif not before or before["points"] != after["points"]:
        table[name] = after["points"]
    return tomlkit.dumps(document)


def _follow(document: Any, kind: str, old: str, new: str | None) -> None:
    """Keep the settings that name a shape in step with it."""
    alerts = [document.get("alert", {}), *document.get("alerts", {}).values()]
    doors = [
        o.get(k, []) for o in document.get("occupancy", {}).values() for k in ("lines", "reversed")
    ]
    uses: list[tuple[Any, Any]]
    if kind == "zones":
        uses = [(alert, key) for alert in alerts for key in ("zone", "waiting") if key in alert]
    else:
        uses = [(names, index) for names in doors for index in range(len(names))]
    for holder, key in uses:
        if holder[key] == old != new:
            if new is None:
                user = "An alert watches" if kind == "zones" else "An occupancy counts"
                raise InputError(f"{user} {old!r}. Change that in the file, and then remove it.")
            holder[key] = new


def _renamed(text: str, kind: str, old: str, new: str) -> str:
    """In place, where tomlkit would move the key away from its comments."""
    wanted = tomllib.loads(text)
    wanted[kind][new] = wanted[kind].pop(old)
    for key in re.finditer(r"""("(?:[^"\\\n]|\\.)*"|'[^'\n]*'|[\w-]+)(?=[ \t]*=)""", text):
        with suppress(tomllib.TOMLDecodeError):
            if old in tomllib.loads(f"{key[1]} = 0"):
                tried = text[: key.start()] + tomlkit.key(new).as_string() + text[key.end() :]
                if tomllib.loads(tried) == wanted:
                    return tried
    raise InputError(f"{old!r} cannot be renamed here. Rename it in the file.")
