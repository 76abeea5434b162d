"""The output that keeps a camera's history. Each minute is one transaction, which replaces
whatever the database held for that camera and time."""

import time
import zlib
from dataclasses import asdict, dataclass
from typing import Any

from edge_smmr.arrays import Array
from edge_smmr.camera.clock import local_interval
from edge_smmr.camera.loop import Camera
from edge_smmr.camera.outputs.background import BackgroundWriter
from edge_smmr.camera.outputs.dating import Dated, DatedIntervals
from edge_smmr.camera.outputs.intervals import Intervals
from edge_smmr.camera.outputs.log_file import lock_beside
from edge_smmr.camera.result import Result
from edge_smmr.console import log
from edge_smmr.counting.events import Crossing, Event, Movement, Visit
from edge_smmr.errors import InputError, RunError
from edge_smmr.history.carry_on import carry_on
from edge_smmr.history.database import connected, milliseconds
from edge_smmr.history.definitions import of_view, outline
from edge_smmr.history.minutes import Minute
from edge_smmr.history.periods import DAY, HOUR, MINUTE
from edge_smmr.history.store import Store
from edge_smmr.runtime import Model

_BACKLOG = 3 * 1440  # a live camera's minutes that wait while the disk is full
_FOR_EVER = 2**62


@dataclass(frozen=True)
class _Hour:
    """So far. It is written again with each minute, so that a power cut loses little."""

    start: int
    end: int
    heat: Array
    samples: int


@dataclass(frozen=True)
class _Entry:
    minute: Minute
    start: int
    end: int
    shift: float
    hour: _Hour | None
    model: Model  # at its end
    is_last: bool


def keep_history(camera: Camera) -> None:
    if camera.settings.history.path:
        camera.add(Recorder(camera))


class Recorder:
    def __init__(self, camera: Camera) -> None:
        settings, counter = camera.settings, camera.counter
        assert settings.history.path
        self._path, self._days, self._layout = (
            settings.history.path,
            settings.history.days,
            counter.layout,
        )
        self._occupancies = {name: asdict(each) for name, each in settings.occupancy.items()}
        self._counter, name = counter, self._layout.name
        self._lock = lock_beside(self._path, f"{zlib.crc32(ascii(name).encode()):08x}.lock")
        self._footage: str | None = None  # of a recording whose times are made up
        self._length = 0  # of that, as far as it was counted before
        try:
            with connected(self._path, create=True) as database:
                store = Store(database, name)
                if camera.source.recording:
                    self._place(store, camera)
                self._latest = store.latest()
                self._began = _FOR_EVER if self._layout.is_live else milliseconds(camera.start)
                carry_on(store, camera, self._began)
        except BaseException:
            self._lock.release()
            raise
        if self._began < self._latest:
            log.info(
                "Counts for %s in %s are replaced where this recording covers them.",
                name,
                self._path,
            )
        self._minutes = DatedIntervals(Intervals(MINUTE, Minute), self._layout.is_live, DAY)
        self._writer = BackgroundWriter(
            str(self._path), self._write, _BACKLOG if self._layout.is_live else None
        )
        self._hour: _Hour | None = None
        self._undated = self._retired_at = 0

    def write(self, result: Result, picture: object) -> None:
        self._put(self._minutes.add(result))

    def close(self) -> None:
        self._put(self._minutes.finish(), is_last=True)
        lost = self._writer.close()
        self._lock.release()
        if lost or self._undated:
            why = self._writer.problem if lost else "the clock was never set"
            remedy = "Make room, or choose another disk" if lost else "Give the device the time"
            raise RunError(
                f"{lost + self._undated} minutes of {self._path} were not written: {why}. {remedy}."
            )

    def _place(self, store: Store, camera: Camera) -> None:
        """A recording with no date goes after all else, or where it went before."""
        footage = camera.source.identity()
        where, key = "FROM undated WHERE camera = ? AND footage = ?", (store.camera, footage)
        begun, length = store.database.execute(f"SELECT time, length {where}", key).fetchone() or (
            0,
            0,
        )
        if not camera.is_dated:
            self._footage, self._length = footage, length
            camera.start = (begun or max(milliseconds(camera.start), store.latest() + 1000)) / 1000
        elif begun:  # it has been given its true date
            store.clear(store.versions(), begun, begun + length)
            store.cut("heat", store.versions(), begun, begun + length)
            store.database.execute(f"DELETE {where}", key)

    def _put(self, minutes: Dated[Minute], is_last: bool = False) -> None:
        for minute, shift in minutes:
            if shift is None:
                self._undated += 1
            elif minute.first is not None:
                start = milliseconds(minute.first + shift)
                end = max(milliseconds(minute.last + shift), start + 1)
                hour = self._add_heat(minute, start, end)
                model = self._counter.model
                self._writer.put(_Entry(minute, start, end, shift, hour, model, is_last))

    def _add_heat(self, minute: Minute, start: int, end: int) -> _Hour | None:
        if minute.heat is None:
            return None
        hour = self._hour
        begun = milliseconds(local_interval(start / 1000, HOUR)[0])
        if hour and hour.start >= begun and 0 <= start - hour.end < 1000 * MINUTE:
            self._hour = _Hour(
                hour.start, end, hour.heat + minute.heat, hour.samples + minute.heat_samples
            )
        else:
            self._hour = _Hour(start, end, minute.heat, minute.heat_samples)
        return self._hour

    def _write(self, entries: list[_Entry]) -> None:
        try:
            with connected(self._path, create=True) as database:
                store, end = Store(database, self._layout.name), entries[-1].end
                for entry in entries:
                    self._write_minute(store, entry)
                if self._footage:
                    length = max(self._length, end - self._began)
                    store.insert("undated", [(store.camera, self._footage, self._began, length)])
                # A mistyped or made-up date must not delete anything.
                end = min(end, milliseconds(time.time()))
                if self._days and not self._footage and abs(end - self._retired_at) > 1000 * HOUR:
                    store.retire(end - milliseconds(self._days * DAY))
                    self._retired_at = end
        except (InputError, RunError) as error:  # someone may yet put the file right
            raise OSError(None, str(error).rstrip(".")) from error

    def _write_minute(self, store: Store, entry: _Entry) -> None:
        minute, start, end = entry.minute, entry.start, entry.end
        rows = self._rows(minute, entry.model)
        ids = {key: store.shape(*key, definition) for key, (definition, *_) in rows.items()}
        # Shapes that this run does not have, under any name, keep their past.
        if start < self._latest:
            own = store.twins(ids.values())
            lines = [name for kind, name in own if kind == "line"]
            store.clear(store.versions(own), start, end, lines)
        # A recount that stops early cuts visits short, which the earlier count has whole.
        whole = {key for key, shape in ids.items() if entry.is_last and store.goes_on(shape, end)}
        self._latest = max(self._latest, end)
        store.insert(
            "minutes",
            [
                (ids[key], start, end - start, min(milliseconds(observed), end - start), *values)
                for key, (_, observed, *values) in rows.items()
            ],
        )
        events = []
        for clock, event in minute.events:
            shape, kind, detail, label, track, value = _described(event)
            moment, tenths = milliseconds(clock + entry.shift), value and round(10 * value)
            if not (kind == "visit" and moment >= end and shape in whole):
                series = store.series(ids[shape], kind, detail, label)
                events.append((series, moment, track, tenths))
        store.insert("events", events)
        if hour := entry.hour:
            store.cut("heat", store.versions([("view", "")]), hour.start, hour.end)
            cells = zlib.compress((hour.heat / hour.samples).astype("<f2").tobytes())
            length = hour.end - hour.start
            store.insert(
                "heat", [(ids["view", ""], hour.start, length, 1000 * hour.samples, cells)]
            )

    def _rows(self, minute: Minute, model: Model) -> dict[tuple[str, str], tuple[Any, ...]]:
        """By kind and name: the shape's definition, the seconds observed, and the other columns."""
        layout, shapes, blank = self._layout, minute.shapes, (None,) * 4
        counts: list[tuple[int | None, ...]] = [
            (round(100 * total / minute.frames), round(100 * peak), None, None)
            for total, peak in zip(minute.sums, minute.peaks, strict=True)
        ] or [blank] * (1 + len(layout.zones))
        view = of_view(model, shapes)
        rows: dict[tuple[str, str], tuple[Any, ...]] = {
            ("view", ""): (view, minute.observed, *counts[0])
        }
        if layout.is_followed and layout.zones:
            rows["following", ""] = (None, minute.followed, *blank)
        for (name, points), values in zip(shapes.zones.items(), counts[1:], strict=False):
            rows["zone", name] = (outline(points, shapes), minute.observed, *values)
        for name, points in shapes.lines.items():
            observed = minute.line_observed.get(name, 0)
            rows["line", name] = (outline(points, shapes), observed, *blank)
        for name, level in minute.levels.items():
            known = level.counts if level.observed else []
            mean, peak = (
                (round(100 * sum(known) / len(known)), 100 * max(known)) if known else (None, None)
            )
            state = level.last.level, level.last.drift
            rows["occupancy", name] = (self._occupancies[name], level.observed, mean, peak, *state)
        return rows


def _described(event: Event) -> tuple[tuple[str, str], str, str, str, int, float | None]:
    """Its shape, type, detail, class, track and value."""
    if isinstance(event, Crossing):
        return (
            ("line", event.line),
            "crossing",
            event.direction,
            event.label,
            event.track,
            event.speed,
        )
    if isinstance(event, Movement):
        return ("line", event.origin), "movement", event.destination, event.label, event.track, None
    if isinstance(event, Visit):
        return ("zone", event.zone), "visit", "", event.label, event.track, event.seconds
    return ("occupancy", event.occupancy), "reset", "", "", 0, event.drift
