import pickle
import re
import runpy
from pathlib import Path

import cv2
import joblib
import numpy as np
import onnx
import pytest
from helpers import ROOT, cli, json_lines, refused
from skl2onnx import to_onnx
from sklearn import preprocessing
from sklearn.decomposition import PCA
from sklearn.feature_selection import SelectKBest, f_regression
from sklearn.impute import SimpleImputer
from sklearn.linear_model import Ridge
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline

from edge_smmr import HME, MFA, SMMR
from edge_smmr.errors import InputError
from edge_smmr.export.estimators import export_estimator
from edge_smmr.export.model_file import load_model
from edge_smmr.export.writer import write_onnx
from edge_smmr.runtime.session import open_session

RNG = np.random.default_rng(0)
PLAIN = RNG.normal(size=(200, 4)).astype(np.float32)
BADLY_SCALED = (PLAIN * [1e-6, 1, 1e5, 3] + [0, 1e6, -1e7, 0]).astype(np.float32)
Y = np.where(PLAIN[:, 0] > 0, PLAIN[:, 1] + 4, -PLAIN[:, 2])
NAMES = np.where(Y > 2, "high", np.where(Y > 0, "middle", "low"))


def run(model, X):
    session = open_session(model)
    return session.run(None, {session.get_inputs()[0].name: X})


def assert_close(actual, expected):
    np.testing.assert_allclose(
        actual.reshape(expected.shape), expected, rtol=0, atol=1e-4 * np.abs(expected).max()
    )


@pytest.mark.parametrize(
    ("steps", "X"),
    [
        ([], BADLY_SCALED),
        ([preprocessing.StandardScaler(), PCA(3, whiten=True)], BADLY_SCALED),
        ([preprocessing.MinMaxScaler((-1, 1)), "passthrough", MFA(3)], BADLY_SCALED),
        ([preprocessing.RobustScaler(), preprocessing.PolynomialFeatures()], BADLY_SCALED),
        ([SimpleImputer(), SelectKBest(f_regression, k=3), preprocessing.Normalizer()], PLAIN),
        ([preprocessing.MaxAbsScaler(), preprocessing.PowerTransformer()], PLAIN),
    ],
)
def test_pickled_pipelines_export(steps, X):
    model = make_pipeline(*steps, SMMR(3, random_state=np.random.RandomState(0))).fit(
        X.astype(float), Y
    )
    Path("own.pkl").write_bytes(pickle.dumps(model))
    write_onnx(load_model(Path("own.pkl")), Path("own.onnx"))
    assert_close(run(Path("own.onnx"), X)[0], model.predict(X.astype(float)))


@pytest.mark.parametrize("gate", ["linear", "rbf"])
def test_hme_exports_as_plain_operators(gate):
    model = HME(gate=gate, random_state=0).fit(BADLY_SCALED, NAMES)
    export_estimator(model, "own.onnx")
    assert_close(run(Path("own.onnx"), BADLY_SCALED)[0], model.predict_proba(BADLY_SCALED))
    assert {node.domain for node in onnx.load("own.onnx").graph.node} == {""}


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_skl2onnx_converts_them(dtype):
    X = BADLY_SCALED.astype(dtype)
    regressor = make_pipeline(preprocessing.StandardScaler(), MFA(3), SMMR(random_state=0))
    for model in (regressor.fit(X, Y), SMMR(random_state=0).fit(X, np.c_[Y, -Y])):
        assert_close(run(to_onnx(model, X[:1]).SerializeToString(), X)[0], model.predict(X))
    for names in (NAMES, (Y > 1).astype(int)):
        classifier = HME(random_state=0).fit(X, names)
        labels, probabilities = run(to_onnx(classifier, X[:1]).SerializeToString(), X)
        assert_close(probabilities, classifier.predict_proba(X))
        assert list(labels) == list(classifier.predict(X))


def test_a_grid_search_exports_its_best():
    search = GridSearchCV(SMMR(random_state=0), {"n_experts": [1, 2]}, cv=2).fit(PLAIN, Y)
    Path("own.pkl").write_bytes(pickle.dumps(search))
    write_onnx(load_model(Path("own.pkl")), Path("own.onnx"))
    assert_close(run(Path("own.onnx"), PLAIN)[0], search.predict(PLAIN))


def test_joblib_files_need_trust():
    joblib.dump(SMMR(random_state=0).fit(PLAIN, Y), "own.pkl")
    assert "--trust" in refused("export", "own.pkl")
    cli("export", "own.pkl", "--trust")
    assert json_lines("info", "own.onnx")[0]["inputs"] == {"features": ["N", 4]}


@pytest.mark.parametrize(("model", "message"), [(SMMR(), "not fitted"), (Ridge(), "is a Ridge")])
def test_what_cannot_export_is_named(model, message):
    with pytest.raises(InputError, match=message):
        export_estimator(model, "own.onnx")


def test_the_documented_pipeline_runs_in_predict_and_bench():
    angles = np.linspace(0, 2 * np.pi, 90)
    targets = np.c_[np.sin(angles), np.cos(angles)]
    pictures = np.full((90, 64, 64, 3), 40, np.uint8)
    for picture, tip in zip(pictures, 32 + 30 * targets, strict=True):
        cv2.line(picture, (32, 32), tip.astype(int).tolist(), (255, 255, 255), 5)
    names = {"pictures": pictures, "angles": angles}
    exec(
        re.search(r"```python\n(.*?)```", (ROOT / "docs/library.md").read_text(), re.DOTALL)[1],
        names,
    )
    export_estimator(names["model"], "own.onnx")
    cv2.imwrite("a.png", pictures[20])
    answer = json_lines("predict", "own.onnx", "a.png")[0]["prediction"]
    assert answer == pytest.approx(names["model"].predict(pictures[20:21])[0], abs=2e-3)
    assert f"{answer[0]:.4g}" in cli("predict", "own.onnx", "a.png").stdout
    assert json_lines("bench", "own.onnx")[0]["predict_ms"] > 0


def test_the_recipes_run(capsys):
    for recipe in ("regression", "with_skl2onnx", "pictures"):
        runpy.run_path(str(ROOT / f"export/{recipe}.py"))
    write_onnx(load_model(Path("regression.pkl")), Path("regression.onnx"))
    assert run(Path("regression.onnx"), np.float32([[0.5, 0.5]]))[0].item() == pytest.approx(
        3.5, abs=0.1
    )
    assert list(run(Path("moons.onnx"), np.float32([[0, 1], [1, -0.5]]))[0]) == [0, 1]
    label = json_lines("predict", "pictures.onnx", "some-picture.png")[0]["label"]
    assert capsys.readouterr().out.split()[-1] == label
