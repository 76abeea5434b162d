"""The region of interest that a taught folder remembers. Nothing outside it is labelled."""

from collections.abc import Sequence
from pathlib import Path

import cv2
import numpy as np

from edge_smmr.arrays import Array
from edge_smmr.console import log
from edge_smmr.data.folder import read_roi
from edge_smmr.errors import InputError
from edge_smmr.files import write_atomic
from edge_smmr.images import size_of

_FILE = ".roi.png"
_SLACK = 0.02  # of a region, which may lie outside another, as redrawing or resizing leaves it


def remember_region(folder: Path, roi: Array) -> None:
    write_atomic(folder / _FILE, cv2.imencode(".png", roi.view(np.uint8) * 255)[1].tobytes())


def choose_region(folders: Sequence[Path], given: Array | None) -> Array | None:
    """The region given now, or else the one that the folders were taught with.

    It may not reach past a folder's own: whoever is there would be learned as background.
    """
    taught = {folder: read_roi(folder / _FILE) for folder in folders if (folder / _FILE).exists()}
    region = given
    if given is None and taught:
        folder, region = next(iter(taught.items()))
        if len(taught) < len(set(folders)):
            raise InputError(
                f"{folder} is labelled only inside a region, and the other footage everywhere. "
                f"To count that region in all of it, add --roi {folder / _FILE}"
            )
        log.info("Counting inside the region that %s was taught with", folder)
    for folder, labelled in taught.items():
        assert region is not None
        inside = cv2.resize(labelled.view(np.uint8), size_of(region)) > 0
        if (region & ~inside).sum() > _SLACK * region.sum():
            raise InputError(
                f"{folder} is labelled only inside {folder / _FILE}, and the region reaches past "
                "that. Give a --roi that lies within it, or teach again with another -o."
            )
    return region
