"""Soft-Margin Mixture of Regressions: its Figures 1, 3 and 4, and its tables."""

import time
import warnings
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from scipy.stats import norm
from skl2onnx import to_onnx
from sklearn.base import clone
from sklearn.ensemble import GradientBoostingRegressor
from sklearn.exceptions import ConvergenceWarning
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import RBF, ConstantKernel, WhiteKernel
from sklearn.kernel_ridge import KernelRidge
from sklearn.linear_model import Ridge
from sklearn.metrics import mean_absolute_error
from sklearn.mixture import GaussianMixture
from sklearn.multioutput import MultiOutputRegressor
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVR
from spox import Tensor, argument

from benchmarks.common import Bench, table
from edge_smmr import SMMR
from edge_smmr.arrays import Array
from edge_smmr.data.folder import read_folder, read_roi
from edge_smmr.features import BIF, HOG, SegmentFeatures
from edge_smmr.graphs.mixture import rbf_kernel
from edge_smmr.graphs.ops import build_model, linear
from edge_smmr.models.selection import SMMR_GRID, tune
from edge_smmr.runtime.session import open_session
from edge_smmr.runtime.timing import median_milliseconds, network_call
from edge_smmr.training.recipes import age, crowd_paper, viewpoint
from edge_smmr.training.settings import Settings

_MOST_FOR_KERNELS = 1500  # samples to tune on, and that a Gaussian process learns its kernel from


@dataclass
class Problem:
    """Standardised features, as the paper recipe's SMMR gets them."""

    name: str
    X: Array
    y: Array
    X_test: Array
    y_test: Array
    groups: list[str]
    smmr: SMMR
    error: Callable[[Array, Array], float]


def run(bench: Bench) -> None:
    warnings.simplefilter("ignore", ConvergenceWarning)
    table("A discontinuous problem", ["Method", "MAE, mean of 5 draws"], figure_1(bench))
    problems = [_problem(bench, scene) for scene in ("ucsd", "mall", "epfl-cars", "utkface")]
    header = ["Data", "Method", "Test MAE", "Fit, s", "ONNX, µs"]
    table(
        "Regressors on the same features",
        header,
        (row for problem in problems for row in _compare(problem)),
    )
    table("Sensitivity to k", ["Data", *map(str, range(1, 11))], _sensitivity(bench, problems))
    _partitions(bench, problems[-1])


def _truth(x: Array) -> Array:
    return np.where(x < 4, 20 + 3 * x, 70 - 4 * x)


def _mixture_regression(x: Array, y: Array, grid: Array) -> Array:
    """E[y | x] under a Gaussian mixture of the pairs."""
    fit = GaussianMixture(2, n_init=5, random_state=0).fit(np.column_stack([x, y]))
    (mean_x, mean_y), spread, together = (
        fit.means_.T,
        fit.covariances_[:, 0, 0],
        fit.covariances_[:, 0, 1],
    )
    weights = fit.weights_ * norm.pdf(grid[:, None], mean_x, np.sqrt(spread))
    return np.average(
        mean_y + together / spread * (grid[:, None] - mean_x), axis=1, weights=weights
    )


def figure_1(bench: Bench) -> list[list[object]]:
    """As in the paper: a sparse Gaussian cloud, then a dense exponential one."""
    errors, grid = [], np.linspace(0.5, 8, 600)
    for seed in range(5):
        rng = np.random.default_rng(seed)
        left = rng.normal(2.4, 1, 90)
        x = np.concatenate([left[left < 4], 4 + rng.exponential(1.2, 300)])
        y = _truth(x) + rng.normal(0, 1.5, len(x))
        process = GaussianProcessRegressor(
            ConstantKernel() * RBF(0.5) + WhiteKernel(0.1), normalize_y=True
        )
        rows, settings = _shuffled(rng, x[:, None], y), SMMR_GRID | {"C": [10.0, 1000.0]}
        two, _ = tune(SMMR(random_state=0), *rows, grid=settings | {"n_experts": [2]})
        free, _ = tune(SMMR(random_state=0), *rows, grid=settings)
        curves = {
            "Gaussian process": process.fit(x[:, None], y).predict(grid[:, None]),
            "Gaussian mixture regression, k = 2": _mixture_regression(x, y, grid),
            "SMMR, k by cross-validation": free.predict(grid[:, None]),
            "SMMR, k = 2": two.predict(grid[:, None]),
        }
        errors.append([np.abs(curve - _truth(grid)).mean() for curve in curves.values()])
    figure = Figure((7, 3.4), layout="constrained")
    axes = figure.subplots()
    axes.scatter(x, y, s=6, color="0.7")
    for name, curve in curves.items():
        axes.plot(grid, curve, label=name)
    axes.set(xlim=(0.5, 8), ylim=(15, 62), xlabel="x", ylabel="y")
    axes.legend()
    figure.savefig(bench.out / "smmr-discontinuity.png")
    return [
        [name, float(error)] for name, error in zip(curves, np.mean(errors, axis=0), strict=True)
    ]


def _shuffled(rng: np.random.Generator, *arrays: Array) -> list[Array]:
    order = rng.permutation(len(arrays[0]))
    return [array[order] for array in arrays]


def _roi(bench: Bench, scene: str) -> Array | None:
    path = bench.data / scene / "roi.png"
    return read_roi(path) if path.exists() else None


def _problem(bench: Bench, scene: str) -> Problem:
    splits = [read_folder(bench.data / scene / split) for split in ("train", "test")]
    error = viewpoint.direction_error if scene == "epfl-cars" else mean_absolute_error
    if scene in ("ucsd", "mall"):
        (footage, y), (unseen, y_test) = (
            crowd_paper.load_scene(s, Settings(roi=_roi(bench, scene))) for s in splits
        )
        features = SegmentFeatures(crowd_paper.WIDTH, roi=footage.roi).fit(footage.images, y)
        X, X_test, pipeline = (
            features.transform(footage.images),
            features.transform(unseen.images),
            crowd_paper.paper_regressor(0),
        )
    else:
        features, recipe = (HOG(), viewpoint) if scene == "epfl-cars" else (BIF(), age)
        X, X_test = (features.transform(image for _, image in split.images()) for split in splits)
        y, y_test = (np.array([sample.value for sample in split.samples]) for split in splits)
        y, y_test = map(viewpoint.on_circle, (y, y_test)) if scene == "epfl-cars" else (y, y_test)
        pipeline = recipe.paper_regressor(0)
    for step in (*(step for _, step in pipeline.steps[:-1]), StandardScaler()):
        X, X_test = step.fit_transform(X, y), step.transform(X_test)
    groups = [str(sample.group) for sample in splits[0].samples]
    return Problem(
        scene, X.astype(float), y, X_test.astype(float), y_test, groups, pipeline[-1], error
    )


def _compare(problem: Problem) -> Iterator[list[object]]:
    """Each method's settings are chosen by cross-validation on the training rows."""
    X, y, width = problem.X, problem.y, 1 / problem.X.shape[1]
    few = slice(None, None, -(-len(X) // _MOST_FOR_KERNELS))
    mean, scale = y.mean(axis=0), y.std(axis=0)
    scaled = (y - mean) / scale

    def error(truth: Array, answers: Array) -> float:
        return problem.error(truth * scale + mean, answers * scale + mean)

    def each_output(model: Any, grid: dict[str, list[Any]]) -> tuple[Any, dict[str, list[Any]]]:
        return (
            (model, grid)
            if y.ndim == 1
            else (MultiOutputRegressor(model), {f"estimator__{k}": v for k, v in grid.items()})
        )

    kernel = (
        GaussianProcessRegressor(ConstantKernel() * RBF(width**-0.5) + WhiteKernel(0.3))
        .fit(X[few], scaled[few])
        .kernel_
    )
    gammas = [width / 10, width]
    methods = {
        "Ridge": (Ridge(), {"alpha": [1, 30, 1000]}),
        "Kernel ridge": (KernelRidge(kernel="rbf"), {"alpha": [0.03, 0.3, 3], "gamma": gammas}),
        "Gaussian process": (GaussianProcessRegressor(kernel, optimizer=None), {}),
        "SVR": each_output(SVR(), {"C": [0.3, 3], "gamma": gammas}),
        "Gradient boosting": each_output(
            GradientBoostingRegressor(
                n_estimators=300, learning_rate=0.05, max_features="sqrt", random_state=0
            ),
            {"max_depth": [2, 4]},
        ),
        "SMMR": (problem.smmr, SMMR_GRID),
    }
    for name, (model, grid) in methods.items():
        best = clone(
            tune(model, X[few], scaled[few], groups=problem.groups[few], grid=grid, error=error)[0]
        )
        start = time.perf_counter()
        best.fit(X, scaled)
        seconds = time.perf_counter() - start
        latency = median_milliseconds({"": network_call(open_session(_as_onnx(best, X)))}, 0.1)[""]
        yield [
            problem.name,
            name,
            error((problem.y_test - mean) / scale, best.predict(problem.X_test)),
            seconds,
            round(1000 * latency),
        ]


def _as_onnx(model: Any, X: Array) -> bytes:
    """Kernel ridge and a Gaussian process's mean get the same plain RBF graph as our gates."""
    if isinstance(model, KernelRidge | GaussianProcessRegressor):
        is_ridge = isinstance(model, KernelRidge)
        gamma = model.gamma if is_ridge else 0.5 / model.kernel_.k1.k2.length_scale**2
        weights = (
            model.dual_coef_ if is_ridge else model.alpha_ * model.kernel_.k1.k1.constant_value
        ).reshape(len(X), -1)
        x = argument(Tensor(np.float32, ("N", X.shape[1])))
        return build_model(
            {"X": x}, {"y": linear(rbf_kernel(x, X, gamma), weights, 0)}
        ).SerializeToString()
    return to_onnx(
        model, X[:1].astype(np.float32), target_opset={"": 17, "ai.onnx.ml": 3}
    ).SerializeToString()


def _sensitivity(bench: Bench, problems: list[Problem]) -> Iterator[list[object]]:
    figure = Figure((10, 2.6), layout="constrained")
    for axes, p in zip(figure.subplots(1, len(problems)), problems, strict=True):
        models = (clone(p.smmr).set_params(n_experts=k).fit(p.X, p.y) for k in range(1, 11))
        errors = [float(p.error(p.y_test, model.predict(p.X_test))) for model in models]
        axes.plot(range(1, 11), errors, marker="o")
        axes.set(title=p.name, xlabel="k", ylabel="test MAE")
        yield [p.name, *errors]
    figure.savefig(bench.out / "smmr-k.png")


def _partitions(bench: Bench, problem: Problem) -> None:
    model = clone(problem.smmr).set_params(n_experts=6).fit(problem.X, problem.y)
    owners, years = (
        model.gate_weights(problem.X).argmax(axis=1),
        np.arange(problem.y.min(), problem.y.max() + 2),
    )
    figure = Figure((10, 3), layout="constrained")
    left, right = figure.subplots(1, 2)
    left.hist(
        [problem.y[owners == expert] for expert in np.unique(owners)], years, stacked=True, rwidth=1
    )
    left.set(xlabel="age", ylabel="training faces, by partition")
    errors = np.abs(model.predict(problem.X_test) - problem.y_test)
    right.bar(
        np.unique(problem.y_test),
        [errors[problem.y_test == year].mean() for year in np.unique(problem.y_test)],
    )
    right.set(xlabel="age", ylabel="test MAE")
    figure.savefig(bench.out / "smmr-age-partitions.png")
