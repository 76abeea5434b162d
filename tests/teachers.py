"""Stand-in teachers, which find coloured marks, and footage whose people wear one."""

from pathlib import Path

import cv2
import numpy as np
import onnx
import spox.opset.ai.onnx.v17 as op
from helpers import write_images
from spox import Tensor, argument

from edge_smmr.data import synthetic
from edge_smmr.graphs.ops import build_model, floats, ints

MARK = (255, 0, 255)
SIDE, BOX = 320, 24


def marked(frames, seed=1, every=5):
    """Each frame of the plaza, and its people."""
    for image, actors in list(synthetic.render("crowd", frames * every, seed))[::every]:
        for actor in actors:
            cv2.circle(image, (round(actor.x), round(actor.y)), 4, MARK, -1)
        yield image, actors


def footage(name, frames=16, seed=1):
    return write_images(Path(name), [image for image, _ in marked(frames, seed)])


class MarkFinder:
    """Sees marks of at least `smallest` pixels a side."""

    classes, pixels = ("cat", "person"), 800 * 600

    def __init__(self, smallest=2, fail_after=None):
        self.calls, self.smallest, self.fail_after = 0, smallest, fail_after

    def __call__(self, image):
        self.calls += 1
        if self.calls == self.fail_after:
            raise KeyboardInterrupt
        marks = cv2.inRange(image, (200, 0, 200), (255, 70, 255))
        boxes = cv2.connectedComponentsWithStats(marks)[2][1:, :4]
        boxes = boxes[boxes[:, 2:].min(axis=1) >= self.smallest]
        return boxes.astype(float), np.tile([0.01, 0.98], (len(boxes), 1))

    def speed_up(self, examples):
        pass


def detector_file(path, layout="v8", bgr=MARK, **metadata):
    """An ONNX detector of one colour, as a person. It takes and answers as that family does."""
    is_yolox, cells = layout.startswith("yolox"), sum((SIDE // s) ** 2 for s in (8, 16, 32))
    x = argument(Tensor(np.float32, (1, 3, SIDE, SIDE)))
    colour, unit = (bgr, 1) if is_yolox else (bgr[::-1], 255)
    gap = op.abs(op.sub(op.mul(x, floats(unit)), floats(np.reshape(colour, (3, 1, 1)))))
    mask = op.cast(op.less(op.reduce_sum(gap, ints(1)), floats(150)), to=np.float32)

    def pooled(values):
        means = op.average_pool(op.mul(mask, floats(values)), kernel_shape=[8, 8], strides=[8, 8])
        return op.reshape(means, ints(-1, 1))

    mass, places = pooled(1), np.indices((SIDE, SIDE))[::-1] + 0.5
    middle = op.div(op.concat(list(map(pooled, places)), axis=1), op.add(mass, floats(1e-6)))
    score = op.add(op.mul(op.sign(mass), floats(0.8)), op.mul(mass, floats(0.1)))
    ones, corners = np.ones((SIDE**2 // 64, 1)), np.indices((SIDE // 8,) * 2)[::-1].reshape(2, -1).T
    size, sure = floats(ones * [BOX, BOX]), floats(ones * np.eye(80)[0])
    grid = floats(corners * 8.0 + 4)
    middle = op.where(op.greater(mass, floats(0)), middle, grid)
    columns, rows = {
        "v8": ([middle, size, op.mul(score, sure)], cells),
        "v5": ([middle, size, score, sure], 3 * cells),
        "yolox-decoded": ([middle, size, score, sure], cells),
        "yolox": (
            [
                op.sub(op.div(middle, floats(8)), floats(corners)),
                op.log(op.div(size, floats(8))),
                score,
                sure,
            ],
            cells,
        ),
        "end-to-end": (
            [*(op.add(middle, floats(way * BOX / 2)) for way in (-1, 1)), score, floats(0 * ones)],
            len(ones),
        ),
    }[layout]
    answer = op.pad(op.concat(columns, axis=1), ints(0, 0, rows - len(ones), 0))
    answer = op.transpose(answer) if layout == "v8" else answer
    model = build_model({"images": x}, {"output0": op.unsqueeze(answer, ints(0))})
    onnx.helper.set_model_props(model, metadata)
    onnx.save(model, path)
    return str(path)
