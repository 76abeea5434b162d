"""A year of history: its size, and what its reports cost."""

import json
import zlib
from datetime import datetime, timedelta
from itertools import product, repeat
from pathlib import Path

import numpy as np

from benchmarks.common import Bench, cli, table
from edge_smmr.history.database import HEAT_GRID, connected
from edge_smmr.history.store import Store

FIRST_DAY, CROSSINGS_A_DAY = datetime(2026, 1, 5), 20_000
_ARMS = {"north": (0.3, 0.2, 0.7, 0.2), "east": (0.8, 0.3, 0.8, 0.7)}
_ARMS |= {"south": (0.7, 0.8, 0.3, 0.8), "west": (0.2, 0.7, 0.2, 0.3)}
_CLASSES = {
    "car": 0.6,
    "person": 0.15,
    "bicycle": 0.1,
    "truck": 0.06,
    "motorcycle": 0.05,
    "bus": 0.04,
}
_KMH = {"car": 38, "person": 5, "bicycle": 17, "truck": 33, "motorcycle": 42, "bus": 30}
_DAY = 86_400_000


def run(bench: Bench) -> None:
    rows = []
    for days, reports in ((365, ("week", "year")), (3 * 365, ("week", "all"))):
        path = bench.out / f"history-{days}.db"
        if not path.exists():
            write_history(path, days)
        for name in reports:
            week = ["--from", "2026-06-01", "--to", "2026-06-08"] * (name == "week")
            page = cli("report", path, "-o", bench.out / f"history-{name}.html", *week)
            lines = json.loads(cli("report", path, "--json", *week).output)["cameras"]["gate"][
                "lines"
            ]
            total = sum(sum(line[way].values()) for line in lines.values() for way in ("in", "out"))
            rows.append(
                [
                    days,
                    path.stat().st_size // 10**6,
                    name,
                    f"{total:,}",
                    page.seconds,
                    round(page.megabytes),
                ]
            )
    table("History", ["Days", "File, MB", "Report", "Crossings", "Seconds", "Memory, MB"], rows)


def write_history(path: Path, days: int) -> None:
    """Four lines with speeds and movements, a zone with visits, and an occupancy. A day at a time,
    so that the file's pages fill as a camera's would. An afternoon is missing now and then."""
    rng = np.random.default_rng(0)
    for day in range(days):
        start = round(1000 * (FIRST_DAY + timedelta(days=day)).timestamp())
        minutes = np.arange(1440)
        minutes = minutes[(minutes < 780) | (minutes > 960)] if day % 9 == 5 else minutes
        busy = 0.1 + sum(
            np.exp(-(((minutes / 60 - hour) / 2.2) ** 2)) for hour in (8.3, 12.5, 17.3)
        )
        with connected(path, create=True) as database:
            _write_day(Store(database, "gate"), start + 60_000 * minutes, busy, rng)


def _write_day(
    store: Store, minutes: np.ndarray, busy: np.ndarray, rng: np.random.Generator
) -> None:
    def add(shape: int, key: tuple[str, str, str], number: float, usual: float | None) -> None:
        times = rng.choice(minutes, round(number), p=busy / busy.sum()) + rng.integers(
            60_000, size=round(number)
        )
        values = (
            (10 * usual * rng.lognormal(0, 0.2, len(times))).astype(int).tolist()
            if usual
            else repeat(None)
        )
        tracks = rng.integers(10**6, size=len(times)).tolist()
        rows = zip(repeat(store.series(shape, *key)), np.sort(times).tolist(), tracks, values)
        store.insert("events", list(rows))

    def add_minutes(shape: int, level: float) -> None:
        means = (100 * level * busy).astype(int).tolist()
        values = [(mean, 2 * mean) if level else (None, None) for mean in means]
        rows = zip(minutes.tolist(), values, strict=True)
        store.insert("minutes", [(shape, t, 60_000, 60_000, *v, None, None) for t, v in rows])

    model = {"task": "street", "model": "model.onnx", "validation": {}, "aspect": 1.78}
    view, zone = (
        store.shape("view", "", model),
        store.shape("zone", "stop", [[0, 0], [0.2, 0], [0.2, 0.2]]),
    )
    others = {store.shape("following", "", None): 0, store.shape("occupancy", "yard", {}): 30}
    for shape, level in ({view: 6, zone: 2} | others).items():
        add_minutes(shape, level)
    add(zone, ("visit", "", "person"), CROSSINGS_A_DAY / 10, 90)
    for arm, ends in _ARMS.items():
        add_minutes(line := store.shape("line", arm, [ends[:2], ends[2:]]), 0)
        for (label, share), way in product(_CLASSES.items(), ("in", "out")):
            add(line, ("crossing", way, label), CROSSINGS_A_DAY * share / 8, _KMH[label])
        for (label, share), other in product(_CLASSES.items(), _ARMS.keys() - {arm}):
            add(line, ("movement", other, label), CROSSINGS_A_DAY * share / 24, None)
    heat = zlib.compress((rng.random(HEAT_GRID[::-1]) ** 8).astype("<f2").tobytes())
    store.insert("heat", [(view, t, _DAY // 24, _DAY // 24, heat) for t in minutes[::60].tolist()])
