"""The teacher: DETR (Carion et al., 2020), built as an ONNX graph from its safetensors weights."""

import json
import os
from itertools import count, takewhile
from pathlib import Path

import joblib
import numpy as np
import spox.opset.ai.onnx.v17 as op
from safetensors import SafetensorError
from safetensors.numpy import load_file
from spox import Tensor, Var, argument

from edge_smmr.arrays import Array, Image
from edge_smmr.console import log
from edge_smmr.errors import InputError, RunError
from edge_smmr.graphs.ops import build_model, floats, ints
from edge_smmr.runtime.session import open_session

_FILES = ["config.json", "model.safetensors"]
_BACKBONE = "model.backbone.conv_encoder.model"
_MEAN, _DEVIATION = np.array([[0.485, 0.456, 0.406], [0.229, 0.224, 0.225]], np.float32)
STRIDE = 32


def find_teacher(name: str) -> Path:
    """The folder `name`, or else that model from Hugging Face, downloaded once."""
    if Path(name).is_dir():
        return Path(name)
    if name.count("/") != 1 or name.startswith((".", "/", "~")):
        raise InputError(f"There is no folder {name}. Give --teacher a folder or a model's name.")
    os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
    from huggingface_hub import snapshot_download

    log.info("Getting the teacher, %s", name)
    try:
        return Path(snapshot_download(name, allow_patterns=_FILES))
    except Exception as error:  # the hub's errors come from several libraries
        raise RunError(
            f"Could not download {name} ({type(error).__name__}). Check the name and the network, "
            f"or put its {' and '.join(_FILES)} in a folder and pass that as --teacher."
        ) from error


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
    def __init__(self, folder: Path) -> None:
        try:
            config = json.loads((folder / _FILES[0]).read_bytes())
            self._width = config["d_model"]
            labels = config["id2label"]
            self.classes = [labels.get(str(n), "") for n in range(max(map(int, labels)) + 1)]
            graph = _Graph(load_file(folder / _FILES[1]), config["encoder_attention_heads"]).build()
        except (OSError, KeyError, ValueError, SafetensorError) as error:
            raise InputError(
                f"{folder} does not hold a DETR model's {' and '.join(_FILES)} ({error}). "
                "Download it again, or leave --teacher out."
            ) from error
        self._session = open_session(graph, threads=joblib.cpu_count(only_physical_cores=True))

    def __call__(self, image: Image) -> tuple[Array, Array]:
        """Boxes [n, 4] in pixels, and each one's probability of each of `classes`."""
        height, width = image.shape[:2]
        pixels = ((image[..., ::-1] / np.float32(255) - _MEAN) / _DEVIATION).transpose(2, 0, 1)
        positions = position_codes(-(-height // STRIDE), -(-width // STRIDE), self._width)
        inputs = {"pixels": np.ascontiguousarray(pixels[None]), "positions": positions}
        boxes, probabilities = self._session.run(["boxes", "probabilities"], inputs)
        boxes[:, :2] -= boxes[:, 2:] / 2
        return boxes * (width, height, width, height), probabilities[:, : len(self.classes)]


class _Graph:
    """Layer counts and widths come from the weights' names and shapes."""

    def __init__(self, weights: dict[str, Array], heads: int) -> None:
        self._weights, self._heads = weights, heads

    def build(self) -> bytes:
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
        return build_model({"pixels": pixels, "positions": positions}, outputs).SerializeToString()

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
