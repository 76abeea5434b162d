"""The description of a dense mixture, from which both the JAX and the ONNX forms are built."""

from dataclasses import dataclass
from math import prod
from typing import NotRequired, TypedDict

import numpy as np

from edge_smmr.arrays import Array, Size


@dataclass(frozen=True)
class Layer:
    """A filter bank and a ReLU. One that keeps its input's shape also adds its input."""

    kernel: int
    stride: int
    channels: int
    dilation: int = 1

    @property
    def padding(self) -> int:
        return 0 if self.kernel == self.stride else self.dilation * (self.kernel - 1) // 2


@dataclass(frozen=True)
class Architecture:
    """Filter banks, then RBF gates and linear experts. The first bank's tiles do not overlap."""

    layers: tuple[Layer, ...]
    experts: int
    outputs: int  # values that an expert gives for one place
    # A frame model answers for split x split places in each cell of its last bank. A crop model
    # answers once, from the mean over all cells.
    split: int | None = None
    gates_each_place: bool = False  # rather than each cell

    @property
    def is_frame_model(self) -> bool:
        return self.split is not None

    @property
    def places(self) -> int:
        return (self.split or 1) ** 2

    @property
    def stride(self) -> int:
        return prod(layer.stride for layer in self.layers)

    @property
    def has_empty_expert(self) -> bool:
        """Expert 0 of a frame model always says 0, so that the others can specialise in objects."""
        return self.is_frame_model and self.experts > 1

    @property
    def cell(self) -> int:
        """Input pixels along one place of a frame model's output."""
        return self.stride // (self.split or 1)

    def input_size(self, frame: Size, pixels: int) -> Size:
        """About `pixels` in all, in about the frame's shape, in whole cells."""
        width = max(2, round((pixels * frame[0] / frame[1]) ** 0.5 / self.stride)) * self.stride
        return width, max(2, round(pixels / width / self.stride)) * self.stride


class Bank(TypedDict):
    """A trained `Layer`, as plain data."""

    kernel: int
    stride: int
    channels: int
    dilation: int
    padding: int
    filters: Array  # [kernel, kernel, inputs, channels]
    bias: Array
    squeeze: NotRequired[Array]
    excite: NotRequired[Array]


class Network(TypedDict):
    """A trained dense mixture, as plain data."""

    layers: list[Bank]
    split: int  # None in a crop model, as is the next
    normalised: int  # the bank whose response is divided by the brightness
    width: float  # of the gates
    centres: Array
    log_priors: Array
    expert_weights: Array
    expert_biases: Array


def fixed_filters() -> Array:
    """[4, 4, 3, 3]: a frame model's first three filters are not learned, so that its brightness
    and status can rely on them. They give each tile's mean blue, green and red."""
    return np.broadcast_to(np.eye(3, dtype=np.float32) / 16, (4, 4, 3, FIXED))


FIXED = 3  # how many of them there are
DARKEST = 4.0  # grey levels added to a brightness, so that noise in black is not magnified
