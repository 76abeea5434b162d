"""Test scores and training costs of every recipe, and line totals."""

import csv
import json
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from benchmarks.common import TASK_OF, Bench, cli, table
from edge_smmr.data import synthetic

_SHOWN = {
    "mae": "MAE",
    "median_error": "median",
    "error": "error",
    "f1": "F1",
    "class_accuracy": "classes",
}


def run(bench: Bench) -> None:
    header = [
        "Data",
        "Recipe",
        "Test, mean of seeds (each)",
        "Frames flagged",
        "Training, s",
        "MB",
        "File, KB",
    ]
    table("Accuracy", header, _recipes(bench))
    table(
        "Line totals", ["Footage", "Summed absolute error", "Summed truth", "Share"], _lines(bench)
    )


def _recipes(bench: Bench) -> Iterator[list[object]]:
    for recipe, seeds in (("default", bench.seeds), ("paper", 1)):
        for scene in TASK_OF:
            if recipe == "paper" and scene in ("freeway", "avenue"):
                continue
            models = [bench.model(scene, recipe, seed) for seed in range(seeds)]
            scores = [bench.scores(model, scene) for model in models]
            values = {
                name: [s[key] for s in scores] for key, name in _SHOWN.items() if key in scores[0]
            }
            shown = (
                f"{name} {np.mean(v):.3f} ({', '.join(f'{x:.3f}' for x in v)})"
                for name, v in values.items()
            )
            costs = np.max(
                [json.loads(model.with_suffix(".json").read_text()) for model in models], axis=0
            )
            flagged = max(s.get("unknown_frames", 0) for s in scores)
            yield [
                scene,
                recipe,
                "; ".join(shown),
                flagged,
                *map(round, costs),
                models[0].stat().st_size // 1000,
            ]


def _totals(
    task: str, model: Path, video: Path, lines: dict[str, str]
) -> Counter[tuple[str, str, str]]:
    flags = [part for name, ends in lines.items() for part in ("--line", f"{name}={ends}")]
    output = cli(
        "camera", "--task", task, "--model", model, "--source", video, "--json", *flags
    ).output
    last = json.loads(output.splitlines()[-1])["lines"]
    return Counter(
        {
            (n, way, label): c
            for n in lines
            for way in ("in", "out")
            for label, c in last[n][way].items()
        }
    )


def _lines(bench: Bench) -> Iterator[list[object]]:
    def row(name: str, counted: list[Counter], truth: Counter) -> list[object]:
        errors = [((found - truth) + (truth - found)).total() for found in counted]
        return [
            name,
            ", ".join(map(str, errors)),
            truth.total(),
            f"{np.mean(errors) / truth.total():.1%}",
        ]

    rows = list(csv.DictReader((bench.data / "pets/test-lines.csv").read_text().splitlines()))
    lines = {r["name"]: ",".join(r[key] for key in ("x1", "y1", "x2", "y2")) for r in rows}
    truth = Counter(
        {(r["name"], way, "person"): int(r[way]) for r in rows for way in ("in", "out")}
    )
    models = bench.models("pets")
    yield row(
        "pets", [_totals("crowd", model, bench.video("pets"), lines) for model in models], truth
    )

    folder = bench.out / "traffic"
    cast = synthetic.write_split(folder / "test", "vehicle", 3000, seed=21)
    if not (folder / "model.onnx").exists():
        synthetic.write_split(folder / "train", "vehicle", 100, seed=20, every=8)
        cli("train", "--task", "vehicle", folder / "train", "-o", folder / "model.pkl")
        cli("export", folder / "model.pkl")
    heights, truth = (150, 330), Counter()
    for actor in (actor for actors in cast[1:] for actor in actors):
        for y in heights:
            truth[str(y), "in" if actor.dy > 0 else "out", actor.label] += (actor.y > y) != (
                actor.y - actor.dy > y
            )
    counted = _totals(
        "vehicle",
        folder / "model.onnx",
        folder / "test/video.mp4",
        {str(y): f"0,{y},640,{y}" for y in heights},
    )
    yield row("synthetic traffic, by class", [counted], truth)
