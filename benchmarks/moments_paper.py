"""Mixtures of Second Moment Experts: its Figures 2 and 4."""

from collections import defaultdict

import cv2
import numpy as np
from matplotlib.figure import Figure
from sklearn.decomposition import PCA
from sklearn.neighbors import KNeighborsClassifier

from benchmarks.common import Bench, table
from edge_smmr import HME
from edge_smmr.data.folder import read_folder
from edge_smmr.features import SecondMoments

SIZES = (30, 60, 120, 228, 600, 1500, 3000)
DRAWS = 5


def run(bench: Bench) -> None:
    figure_2(bench)
    errors = figure_4(bench)
    rows = ([name, *(f"{error:.1%}" for error in curve)] for name, curve in errors.items())
    table("Error by training size, mean of 5 draws", ["Method", *map(str, SIZES)], rows)


def figure_2(bench: Bench) -> None:
    """Three lines of different directions in one window, and their energy."""
    picture = np.full((100, 100), 60, np.uint8)
    for angle in (20, 80, 140):
        along = 45 * np.array([-np.sin(np.radians(angle)), np.cos(np.radians(angle))])
        cv2.line(
            picture,
            *(np.round(50 + end).astype(int).tolist() for end in (along, -along)),
            230,
            2,
            cv2.LINE_AA,
        )
    angles, scales = np.linspace(0, np.pi, 90), np.linspace(0.25, 1, 16)
    figure = Figure((10, 2.7), layout="constrained")
    left, *others = figure.subplots(1, 3, width_ratios=(1, 2, 2))
    left.imshow(picture, cmap="gray")
    left.set(title="20°, 80°, 140°", xticks=[], yticks=[])
    for axes, n_basis in zip(others, (5, 16), strict=True):
        energy = SecondMoments(grid=1, window=20, n_basis=n_basis).energy(picture, angles, scales)[
            0, 0
        ]
        axes.imshow(energy.T, extent=(0, 180, 0.25, 1), origin="lower", aspect="auto")
        axes.set(
            title=f"Eq. 1 from {n_basis} basis filters",
            xlabel="orientation, degrees",
            ylabel="scale",
        )
    figure.savefig(bench.out / "moments-energy.png")


def figure_4(bench: Bench) -> dict[str, np.ndarray]:
    """Training crops are drawn from `train` and scored on `test`, with no jittered copies."""
    splits = [
        list(read_folder(bench.data / "vehicle-types" / split).images())
        for split in ("train", "test")
    ]
    y, y_test = (np.array([sample.label for sample, _ in split]) for split in splits)
    greys = [
        [cv2.resize(cv2.cvtColor(image, cv2.COLOR_BGR2GRAY), (100, 100)) for _, image in split]
        for split in splits
    ]
    representations = {
        "Second moments": [SecondMoments().transform(images) for images in greys],
        "Eigen-images": [
            np.reshape(images, (len(images), -1)).astype(np.float32) for images in greys
        ],
    }
    errors: dict[str, np.ndarray] = defaultdict(lambda: np.zeros(len(SIZES)))
    for (column, size), draw in (
        (pair, draw) for pair in enumerate(SIZES) for draw in range(DRAWS)
    ):
        chosen = np.random.default_rng(draw).permutation(len(y))[:size]
        for name, (X, X_test) in representations.items():
            pca = PCA(min(64, size // 3), random_state=0).fit(X[chosen])
            seen, unseen = pca.transform(X[chosen]), pca.transform(X_test)
            classifiers = {
                "HME": HME(gate_alpha=10, standardise=False, max_iter=15, random_state=draw),
                "1-NN": KNeighborsClassifier(1),
            }
            for method, classifier in classifiers.items():
                errors[f"{name}, {method}"][column] += (
                    1 - classifier.fit(seen, y[chosen]).score(unseen, y_test)
                ) / DRAWS
    figure = Figure((7, 3.6), layout="constrained")
    axes = figure.subplots()
    for name, curve in errors.items():
        axes.semilogx(SIZES, 100 * curve, marker="o", label=name)
    axes.set_xticks(SIZES, map(str, SIZES))
    axes.set(xlabel="training crops", ylabel="test error, %", ylim=0)
    axes.legend()
    figure.savefig(bench.out / "moments-training-size.png")
    return errors
