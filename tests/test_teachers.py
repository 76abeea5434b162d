"""The teacher's graph against the same network in NumPy, on small random weights."""

import json
from pathlib import Path

import cv2
import numpy as np
import pytest
from helpers import CROWD
from numpy.lib.stride_tricks import sliding_window_view
from safetensors.numpy import save_file
from scipy.special import expit, softmax
from teachers import BOX, detector_file

from edge_smmr.errors import InputError, RunError
from edge_smmr.teaching import DEFAULT_TEACHER
from edge_smmr.teaching.detr import Detr
from edge_smmr.teaching.teacher import open_teacher
from edge_smmr.teaching.views import Detector, Views

WIDTH, HEADS, QUERIES = 8, 2, 5


class Reference:
    """Makes up each weight as it is first used."""

    def __init__(self):
        self.weights, self.rng = {}, np.random.default_rng(0)

    def weight(self, name, *shape, mean=0.0):
        value = self.rng.normal(mean, 0.2 if mean else np.prod(shape[1:] or 9) ** -0.5, shape)
        return self.weights.setdefault(name, value.astype(np.float32))

    def convolve(self, x, name, norm, kernel, stride=1):
        padded = np.pad(x, [(0, 0), *[(kernel // 2,) * 2] * 2])
        windows = sliding_window_view(padded, (kernel, kernel), (1, 2))[:, ::stride, ::stride]
        y = np.einsum(
            "cyxij,ocij->yxo", windows, self.weight(f"{name}.weight", 4, len(x), kernel, kernel)
        )
        y = (y - self.weight(f"{norm}.running_mean", 4)) / np.sqrt(
            self.weight(f"{norm}.running_var", 4, mean=1) + 1e-5
        )
        return (
            y * self.weight(f"{norm}.weight", 4, mean=1) + self.weight(f"{norm}.bias", 4)
        ).transpose(2, 0, 1)

    def linear(self, x, name, outputs=WIDTH):
        return x @ self.weight(f"{name}.weight", outputs, x.shape[1]).T + self.weight(
            f"{name}.bias", outputs
        )

    def normalise(self, x, name):
        x = (x - x.mean(1, keepdims=True)) / np.sqrt(x.var(1, keepdims=True) + 1e-5)
        return x * self.weight(f"{name}.weight", WIDTH, mean=1) + self.weight(f"{name}.bias", WIDTH)

    def attend(self, x, name, *sources):
        q, k, v = (
            np.split(self.linear(s, f"{name}.{n}_proj"), HEADS, 1)
            for s, n in zip(sources, "qkv", strict=True)
        )
        heads = [
            softmax(q[h] @ k[h].T / (WIDTH / HEADS) ** 0.5, axis=1) @ v[h] for h in range(HEADS)
        ]
        return self.normalise(
            x + self.linear(np.hstack(heads), f"{name}.out_proj"), f"{name}_layer_norm"
        )

    def feed(self, x, name):
        return self.normalise(
            x + self.linear(self.linear(x, f"{name}.fc1", 6).clip(0), f"{name}.fc2"),
            f"{name}.final_layer_norm",
        )

    def __call__(self, bgr):
        root = "model.backbone.conv_encoder.model"
        x = ((bgr[..., ::-1] / 255 - [0.485, 0.456, 0.406]) / [0.229, 0.224, 0.225]).transpose(
            2, 0, 1
        )
        x = self.convolve(x, f"{root}.conv1", f"{root}.bn1", 7, 2).clip(0)
        x = sliding_window_view(np.pad(x, [(0, 0), (1, 1), (1, 1)]), (3, 3), (1, 2))[
            :, ::2, ::2
        ].max((3, 4))
        for stage, block in np.ndindex(4, 2):
            name, stride = f"{root}.layer{stage + 1}.{block}", 2 if stage and not block else 1
            y = self.convolve(x, f"{name}.conv1", f"{name}.bn1", 1).clip(0)
            y = self.convolve(y, f"{name}.conv2", f"{name}.bn2", 3, stride).clip(0)
            skip = (
                x
                if block
                else self.convolve(x, f"{name}.downsample.0", f"{name}.downsample.1", 1, stride)
            )
            x = (self.convolve(y, f"{name}.conv3", f"{name}.bn3", 1) + skip).clip(0)
        codes = np.array(
            [
                [
                    (np.cos if i % 2 else np.sin)(
                        2 * np.pi * (at + 1) / side / 10000 ** (2 * (i // 2) / 4)
                    )
                    for at, side in zip(cell, x.shape[1:], strict=True)
                    for i in range(4)
                ]
                for cell in np.ndindex(x.shape[1:])
            ]
        )
        projection = self.weight("model.input_projection.weight", WIDTH, 4, 1, 1)[..., 0, 0]
        memory = x.reshape(4, -1).T @ projection.T + self.weight(
            "model.input_projection.bias", WIDTH
        )
        slots, x = (
            self.weight("model.query_position_embeddings.weight", QUERIES, WIDTH),
            np.zeros((QUERIES, WIDTH)),
        )
        for name in ("model.encoder.layers.0", "model.encoder.layers.1"):
            memory = self.feed(
                self.attend(memory, f"{name}.self_attn", memory + codes, memory + codes, memory),
                name,
            )
        for name in ("model.decoder.layers.0", "model.decoder.layers.1"):
            x = self.attend(x, f"{name}.self_attn", x + slots, x + slots, x)
            x = self.feed(
                self.attend(x, f"{name}.encoder_attn", x + slots, memory + codes, memory), name
            )
        x = self.normalise(x, "model.decoder.layernorm")
        box = self.linear(
            self.linear(x, "bbox_predictor.layers.0").clip(0), "bbox_predictor.layers.1"
        ).clip(0)
        return expit(self.linear(box, "bbox_predictor.layers.2", 4)), softmax(
            self.linear(x, "class_labels_classifier", 3), axis=1
        )


def test_the_graph_is_detr():
    image, reference = (
        np.random.default_rng(1).integers(0, 256, (70, 100, 3), np.uint8),
        Reference(),
    )
    centred, probabilities = reference(image)
    save_file(reference.weights, "model.safetensors")
    config = {
        "d_model": WIDTH,
        "encoder_attention_heads": HEADS,
        "id2label": {"0": "N/A", "1": "person"},
    }
    Path("config.json").write_text(json.dumps(config))
    boxes, found = Detr(Path())(image)
    np.testing.assert_allclose(found, probabilities[:, :2], atol=1e-5)
    np.testing.assert_allclose(
        np.c_[boxes[:, :2] + boxes[:, 2:] / 2, boxes[:, 2:]],
        centred * [100, 70, 100, 70],
        atol=1e-3,
    )


def test_a_folder_without_weights_is_named():
    with pytest.raises(InputError, match="does not hold a DETR"):
        open_teacher(".")


@pytest.mark.parametrize(
    "setting",
    [{"dilation": True}, {"position_embedding_type": "learned"}, {"decoder_attention_heads": 4}],
)
def test_a_detr_that_needs_another_graph_is_refused(setting):
    Path("config.json").write_text(json.dumps({"encoder_attention_heads": 8} | setting))
    with pytest.raises(InputError, match=f"has {next(iter(setting))} = .* is implemented"):
        open_teacher(".")


def test_the_real_weights_find_a_drawn_sign_before_and_after_quantising():
    try:
        teacher, _ = open_teacher(DEFAULT_TEACHER)
    except RunError as error:
        pytest.skip(str(error))  # in CI too, which may have no way to the model hub
    image = np.full((300, 400, 3), (235, 200, 160), np.uint8)
    image[230:], image[150:260, 247:253] = (60, 130, 70), 90
    for radius, colour in ((64, (255, 255, 255)), (59, (30, 25, 200))):
        angles = (np.arange(8) + 0.5) * np.pi / 4
        corners = np.c_[250 + radius * np.cos(angles), 100 + radius * np.sin(angles)]
        cv2.fillPoly(image, [corners.round().astype(np.int32)], colour, cv2.LINE_AA)
    cv2.putText(image, "STOP", (204, 113), cv2.FONT_HERSHEY_DUPLEX, 1.2, (255,) * 3, 3, cv2.LINE_AA)
    for _ in range(2):
        boxes, probabilities = teacher(image)
        signs = probabilities[:, teacher.classes.index("stop sign")]
        assert signs.max() > 0.9
        assert boxes[signs.argmax()] == pytest.approx([191, 41, 118, 118], abs=8)
        teacher.speed_up([image])


@pytest.mark.parametrize("layout", ["yolox", "yolox-decoded", "v5", "v8", "end-to-end"])
def test_a_detectors_file_is_a_teacher(layout):
    image = np.zeros((360, 640, 3), np.uint8)
    image[100:106, 500:506], image[300:306, 40:46] = (0, 0, 255), (255, 0, 0)
    teacher, _ = open_teacher(detector_file("red.onnx", layout, bgr=(0, 0, 255)))
    ((*box, score, kind),) = Detector(teacher, ["car", "person"])(image, Views())
    assert box == pytest.approx([503 - BOX, 103 - BOX, 2 * BOX, 2 * BOX], abs=3)
    assert (kind, score > 0.95) == (1, True)


def test_a_detectors_own_names_are_used_and_other_files_refused():
    names = dict(enumerate(["Hard hat", *map(str, range(79))]))
    assert open_teacher(detector_file("a.onnx", names=str(names)))[0].classes[0] == "hard hat"
    for message, path in {
        "no layout that we know for 2 classes": detector_file("b.onnx", names="['a', 'b']"),
        "the task 'pose'": detector_file("c.onnx", task="pose"),
        "does not take one picture": str(CROWD),
        "no model file": "d.onnx",
    }.items():
        with pytest.raises(InputError, match=message):
            open_teacher(path)
