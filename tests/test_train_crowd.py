import pickle
from pathlib import Path

import cv2
import numpy as np
import onnx
import pytest
from helpers import cli, frames_of, json_lines, refused, write_images

from edge_smmr.data import synthetic
from edge_smmr.data.folder import read_folder
from edge_smmr.evaluation.evaluate import evaluate
from edge_smmr.export.writer import to_onnx_bytes
from edge_smmr.runtime import Model
from edge_smmr.sources.video import Video
from edge_smmr.tasks import TASKS
from edge_smmr.training.settings import Settings
from edge_smmr.training.train import train


@pytest.fixture(scope="module")
def demo(tmp_path_factory):
    folder = tmp_path_factory.mktemp("demo")
    return folder / "demo/crowd", cli("demo", "--effort", 0.28, cwd=folder)


def test_the_demo_counts_unseen_frames_and_leaves_a_video(demo):
    folder, done = demo
    assert "synthetic" in done.stdout
    assert Video(folder / "annotated.mp4").count_frames() == 300
    scores = json_lines("eval", folder / "model.onnx", folder / "test")[0]
    counts = np.array([sample.count for sample in read_folder(folder / "test").samples])
    assert scores["unknown_frames"] == 0
    assert scores["mae"] < np.abs(counts - counts.mean()).mean() / 4


def test_the_file_keeps_the_contract(demo):
    path = demo[0] / "model.onnx"
    model = onnx.load(path)
    assert (model.ir_version, [(o.domain, o.version) for o in model.opset_import]) == (
        8,
        [("", 17)],
    )
    assert path.stat().st_size < 500_000
    info = json_lines("info", path)[0]
    assert info["inputs"] == {"image": ["N", *info["input_size"][::-1], 3]}
    assert info["validation"]["mae"] < info["validation"]["mae_guessing_the_mean"]


def test_the_pickle_is_plain_data(demo):
    class OnlyNumpy(pickle.Unpickler):
        def find_class(self, module, name):
            assert module.startswith("numpy")
            return super().find_class(module, name)

    with (demo[0] / "model.pkl").open("rb") as file:
        assert OnlyNumpy(file).load()["format_version"] == 4


def test_grey_portrait_counts_in_a_region(demo, plaza):
    """Only counts are given, of the people in the top half of a turned, grey scene."""

    def turn(image):
        return cv2.cvtColor(
            cv2.rotate(image[::2, ::2], cv2.ROTATE_90_CLOCKWISE), cv2.COLOR_BGR2GRAY
        )

    for name, source in (("train", demo[0] / "train"), ("test", demo[0] / "test")):
        pairs = list(read_folder(source).images())[::2]
        write_images(Path(name), [turn(image) for _, image in pairs])
        rows = (
            f"{n}.png,{(sample.points[:, 0] < 320).sum()}\n" for n, (sample, _) in enumerate(pairs)
        )
        Path(name, "counts.csv").write_text("file,count\n" + "".join(rows))
    cv2.imwrite(
        "roi.png", np.vstack([np.full((160, 240), 255, np.uint8), np.zeros((160, 240), np.uint8)])
    )
    done = cli("train", "--task", "crowd", "train", "--roi", "roi.png", "--effort", 0.03)
    assert "guessing the mean" in done.stdout
    cli("export", "model.pkl")
    model = Model(Path("model.onnx"))
    assert evaluate(model, Path("test")).scores["mae"] < 1
    density = model.predict(cv2.imread("test/70.png")).density
    assert not density[len(density) // 2 + 2 :].any()
    assert "or count a line" in refused(
        "camera", "--task", "crowd", "--source", "test", "--line", "a=0,9,90,9"
    )


def test_the_same_seed_gives_the_same_file(plaza):
    first, second = (
        to_onnx_bytes(train(TASKS["crowd"], [plaza], Settings(3, effort=0.002))) for _ in range(2)
    )
    assert first == second


def test_the_paper_recipe_runs_through_the_camera(plaza):
    synthetic.write_split(Path("train"), "crowd", 90, seed=1, every=8)
    trained = train(TASKS["crowd"], [Path("train")], Settings(effort=0.02), "paper")
    Path("model.onnx").write_bytes(to_onnx_bytes(trained))
    assert evaluate(Model(Path("model.onnx")), plaza).scores["mae"] < 1.5
    write_images(Path("frames"), [*frames_of("crowd", 1), np.zeros((480, 640, 3), np.uint8)])
    seen, black = json_lines(
        "camera", "--task", "crowd", "--source", "frames", "--zone", "all=0,0,640,480"
    )
    assert seen["zones"]["all"] == pytest.approx(seen["count"], abs=0.01)
    assert (black["status"], black["count"]) == ("too_dark", None)


def test_too_few_labels_leave_the_old_model(tmp_path):
    synthetic.write_split(tmp_path / "few", "crowd", 4, seed=0)
    Path("model.pkl").write_text("old")
    assert "Only 4 frames" in refused("train", "--task", "crowd", "few")
    assert Path("model.pkl").read_text() == "old"
