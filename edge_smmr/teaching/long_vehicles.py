"""The teacher often boxes a truck's cab and its load apart. They are one vehicle."""

from collections.abc import Sequence

import numpy as np

from edge_smmr.arrays import Array
from edge_smmr.tasks import is_person

_LONG = ("truck", "bus")
# Two pieces are as wide as each other, or as tall, where the next in a queue is further away. So
# they share this much of their joint extent one way, and this much of the shorter's the other.
_FLUSH, _JOINED = 0.8, 0.4


def join_pieces(rows: Array, names: Sequence[str]) -> Array:
    """Of detections, best first; one with no name is left alone. A joined vehicle has the class of
    its long piece, and the score of its best."""
    low, high = rows[:, :2], rows[:, :2] + rows[:, 2:4]
    shared = np.minimum(high[:, None], high) - np.maximum(low[:, None], low)
    is_flush = shared > _FLUSH * (rows[:, None, 2:4] + rows[:, 2:4] - shared)
    is_joined = shared > _JOINED * np.minimum(rows[:, None, 2:4], rows[:, 2:4])
    are_pieces = (is_flush & is_joined[..., ::-1]).any(axis=2)
    is_free = np.array([bool(name) and not is_person(name) for name in names], bool)
    joined, kept = rows.copy(), np.ones(len(rows), bool)
    for index, name in enumerate(names):
        if name in _LONG and is_free[index]:
            parts = np.flatnonzero(are_pieces[index] & is_free)
            corner = low[parts].min(axis=0)
            joined[parts[0], :4] = *corner, *(high[parts].max(axis=0) - corner)
            joined[parts[0], 5] = rows[index, 5]
            is_free[parts], kept[parts[1:]] = False, False
    return joined[kept]
