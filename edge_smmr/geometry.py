"""Boxes, as rows of x, y, width and height."""

import numpy as np

from edge_smmr.arrays import Array, Image, Size


def overlaps(a: Array, b: Array, over_union: bool = True) -> Array:
    """[len(a), len(b)]: the shared area over the union, or else over the area of `a`."""
    a, b = a[:, None], b[None]
    low = np.maximum(a[..., :2], b[..., :2])
    high = np.minimum(a[..., :2] + a[..., 2:], b[..., :2] + b[..., 2:])
    shared = np.maximum(high - low, 0).prod(axis=2)
    area = a[..., 2] * a[..., 3]
    return shared / ((area + b[..., 2] * b[..., 3] - shared if over_union else area) + 1e-9)


def centres(boxes: Array) -> Array:
    return boxes[:, :2] + boxes[:, 2:] / 2


def crop(image: Image, box: Array | list[float]) -> Image:
    """The part of the picture in a box; never empty."""
    x, y, width, height = box
    left, top = min(max(0, round(x)), image.shape[1] - 1), min(max(0, round(y)), image.shape[0] - 1)
    return image[top : max(top + 1, round(y + height)), left : max(left + 1, round(x + width))]


def box_mask(boxes: Array | None, size: Size, cell: int) -> Array:
    """bool [rows, columns]: the cells whose centre is in a box."""
    mask = np.zeros((size[1] // cell, size[0] // cell), bool)
    if boxes is not None:
        corners = np.hstack([boxes[:, :2], boxes[:, :2] + boxes[:, 2:]])
        for left, top, right, bottom in np.maximum(corners / cell + 0.5, 0).astype(int).tolist():
            mask[top:bottom, left:right] = True
    return mask
