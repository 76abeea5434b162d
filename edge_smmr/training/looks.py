"""Grouping frames by look: one camera's view, in one kind of light."""

import cv2
import numpy as np

from edge_smmr.arrays import Array

MOST_LOOKS = 24
_FEWEST_FRAMES = 3
_SAME_LOOK = 0.6  # the correlation between a frame's edges and its look's
_WIDTH = 56


def unit_edges(greys: Array) -> Array:
    """[n, values], of unit length: gradients, with the strong ones clipped. The pictures are at a
    brightness of about 1."""
    edges = np.swapaxes(np.gradient(greys, axis=(1, 2)), 0, 1).clip(-0.04, 0.04)
    edges = edges.reshape(len(greys), -1)
    return edges / (np.linalg.norm(edges, axis=1, keepdims=True) + 1e-6)


def _edge_signatures(images: Array) -> Array:
    size = (_WIDTH, max(2, _WIDTH * images.shape[1] // images.shape[2]))
    greys = (cv2.cvtColor(image, cv2.COLOR_BGR2GRAY) for image in images)
    small = np.array([cv2.resize(grey, size, interpolation=cv2.INTER_AREA) for grey in greys])
    relative = small.astype(np.float32) / (small.mean(axis=(1, 2), keepdims=True, dtype="f") + 5)
    return unit_edges(relative)


def group_looks(images: Array) -> Array:
    """int [n]: each frame's look, numbered from 0. Frames that no look explains start another."""
    signatures = _edge_signatures(images)
    likeness = np.zeros((len(images), 0), np.float32)
    unexplained = np.ones(len(images), bool)
    while unexplained.any() and likeness.shape[1] < MOST_LOOKS:
        left = signatures[unexplained]
        # Start from the most typical frame that is left, so that two cameras are never averaged.
        seeds = left[:: max(1, len(left) // 200)]
        near = seeds @ left.T > _SAME_LOOK * 0.7
        members = near[near.sum(axis=1).argmax()]
        if likeness.size and members.sum() < _FEWEST_FRAMES:
            break
        mean = (left[members] if members.any() else left).mean(axis=0)
        column = signatures @ mean / (np.linalg.norm(mean) + 1e-6)
        likeness = np.column_stack([likeness, column])
        explained = unexplained & (column >= _SAME_LOOK)
        if not explained.any():
            break
        unexplained &= ~explained
    return np.unique(likeness.argmax(axis=1), return_inverse=True)[1]
