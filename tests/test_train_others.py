"""The vehicle, viewpoint and age recipes, from folders to answers."""

from pathlib import Path

import cv2
import numpy as np
import pytest
from helpers import CROPS, VEHICLE, cli, json_lines

from edge_smmr.data import synthetic
from edge_smmr.data.folder import read_folder
from edge_smmr.evaluation.evaluate import evaluate
from edge_smmr.evaluation.report import write_report
from edge_smmr.export.model_file import load_model, save_model
from edge_smmr.export.writer import write_onnx
from edge_smmr.geometry import crop
from edge_smmr.runtime import load
from edge_smmr.tasks import TASKS
from edge_smmr.training.scores import detection_scores, match_boxes
from edge_smmr.training.settings import Settings
from edge_smmr.training.train import train


def scores_of(task, folder, unseen, recipe="default", effort=1.0):
    save_model(train(TASKS[task], [folder], Settings(effort=effort), recipe), Path("model.pkl"))
    write_onnx(load_model(Path("model.pkl")), Path("model.onnx"))
    evaluation = evaluate(load("model.onnx"), unseen)
    write_report(evaluation, Path("report.html"))
    assert Path("report.html").read_text().count('src="data:image/png') == 2
    return evaluation.scores


def test_class_folders_with_a_rare_class_give_a_crop_model(road):
    for index, (image, actors) in enumerate(synthetic.render("vehicle", 400, seed=1)):
        for actor in actors if index % 8 == 0 else ():
            if actor.label != "bus" or index % 24 == 0:
                Path("train", actor.label).mkdir(parents=True, exist_ok=True)
                cv2.imwrite(
                    f"train/{actor.label}/{index}-{actor.track}.png", crop(image, actor.box)
                )
    scores = scores_of("vehicle", Path("train"), road, effort=0.07)
    assert scores["error"] < 0.1
    assert scores["confusion"]["bus"]["bus"] > 0.7 * sum(scores["confusion"]["bus"].values())


def test_the_paper_recipe_takes_the_boxes_crops(road):
    synthetic.write_split(Path("train"), "vehicle", 60, seed=1, every=6)
    assert scores_of("vehicle", Path("train"), road, "paper", effort=0.02)["error"] < 0.1
    assert load("model.onnx").info.kind == "crop"


def draw_dial(angle, rng):
    image = rng.integers(60, 100, (64, 64, 3), np.uint8)
    tip = np.round(32 + 26 * np.array([np.sin(np.radians(angle)), -np.cos(np.radians(angle))]))
    cv2.line(image, (32, 32), tip.astype(int).tolist(), (255, 255, 255), 4)
    return cv2.circle(image, tip.astype(int).tolist(), 8, (0, 0, 0), -1)


def draw_rings(age, rng):
    image = rng.integers(60, 100, (64, 64, 3), np.uint8)
    return cv2.circle(image, (32, 32), round(age / 2.2), (255, 255, 255), 3)


@pytest.mark.parametrize("recipe", ["default", "paper"])
@pytest.mark.parametrize(
    ("task", "column", "draw", "values", "most", "effort"),
    [
        ("viewpoint", "angle", draw_dial, (0, 360), 12, 0.15),
        ("age", "age", draw_rings, (20, 60), 4, 0.1),
    ],
)
def test_a_number_from_a_crop(task, column, draw, values, most, effort, recipe):
    rng = np.random.default_rng(0)
    for name, count in (("train", 200), ("test", 40)):
        Path(name).mkdir()
        truth = rng.uniform(*values, count)
        for index, value in enumerate(truth):
            cv2.imwrite(f"{name}/{index}.png", draw(value, rng))
        rows = "".join(
            f"{index}.png,{value:.2f},{index % 8}\n" for index, value in enumerate(truth)
        )
        Path(name, "labels.csv").write_text(f"file,{column},group\n{rows}")
    assert scores_of(task, Path("train"), Path("test"), recipe, effort)["mae"] < most
    assert json_lines("predict", "model.onnx", "test/0.png")[0].keys() == {"file", column}


def test_matching_follows_the_rules():
    truth = np.array([[0, 0, 40, 40], [100, 0, 40, 40], [200, 0, 10, 10]])
    found = np.array(
        [[2, 0, 40, 40], [0, 2, 40, 40], [200, 0, 10, 10], [300, 0, 9, 9], [400, 0, 40, 40]]
    )
    matching = match_boxes(found, truth, ignored=np.array([[390, 0, 99, 99]]), min_size=32)
    assert (matching.pairs, matching.false, matching.missed) == ([(0, 0)], [1], [1])
    assert detection_scores([matching]) == {"precision": 0.5, "recall": 0.5, "f1": 0.5}


def test_the_report_shows_names_as_text(road, page):
    name = "<script>$\\bad{$"
    for sample, image in list(read_folder(road).images())[:3]:
        Path("crops", name).mkdir(parents=True, exist_ok=True)
        cv2.imwrite(f"crops/{name}/{sample.frame}.png", crop(image, sample.boxes[0]))
    cli("eval", CROPS, "crops", "--report", "report.html")
    page.goto(Path("report.html").resolve().as_uri())
    assert name in page.inner_text("body")
    assert page.evaluate(
        "document.scripts.length == 0 && [...document.images].every(i => i.naturalWidth)"
    )
    assert "F1" in cli("eval", VEHICLE, road).stdout
