"""A teacher from a detector's ONNX file, as YOLOX and Ultralytics export them."""

import ast
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NoReturn

import cv2
import joblib
import numpy as np

from edge_smmr.arrays import Array, Image
from edge_smmr.errors import InputError
from edge_smmr.runtime.session import open_session

COCO = (
    "person,bicycle,car,motorcycle,airplane,bus,train,truck,boat,traffic light,fire hydrant,"
    "stop sign,parking meter,bench,bird,cat,dog,horse,sheep,cow,elephant,bear,zebra,giraffe,"
    "backpack,umbrella,handbag,tie,suitcase,frisbee,skis,snowboard,sports ball,kite,baseball bat,"
    "baseball glove,skateboard,surfboard,tennis racket,bottle,wine glass,cup,fork,knife,spoon,"
    "bowl,banana,apple,sandwich,orange,broccoli,carrot,hot dog,pizza,donut,cake,chair,couch,"
    "potted plant,bed,dining table,toilet,tv,laptop,mouse,remote,keyboard,cell phone,microwave,"
    "oven,toaster,sink,refrigerator,book,clock,vase,scissors,teddy bear,hair drier,toothbrush"
)
_USUAL_SIDE, _PADDING = 640, 114
_STRIDES = (8, 16, 32)
_LEAST_SCORE, _SAME_OBJECT = 0.05, 0.5
# A YOLO is right from a score of about 0.3, and DETR, whose scale our thresholds are on, from
# about 0.75. So a score counts as this many tries at that chance.
_TRIES = 4

# From the file's first output: centres and sizes [n, 4] in input pixels, scores, and classes.
Layout = Callable[[Array], tuple[Array, Array, Array]]


class Yolo:
    def __init__(self, path: Path) -> None:
        self._path = path
        self._session = open_session(path, threads=joblib.cpu_count(only_physical_cores=True))
        (self._input, *others), metadata = (
            self._session.get_inputs(),
            self._session.get_modelmeta().custom_metadata_map,
        )
        if others or len(self._input.shape) != 4 or self._input.shape[1] != 3:
            self._refuse("does not take one picture, as [1, 3, height, width]")
        if metadata.get("task", "detect") != "detect":
            self._refuse(f"is for the task {metadata['task']!r}, not for detection")
        self._height, self._width = (
            side if isinstance(side, int) else _USUAL_SIDE for side in self._input.shape[2:]
        )
        self.pixels = self._height * self._width
        self._cells = np.array(
            [
                (x, y, s)
                for s in _STRIDES
                for y, x in np.ndindex(self._height // s, self._width // s)
            ]
        )
        self._is_yolox = False
        try:
            names = ast.literal_eval(metadata["names"]) if "names" in metadata else COCO.split(",")
            self.classes = [str(names[index]).casefold() for index in range(len(names))]
            blank = self._run(np.full((self._height, self._width, 3), _PADDING, np.uint8))
        except Exception as error:  # onnxruntime's error types share no other base
            self._refuse(f"does not run on a picture, or has unreadable names ({error!r:.80})")
        self._read = self._layout(blank)

    def __call__(self, image: Image) -> tuple[Array, Array]:
        scale = min(self._height / image.shape[0], self._width / image.shape[1])
        small = cv2.resize(image, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
        padded = np.full((self._height, self._width, 3), _PADDING, np.uint8)
        padded[: small.shape[0], : small.shape[1]] = small
        boxes, scores, kinds = self._read(self._run(padded))
        boxes = np.hstack([boxes[:, :2] - boxes[:, 2:] / 2, boxes[:, 2:]]) / scale
        kept = list(cv2.dnn.NMSBoxesBatched(boxes, scores, kinds, _LEAST_SCORE, _SAME_OBJECT))  # type: ignore[arg-type]
        chances = 1 - (1 - scores[kept]) ** _TRIES
        return boxes[kept], np.eye(len(self.classes))[kinds[kept]] * chances[:, None]

    def speed_up(self, examples: Sequence[Image]) -> None:
        """The file runs as it is."""

    def _run(self, image: Image) -> Array:
        """YOLOX takes BGR from 0 to 255, and Ultralytics RGB from 0 to 1."""
        pixels = image if self._is_yolox else image[..., ::-1] / np.float32(255)
        kind = np.float16 if "float16" in self._input.type else np.float32
        batch = np.ascontiguousarray(pixels.transpose(2, 0, 1)[None], kind)
        return self._session.run(None, {self._input.name: batch})[0][0].astype(np.float32)

    def _layout(self, blank: Array) -> Layout:
        """Told by the shape of the answer, which has a row or a column for each cell or anchor."""
        cells, classes = len(self._cells), len(self.classes)
        if blank.shape == (cells, 5 + classes):
            self._is_yolox = True
            is_decoded = blank[:, 0].max() > self._width / 2
            return _with_objectness if is_decoded else self._from_grid
        if blank.shape == (3 * cells, 5 + classes):  # YOLOv5
            return _with_objectness
        if blank.ndim == 2 and len(blank) == 4 + classes and blank.shape[1] >= cells:  # from v8 on
            return lambda rows: _best(rows[:4].T, rows[4:].T)
        if blank.shape[1:] == (6,) and len(blank) < cells:  # v10, 26, and any with nms=True
            return _corners
        self._refuse(
            f"answers with the shape {list(blank.shape)}, which is no layout that we know for "
            f"{classes} classes (COCO's, unless its metadata has `names`)"
        )

    def _from_grid(self, rows: Array) -> tuple[Array, Array, Array]:
        places, strides = self._cells[:, :2], self._cells[:, 2:]
        rows[:, :4] = np.hstack([rows[:, :2] + places, np.exp(rows[:, 2:4].clip(max=10))]) * strides
        return _with_objectness(rows)

    def _refuse(self, problem: str) -> NoReturn:
        raise InputError(
            f"{self._path} {problem}. Give --teacher a detector as YOLOX or Ultralytics exports it."
        )


def _best(boxes: Array, scores: Array) -> tuple[Array, Array, Array]:
    return boxes, scores.max(axis=1), scores.argmax(axis=1)


def _with_objectness(rows: Array) -> tuple[Array, Array, Array]:
    return _best(rows[:, :4], rows[:, 4:5] * rows[:, 5:])


def _corners(rows: Array) -> tuple[Array, Array, Array]:
    low, high = rows[:, :2], rows[:, 2:4]
    return np.hstack([(low + high) / 2, high - low]), rows[:, 4], rows[:, 5].astype(int)
