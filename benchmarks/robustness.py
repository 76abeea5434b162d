"""Counts when the picture changes a little, and `status` when it changes a lot."""

from collections import Counter
from collections.abc import Callable, Iterator

import cv2
import numpy as np

from benchmarks.common import Bench, table
from edge_smmr.arrays import Image
from edge_smmr.data.folder import read_folder
from edge_smmr.media import Video, size_of
from edge_smmr.runtime import load

Change = Callable[[Image], Image]


def _shift(right: float, down: float) -> Change:
    def shifted(image: Image) -> Image:
        matrix = np.column_stack([np.eye(2), np.round(np.array([right, down]) * image.shape[1])])
        return cv2.warpAffine(image, matrix, size_of(image), borderMode=cv2.BORDER_REPLICATE)

    return shifted


def _cover(share: float) -> Change:
    def covered(image: Image) -> Image:
        cover = np.random.default_rng(0).integers(65, 76, image.shape, np.uint8)
        return np.where(np.arange(image.shape[1])[:, None] < share * image.shape[1], cover, image)

    return covered


MILD: dict[str, Change] = {
    "as is": lambda image: image,
    "40% darker": lambda image: cv2.convertScaleAbs(image, alpha=0.6),
    **{"1% right": _shift(0.01, 0), "1% left": _shift(-0.01, 0)},
    **{"1% down": _shift(0, 0.01), "1% up": _shift(0, -0.01)},
}
SEVERE: dict[str, Change] = {
    "black": np.zeros_like,
    "covered": _cover(1),
    "half covered": _cover(0.5),
    "blurred": lambda image: cv2.GaussianBlur(image, (0, 0), image.shape[1] / 100),
    "moved 4%": _shift(0.04, 0),
}


def run(bench: Bench) -> None:
    table("Crowd MAE under small changes (frames flagged)", ["Data", *MILD], _mild(bench))
    table("Share of frames flagged", ["Data", *SEVERE, "another scene"], _severe(bench))
    model = load(bench.model("freeway"))
    moved = Counter(
        model.predict(image).status
        for *_, image in Video(bench.data / "freeway/camera-moved.mp4").frames()
    )
    print(f"\nfreeway/camera-moved.mp4: {dict(moved)}")


def _mild(bench: Bench) -> Iterator[list[str]]:
    for scene in ("mall", "ucsd", "pets"):
        models = [load(bench.model(scene, seed=seed)) for seed in range(bench.seeds)]
        errors: dict[str, list[float]] = {name: [] for name in MILD}
        for sample, image in read_folder(bench.data / scene / "test").images():
            for name, change in MILD.items():
                changed = change(image)
                counts = np.array([model.predict(changed).count for model in models], float)
                errors[name] += np.abs(counts - sample.count).tolist()
        yield [scene, *(f"{np.nanmean(e):.2f} ({np.isnan(e).sum()})" for e in errors.values())]


def _severe(bench: Bench) -> Iterator[list[str]]:
    frames = {}
    for scene in ("mall", "ucsd", "pets", "freeway"):
        dataset = read_folder(bench.data / scene / "test")
        dataset.samples = dataset.samples[::20]
        frames[scene] = [image for _, image in dataset.images()]
    for scene, own in frames.items():
        model = load(bench.model(scene), stretch=True)
        others = [image for other, images in frames.items() if other != scene for image in images]
        cases = [*(map(change, own) for change in SEVERE.values()), others]
        yield [
            scene,
            *(
                f"{np.mean([model.predict(x).status != 'ok' for x in images]):.0%}"
                for images in cases
            ),
        ]
