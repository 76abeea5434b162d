"""Teaching, with a stand-in teacher that finds the synthetic scene's people by a mark."""

import json
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from helpers import STORED, frames_of, shifted, write_images
from teachers import MARK, MarkFinder, detector_file, footage

from edge_smmr.cli import teach as teach_command
from edge_smmr.data import synthetic
from edge_smmr.data.csv_writer import write_labels
from edge_smmr.data.dataset import Dataset, Sample
from edge_smmr.data.folder import read_folder
from edge_smmr.errors import InputError
from edge_smmr.evaluation.evaluate import evaluate
from edge_smmr.export.writer import to_onnx_bytes
from edge_smmr.geometry import box_mask
from edge_smmr.images import thumbnail
from edge_smmr.runtime import Model, load
from edge_smmr.sources.source import Source
from edge_smmr.tasks import TASKS
from edge_smmr.teaching import lesson, sampling
from edge_smmr.teaching.lesson import Lesson
from edge_smmr.teaching.plan import choose_views
from edge_smmr.teaching.pseudo_labels import decide
from edge_smmr.teaching.taught_folder import TaughtFolder
from edge_smmr.teaching.views import Detector, Views
from edge_smmr.training.examples.crowds import CrowdExamples
from edge_smmr.training.footage import load_footage
from edge_smmr.training.settings import Settings
from edge_smmr.training.teacher_bias import teacher_bias
from edge_smmr.training.train import train


@pytest.fixture
def add(monkeypatch):
    """Has a stand-in label folders of footage."""

    def add(teacher, *footage, folder="model-data", task="crowd", roi=None, digest="stand-in"):
        monkeypatch.setattr(lesson, "open_teacher", lambda _: (teacher, digest))
        Lesson(TaughtFolder(Path(folder), task), digest, roi).add(list(map(Source, footage)))

    return add


def test_the_command_teaches_trains_exports_and_reports_agreement(capsys):
    teacher = detector_file("marks.onnx")
    teach_command.command([str(footage("day"))], task="crowd", teacher=teacher, effort=0.01)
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
        teach_command.command(["day"], task="crowd", output=Path("trained.pkl"))


def test_training_a_taught_folder_keeps_its_region(plaza, add):
    left = np.tile(np.arange(640) < 320, (480, 1))
    add(MarkFinder(), footage("day", 30), roi=left)
    folder, quick = Path("model-data"), Settings(effort=0.002)
    region = train(TASKS["crowd"], [folder], quick).info.region
    assert {row.rstrip("0") for row in region} == {"1" * (len(region[0]) // 2)}
    with pytest.raises(InputError, match="reaches past"):
        train(TASKS["crowd"], [folder], replace(quick, roi=np.ones_like(left)))
    with pytest.raises(InputError, match="add --roi"):
        train(TASKS["crowd"], [folder, plaza], quick)


def test_it_resumes_and_then_extends_without_touching_corrections(add):
    add(whole := MarkFinder(), day := footage("day"), folder="other")
    with pytest.raises(KeyboardInterrupt):
        add(MarkFinder(fail_after=whole.calls - 2), day)
    shutil.copytree("model-data", "copy")
    add(resumed := MarkFinder(), day)
    add(another := MarkFinder(), day, folder="copy", digest="another")
    assert (resumed.calls, another.calls) == (3, whole.calls)
    assert Path("model-data/points.csv").read_text() == Path("other/points.csv").read_text()

    samples = read_folder(Path("model-data")).samples
    samples[0] = replace(samples[0], points=None, count=99, origin="checked")
    write_labels(Path("model-data/points.csv"), "points", samples)
    shutil.copy(STORED / "teach.json", "model-data")
    add(MarkFinder(), footage("evening", seed=2))
    extended = read_folder(Path("model-data")).samples
    assert (len(extended), extended[0].count, extended[0].origin) == (32, 99, "checked")
    with pytest.raises(InputError, match="holds crowd labels"):
        add(MarkFinder(), task="vehicle")


def test_a_bad_teacher_costs_no_gathered_footage(add):
    with pytest.raises(KeyboardInterrupt):
        add(MarkFinder(fail_after=1), day := footage("day"))
    (blind := MarkFinder()).classes = ("cat", "dog")
    with pytest.raises(InputError, match="no class 'person'"):
        add(blind, day)
    assert len(list(Path("model-data").rglob("*.jpg"))) == 16


class Careless(MarkFinder):
    """Never sees the lowest mark, and in every fourth picture takes the sky for a person."""

    def __call__(self, image):
        boxes, _ = super().__call__(image)
        boxes = np.vstack([boxes[:-1], [[600, 5, 30, 30]]] if self.calls % 4 == 0 else [boxes[:-1]])
        return boxes, np.tile([0.01, 0.98], (len(boxes), 1))


def test_what_the_teacher_misses_is_not_background_and_its_flickers_are_not_labels(
    add, monkeypatch
):
    monkeypatch.setattr(lesson, "choose_views", lambda *_: Views())
    frames, (background,) = [], frames_of("crowd", 1)
    for step in range(20):
        frames.append(frame := background.copy())
        frame[150:190, 25 * step : 25 * step + 30] = MARK
        frame[400:440, 600 - 25 * step : 630 - 25 * step] = (255, 255, 255)
        frame[418:422, 613 - 25 * step : 617 - 25 * step] = MARK
    add(Careless(), write_images(Path("door"), frames))
    samples = read_folder(Path("model-data")).samples
    assert [sample.count for sample in samples] == [1] * 20
    for step, sample in enumerate(samples):
        assert box_mask(sample.ignored, (640, 480), 1)[420, 615 - 25 * step]

    footage = load_footage(Dataset("points", samples), (320, 240), None)
    rng = np.random.default_rng(0)
    examples = CrowdExamples(footage, 8, lambda: 12, rng)
    assert np.mean([examples()[2][26, 19:21].all() for _ in range(20)]) < 0.2  # the loss's mask
    samples[12].origin = "checked"
    write_labels(Path("model-data/points.csv"), "points", samples)
    assert read_folder(Path("model-data")).samples[12].ignored is None


class Upright(MarkFinder):
    """Misses what is wider than it is tall."""

    def __call__(self, image):
        boxes, probabilities = super().__call__(image)
        return boxes[is_tall := boxes[:, 3] > boxes[:, 2]], probabilities[is_tall]


def test_tiles_and_turns_are_used_when_they_show_more(add):
    add(MarkFinder(smallest=15), footage("day"))
    frames, boxes = frames_of("crowd", 12), [[30, 40, 50, 20], [400, 300, 20, 50]]
    for frame in frames:
        for x, y, width, height in boxes:
            frame[y : y + height, x : x + width] = MARK
    add(Upright(), write_images(Path("above"), frames))
    entries = json.loads(Path("model-data/teach.json").read_text())["sources"]
    assert [(entry["tiles"] > 1, entry["turns"]) for entry in entries] == [(True, 1), (False, 4)]
    points = read_folder(Path("model-data")).samples[-1].points
    assert np.sort(points, axis=0) == pytest.approx(np.array([[55, 50], [410, 325]]), abs=2)


class Dazzled(MarkFinder):
    """Sees nothing in a noisy picture."""

    def __call__(self, image):
        return super().__call__(image * (image[:40, :40].std() < 2.5))


def test_a_dim_bare_floor_is_a_fixed_view_and_is_smoothed_for_the_teacher(add):
    rng, lit = np.random.default_rng(0), np.linspace(35, 55, 640)[:, None]
    frames = [(lit + rng.normal(0, 6, (480, 640, 1))).repeat(3, 2).astype("u1") for _ in range(12)]
    for step, frame in enumerate(frames):
        frame[200:240, 100 + 40 * step : 130 + 40 * step] = MARK
    add(Dazzled(), write_images(Path("door"), frames))
    assert [sample.count for sample in read_folder(Path("model-data")).samples] == [1] * 12


def test_a_vehicle_gets_one_label_and_tiles_are_not_spent_on_specks():
    boxes = np.array([[10, 10, 40, 40, 0.99, 0], [18, 10, 40, 40, 0.97, 0]])
    kept = [len(decide(["car"], kind, [boxes] * 3)[0].sure) for kind in ("boxes", "points")]
    assert kept == [1, 2]

    frames = frames_of("crowd", 6)
    for frame in frames:
        frame[100:160, 100:160] = frame[300:308, 400:408] = MARK
    paths = sorted(write_images(Path("specks"), frames).iterdir())
    detector, thumbs = Detector(MarkFinder(12), ["person"]), np.array(list(map(thumbnail, frames)))
    grids = [choose_views(detector, paths, thumbs, 600, kind).grid for kind in ("boxes", "points")]
    assert grids == [1, 2]


@pytest.mark.parametrize("grid", [1, 2, 3])
def test_tiles_find_each_object_once(grid):
    image = np.zeros((480, 640, 3), np.uint8)
    boxes = [[x, y, 14, 14] for x in range(3, 620, 45) for y in (5, 100, 420)] + [
        [100, 150, 420, 200]
    ]
    for x, y, width, height in boxes:
        image[y : y + height, x : x + width] = MARK
    found = Detector(MarkFinder(), ["person"])(image, Views(grid))[:, :4]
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
def test_unusable_footage_is_refused_and_leaves_nothing(frames, message, add):
    with pytest.raises(InputError, match=message):
        add(MarkFinder(), write_images(Path("frames"), frames()))
    assert not Path("model-data").exists()


def test_a_live_source_is_sampled_for_the_stated_time(stream):
    frames = sampling.gather(Source(stream[1]), Path("work"), 3, lambda _: None)
    assert 8 <= len({path.read_bytes() for path in frames}) <= 15


@pytest.mark.parametrize("missed", [0, 0.2])
@pytest.mark.parametrize("seed", range(3))
def test_the_models_own_shortfall_in_doubtful_frames_is_not_the_teachers(seed, missed):
    rng = np.random.default_rng(seed)
    truth, doubts = rng.uniform(20, 40, 200), rng.uniform(5, 45, 200)
    checked, taught = doubts > 42, truth * (1 - missed)
    predicted = taught / (1 + (doubts - 25) / 200) + rng.normal(0, 0.5, 200)
    counts = np.where(checked, truth, taught)
    samples = [Sample(Path(), doubt=doubt) for doubt in doubts]
    factor, _ = teacher_bias(samples, counts, predicted, checked, ~checked)
    assert factor == pytest.approx(1 / (1 - missed), abs=0.03)


@pytest.mark.parametrize(("model", "factor"), [(1.3, 1), (0.5, 1.1)])
def test_the_teacher_is_rescaled_only_as_the_corrections_went(model, factor):
    folder = TaughtFolder(Path("data"), "crowd")
    entry = folder.begin("key", "day")
    frames = sorted(footage("day").iterdir())
    folder.store(entry, [(frame, Sample(frame, count=20, origin="model")) for frame in frames])
    folder.relabel([replace(s, count=22, origin="checked") for s in folder.samples()[:5]])
    samples = folder.samples()
    counts, checked = np.array([s.count for s in samples]), np.arange(len(samples)) < 5
    found, _ = teacher_bias(samples, counts, counts * model, checked, ~checked)
    assert found == pytest.approx(factor, abs=0.01)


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
    trained = train(TASKS["crowd"], [Path("data")], Settings(effort=0.035))
    assert (trained.info.labels, trained.info.validation["against"]) == ("mixed", "labels")
    mean = np.mean([sample.count for sample in read_folder(plaza).samples])
    assert abs(evaluate(Model(to_onnx_bytes(trained)), plaza).scores["bias"]) < 0.15 * mean
