"""On a street, a rider and what they ride are one object, and a driver is part of their vehicle."""

from collections.abc import Sequence

import numpy as np

from edge_smmr.arrays import Array
from edge_smmr.geometry import centres, overlaps
from edge_smmr.tasks import is_person

_RIDDEN = {"bicycle", "motorcycle", "motorbike", "bike", "scooter", "moped"}
_ENCLOSED = {"car", "bus", "truck", "van"}
_ASTRIDE = 0.2  # of a rider's box that overlaps their mount's, at least
_FEET = 0.2, 1.15  # how far down the mount's box a rider's ends; lower, they walk in front of it
_WITHIN, _WINDOWS = 0.9, 0.7  # of a driver's box in the vehicle's; and how far down that it ends


def merge_riders(boxes: Array, names: Sequence[str]) -> tuple[Array, Array]:
    """The boxes [n, 4], with each mount's grown around its riders. And the `hosts` [n]: for each
    box, the index of the one that it is now part of, or else its own."""
    boxes, hosts = boxes.copy(), np.arange(len(boxes))
    is_ridden, is_enclosed = (
        np.array([name.casefold() in kinds for name in names], bool)
        for kinds in (_RIDDEN, _ENCLOSED)
    )
    shared, middles = overlaps(boxes, boxes, over_union=False), centres(boxes)
    for person in np.flatnonzero([is_person(name) for name in names]):
        feet = (boxes[person, 1] + boxes[person, 3] - boxes[:, 1]) / boxes[:, 3]
        is_over = np.abs(middles[person, 0] - middles[:, 0]) < 0.4 * boxes[:, 2]
        rides = is_ridden & is_over & (boxes[person, 1] < boxes[:, 1])
        rides &= (shared[person] > _ASTRIDE) & (feet > _FEET[0]) & (feet < _FEET[1])
        drives = is_enclosed & (shared[person] > _WITHIN) & (feet < _WINDOWS)
        if (rides | drives).any():
            hosts[person] = np.argmax((rides if rides.any() else drives) * shared[person])
    for rider, host in enumerate(hosts.tolist()):
        pair = boxes[[rider, host]]
        low, high = pair[:, :2].min(axis=0), (pair[:, :2] + pair[:, 2:]).max(axis=0)
        boxes[host] = *low, *(high - low)
    return boxes, hosts
