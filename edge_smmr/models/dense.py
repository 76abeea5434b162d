"""The dense mixture in JAX: filter banks, RBF gates, softmax and linear experts.

Arrays are [N, rows, columns, channels]. Whitening and residual sums exist only to make training
quick; `fold` merges them into the plain convolutions that `edge_smmr.export.dense` writes.
"""

from dataclasses import asdict, dataclass
from math import prod
from typing import Any, cast

import jax
import jax.numpy as jnp
import numpy as np

from edge_smmr.arrays import Array
from edge_smmr.models.layers import DARKEST, FIXED, Architecture, Layer, Network, fixed_filters

Params = dict[str, Any]
_WHITENING_FLOOR = 0.03
# A frame model's banks before this one have no bias, so dividing its response by the brightness is
# dividing the picture. Its channels are then turned up or down by the whole frame's look.
_NORMALISED = 2
_KEPT_AS_THEY_ARE = ("centres", "log_priors", "expert_weights", "expert_biases")


def _tiles(x: Any, side: int) -> Any:
    n, height, width, channels = x.shape
    tiles = x.reshape(n, height // side, side, width // side, side * channels)
    return tiles.transpose(0, 1, 3, 2, 4).reshape(n, height // side, width // side, -1)


def _convolve(x: Any, filters: Any, layer: Layer) -> Any:
    """`filters` is a matrix, [kernel * kernel * inputs, channels], as the optimiser wants."""
    if layer.kernel == layer.stride:
        tiles = _tiles(x, layer.kernel).astype(jnp.float32)
        return (tiles.reshape(-1, len(filters)) @ filters).reshape(*tiles.shape[:3], -1)
    return jax.lax.conv_general_dilated(
        x,
        filters.reshape(layer.kernel, layer.kernel, x.shape[-1], -1),
        (layer.stride,) * 2,
        [(layer.padding,) * 2] * 2,
        rhs_dilation=(layer.dilation,) * 2,
        dimension_numbers=("NHWC", "HWIO", "NHWC"),
    )


def whitening(images: Array, side: int, centre: float) -> Array:
    """A matrix that evens out the tiles' second moments. For grey footage it drops colour too."""
    tiles = _tiles(images.astype(np.float32), side).reshape(-1, side * side * 3) - centre
    values, vectors = np.linalg.eigh(tiles.T @ tiles / len(tiles) + 1e-6 * np.eye(tiles.shape[1]))
    floor = _WHITENING_FLOOR * values.mean()
    matrix = (vectors / np.sqrt(values + floor)) @ vectors.T
    if is_grey(images):
        matrix = np.kron(np.eye(side * side), np.full((3, 3), 1 / 3)) @ matrix
    return (matrix / np.sqrt(np.mean((tiles @ matrix) ** 2) + 1e-6)).astype(np.float32)


def is_grey(images: Array) -> bool:
    return bool(np.ptp(images[:, ::4, ::4], axis=-1).mean() < 1.5)


@dataclass(frozen=True)
class DenseMixture:
    architecture: Architecture
    whitener: Array

    @classmethod
    def for_images(cls, architecture: Architecture, images: Array) -> "DenseMixture":
        sample = images[:: max(1, images.size // 4_000_000)]
        side = architecture.layers[0].kernel
        if not architecture.is_frame_model:
            return cls(architecture, whitening(sample, side, centre=128))
        # A frame model divides by the frame's brightness.
        return cls(architecture, whitening(sample, side, 0) * np.float32(sample.mean() + DARKEST))

    def initial_params(self, height: int, rng: np.random.Generator) -> Params:
        architecture = self.architecture
        banks: list[Params] = []
        inputs = 3
        for layer in architecture.layers:
            fan_in = layer.kernel**2 * inputs
            deviation = np.sqrt(2 / fan_in) * (0.5 if _is_residual(layer, inputs) else 1)
            learned = layer.channels - (FIXED if architecture.is_frame_model and not banks else 0)
            filters = rng.normal(0, deviation, (fan_in, learned))
            banks.append({"filters": filters, "bias": np.zeros(layer.channels)})
            inputs = layer.channels
        answers = architecture.outputs * architecture.places
        speaking = architecture.experts - architecture.has_empty_expert
        gates = (architecture.experts, architecture.places if architecture.gates_each_place else 1)
        params = {
            "banks": banks,
            "centres": rng.normal(0, 0.1, (*gates, inputs)),
            "log_width": np.zeros(()),
            "log_priors": np.eye(gates[0], 1) * np.full(gates, 2 * architecture.has_empty_expert),
            "expert_weights": rng.normal(0, 0.02, (inputs, speaking, answers)),
            "expert_biases": np.full((speaking, answers), 0.5),
        }
        if architecture.is_frame_model:
            layers = architecture.layers[: _NORMALISED + 1]
            rows, channels = height // prod(layer.stride for layer in layers), layers[-1].channels
            # An offset for each row lets the filters allow for perspective.
            params["rows"] = np.zeros((rows, 1, channels))
            params["squeeze"] = {"filters": rng.normal(0, np.sqrt(2 / channels), (channels,) * 2)}
            params["excite"] = {"filters": np.zeros((channels,) * 2)}
        return jax.tree.map(lambda value: jnp.asarray(value, jnp.float32), params)

    def experts(self, params: Params, images: Any) -> tuple[Any, Any]:
        """Gate logits [N, h, w, K, gates] and the experts' answers [N, h, w, K, answers]."""
        is_frame_model = self.architecture.is_frame_model
        x = (self._frame_features if is_frame_model else self._crop_features)(params, images)
        centres = params["centres"]
        distances = (centres**2).sum(axis=-1) - 2 * jnp.tensordot(x, centres, (-1, -1))
        # |x|² is left out: all gates share one width, so the softmax cancels it.
        logits = params["log_priors"] - distances / (2 * jnp.exp(2 * params["log_width"]))
        answers = jnp.tensordot(x, params["expert_weights"], 1) + params["expert_biases"]
        if self.architecture.has_empty_expert:
            answers = jnp.pad(answers, [(0, 0)] * 3 + [(1, 0), (0, 0)])
        return logits, answers

    def maps(self, params: Params, images: Any) -> tuple[Any, Any]:
        """A frame model's mixed answers [N, rows, columns, outputs], and the logarithms of its
        gates [N, rows, columns, K]."""
        logits, answers = self.experts(params, images)
        n, height, width, experts, _ = answers.shape
        places, split = self.architecture.places, self.architecture.split or 1

        def by_place(values: Any) -> Any:
            cells = values.reshape(n, height, width, split, split, -1).swapaxes(2, 3)
            return cells.reshape(n, height * split, width * split, -1)

        log_gates = jax.nn.log_softmax(logits, axis=3)
        answers = answers.reshape(n, height, width, experts, places, -1)
        mixed = (jnp.exp(log_gates)[..., None] * answers).sum(axis=3)
        log_gates = jnp.broadcast_to(log_gates, answers.shape[:-1])
        return by_place(mixed), by_place(log_gates.swapaxes(3, 4))

    def fold(self, params: Params) -> Network:
        """The trained model as plain data."""
        params = jax.tree.map(np.array, params)
        is_frame_model = self.architecture.is_frame_model
        layers: list[dict[str, Any]] = []
        inputs = 3
        for layer, bank in zip(self.architecture.layers, params["banks"], strict=True):
            filters, bias = bank["filters"], bank["bias"]
            if not layers:
                filters = np.array(self._first_filters(params))
                bias = bias if is_frame_model else bias - 128 * filters.sum(axis=0)
            filters = filters.reshape(layer.kernel, layer.kernel, inputs, -1)
            if _is_residual(layer, inputs):
                filters[layer.kernel // 2, layer.kernel // 2] += np.eye(inputs)
            layers.append(
                {**asdict(layer), "padding": layer.padding, "filters": filters, "bias": bias}
            )
            inputs = layer.channels
        if is_frame_model:
            layers[_NORMALISED]["bias"] = layers[_NORMALISED]["bias"] + params["rows"]
            layers[_NORMALISED] |= {name: params[name]["filters"] for name in ("squeeze", "excite")}
            layers[_NORMALISED + 1]["filters"] *= 2  # the excitation's range
        network = {
            "layers": layers,
            "split": self.architecture.split,
            "normalised": _NORMALISED if is_frame_model else None,
            "width": float(np.exp(params["log_width"])),
            **{name: params[name] for name in _KEPT_AS_THEY_ARE},
        }
        return cast(Network, network)

    def unfold(self, network: Network, like: Params) -> Params | None:
        """The parameters that `fold` into a frame model, shaped as `like`. None if it has another
        architecture."""
        layers = self.architecture.layers
        stored = [
            Layer(b["kernel"], b["stride"], b["channels"], b["dilation"]) for b in network["layers"]
        ]
        if network["normalised"] != _NORMALISED or tuple(stored) != layers:
            return None
        banks = []
        for index, (layer, bank) in enumerate(zip(layers, network["layers"], strict=True)):
            filters = bank["filters"] / (2 if index == _NORMALISED + 1 else 1)
            if _is_residual(layer, filters.shape[2]):
                filters[layer.kernel // 2, layer.kernel // 2] -= np.eye(layer.channels)
            bias = np.zeros(layer.channels) if index == _NORMALISED else bank["bias"]
            banks.append({"filters": filters.reshape(-1, layer.channels), "bias": bias})
        banks[0]["filters"] = np.linalg.pinv(self.whitener, 1e-5) @ banks[0]["filters"][:, FIXED:]
        normalised = network["layers"][_NORMALISED]
        params = {
            "banks": banks,
            "rows": normalised["bias"],
            "squeeze": {"filters": normalised["squeeze"]},
            "excite": {"filters": normalised["excite"]},
            "log_width": np.log(network["width"]),
            **{name: cast(Params, network)[name] for name in _KEPT_AS_THEY_ARE},
        }
        if jax.tree.map(np.shape, params) != jax.tree.map(np.shape, like):
            return None
        return jax.tree.map(lambda value: jnp.asarray(value, jnp.float32), params)

    def _crop_features(self, params: Params, images: Any) -> Any:
        (first, *layers), banks = self.architecture.layers, params["banks"]
        x = _convolve(images - 128.0, self._first_filters(params), first) + banks[0]["bias"]
        x = jax.nn.relu(x)
        for layer, bank in zip(layers, banks[1:], strict=True):
            x = jax.nn.relu(_respond(x, bank["filters"], layer) + bank["bias"])
        return x.mean(axis=(1, 2), keepdims=True)

    def _frame_features(self, params: Params, images: Any) -> Any:
        layers, banks = self.architecture.layers, params["banks"]
        x = jax.nn.relu(_convolve(images, self._first_filters(params), layers[0]))
        light = jax.lax.stop_gradient(x[..., :FIXED]).mean(axis=(1, 2, 3), keepdims=True)
        for index in range(1, len(layers)):
            x, bias = _respond(x, banks[index]["filters"], layers[index]), banks[index]["bias"]
            if index == _NORMALISED:
                x = _excited(params, jax.nn.relu(x / (light + DARKEST) + params["rows"] + bias))
            else:
                x = jax.nn.relu(x + bias if index > _NORMALISED else x)
        return x

    def _first_filters(self, params: Params) -> Any:
        learned = self.whitener @ params["banks"][0]["filters"]
        if not self.architecture.is_frame_model:
            return learned
        return jnp.hstack([fixed_filters().reshape(-1, FIXED), learned])


def soft_partition(values: Any, experts: int) -> Any:
    """[..., experts]: responsibilities that share out the range from 0 to 1, overlapping at their
    margins. As in SMMR, gates that are taught a partition of the output leave no expert idle."""
    positions = jnp.clip(values, 0, 1)[..., None] * (experts - 1)
    return jax.nn.relu(1 - jnp.abs(positions - jnp.arange(experts)))


def _excited(params: Params, x: Any) -> Any:
    """Squeeze and excitation: under dappled light, say, dark blobs should count for less."""
    look = jax.nn.relu(x.mean(axis=(1, 2), keepdims=True) @ params["squeeze"]["filters"])
    return x * 2 * jax.nn.sigmoid(look @ params["excite"]["filters"])


def _respond(x: Any, filters: Any, layer: Layer) -> Any:
    response = _convolve(x, filters, layer)
    return response + x if _is_residual(layer, x.shape[-1]) else response


def _is_residual(layer: Layer, inputs: int) -> bool:
    return layer.stride == 1 and layer.channels == inputs
