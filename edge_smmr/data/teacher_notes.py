"""What a teacher said that its labels do not hold, by each picture's name."""

import json
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from edge_smmr.data.dataset import Sample
from edge_smmr.errors import InputError
from edge_smmr.files import write_atomic

_DOUBTFUL = ".doubtful.json"  # boxes that may hold objects that it missed. They teach nothing
_COUNTS = ".counts.json"  # which outlast a person's corrections


def keep_notes(folder: Path, samples: Sequence[Sample]) -> None:
    boxes: dict[str, Any] = _read(folder / _DOUBTFUL, _boxes) | {
        s.path.name: [] if s.ignored is None else s.ignored.round().tolist() for s in samples
    }
    write_atomic(folder / _DOUBTFUL, json.dumps({k: v for k, v in boxes.items() if v}))
    counts = {s.path.name: s.count for s in samples if s.origin == "model" and s.count is not None}
    write_atomic(folder / _COUNTS, json.dumps(_read(folder / _COUNTS, _count) | counts))


def add_notes(folder: Path, samples: Sequence[Sample]) -> None:
    """A frame that a person has checked has no doubts left."""
    boxes, counts = _read(folder / _DOUBTFUL, _boxes), _read(folder / _COUNTS, _count)
    for sample in samples:
        sample.teacher_count = counts.get(sample.path.name)
        if sample.origin != "checked" and sample.path.name in boxes:
            sample.ignored = np.array(boxes[sample.path.name], np.float32)


def _boxes(stored: Any) -> Any:
    return np.asarray_chkfinite(stored, float).reshape(-1, 4).tolist()


def _count(stored: Any) -> Any:
    return np.asarray_chkfinite(stored, float).item()


def _read(path: Path, parse: Callable[[Any], Any]) -> dict[str, Any]:
    if not path.exists():
        return {}
    try:
        return {name: parse(stored) for name, stored in json.loads(path.read_bytes()).items()}
    except (ValueError, TypeError, AttributeError) as error:
        raise InputError(f"{path} is damaged. Restore or remove it.") from error
