"""An exported model: one resize, one run, and its outputs as a Prediction."""

from collections.abc import Callable
from contextlib import suppress
from os import PathLike
from pathlib import Path

import cv2
import numpy as np

from edge_smmr.arrays import Array, Image, Size
from edge_smmr.errors import InputError
from edge_smmr.images import resize, same_shape
from edge_smmr.runtime.metadata import UNKNOWN, ModelInfo
from edge_smmr.runtime.prediction import Prediction, Vehicle
from edge_smmr.runtime.session import open_session
from edge_smmr.tasks import TASKS

Outputs = dict[str, Array]


def _read_count(info: ModelInfo, outputs: Outputs, size: Size, into: Prediction) -> None:
    into.count = outputs["count"].item()
    into.density = outputs["density"][0] if "density" in outputs else None


def _read_boxes(info: ModelInfo, outputs: Outputs, size: Size, into: Prediction) -> None:
    scores = outputs["scores"][0]
    found = (scores >= info.threshold).nonzero()[0]
    width, height = size
    into.vehicles = [
        Vehicle([x * width, y * height, w * width, h * height], info.classes[p.index(max(p))], s, p)
        for (x, y, w, h), s, p in zip(
            outputs["boxes"][0].take(found, 0).tolist(),
            scores[found].tolist(),
            outputs["probabilities"][0].take(found, 0).tolist(),
            strict=True,
        )
    ]


def _read_class(info: ModelInfo, outputs: Outputs, size: Size, into: Prediction) -> None:
    into.probabilities = probabilities = outputs["probabilities"][0].tolist()
    into.score = score = max(probabilities)
    into.label = info.classes[probabilities.index(score)] if score >= info.threshold else UNKNOWN


def _read_angle(info: ModelInfo, outputs: Outputs, size: Size, into: Prediction) -> None:
    into.angle = outputs["angle"].item()


def _read_age(info: ModelInfo, outputs: Outputs, size: Size, into: Prediction) -> None:
    into.age = outputs["age"].item()


def _read_values(info: ModelInfo, outputs: Outputs, size: Size, into: Prediction) -> None:
    into.prediction = outputs["prediction"][0].tolist()


# The first of these outputs that a file has decides how it is read, and the fields that it answers.
_READERS: dict[
    str, tuple[Callable[[ModelInfo, Outputs, Size, Prediction], None], tuple[str, ...]]
] = {
    "count": (_read_count, ("status", "count")),
    "boxes": (_read_boxes, ()),  # they are named by the task
    "probabilities": (_read_class, ("label", "score")),
    "angle": (_read_angle, ("angle",)),
    "age": (_read_age, ("age",)),
    "prediction": (_read_values, ("prediction",)),
}


class Model:
    """Use `load` to make one. Safe to share between threads."""

    def __init__(self, source: Path | bytes, stretch: bool = False) -> None:
        self.name = "The model" if isinstance(source, bytes) else str(source)
        self.session = open_session(source)
        metadata = self.session.get_modelmeta().custom_metadata_map
        self.info = ModelInfo.from_metadata(metadata, self.name)
        self.stretch = stretch
        self.output_names = [output.name for output in self.session.get_outputs()]
        # The output that holds the answer: one of _READERS.
        self.answer = next((name for name in _READERS if name in self.output_names), "")
        fields = _READERS[self.answer][1] if self.answer else ()
        fields = ("status", self.unit) if self.answer == "boxes" else fields
        self._fields = (*fields, "novelty") if "novelty" in self.output_names else fields
        self._needed = [name for name in self.output_names if name != "gates"]

    @property
    def unit(self) -> str:
        """What its answer is in. A class has none."""
        is_measured = self.info.task in TASKS and self.answer != "probabilities"
        return TASKS[self.info.task].unit if is_measured else ""

    def predict(self, image: Image) -> Prediction:
        """The answer for one uint8 BGR (or grey) picture of any size."""
        return self.predict_resized(self.prepare(image), (image.shape[1], image.shape[0]))

    def predict_resized(self, image: Image, size: Size) -> Prediction:
        """For a picture at the input size already. Boxes are for a frame of `size`."""
        values = self.session.run(self._needed, {"image": image[None]})
        return self._read(dict(zip(self._needed, values, strict=True)), size)

    def outputs(self, image: Image) -> Outputs:
        """Every raw output for one picture, `gates` included, without the batch axis."""
        values = self.session.run(None, {"image": self.prepare(image)[None]})
        return {name: value[0] for name, value in zip(self.output_names, values, strict=True)}

    def output_shape(self, name: str) -> tuple[int, ...]:
        """Without the batch axis."""
        return tuple(self.session.get_outputs()[self.output_names.index(name)].shape[1:])

    def prepare(self, image: Image) -> Image:
        """The picture at the graph's input size."""
        if self.info.kind == "table":
            raise InputError(
                f"{self.name} takes rows of features, not pictures. Run it with onnxruntime."
            )
        image = as_bgr(image)
        self.check_size((image.shape[1], image.shape[0]))
        return resize(image, self.info.input_size)

    def check_runs(self) -> None:
        """A damaged file may open, and then fail or answer with no number."""
        noise = np.random.default_rng(0).integers(0, 256, (*self.info.input_size[::-1], 3), "u1")
        with suppress(Exception):  # onnxruntime's error types share no other base
            self.predict(noise)
            if all(np.isfinite(values).all() for values in self.outputs(noise).values()):
                return
        raise InputError(f"{self.name} is damaged. Copy or export it again.")

    def check_size(self, size: Size) -> None:
        """Refuse a frame of another shape than the scene's: it is probably another view."""
        info = self.info
        if self.stretch or not info.frame_size or same_shape(size, info.frame_size):
            return
        width, height = info.frame_size
        is_resized = list(size) == info.input_size
        if not is_resized and not any(same_shape(size, other) for other in info.other_frame_sizes):
            raise InputError(
                f"The frame is {size[0]}x{size[1]}, but {self.name} was trained on {width}x{height}"
                ", another aspect ratio. If it is the same view squeezed, pass --stretch "
                "(stretch=True in Python); otherwise train on this camera's footage."
            )

    def _read(self, outputs: Outputs, size: Size) -> Prediction:
        read, prediction = _READERS[self.answer][0], Prediction(fields=self._fields)
        if "status" in outputs:
            prediction.status = self.info.statuses[int(outputs["status"].item())]
        if "novelty" in outputs:
            prediction.novelty = outputs["novelty"].item()
        if prediction.status == "ok":
            read(self.info, outputs, size, prediction)
        return prediction


def as_bgr(image: Image) -> Image:
    if not isinstance(image, np.ndarray) or image.dtype != np.uint8 or not image.size:
        kind = f"{image.dtype} {image.shape}" if isinstance(image, np.ndarray) else type(image)
        raise InputError(f"Expected a uint8 picture, as cv2.imread gives, but got {kind}.")
    if image.shape[2:] == (3,):
        return image
    if image.ndim > 1 and image.shape[2:] in {(), (1,), (4,)}:
        return cv2.cvtColor(
            image, cv2.COLOR_BGRA2BGR if image.shape[2:] == (4,) else cv2.COLOR_GRAY2BGR
        )
    raise InputError(f"Expected one picture shaped [height, width, 3], but got {image.shape}.")


def load(path: str | PathLike[str], stretch: bool = False) -> Model:
    """Open a model.onnx. With `stretch`, a frame model accepts any aspect ratio."""
    return Model(Path(path), stretch)
