"""Segment, edge and texture features of a crowd: 29 values a frame.

The mask is a background difference and the edges are a thresholded gradient, because those fit
in a graph; the original uses dynamic textures and Canny.
"""

from typing import Any

import cv2
import numpy as np
import spox.opset.ai.onnx.v17 as op
from spox import Var

from edge_smmr.arrays import Array, Size
from edge_smmr.features.base import GraphFeatures
from edge_smmr.features.kernels import GRADIENTS, rotated_grid
from edge_smmr.features.perspective import estimate_perspective
from edge_smmr.graphs.converters import convertible
from edge_smmr.graphs.ops import LUMINANCE, filter_bank, floats, grey, indicator, ints, take

FOREGROUND_CONTRAST = 0.08  # both in units of the frame's mean brightness
EDGE_CONTRAST = 0.25
LEVELS = 8
BOX_SIDES = (1, 2, 4, 8)
NEIGHBOURS = ((0, 1), (-1, 1), (-1, 0), (-1, -1))  # rows and columns: 0, 45, 90 and 135 degrees


def line_filters() -> Array:
    """[6, 9, 9]: elongated Gaussians, 30 degrees apart."""
    grids = [rotated_grid(4, step * np.pi / 6) for step in range(6)]
    kernels = np.array([np.exp(-(across**2 / 0.8 + along**2 / 12)) for across, along in grids])
    # The slight slope settles exact ties, such as on a lone pixel, the same way everywhere.
    return (
        kernels / kernels.sum(axis=(1, 2), keepdims=True) * (1 + np.arange(6) / 1e3)[:, None, None]
    )


def _total(x: Var) -> Var:
    return op.reduce_sum(x, ints(2, 3), keepdims=0)


def _relative_grey(image: Var) -> Var:
    picture = grey(image)
    return op.div(picture, op.add(op.global_average_pool(picture), floats(1e-3)))


def foreground(image: Var, background: Array, roi: Array) -> Var:
    """[N, 1, H, W]: 1 where the frame is outside the background's range, [2, H, W]."""
    picture, (low, high) = _relative_grey(image), map(floats, background)
    difference = op.relu(op.max([op.sub(low, picture), op.sub(picture, high)]))
    smooth = filter_bank(difference, np.ones((1, 3, 3)) / 9)
    return op.mul(indicator(op.greater(smooth, floats(FOREGROUND_CONTRAST))), floats(roi))


def _length_and_orientations(outline: Var, lengths: Var) -> list[Var]:
    responses = filter_bank(outline, line_filters())
    strongest = indicator(op.equal(responses, op.reduce_max(responses, axes=[1])))
    weighted = op.mul(outline, lengths)
    return [_total(weighted), _total(op.mul(strongest, weighted))]


def _box_dimension(edges: Var) -> Var:
    """Minus the slope of log occupied boxes against log box side."""
    boxes = [_total(op.max_pool(edges, kernel_shape=[s, s], strides=[s, s])[0]) for s in BOX_SIDES]
    sides = np.log(BOX_SIDES) - np.log(BOX_SIDES).mean()
    counts = op.log(op.add(op.concat(boxes, axis=1), floats(1)))
    return op.matmul(counts, floats(-sides[:, None] / (sides @ sides)))


def _textures(picture: Var, mask: Var, areas: Array) -> list[Var]:
    """Homogeneity, energy and entropy of the co-occurrence matrix, for each direction."""
    height, width = areas.shape
    level = op.min([op.floor(op.mul(picture, floats(LEVELS / 2))), floats(LEVELS - 1)])
    one_hot = op.mul(indicator(op.equal(level, floats(np.arange(LEVELS)[:, None, None]))), mask)

    def shifted(x: Var, down: int, right: int) -> Var:
        inner = take(take(x, 2, 1 + down, height - 1 + down), 3, 1 + right, width - 1 + right)
        return op.reshape(inner, ints(-1, LEVELS, (height - 2) * (width - 2)))

    own = shifted(op.mul(one_hot, floats(areas)), 0, 0)
    closeness = 1 / (1 + np.abs(np.subtract.outer(range(LEVELS), range(LEVELS)))).ravel()
    features = []
    for neighbour in NEIGHBOURS:
        pairs = op.matmul(own, op.transpose(shifted(one_hot, *neighbour), perm=[0, 2, 1]))
        pairs = op.reshape(pairs, ints(-1, LEVELS * LEVELS))
        p = op.div(pairs, op.add(op.reduce_sum(pairs, ints(1)), floats(1e-6)))
        terms = (floats(closeness), p, op.neg(op.log(op.add(p, floats(1e-9)))))
        features += [op.reduce_sum(op.mul(p, term), ints(1)) for term in terms]
    return features


def segment_features(image: Var, background: Array, roi: Array, perspective: Array) -> Var:
    """[N, 29]: 9 of the segment, 8 of its edges and 12 of its texture."""
    picture, mask = _relative_grey(image), foreground(image, background, roi)
    lengths = floats(np.sqrt(perspective))
    area = _total(op.mul(mask, floats(perspective)))
    near_background = op.max_pool(op.sub(floats(1), mask), kernel_shape=[3, 3], pads=[1] * 4)[0]
    perimeter, directions = _length_and_orientations(op.mul(mask, near_background), lengths)
    steepness = op.reduce_l2(filter_bank(picture, GRADIENTS), axes=[1])
    edges = op.mul(indicator(op.greater(steepness, floats(EDGE_CONTRAST))), mask)
    segment = [area, perimeter, op.div(perimeter, op.add(area, floats(1))), directions]
    edge = [*_length_and_orientations(edges, lengths), _box_dimension(edges)]
    return op.concat([*segment, *edge, *_textures(picture, mask, perspective)], axis=1)


@convertible
class SegmentFeatures(GraphFeatures):
    """The 29 classic crowd features. `fit` takes frames of one scene, and their counts.

    Parameters
    ----------
    size : frames are shrunk to this width.
    perspective : [rows, columns] at any resolution, the weight of a pixel's area. None estimates
        it from the counts.
    roi : a mask at any resolution; None is the whole frame.
    """

    stored_as, graph = "segments:segment_features", staticmethod(segment_features)

    def __init__(self, size: int = 240, perspective: Any = None, roi: Any = None) -> None:
        self.size = size
        self.perspective = perspective
        self.roi = roi

    @property
    def input_size(self) -> Size:
        return self.size, self.height_

    def fit(self, X: Any, y: Any = None) -> "SegmentFeatures":
        self.height_ = max(16, round(self.size * X[0].shape[0] / X[0].shape[1] / 4) * 4)
        chosen = np.arange(len(X))[:: max(1, len(X) // 200)]
        greys = np.array([self.resize(X[i]) @ np.array(LUMINANCE, np.float32) for i in chosen])
        greys /= greys.mean(axis=(1, 2), keepdims=True) + 0.255
        # The darkest and brightest nearby, or a camera that sways would light up every edge.
        median, nearby = np.median(greys, axis=0), np.ones((self.size // 56 * 2 + 1,) * 2)
        self.background_ = low, high = np.stack(
            [cv2.erode(median, nearby), cv2.dilate(median, nearby)]
        )
        self.roi_ = self._at_input_size(np.ones((1, 1)) if self.roi is None else self.roi) > 0.5
        if self.perspective is not None:
            weights = self._at_input_size(self.perspective)
        elif y is None:
            raise ValueError("Give the frames' counts as y, or a perspective map.")
        else:
            masks = (np.maximum(low - greys, greys - high) > FOREGROUND_CONTRAST) & self.roi_
            rows = estimate_perspective(masks.sum(axis=2), np.asarray(y)[chosen])
            weights = self._at_input_size(rows[:, None])
        self.perspective_ = weights / weights.mean()
        return self

    def _at_input_size(self, plane: Any) -> Array:
        return cv2.resize(np.asarray(plane, np.float32), self.input_size)

    def _settings(self) -> dict[str, Any]:
        return {"background": self.background_, "roi": self.roi_, "perspective": self.perspective_}
