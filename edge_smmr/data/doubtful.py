"""The parts of a teacher's frames that may hold objects it missed. They teach nothing."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from edge_smmr.data.dataset import Sample
from edge_smmr.errors import InputError
from edge_smmr.files import write_atomic

_FILE = ".doubtful.json"  # each picture's name, and its boxes


def keep_doubtful(folder: Path, samples: Sequence[Sample]) -> None:
    own: dict[str, Any] = {
        s.path.name: [] if s.ignored is None else s.ignored.round().tolist() for s in samples
    }
    write_atomic(folder / _FILE, json.dumps({k: v for k, v in (_read(folder) | own).items() if v}))


def ignore_doubtful(folder: Path, samples: Sequence[Sample]) -> None:
    """A frame that a person has checked has no doubts left."""
    boxes = _read(folder)
    for sample in samples:
        if sample.origin != "checked" and sample.path.name in boxes:
            sample.ignored = np.array(boxes[sample.path.name], np.float32)


def _read(folder: Path) -> dict[str, list[list[float]]]:
    if not (path := folder / _FILE).exists():
        return {}
    try:
        stored = json.loads(path.read_bytes()).items()
        return {
            name: np.asarray_chkfinite(boxes, float).reshape(-1, 4).tolist()
            for name, boxes in stored
        }
    except (ValueError, TypeError, AttributeError) as error:
        raise InputError(f"{path} is damaged. Restore or remove it.") from error
