"""A whole street study on a drawn crossroads, beside its truth."""

import json
import threading
from collections import Counter
from collections.abc import Iterator
from datetime import datetime
from itertools import permutations
from pathlib import Path

import numpy as np

from edge_smmr.camera.service import Service
from edge_smmr.camera.settings import read_settings
from edge_smmr.counting.shapes import Shapes
from edge_smmr.data import junction
from edge_smmr.data.synthetic import FPS, SIZE
from edge_smmr.files import write_atomic
from edge_smmr.history.page import render
from edge_smmr.history.periods import QUARTER
from edge_smmr.history.recorder import keep_history
from edge_smmr.history.study import CameraStudy, read_study
from edge_smmr.history.summary import camera_figures

_MINUTES = 5
_START = datetime(2027, 1, 4, 8)


def study_junction(
    folder: Path, seed: int = 2, minutes: float = _MINUTES
) -> Iterator[tuple[str, float, float]]:
    """Count unseen footage with the folder's model.onnx, and write its report.html. Gives each
    figure's name, its truth and what was measured."""
    journeys = junction.write_junction(folder / "test", round(minutes * 60 * FPS), seed)
    settings = {"name": "crossroads", "model": "model.onnx", "source": "test/video.mp4"}
    shapes = {"history": "counts.db", "frame_size": SIZE, "ground": junction.ground()}
    drawn = {f"lines.{name}": ends for name, ends in junction.lines().items()}
    text = "".join(
        f"{key} = {json.dumps(value)}\n" for key, value in (settings | shapes | drawn).items()
    )
    write_atomic(folder / "camera.toml", f"start = {_START.isoformat()}\n{text}")
    (folder / "counts.db").unlink(missing_ok=True)
    camera = read_settings(folder / "camera.toml")
    with Service([camera], Shapes(), threading.Event(), keep_history, is_quiet=True) as service:
        service.run()
    studies = read_study(folder / "counts.db", QUARTER)
    write_atomic(folder / "report.html", render(studies))
    return _beside_truth(studies[0], journeys)


def _beside_truth(
    study: CameraStudy, journeys: list[junction.Journey]
) -> Iterator[tuple[str, float, float]]:
    moves, turns = (
        camera_figures(study)["movements"],
        Counter((j.origin, j.destination) for j in journeys),
    )
    for origin, destination in permutations(junction.ARMS, 2):
        counted = sum(moves.get(origin, {}).get(destination, {}).values())
        yield f"{origin} to {destination}", turns[origin, destination], counted
    speeds = np.concatenate([line.values("crossing") for line in study.named("line").values()])
    truth = np.percentile([journey.speed for journey in journeys], 85)
    yield (
        "85th percentile, km/h",
        float(truth),
        float(np.percentile(speeds, 85)) if len(speeds) else np.nan,
    )
