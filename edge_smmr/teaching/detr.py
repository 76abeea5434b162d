"""The teacher: DETR (Carion et al., 2020), built as an ONNX graph from its safetensors weights."""

import json
import tempfile
from collections.abc import Sequence
from itertools import count, takewhile
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import joblib
import numpy as np
import onnx
import spox.opset.ai.onnx.v17 as op
from safetensors import SafetensorError
from safetensors.numpy import load_file
from spox import Tensor, Var, argument

from edge_smmr.arrays import Array, Image
from edge_smmr.console import others_silenced
from edge_smmr.errors import InputError
from edge_smmr.graphs.ops import build_model, floats, ints, tidy
from edge_smmr.images import shrink_to_fit
from edge_smmr.runtime.session import open_session

FILES = ["config.json", "model.safetensors"]
_BACKBONE = "model.backbone.conv_encoder.model"
_MEAN, _DEVIATION = np.array([[0.485, 0.456, 0.406], [0.229, 0.224, 0.225]], np.float32)
STRIDE = 32
# Any other value needs another graph, though the same weights would load. The first is the default.
_IMPLEMENTED: dict[str, tuple[object, ...]] = {
    "model_type": ("detr",),
    "backbone": ("resnet50", "resnet101", "resnet152"),
    "dilation": (False,),
    "position_embedding_type": ("sine",),
    "activation_function": ("relu",),
    "scale_embedding": (False,),
}
_CALIBRATION_SIDE = 480


def position_codes(rows: int, columns: int, width: int) -> Array:
    """[rows * columns, width]: sines and cosines of each cell's row, then of its column."""
    periods = 10_000 ** (np.arange(width // 2) // 2 * 2 / (width // 2))
    phases = np.arange(width // 2) % 2 * np.pi / 2
    y, x = (
        np.sin(np.arange(1, n + 1)[:, None] / n * 2 * np.pi / periods + phases)
        for n in (rows, columns)
    )
    return np.hstack([y.repeat(columns, axis=0), np.tile(x, (rows, 1))]).astype(np.float32)


class Detr:
    pixels = 800 * 600

    def __init__(self, folder: Path) -> None:
        try:
            config = json.loads((folder / FILES[0]).read_bytes())
            _check_implemented(config, folder)
            self._width = config["d_model"]
            labels = config["id2label"]
            self.classes = [labels.get(str(n), "") for n in range(max(map(int, labels)) + 1)]
            graph = _Graph(load_file(folder / FILES[1]), config["encoder_attention_heads"]).build()
        except InputError:
            raise
        except (OSError, LookupError, ValueError, AttributeError, SafetensorError) as error:
            raise InputError(
                f"{folder} does not hold a DETR model's {' and '.join(FILES)} ({error}). "
                "Download it again, or leave --teacher out."
            ) from error
        self._unquantised: onnx.ModelProto | None = graph
        self._open(graph.SerializeToString())

    def __call__(self, image: Image) -> tuple[Array, Array]:
        boxes, probabilities = self._session.run(["boxes", "probabilities"], self._inputs(image))
        boxes[:, :2] -= boxes[:, 2:] / 2
        return boxes * np.tile(image.shape[1::-1], 2), probabilities[:, : len(self.classes)]

    def speed_up(self, examples: Sequence[Image]) -> None:
        """Quantise the backbone to 8 bits, which about halves a pass's time."""
        from onnxruntime import quantization

        graph, self._unquantised = self._unquantised, None
        if graph is None:
            return
        del self._session  # its memory is needed
        nodes = graph.graph.node
        projection = max(index for index, node in enumerate(nodes) if node.op_type == "Conv")
        inputs = (self._inputs(shrink_to_fit(image, _CALIBRATION_SIDE)) for image in examples)
        with tempfile.TemporaryDirectory() as folder, others_silenced():
            quantization.quantize_static(
                graph,
                path := Path(folder, "teacher.onnx"),
                SimpleNamespace(get_next=lambda: next(inputs, None)),
                quantization.QuantFormat.QOperator,
                op_types_to_quantize=["Conv", "Relu", "Add", "MaxPool"],
                nodes_to_exclude=[node.name for node in nodes[projection:]],
                per_channel=True,
                reduce_range=True,  # x86 without VNNI overflows on full 8-bit weights
                activation_type=quantization.QuantType.QUInt8,
            )
            self._open(path.read_bytes())

    def _open(self, graph: bytes) -> None:
        self._session = open_session(graph, threads=joblib.cpu_count(only_physical_cores=True))

    def _inputs(self, image: Image) -> dict[str, Array]:
        height, width = image.shape[:2]
        pixels = ((image[..., ::-1] / np.float32(255) - _MEAN) / _DEVIATION).transpose(2, 0, 1)
        positions = position_codes(-(-height // STRIDE), -(-width // STRIDE), self._width)
        return {"pixels": np.ascontiguousarray(pixels[None]), "positions": positions}


def _check_implemented(config: dict[str, Any], folder: Path) -> None:
    heads = {"decoder_attention_heads": (config.get("encoder_attention_heads"),)}
    for key, values in (_IMPLEMENTED | heads).items():
        if (value := config.get(key, values[0])) not in values:
            raise InputError(
                f"The teacher in {folder} has {key} = {json.dumps(value)}, and only "
                f"{' or '.join(map(json.dumps, values))} is implemented. Give --teacher a plain "
                "DETR, or a detector's ONNX file."
            )


class _Graph:
    """Layer counts and widths come from the weights' names and shapes."""

    def __init__(self, weights: dict[str, Array], heads: int) -> None:
        self._weights, self._heads = weights, heads

    def build(self) -> onnx.ModelProto:
        queries = self._weights["model.query_position_embeddings.weight"]
        pixels = argument(Tensor(np.float32, (1, 3, "height", "width")))
        positions = argument(Tensor(np.float32, ("cells", queries.shape[1])))
        memory = op.conv(self._resnet(pixels), *self._pair("model.input_projection"))
        memory = op.transpose(op.reshape(memory, ints(queries.shape[1], -1)))
        for layer in self._numbered("model.encoder.layers", "fc1"):
            placed = op.add(memory, positions)
            memory = self._attend(f"{layer}.self_attn", memory, placed, placed, memory)
            memory = self._feed_forward(layer, memory)
        keys, x, slots = op.add(memory, positions), floats(np.zeros_like(queries)), floats(queries)
        for layer in self._numbered("model.decoder.layers", "fc1"):
            placed = op.add(x, slots)
            x = self._attend(f"{layer}.self_attn", x, placed, placed, x)
            x = self._attend(f"{layer}.encoder_attn", x, op.add(x, slots), keys, memory)
            x = self._feed_forward(layer, x)
        box = x = self._normalise("model.decoder.layernorm", x)
        for index in range(3):
            box = self._linear(f"bbox_predictor.layers.{index}", op.relu(box) if index else box)
        probabilities = op.softmax(self._linear("class_labels_classifier", x))
        outputs = {"boxes": op.sigmoid(box), "probabilities": probabilities}
        model = build_model({"pixels": pixels, "positions": positions}, outputs)
        tidy(model.graph)
        return model

    def _numbered(self, prefix: str, part: str) -> list[str]:
        names = (f"{prefix}.{index}" for index in count())
        return list(takewhile(lambda name: f"{name}.{part}.weight" in self._weights, names))

    def _resnet(self, x: Var) -> Var:
        x = op.relu(self._convolve(x, f"{_BACKBONE}.conv1", f"{_BACKBONE}.bn1", 2))
        x = op.max_pool(x, kernel_shape=[3, 3], strides=[2, 2], pads=[1] * 4)[0]
        for stage in range(1, 5):
            for index, block in enumerate(self._numbered(f"{_BACKBONE}.layer{stage}", "conv1")):
                stride = 2 if stage > 1 and not index else 1
                y = op.relu(self._convolve(x, f"{block}.conv1", f"{block}.bn1"))
                y = op.relu(self._convolve(y, f"{block}.conv2", f"{block}.bn2", stride))
                if not index:
                    x = self._convolve(x, f"{block}.downsample.0", f"{block}.downsample.1", stride)
                x = op.relu(op.add(self._convolve(y, f"{block}.conv3", f"{block}.bn3"), x))
        return x

    def _convolve(self, x: Var, name: str, norm: str, stride: int = 1) -> Var:
        """A convolution with its batch normalisation folded in."""
        weights = self._weights
        gain = weights[f"{norm}.weight"] / np.sqrt(weights[f"{norm}.running_var"] + 1e-5)
        bias = weights[f"{norm}.bias"] - gain * weights[f"{norm}.running_mean"]
        kernels = weights[f"{name}.weight"] * gain[:, None, None, None]
        return op.conv(
            x, floats(kernels), floats(bias), strides=[stride] * 2, pads=[kernels.shape[2] // 2] * 4
        )

    def _pair(self, name: str) -> list[Var]:
        return [floats(self._weights[f"{name}.{part}"]) for part in ("weight", "bias")]

    def _linear(self, name: str, x: Var) -> Var:
        return op.gemm(x, *self._pair(name), transB=1)

    def _normalise(self, name: str, x: Var) -> Var:
        return op.layer_normalization(x, *self._pair(name))[0]

    def _attend(self, name: str, x: Var, queries: Var, keys: Var, values: Var) -> Var:
        width = len(self._weights[f"{name}.q_proj.bias"])
        depth = width // self._heads

        def by_head(part: str, source: Var, order: list[int]) -> Var:
            split = op.reshape(
                self._linear(f"{name}.{part}_proj", source), ints(-1, self._heads, depth)
            )
            return op.transpose(split, perm=order)

        scaled = op.mul(by_head("q", queries, [1, 0, 2]), floats(depth**-0.5))
        attention = op.softmax(op.matmul(scaled, by_head("k", keys, [1, 2, 0])))
        mixed = op.transpose(op.matmul(attention, by_head("v", values, [1, 0, 2])), perm=[1, 0, 2])
        update = self._linear(f"{name}.out_proj", op.reshape(mixed, ints(-1, width)))
        return self._normalise(f"{name}_layer_norm", op.add(x, update))

    def _feed_forward(self, layer: str, x: Var) -> Var:
        update = self._linear(f"{layer}.fc2", op.relu(self._linear(f"{layer}.fc1", x)))
        return self._normalise(f"{layer}.final_layer_norm", op.add(x, update))
