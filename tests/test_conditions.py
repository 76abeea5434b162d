"""A fresh crowd model in light that it never saw. Its training shares no code with these."""

import cv2
import numpy as np
import pytest
from helpers import frames_of, write_images

from benchmarks.altered import HARSH, ORDINARY, alter
from edge_smmr.data import synthetic
from edge_smmr.data.csv_writer import write_labels
from edge_smmr.data.dataset import Sample
from edge_smmr.errors import InputError
from edge_smmr.evaluation.evaluate import evaluate
from edge_smmr.export.writer import to_onnx_bytes
from edge_smmr.runtime import Model
from edge_smmr.tasks import TASKS
from edge_smmr.training.settings import Settings
from edge_smmr.training.train import train

PLAZA = synthetic.background("crowd")
UNSEEN = list(synthetic.render("crowd", 400, seed=2))[::25]


def foreground(image):
    return cv2.absdiff(image, PLAZA).max(axis=2) > 8


def second_camera(image):
    """The same people, on the road, in a wider picture."""
    road = np.where(foreground(image)[..., None], image, synthetic.background("vehicle") + 50)
    return cv2.resize(road, (480, 270), interpolation=cv2.INTER_AREA)


@pytest.fixture(scope="module")
def footage(tmp_path_factory):
    folder = tmp_path_factory.mktemp("cameras")
    synthetic.write_split(folder / "plaza", "crowd", 150, seed=1, every=6)
    cast = list(synthetic.render("crowd", 300, seed=3))[::6]
    cast += [(None, [])] * 6  # the lights were off, and somebody labelled that as empty
    black = np.zeros((270, 480, 3), np.uint8)
    write_images(folder / "road", [black if x is None else second_camera(x) for x, _ in cast])
    samples = [
        Sample(folder / f"road/{n}.png", count=len(actors), points=places(actors) * (0.75, 0.5625))
        for n, (_, actors) in enumerate(cast)
    ]
    write_labels(folder / "road/points.csv", "points", samples)
    return folder


def places(actors):
    return np.reshape([(actor.x, actor.y) for actor in actors], (-1, 2))


@pytest.fixture(scope="module")
def model(footage):
    cameras = [footage / "plaza", footage / "road"]
    return Model(to_onnx_bytes(train(TASKS["crowd"], cameras, Settings(effort=0.17))))


def under(model, condition):
    """The predictions, and the errors of those that are `ok`."""
    predictions = [
        model.predict(alter(condition, image, foreground(image), 2 * n, model.info.input_size))
        for n, (image, _) in enumerate(UNSEEN)
    ]
    pairs = zip(predictions, UNSEEN, strict=True)
    return predictions, [abs(p.count - len(actors)) for p, (_, actors) in pairs if p.status == "ok"]


@pytest.mark.parametrize("condition", ORDINARY)
def test_ordinary_conditions_are_counted(model, condition):
    _, errors = under(model, condition)
    # Looser than the benchmark's targets, since this model has a sixth of the training.
    assert len(errors) >= 0.7 * len(UNSEEN)
    assert np.mean(errors) < 2.5


@pytest.mark.parametrize("condition", HARSH)
def test_harsh_conditions_are_counted_fairly_or_unknown(model, condition):
    _, errors = under(model, condition)
    assert sum(errors) <= 2.5 * len(errors)


@pytest.mark.parametrize(
    ("condition", "cause"),
    [
        ("black", "too_dark"),
        ("covered", "obstructed"),
        ("half covered", "obstructed"),
        ("blur 2%", "obstructed"),
        ("moved 4%", "scene_changed"),
        ("rolled 3°", "scene_changed"),
    ],
)
def test_the_cause_is_true(model, condition, cause):
    assert {(p.status, p.count) for p in under(model, condition)[0]} == {(cause, None)}


def test_a_textured_cover_is_mostly_noticed(model):
    statuses = [p.status for p in under(model, "half behind leaves")[0]]
    assert statuses.count("obstructed") > len(statuses) / 2


def test_weather_is_not_blamed_on_the_lens(model):
    image, _ = UNSEEN[3]
    assert model.predict(np.uint8(image * 0.04 + 200)).status == "poor_visibility"
    snow = np.where(
        foreground(image)[..., None] | (np.arange(480) < 100)[:, None, None], image, 240
    )
    assert model.predict(snow).status in ("ok", "poor_visibility")


def test_an_empty_scene_and_a_packed_one_are_ok(model):
    assert model.predict(PLAZA).count < 0.3
    image, rng = PLAZA.copy(), np.random.default_rng(0)
    for y in np.sort(rng.uniform(130, 440, 70)):
        colours = rng.integers(20, 220, (3, 3)).tolist()
        synthetic.draw_actor(
            image, synthetic.Actor(0, "person", rng.uniform(0, 640), y, 0, 0, colours)
        )
    assert model.predict(image).count > 35


def test_people_are_counted_where_nobody_walked_in_training(model):
    image = PLAZA.copy()
    for x in (150, 330, 500):
        colours = [(40, 60, 170), (60, 40, 30), (120, 140, 190)]
        synthetic.draw_actor(image, synthetic.Actor(0, "person", x, 55, 0, 0, colours))
    assert model.predict(image).count > 1


def test_each_camera_is_counted_and_no_other(model):
    errors = [model.predict(second_camera(image)).count - len(actors) for image, actors in UNSEEN]
    assert np.abs(errors).mean() < 1
    # Another view and a textured cover look alike.
    assert model.predict(np.rot90(PLAZA, 2)).status in ("scene_changed", "obstructed")
    with pytest.raises(InputError, match="aspect ratio"):
        model.predict(PLAZA[:, :480])


def test_novelty_grows_with_the_change(model):
    image = frames_of("crowd", 1)[0]
    novelties = [model.predict(np.uint8(image * light)).novelty for light in (1, 0.6, 0.3, 0.01)]
    assert novelties == sorted(novelties)
    assert novelties[0] < 1.5 < novelties[2]


def test_no_expert_is_idle(model):
    gates = np.array([model.outputs(image)["gates"] for image, _ in UNSEEN])
    assert (gates.max(axis=(2, 3)).mean(axis=0) > 0.2).all()


def test_frames_that_were_trained_on_give_no_error_figure(model, footage, tmp_path):
    assert evaluate(model, footage / "road").scores["trained_on"]
    old = [cv2.imread(str(footage / f"road/{n}.png")) for n in range(9)]
    write_images(tmp_path / "mixed", [*old, *(second_camera(image) for image, _ in UNSEEN[:5])])
    rows = "".join(f"{n}.png,1\n" for n in range(14))
    (tmp_path / "mixed/counts.csv").write_text(f"file,count\n{rows}")
    evaluation = evaluate(model, tmp_path / "mixed")
    assert [int(case.sample.path.stem) for case in evaluation.cases] == [9, 10, 11, 12, 13]
    assert "trained_on" not in evaluation.scores
