"""The dense mixture in JAX: filter banks, RBF gates, softmax and linear experts.

Arrays are [N, rows, columns, channels]. Several things here exist only to make training quick
(whitening, residual sums, a second pass over the background); `fold` merges them into the plain
convolutions that `edge_smmr.export.dense` writes.
"""

from dataclasses import asdict, dataclass
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from edge_smmr.arrays import Array
from edge_smmr.models.layers import DARKEST, FIXED, Architecture, Layer, fixed_filters

Params = dict[str, Any]
_WHITENING_FLOOR = 0.03
_FIXED_GAINS = np.array([1, 1, 1, 4], np.float32)  # contrast is small beside brightness


def _tiles(x: Any, side: int) -> Any:
    n, height, width, channels = x.shape
    tiles = x.reshape(n, height // side, side, width // side, side * channels)
    return tiles.transpose(0, 1, 3, 2, 4).reshape(n, height // side, width // side, -1)


def _convolve(x: Any, filters: Any, layer: Layer) -> Any:
    """`filters` is a matrix, [kernel * kernel * inputs, channels], as the optimiser wants."""
    if layer.kernel == layer.stride:
        tiles = _tiles(x, layer.kernel)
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
        if not architecture.split:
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
            learned = layer.channels - (FIXED if architecture.split and not banks else 0)
            filters = rng.normal(0, deviation, (fan_in, learned))
            banks.append({"filters": filters, "bias": np.zeros(layer.channels)})
            inputs = layer.channels
        answers = architecture.outputs * max(1, architecture.split) ** 2
        speaking = architecture.experts - architecture.has_empty_expert
        params = {
            "banks": banks,
            "centres": rng.normal(0, 0.1, (architecture.experts, inputs)),
            "log_width": np.zeros(()),
            "log_priors": np.eye(architecture.experts)[0] * 2 * architecture.has_empty_expert,
            "expert_weights": rng.normal(0, 0.02, (inputs, speaking, answers)),
            "expert_biases": np.full((speaking, answers), 0.5),
        }
        if architecture.split:
            first, second = architecture.layers[:2]
            params["background"] = {"filters": np.zeros_like(banks[1]["filters"])}
            # An offset for each row lets the filters allow for perspective.
            params["rows"] = np.zeros((height // first.stride // second.stride, 1, second.channels))
        return jax.tree.map(lambda value: jnp.asarray(value, jnp.float32), params)

    def experts(self, params: Params, images: Any, background: Any = None) -> tuple[Any, Any]:
        """Gate logits [N, h, w, K] and the experts' answers [N, h, w, K, answers]."""
        x = self._features(params, images.astype(jnp.float32), background)
        distances = (params["centres"] ** 2).sum(axis=1) - 2 * x @ params["centres"].T
        # |x|² is left out: all gates share one width, so the softmax cancels it.
        logits = params["log_priors"] - distances / (2 * jnp.exp(2 * params["log_width"]))
        answers = jnp.tensordot(x, params["expert_weights"], 1) + params["expert_biases"]
        if self.architecture.has_empty_expert:
            answers = jnp.pad(answers, [(0, 0)] * 3 + [(1, 0), (0, 0)])
        return logits, answers

    def maps(self, params: Params, images: Any, background: Any) -> Any:
        """A frame model's mixed answers, [N, rows, columns, outputs]."""
        logits, answers = self.experts(params, images, background)
        mixed = (jax.nn.softmax(logits)[..., None] * answers).sum(axis=3)
        n, height, width, _ = mixed.shape
        split = self.architecture.split
        places = mixed.reshape(n, height, width, split, split, -1).transpose(0, 1, 3, 2, 4, 5)
        return places.reshape(n, height * split, width * split, -1)

    def fold(self, params: Params, background: Array | None = None) -> dict[str, Any]:
        """The trained model as plain data."""
        layers, inputs = [], 3
        for index, layer in enumerate(self.architecture.layers):
            bank = params["banks"][index]
            filters, bias = np.array(bank["filters"]), np.array(bank["bias"])
            if index == 0:
                filters = np.array(self._first_filters(params))
                bias = bias * 0 if self.architecture.split else bias - 128 * filters.sum(axis=0)
            if index == 1 and self.architecture.split:
                filters = np.array(self._second_filters(filters))
                bias = np.array(self._scene_bias(params, background))[0]
            filters = filters.reshape(layer.kernel, layer.kernel, inputs, -1)
            if _is_residual(layer, inputs):
                filters[layer.kernel // 2, layer.kernel // 2] += np.eye(inputs)
            layers.append(
                {**asdict(layer), "padding": layer.padding, "filters": filters, "bias": bias}
            )
            inputs = layer.channels
        return {
            "layers": layers,
            "split": self.architecture.split,
            "centres": np.array(params["centres"]),
            "width": float(np.exp(params["log_width"])),
            "log_priors": np.array(params["log_priors"]),
            "expert_weights": np.array(params["expert_weights"]),
            "expert_biases": np.array(params["expert_biases"]),
        }

    def _features(self, params: Params, x: Any, background: Any) -> Any:
        layers, banks = self.architecture.layers, params["banks"]
        if self.architecture.split:
            x = self._relative_response(params, x, banks[1]["filters"])
            x, done = jax.nn.relu(x + self._scene_bias(params, background)), 2
        else:
            x = _convolve(x - 128, self._first_filters(params), layers[0]) + banks[0]["bias"]
            x, done = jax.nn.relu(x), 1
        for layer, bank in zip(layers[done:], banks[done:], strict=True):
            response = _convolve(x, bank["filters"], layer) + bank["bias"]
            x = jax.nn.relu(response + x if _is_residual(layer, x.shape[-1]) else response)
        return x if self.architecture.split else x.mean(axis=(1, 2), keepdims=True)

    def _first_filters(self, params: Params) -> Any:
        learned = self.whitener @ params["banks"][0]["filters"]
        if not self.architecture.split:
            return learned
        return jnp.hstack([fixed_filters().reshape(-1, FIXED), learned])

    def _second_filters(self, filters: Any) -> Any:
        first = self.architecture.layers[0]
        gains = np.pad(_FIXED_GAINS, (0, first.channels - FIXED), constant_values=1)
        return filters * np.tile(gains, len(filters) // first.channels)[:, None]

    def _relative_response(self, params: Params, images: Any, filters: Any) -> Any:
        """The first two banks have no bias, so dividing here is dividing the picture."""
        first, second = self.architecture.layers[:2]
        x = jax.nn.relu(_convolve(images, self._first_filters(params), first))
        brightness = jax.lax.stop_gradient(x).mean(axis=(1, 2))[:, :3].mean(axis=1) + DARKEST
        return _convolve(x, self._second_filters(filters), second) / brightness[:, None, None, None]

    def _scene_bias(self, params: Params, background: Any) -> Any:
        """What each place adds to the second bank: at first, minus the background's response."""
        bank = params["banks"][1]
        filters = params["background"]["filters"] - bank["filters"]
        response = self._relative_response(params, jnp.float32(background)[None], filters)
        return response + params["rows"] + bank["bias"]


def _is_residual(layer: Layer, inputs: int) -> bool:
    return layer.stride == 1 and layer.channels == inputs
