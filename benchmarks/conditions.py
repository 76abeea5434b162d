"""Counts and `status` in light and weather that the training footage never showed."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cache
from pathlib import Path

import numpy as np

from benchmarks.altered import BLIND, HARSH, ORDINARY, alter, foregrounds
from benchmarks.common import MIN_SIZE, Bench, hour_of, table
from edge_smmr.arrays import Array, Image
from edge_smmr.data.dataset import Sample
from edge_smmr.data.folder import read_folder
from edge_smmr.images import size_of
from edge_smmr.runtime import Model, load
from edge_smmr.sources.video import Video
from edge_smmr.training.scores import Matching, detection_scores, match_boxes

SCENES = ("mall", "pets", "freeway")
FRAMES = 130  # of each test split, evenly spaced


@dataclass
class Tally:
    """One model under one condition. Errors are over the frames that it calls `ok`."""

    statuses: Counter[str] = field(default_factory=Counter)
    errors: list[float] = field(default_factory=list)
    matchings: list[Matching] = field(default_factory=list)

    def add(self, model: Model, image: Image, sample: Sample, scale: Array | float = 1) -> None:
        """`scale` takes the image's pixels to the labels'."""
        prediction = model.predict(image)
        self.statuses[prediction.status] += 1
        if prediction.count is not None:
            self.errors.append(abs(prediction.count - sample.count))
        elif prediction.vehicles is not None:
            boxes = np.reshape([vehicle.box for vehicle in prediction.vehicles], (-1, 4)) * scale
            self.errors.append(abs(len(boxes) - sample.count))
            self.matchings.append(match_boxes(boxes, sample.boxes, sample.ignored, MIN_SIZE))

    @property
    def score(self) -> float:
        """F1 for boxes, and the mean absolute error for counts."""
        if self.matchings:
            return detection_scores(self.matchings)["f1"]
        return float(np.mean(self.errors)) if self.errors else np.nan


def run(bench: Bench) -> None:
    results = [under_conditions(bench, scene, bench.models(scene)) for scene in SCENES]
    for title, names in (("Ordinary", ORDINARY), ("Harsh", HARSH), ("Blinding", BLIND)):
        rows = ([name, *(summary(result[name]) for result in results)] for name in names)
        table(f"{title} conditions", ["Condition", "mall MAE", "pets MAE", "freeway F1"], rows)
    table("avenue, trained on 09:00 to 16:59", ["Nights of", "F1", "Count MAE"], _nights(bench))
    table("Other views", ["Model", "Frames", "Statuses"], _other_views(bench))


@cache
def _test_frames(folder: Path) -> list[tuple[Sample, Image, Array]]:
    dataset = read_folder(folder)
    dataset = replace(dataset, samples=dataset.samples[:: max(1, len(dataset.samples) // FRAMES)])
    samples, images = zip(*dataset.images(), strict=True)
    return list(zip(samples, images, foregrounds(images), strict=True))


def under_conditions(
    bench: Bench, scene: str, paths: Sequence[Path], names: Sequence[str] = ()
) -> dict[str, list[Tally]]:
    """Each model's tally under each condition."""
    models = [load(path) for path in paths]
    tallies = {name: [Tally() for _ in models] for name in names or ORDINARY | HARSH | BLIND}
    for index, (sample, image, foreground) in enumerate(_test_frames(bench.data / scene / "test")):
        for name, row in tallies.items():
            altered = alter(name, image, foreground, index, models[0].info.input_size)
            for model, tally in zip(models, row, strict=True):
                tally.add(
                    model, altered, sample, np.tile(np.divide(size_of(image), size_of(altered)), 2)
                )
    return tallies


def summary(tallies: list[Tally]) -> str:
    """The mean score of the seeds that counted anything, and the share of each other status."""
    scores = [tally.score for tally in tallies if tally.errors]
    statuses = sum((tally.statuses for tally in tallies), Counter())
    shares = [f"{n / statuses.total():.0%} {s}" for s, n in statuses.most_common() if s != "ok"]
    return ", ".join([f"{np.mean(scores):.3f}", *shares] if scores else shares)


def _nights(bench: Bench) -> Iterator[list[object]]:
    return nights_of(bench, bench.models("avenue-by-day"), "test", "train")  # none is trained on


def nights_of(bench: Bench, paths: list[Path], *splits: str) -> Iterator[list[object]]:
    models = list(map(load, paths))
    for split in splits:
        tallies, dataset = [Tally() for _ in models], read_folder(bench.data / "avenue" / split)
        nights = [sample for sample in dataset.samples if not 5 <= hour_of(sample) < 22]
        for sample, image in replace(dataset, samples=nights).images():
            for model, tally in zip(models, tallies, strict=True):
                tally.add(model, image, sample)
        yield [split, summary(tallies), float(np.mean([np.mean(t.errors) for t in tallies]))]


def _other_views(bench: Bench) -> Iterator[list[object]]:
    frames = {s: [x for _, x, _ in _test_frames(bench.data / s / "test")[::4]] for s in SCENES}
    moved = [image for _, image in Video(bench.data / "freeway/camera-moved.mp4").images()]
    cases = [(s, "other scenes", [x for o in SCENES if o != s for x in frames[o]]) for s in SCENES]
    for scene, name, images in [*cases, ("freeway", "camera-moved.mp4", moved)]:
        models = [load(path, stretch=True) for path in bench.models(scene)]
        statuses = Counter(model.predict(image).status for model in models for image in images)
        yield [scene, name, summary([Tally(statuses)])]
