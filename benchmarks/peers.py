"""General detectors with their COCO weights, on the same splits, each at its best setting."""

from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np
from sklearn.linear_model import RidgeCV

from benchmarks.common import Bench, table
from edge_smmr.arrays import Array, Image
from edge_smmr.data.dataset import Sample
from edge_smmr.data.folder import read_folder, read_roi
from edge_smmr.geometry import centres
from edge_smmr.images import size_of
from edge_smmr.runtime.session import open_session
from edge_smmr.training.footage import inside
from edge_smmr.training.scores import detection_scores, match_boxes

THRESHOLDS = np.array([0.02, 0.05, 0.1, 0.15, 0.2, 0.3, 0.4, 0.5, 0.6, 0.65, 0.7, 0.8])
PEOPLE, VEHICLES = [0], [2, 5, 7]  # COCO's person; car, bus and truck


class FastestDet:
    file = "FastestDet.onnx"

    def __init__(self, path: Path) -> None:
        self._session = open_session(path)

    def candidates(self, image: Image, classes: list[int]) -> tuple[Array, Array]:
        """Centres and sizes [n, 4] in pixels, and scores [n]."""
        blob = cv2.dnn.blobFromImage(
            cv2.resize(image, (352, 352), interpolation=cv2.INTER_AREA), 1 / 255
        )
        maps = self._session.run(None, {self._session.get_inputs()[0].name: blob})[0][0]
        side = maps.shape[1]
        middles = (np.indices((side, side))[::-1] + np.tanh(maps[1:3])) / side
        boxes = np.vstack([middles, 1 / (1 + np.exp(-maps[3:5]))]).reshape(4, -1).T * np.tile(
            size_of(image), 2
        )
        scores = (
            maps[0] ** 0.6 * maps[5:].max(axis=0) ** 0.4 * np.isin(maps[5:].argmax(axis=0), classes)
        )
        return boxes, scores.ravel()


class YoloxNano(FastestDet):
    file = "yolox_nano.onnx"

    def candidates(self, image: Image, classes: list[int]) -> tuple[Array, Array]:
        scale = 416 / max(image.shape[:2])
        small = cv2.resize(image, None, fx=scale, fy=scale)
        padded = cv2.copyMakeBorder(
            small, 0, 416 - small.shape[0], 0, 416 - small.shape[1], 0, value=(114,) * 3
        )
        rows = self._session.run(
            None, {self._session.get_inputs()[0].name: cv2.dnn.blobFromImage(padded)}
        )[0][0]
        cells = np.array(
            [(x, y, s) for s in (8, 16, 32) for y, x in np.ndindex(416 // s, 416 // s)]
        )
        boxes = np.hstack([rows[:, :2] + cells[:, :2], np.exp(rows[:, 2:4])]) * cells[:, 2:] / scale
        return boxes, rows[:, 4] * rows[:, 5:].max(axis=1) * np.isin(
            rows[:, 5:].argmax(axis=1), classes
        )


def _detect(
    peer: FastestDet, folder: Path, classes: list[int]
) -> Iterator[tuple[Sample, Array, Array]]:
    roi = (
        read_roi(folder.parent / "roi.png")
        if (folder.parent / "roi.png").exists()
        else np.ones((1, 1))
    )
    for sample, image in read_folder(folder).images():
        boxes, scores = peer.candidates(image, classes)
        boxes[:, :2] -= boxes[:, 2:] / 2
        kept = np.array(cv2.dnn.NMSBoxes(boxes, scores, THRESHOLDS[0], 0.45), int)
        kept = kept[inside(roi, centres(boxes[kept]))]
        yield sample, boxes[kept], scores[kept]


def _count_error(peer: FastestDet, scene: Path) -> float:
    """The better of its best threshold and a ridge fit, on `train`, of its counts at each."""
    counts, truth = [], []
    for split in ("train", "test"):
        found = list(_detect(peer, scene / split, PEOPLE))
        counts.append(
            np.array([(scores[:, None] >= THRESHOLDS).sum(axis=0) for *_, scores in found])
        )
        truth.append(np.array([sample.count for sample, *_ in found]))
    answers = np.column_stack([counts[1], RidgeCV().fit(counts[0], truth[0]).predict(counts[1])])
    return float(np.abs(answers - truth[1][:, None]).mean(axis=0).min())


def _best_f1(peer: FastestDet, scene: Path) -> float:
    found = list(_detect(peer, scene / "test", VEHICLES))
    return max(
        detection_scores(
            [match_boxes(b[s >= t], sample.boxes, None, 32) for sample, b, s in found]
        )["f1"]
        for t in THRESHOLDS[2:]
    )


def run(bench: Bench) -> None:
    def rows() -> Iterator[list[object]]:
        for kind in (FastestDet, YoloxNano):
            peer = kind(bench.peer(kind.file))
            errors = [_count_error(peer, bench.data / scene) for scene in ("mall", "ucsd", "pets")]
            yield [kind.__name__, *errors, _best_f1(peer, bench.data / "freeway")]

    table("Peers", ["Peer", "mall MAE", "ucsd MAE", "pets MAE", "freeway F1"], rows())
