"""Classes that the footage shows too little of to learn."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from edge_smmr.arrays import Array
from edge_smmr.data.dataset import Sample
from edge_smmr.geometry import overlaps

ENOUGH = 20  # different sightings
_SAME = 0.7  # IoU; a parked car is one sighting, however many frames it fills


def thin_classes(samples: Sequence[Sample]) -> dict[str, int]:
    """Each with its number of different sightings."""
    seen: dict[str, list[Array]] = defaultdict(list)
    for sample in samples:
        for name, box in zip(sample.object_labels, np.asarray(sample.boxes), strict=True):
            known = seen[name]
            if len(known) < ENOUGH and not (
                known and overlaps(box[None], np.array(known)).max() > _SAME
            ):
                known.append(box)
    return {name: len(boxes) for name, boxes in sorted(seen.items()) if len(boxes) < ENOUGH}
