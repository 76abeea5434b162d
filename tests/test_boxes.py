"""A fresh box model, of vehicles and people together."""

from copy import deepcopy

import cv2
import numpy as np
import pytest
from helpers import write_images
from spox import Tensor, argument

from benchmarks.altered import alter
from edge_smmr.data import synthetic
from edge_smmr.data.dataset import Dataset, Sample
from edge_smmr.data.pictures import place_shapes
from edge_smmr.errors import RunError
from edge_smmr.evaluation.evaluate import evaluate
from edge_smmr.evaluation.report import write_report
from edge_smmr.export.boxes import BOX, CLASSES, best_peaks
from edge_smmr.export.writer import to_onnx_bytes
from edge_smmr.geometry import overlaps
from edge_smmr.graphs.ops import build_model, floats
from edge_smmr.runtime import Model
from edge_smmr.runtime.session import open_session
from edge_smmr.training.recipes import boxes
from edge_smmr.training.scores import box_scores, match_boxes
from edge_smmr.training.settings import Settings

ROAD = synthetic.background("vehicle")
COLOURS = [[200, 40, 40], [30, 30, 160], [40, 180, 220]]


def street(frames, seed):
    """The road, with two people on its left verge."""
    rng = np.random.default_rng(seed)
    for image, actors in list(synthetic.render("vehicle", 5 * frames, seed))[::5]:
        for y in rng.uniform(80, 200) + np.array([0, 200]):
            colours = rng.integers(20, 235, (3, 3)).tolist()
            actors.append(synthetic.Actor(0, "person", rng.uniform(25, 85), y, 0, 0, colours))
            synthetic.draw_actor(image, actors[-1])
        yield image, actors


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    images, cast = zip(*street(90, seed=1), strict=True)
    folder, samples = write_images(tmp_path_factory.mktemp("street"), images), []
    for index, actors in enumerate(cast):
        samples.append(Sample(folder / f"{index}.png"))
        labels = [a.label for a in actors]
        place_shapes(samples[-1], [a.box for a in actors], synthetic.SIZE, True, labels)
    return boxes.train(Dataset("boxes", samples), Settings(effort=0.16), task="street")


@pytest.fixture(scope="module")
def model(trained):
    return Model(to_onnx_bytes(trained))


def scores(model, frames):
    matchings, named, truth = [], [], []
    for image, actors in frames:
        found = model.predict(image).vehicles or []
        labelled = Sample(None)
        place_shapes(labelled, [a.box for a in actors], synthetic.SIZE, boxes=True)
        matchings.append(match_boxes(np.reshape([v.box for v in found], (-1, 4)), labelled.boxes))
        named.append([v.label for v in found])
        truth.append([a.label for a in actors])
    return box_scores(matchings, named, truth)


def test_vehicles_and_people_are_found_and_named(model, road, tmp_path):
    result = scores(model, street(20, seed=2))
    assert result["f1"] > 0.9
    assert result["class_accuracy"] > 0.9
    assert result["confusion"]["person"]["person"] >= 36
    assert "objects" in model.predict(ROAD).to_json()
    write_report(evaluate(model, road), tmp_path / "report.html")
    assert (tmp_path / "report.html").read_text().count('src="data:image/png') == 2


@pytest.mark.parametrize(
    "condition", ["building's shadow", "half light, noise 8", "grey", "blur 0.3%", "wet patches"]
)
def test_they_are_found_in_other_light(model, condition):
    frames = [
        (alter(condition, image, cv2.absdiff(image, ROAD).max(axis=2) > 8, 2 * n, []), actors)
        for n, (image, actors) in enumerate(street(12, seed=3))
    ]
    assert scores(model, frames)["f1"] > 0.8


def test_they_are_found_where_training_showed_none(model):
    frames, rng = [], np.random.default_rng(0)
    for label, x in (("car", 590), ("person", 320), ("person", 590)):
        for y in (150, 260, 370):
            actor = synthetic.Actor(0, label, x, y, 0, 0, rng.integers(20, 235, (3, 3)).tolist())
            frames.append((ROAD.copy(), [actor]))
            synthetic.draw_actor(frames[-1][0], actor)
    assert scores(model, frames)["recall"] > 0.7


@pytest.mark.parametrize(
    ("outputs", "name"), [(slice(BOX, CLASSES), "boxes"), (slice(CLASSES, None), "probabilities")]
)
def test_export_notices_wrong_weights(trained, outputs, name):
    broken = deepcopy(trained)
    weights = broken.parts["network"]["expert_weights"]
    weights.reshape(*weights.shape[:2], 4, -1)[..., outputs] = 0
    with pytest.raises(RunError, match=name):
        to_onnx_bytes(broken)


def test_small_objects_in_neighbouring_places_are_both_candidates():
    heat = np.zeros((1, 1, 8, 12), np.float32)
    heat[..., 3, [2, 3, 8, 9, 10]] = 9, 8, 7, 6, 10
    small, region = np.ones_like(heat), np.ones((8, 12), bool)
    region[:, 10:] = False  # so the place beside the hottest may be the same object

    def candidates(small):
        maps = argument(Tensor(np.float32, heat.shape))
        scores, places = best_peaks(maps, region, 4, floats(small))
        graph = build_model({"heat": maps}, {"scores": scores, "places": places})
        scores, places = open_session(graph.SerializeToString()).run(None, {"heat": heat})
        return (places[scores > 0.5] % 12).tolist()

    assert candidates(small) == [2, 3, 8]
    assert candidates(0 * small) == [2, 8]


def test_the_gates_tell_small_objects_from_large_ones(trained):
    """With no suppression, a person's neighbouring places give boxes too, but a bus's do not."""
    loose = deepcopy(trained)
    loose.parts["overlap"], loose.info.threshold = 1.1, 0.03
    model, found = Model(to_onnx_bytes(loose)), {}
    for label in ("person", "bus"):
        found[label] = 0
        for y in range(200, 300, 9):
            actor = synthetic.Actor(0, label, 60 if label == "person" else 260, y, 0, 0, COLOURS)
            synthetic.draw_actor(image := ROAD.copy(), actor)
            boxes = np.array([each.box for each in model.predict(image).objects])
            found[label] += (overlaps(boxes, np.array([actor.box])) > 0.3).sum()
    assert found["person"] > 1.5 * 12
    assert 12 <= found["bus"] < 1.3 * 12
