"""Teaching, with a stand-in teacher that finds the synthetic scene's people by their outline."""

import json
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
import pytest
from helpers import frames_of, shifted, write_images

from edge_smmr.cli import teach as teach_command
from edge_smmr.data import synthetic
from edge_smmr.data.csv_writer import write_labels
from edge_smmr.data.folder import read_folder
from edge_smmr.errors import InputError
from edge_smmr.evaluation.evaluate import evaluate
from edge_smmr.export.writer import to_onnx_bytes
from edge_smmr.runtime import Model, load
from edge_smmr.sources.source import Source
from edge_smmr.tasks import TASKS
from edge_smmr.teaching import detr, sampling
from edge_smmr.teaching.lesson import Lesson
from edge_smmr.teaching.tiles import Detector
from edge_smmr.training.settings import Settings
from edge_smmr.training.train import train

MARK = (255, 0, 255)


class MarkFinder:
    """Sees magenta blobs of at least `smallest` pixels a side."""

    classes = ("cat", "person")

    def __init__(self, smallest=2, fail_after=None):
        self.calls, self.smallest, self.fail_after = 0, smallest, fail_after

    def __call__(self, image):
        self.calls += 1
        if self.calls == self.fail_after:
            raise KeyboardInterrupt
        boxes = cv2.connectedComponentsWithStats(cv2.inRange(image, (200, 0, 200), (255, 70, 255)))[
            2
        ][1:, :4]
        boxes = boxes[boxes[:, 2:].min(axis=1) >= self.smallest]
        return boxes.astype(float), np.tile([0.01, 0.98], (len(boxes), 1))


def footage(name, frames=16, seed=1):
    images = []
    for image, actors in list(synthetic.render("crowd", frames * 5, seed))[::5]:
        for actor in actors:
            cv2.circle(image, (round(actor.x), round(actor.y)), 4, MARK, -1)
        images.append(image)
    return write_images(Path(name), images)


def lesson(teacher, task="crowd"):
    return Lesson(Path("model-data"), TASKS[task], "stand-in", lambda: teacher)


def test_the_command_teaches_trains_exports_and_reports_agreement(monkeypatch, capsys):
    monkeypatch.setattr(detr, "Detr", lambda _: MarkFinder())
    teach_command.command("crowd", [str(footage("day"))], teacher=".", effort=0.01)
    said = capsys.readouterr().out
    assert "Agreement with the teacher" in said
    assert "error" not in said
    assert load("model.onnx").info.labels == "model"
    assert json.loads(Path("model-data/teach.json").read_text())["labels"] == "model-labelled"
    samples, cast = (
        read_folder(Path("model-data")).samples,
        list(synthetic.render("crowd", 80, 1))[::5],
    )
    assert {sample.origin for sample in samples} == {"model"}
    assert (
        np.abs([s.count - len(actors) for s, (_, actors) in zip(samples, cast, strict=True)]).mean()
        < 0.3
    )
    Path("trained.pkl").touch()
    with pytest.raises(InputError, match="replaced rather than extended"):
        teach_command.command("crowd", ["day"], output=Path("trained.pkl"))


def test_training_a_taught_folder_keeps_its_region(plaza):
    left = np.tile(np.arange(640) < 320, (480, 1))
    lesson(MarkFinder()).add([Source(footage("day", 30))], None, left)
    folder, quick = Path("model-data"), Settings(effort=0.002)
    region = train(TASKS["crowd"], [folder], quick).info.region
    assert {row.rstrip("0") for row in region} == {"1" * (len(region[0]) // 2)}
    with pytest.raises(InputError, match="reaches past"):
        train(TASKS["crowd"], [folder], replace(quick, roi=np.ones_like(left)))
    with pytest.raises(InputError, match="add --roi"):
        train(TASKS["crowd"], [folder, plaza], quick)


def test_it_resumes_and_then_extends_without_touching_corrections():
    day, whole = [Source(footage("day"))], MarkFinder()
    Lesson(Path("other"), TASKS["crowd"], "stand-in", lambda: whole).add(day, None, None)
    with pytest.raises(KeyboardInterrupt):
        lesson(MarkFinder(fail_after=whole.calls - 2)).add(day, None, None)
    lesson(resumed := MarkFinder()).add(day, None, None)
    assert resumed.calls == 3
    assert Path("model-data/points.csv").read_text() == Path("other/points.csv").read_text()

    samples = read_folder(Path("model-data")).samples
    samples[0] = replace(samples[0], points=None, count=99, origin="checked")
    write_labels(Path("model-data/points.csv"), "points", samples)
    lesson(MarkFinder()).add([*day, Source(footage("evening", seed=2))], None, None)
    extended = read_folder(Path("model-data")).samples
    assert (len(extended), extended[0].count, extended[0].origin) == (32, 99, "checked")
    with pytest.raises(InputError, match="holds crowd labels"):
        lesson(MarkFinder(), "vehicle")


def test_tiles_are_used_when_they_show_more():
    lesson(MarkFinder(smallest=15)).add([Source(footage("day"))], None, None)
    assert json.loads(Path("model-data/teach.json").read_text())["sources"][0]["tiles"] > 1


@pytest.mark.parametrize("grid", [1, 2, 3])
def test_tiles_find_each_object_once(grid):
    image = np.zeros((480, 640, 3), np.uint8)
    boxes = [[x, y, 14, 14] for x in range(3, 620, 45) for y in (5, 100, 420)] + [
        [100, 150, 420, 200]
    ]
    for x, y, width, height in boxes:
        image[y : y + height, x : x + width] = MARK
    found = Detector(MarkFinder(), ["person"])(image, grid)[:, :4]
    assert len(found) == len(boxes)
    assert np.abs(found[:, None] - boxes).max(axis=2).min(axis=0).max() < 2


@pytest.mark.parametrize(
    ("frames", "message"),
    [
        (lambda: frames_of("crowd", 12), "almost no person"),
        (lambda: [shifted(f, 9 * n, 5 * n) for n, f in enumerate(frames_of("crowd", 12))], "moves"),
        (lambda: [f * 0 for f in frames_of("crowd", 12)], "black or blank"),
    ],
)
def test_unusable_footage_is_refused_and_leaves_nothing(frames, message):
    with pytest.raises(InputError, match=message):
        lesson(MarkFinder()).add([Source(write_images(Path("frames"), frames()))], None, None)
    assert not Path("model-data").exists()


def test_a_live_source_is_sampled_for_the_stated_time(stream):
    frames = sampling.gather(Source(stream[1]), Path("work"), duration=3)
    assert 8 <= len({path.read_bytes() for path in frames}) <= 15


def test_checked_frames_correct_the_teachers_bias(plaza):
    synthetic.write_split(Path("data"), "crowd", 120, seed=1, every=5)
    rng, samples = np.random.default_rng(0), read_folder(Path("data")).samples
    taught = [
        replace(s, origin="checked")
        if n % 12 == 0
        else replace(s.keeping(rng.random(s.count) < 0.7), origin="model")
        for n, s in enumerate(samples)
    ]
    write_labels(Path("data/boxes.csv"), "boxes", taught)
    trained = train(TASKS["crowd"], [Path("data")], Settings(effort=0.05))
    assert (trained.info.labels, trained.info.validation["against"]) == ("mixed", "labels")
    mean = np.mean([sample.count for sample in read_folder(plaza).samples])
    assert abs(evaluate(Model(to_onnx_bytes(trained)), plaza).scores["bias"]) < 0.15 * mean
