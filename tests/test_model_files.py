"""Promise 2, and files that are broken, foreign or hostile."""

import json
import os
import pickle
import shutil
from pathlib import Path

import numpy as np
import onnx
import pytest
from helpers import CROWD, PEOPLE, STORED, STORED_3, cli, frames_of, log_rows, refused, shifted

from edge_smmr.camera.settings import read_settings
from edge_smmr.data import junction
from edge_smmr.data.folder import read_folder
from edge_smmr.errors import InputError, RunError
from edge_smmr.export.model_file import FORMAT_VERSION, load_model
from edge_smmr.export.writer import to_onnx_bytes, write_onnx
from edge_smmr.files import atomic_path
from edge_smmr.runtime import Model, load


@pytest.mark.parametrize(
    "name",
    ["crowd", "vehicle", "crops", "../v2/crowd", "../v2/vehicle", "../v3/street", "../v4/street"],
)
def test_stored_models_open_and_export_the_same(name):
    trained = load_model(STORED / f"{name}.pkl")
    old, new = (
        load(STORED / f"{name}.onnx", stretch=True),
        Model(to_onnx_bytes(trained), stretch=True),
    )
    assert old.info == new.info
    street = junction.render(junction.plan(1, 7), range(1))
    scene = next(street)[0] if old.info.task == "street" else frames_of(old.info.task, 1)[0]
    for image in (trained.probe_inputs[0], scene, scene // 10, shifted(scene, 30, 20)):
        before, after = old.outputs(image), new.outputs(image)
        assert before.keys() == after.keys()
        # Boxes that score nothing are ties, in any order.
        found = before["scores"] > 0.1 if "scores" in before else ...
        for key, value in before.items():
            rows = found if key in ("boxes", "scores", "probabilities") else ...
            np.testing.assert_allclose(after[key][rows], value[rows], atol=1e-4)


def test_a_format_2_log_is_kept_as_it_is(plaza):
    shutil.copy(STORED_3 / "counts.csv", "log.csv")
    cli(*PEOPLE, "--source", plaza / "video.mp4", "--csv", "log.csv")
    assert Path("log.csv").read_text().startswith((STORED_3 / "counts.csv").read_text())


def test_a_format_1_paper_model_keeps_its_status():
    model, scene = Model(to_onnx_bytes(load_model(STORED / "paper.pkl"))), frames_of("crowd", 1)[0]
    statuses = [model.predict(x).status for x in (scene, scene * 0, shifted(scene, 30, 20))]
    assert statuses == ["ok", "too_dark", "scene_changed"]


def test_format_1_settings_labels_and_logs_open(plaza):
    shutil.copytree(STORED, "stored")
    shutil.copy(plaza / "video.mp4", "stored/labels")
    assert [(s.count, s.origin) for s in read_folder(Path("stored/labels")).samples] == [
        (2, "model"),
        (0, "checked"),
        (7, "checked"),
    ]
    assert read_settings(Path("stored/camera.toml")).alert.above == 20
    cli("camera", "--config", "stored/camera.toml")
    before, after = log_rows(STORED / "counts.csv"), log_rows("stored/counts.csv")
    assert after[:2] == [row | {"line_door_observed": "", "line_door_reason": ""} for row in before]
    assert list(after[2])[: len(before[0])] == list(before[0])
    assert after[2]["line_door_observed"] == "1.000"


def test_a_pickle_that_would_run_code_is_refused_by_name():
    class Trap:
        def __reduce__(self):
            return os.mkdir, ("sprung",)

    Path("model.pkl").write_bytes(pickle.dumps(Trap()))
    assert "mkdir" in refused("export", "model.pkl")
    assert not Path("sprung").exists()


def test_truncated_files_are_named():
    for suffix, opener in ((".pkl", load_model), (".onnx", load)):
        path = Path("cut").with_suffix(suffix)
        path.write_bytes((STORED / "crowd").with_suffix(suffix).read_bytes()[:5000])
        with pytest.raises(InputError, match=r"cut\..* is truncated"):
            opener(path)


def test_newer_formats_ask_for_an_upgrade():
    stored = pickle.loads((STORED / "crowd.pkl").read_bytes())
    Path("new.pkl").write_bytes(pickle.dumps(stored | {"format_version": FORMAT_VERSION + 1}))
    model = onnx.load(CROWD)
    model.metadata_props[0].value = json.dumps({"format_version": 2})
    onnx.save(model, "new.onnx")
    for opener, name in ((load_model, "new.pkl"), (load, "new.onnx")):
        with pytest.raises(InputError, match="newer release"):
            opener(Path(name))


def test_an_export_that_disagrees_is_not_written():
    trained = load_model(STORED / "crowd.pkl")
    trained.parts["scale"] *= 1.1
    Path("model.onnx").write_text("old")
    with pytest.raises(RunError, match="nothing was written"):
        write_onnx(trained, Path("model.onnx"))
    assert Path("model.onnx").read_text() == "old"


def test_a_failed_write_leaves_the_old_file_and_no_scraps(tmp_path):
    (tmp_path / "a.txt").write_text("old")
    with pytest.raises(KeyboardInterrupt), atomic_path(tmp_path / "a.txt") as scratch:
        scratch.write_text("half")
        raise KeyboardInterrupt
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]
