"""From a trained model to the bytes of one ONNX file, checked against it."""

from pathlib import Path
from typing import Any

import numpy as np
import onnx
from spox import Tensor, argument

from edge_smmr.errors import InputError, RunError
from edge_smmr.export.families import FAMILIES
from edge_smmr.export.parts import Parts
from edge_smmr.export.trained import Trained
from edge_smmr.files import write_atomic
from edge_smmr.graphs.ops import build_model, tidy
from edge_smmr.runtime.session import open_session

TOLERANCE = 1e-4  # of each output's scale


def build_graph(family: str, parts: Parts, example: Any) -> onnx.ModelProto:
    """The family's graph, for batches of inputs like `example` [n, ...]."""
    if family not in FAMILIES:
        raise InputError(
            f"The model is of a kind ({family}) from a newer release. Upgrade edge-smmr."
        )
    x = argument(Tensor(example.dtype, ("N", *example.shape[1:])))
    outputs = FAMILIES[family](x, parts)
    model = build_model({"image" if example.ndim == 4 else "features": x}, outputs)
    tidy(model.graph)
    for output in model.graph.output:
        output.type.tensor_type.shape.dim[0].dim_param = "N"
    return model


def to_onnx_bytes(trained: Trained) -> bytes:
    model = build_graph(trained.family, trained.parts, trained.probe_inputs)
    onnx.helper.set_model_props(model, trained.info.to_metadata())
    onnx.checker.check_model(model, full_check=True)
    content = model.SerializeToString()
    _check_answers(content, trained)
    return content


def write_onnx(trained: Trained, path: Path) -> None:
    write_atomic(path, to_onnx_bytes(trained))


def _check_answers(content: bytes, trained: Trained) -> None:
    session = open_session(content)
    names = list(trained.probe_outputs)
    answers = session.run(names, {session.get_inputs()[0].name: trained.probe_inputs})
    for name, answer in zip(names, answers, strict=True):
        expected = trained.probe_outputs[name]
        # Only the best box is compared: near-ties may put the rest in another order.
        answer = answer[:, :1] if trained.family == "dense_boxes" else answer
        gap = np.abs(answer.reshape(expected.shape) - expected)
        # Angles wrap, and a picture's answers are of order 1 even where the probes' are near 0.
        gap = np.minimum(gap, np.abs(360 - gap)) / 360 if name == "angle" else gap
        is_picture = trained.probe_inputs.ndim == 4
        scale = 1.0 if name == "angle" else max(np.abs(expected).max(), float(is_picture))
        if not gap.max() <= TOLERANCE * scale * (10 if is_picture else 1):
            raise RunError(
                f"The export's `{name}` is off the trained model's by {gap.max():.3g}, so nothing "
                "was written. If the pipeline is your own, start it with a StandardScaler and fit "
                "it again; otherwise train again."
            )
