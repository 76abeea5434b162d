"""Speeds, dwell, and the street task, against labelled tracks."""

import csv
import json
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path

import cv2
import numpy as np

from benchmarks.common import MIN_SIZE, Bench, cli, table
from edge_smmr.arrays import Array
from edge_smmr.evaluation.demo import Demo
from edge_smmr.evaluation.street_demo import study_junction
from edge_smmr.sources.video import Video
from edge_smmr.tasks import TASKS

_ZONES = {"lamp": (330, 150, 560, 330), "left": (0, 150, 330, 576), "right": (560, 150, 768, 576)}
_AROUND = 1.0  # seconds to either side of a crossing, over which its true speed is taken


def run(bench: Bench) -> None:
    taught = bench.taught("pets", "street", bench.video("pets", "train"))
    models = [*bench.models("pets"), taught]
    header = ["Model", "With a speed", "A line's median, worst", "A crossing, median", "Zone time"]
    table("pets: speeds and dwell", header, (speeds_and_dwell(bench, model) for model in models))
    header = ["People's MAE", "Line error", "Vehicles in view"]
    table("pets, taught as street", header, [people(bench, taught)])
    table("Taught on themselves", ["Footage", "Line", "Counted", "True"], vehicles(bench))
    table("avenue, from labels", ["Boxes", "F1", "Recall of bike"], bikes(bench))
    header = ["Seed", "Turning counts off", "Of", "85th percentile", "True"]
    table("The synthetic crossroads", header, synthetic(bench))


def _rows(path: Path) -> list[dict[str, str]]:
    return list(csv.DictReader(path.read_text().splitlines()))


def _count(model: Path, video: Path, *flags: object) -> list[dict]:
    output = cli("camera", "--model", model, "--source", video, "--json", *flags).output
    return list(map(json.loads, output.splitlines()))


def _flags(flag: str, shapes: dict[str, Sequence[object]]) -> list[str]:
    return [f"{flag}={name}={','.join(map(str, points))}" for name, points in shapes.items()]


def _pets_lines(bench: Bench, split: str) -> dict[str, Sequence[object]]:
    rows = _rows(bench.data / f"pets/{split}-lines.csv")
    return {row["name"]: [row[key] for key in ("x1", "y1", "x2", "y2")] for row in rows}


def speeds_and_dwell(bench: Bench, model: Path, split: str = "test") -> list[object]:
    """The truth is worked out apart from the product: OpenCV's homography on the labels' feet."""
    video, lines = bench.video("pets", split), _pets_lines(bench, split)
    ground = np.loadtxt(bench.data / "pets/ground.csv", np.float32, delimiter=",", skiprows=1)
    flags = [*_flags("--line", lines), *_flags("--zone", _ZONES)]
    results = _count(model, video, *flags, "--ground", ",".join(map(str, ground.ravel())))
    events = [(r["frame"], e) for r in results for e in r["events"] if e["label"] == "person"]
    fps, boxes = Video(video).fps, defaultdict(list)
    for row in _rows(video.with_name("boxes.csv")):
        boxes[row["track"]].append([float(row[k]) for k in ("frame", "x", "y", "width", "height")])
    tracks = [np.array(rows) for rows in boxes.values()]
    truth = [crossing for track in tracks for crossing in _true_speeds(track, lines, ground, fps)]

    crossings = [(frame, event) for frame, event in events if event["type"] == "crossing"]
    timed = [(frame, event) for frame, event in crossings if "speed" in event]
    errors = []
    for frame, event in timed:
        seen = results[frame].get("people") or results[frame]["objects"]
        (own,) = (found for found in seen if found["track"] == event["track"])
        y = own["point"][1] if "point" in own else own["box"][1] + own["box"][3] / 2
        rivals = [
            (abs(frame - when) / fps + abs(y - row) / 40, speed)
            for line, way, when, row, speed in truth
            if (line, way) == (event["line"], event["direction"])
        ]
        errors.append(abs(event["speed"] / min(rivals)[1] - 1))
    medians = [
        np.median([event["speed"] for _, event in timed if event["line"] == name])
        / np.median([crossing[-1] for crossing in truth if crossing[0] == name])
        for name in lines
    ]
    middles = np.vstack([track[:, 1:3] + track[:, 3:] / 2 for track in tracks])
    dwell = [
        sum(event["seconds"] for _, event in events if event.get("zone") == name)
        / (((middles >= zone[:2]) & (middles < zone[2:])).all(axis=1).sum() / fps)
        for name, zone in _ZONES.items()
    ]
    return [
        model.stem,
        f"{len(timed) / len(crossings):.0%}",
        f"{max(np.subtract(medians, 1), key=abs):+.1%}",
        f"{np.median(errors):.1%}",
        ", ".join(f"{share - 1:+.0%}" for share in dwell),
    ]


def _true_speeds(track: Array, lines: dict, ground: Array, fps: float) -> Iterator[tuple]:
    """The lines are upright. Gives the line, direction, frame, row and km/h of each crossing."""
    frames, x, y, width, height = track.T
    to_metres = cv2.getPerspectiveTransform(ground[:, :2].copy(), ground[:, 2:].copy())
    feet = cv2.perspectiveTransform(np.column_stack([x + width / 2, y + height])[None], to_metres)[
        0
    ]
    for name, ends in lines.items():
        is_right = x + width / 2 > float(ends[0])
        for at in np.flatnonzero(is_right[1:] != is_right[:-1]) + 1:
            first, last = np.flatnonzero(np.abs(frames - frames[at]) <= _AROUND * fps)[[0, -1]]
            speed = np.hypot(*(feet[last] - feet[first])) / (frames[last] - frames[first]) * fps
            way = "in" if is_right[at] else "out"
            yield name, way, frames[at], y[at] + height[at] / 2, 3.6 * speed


def people(bench: Bench, model: Path) -> list[object]:
    video = bench.video("pets")
    results = _count(model, video, *_flags("--line", _pets_lines(bench, "test")))
    truth = Counter(int(row["frame"]) for row in _rows(video.with_name("boxes.csv")))
    seen = [result for result in results if result["status"] == "ok"]
    errors = [abs(r["classes"].get("person", 0) - truth[r["frame"]]) for r in seen]
    wanted = [
        (seen[-1]["lines"][row["name"]][way].get("person", 0), int(row[way]))
        for row in _rows(bench.data / "pets/test-lines.csv")
        for way in ("in", "out")
    ]
    off = sum(abs(a - b) for a, b in wanted) / sum(b for _, b in wanted)
    others = np.mean([r["count"] - r["classes"].get("person", 0) for r in seen])
    return [float(np.mean(errors)), f"{off:.1%}", float(others)]


def vehicles(bench: Bench) -> Iterator[list[object]]:
    """junction's two-wheelers and people are not labelled, so they are not in its truth."""
    for scene, lines, truth in (
        ("junction", {"y240": (0, 240, 960, 240)}, "in 6, out 7"),
        (
            "highway",
            {f"y{y}": (0, y, 320, y) for y in (60, 150)},
            "a box truck, and a van with ladders",
        ),
    ):
        video = bench.data / scene / "video.mp4"
        results = _count(bench.taught(scene, "street", video), video, *_flags("--line", lines))
        for name, line in results[-1]["lines"].items():
            yield [scene, name, f"in {line['in']}, out {line['out']}", truth]


def bikes(bench: Bench) -> Iterator[list[object]]:
    model = bench.out / "avenue-street.onnx"
    if not model.exists():
        cli(
            "train",
            "--task",
            "street",
            bench.data / "avenue/train",
            "-o",
            model.with_suffix(".pkl"),
        )
        cli("export", model.with_suffix(".pkl"))
    for name, least in (("All", 0), (f"From {MIN_SIZE} px", MIN_SIZE)):
        run = cli("eval", model, bench.data / "avenue/test", "--json", "--min-size", least)
        scores = json.loads(run.output)
        yield [name, scores["f1"], scores["recall_by_class"]["bike"]]


def synthetic(bench: Bench) -> Iterator[list[object]]:
    demo = Demo(TASKS["street"], bench.out / "crossroads")
    if not (demo.folder / "model.onnx").exists():
        demo.make_model()
    for seed in range(3, 3 + bench.seeds):  # counting was tuned on 2, and on 20 to 30
        *turns, (_, truth, measured) = study_junction(demo.folder, seed)
        off = sum(abs(true - counted) for _, true, counted in turns)
        yield [seed, off, sum(true for _, true, _ in turns), measured, truth]
