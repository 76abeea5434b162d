"""Having the teacher label chosen frames, with tiles and a threshold that suit the footage."""

import io
from pathlib import Path

import numpy as np

from edge_smmr.arrays import Array
from edge_smmr.console import progress
from edge_smmr.files import write_atomic
from edge_smmr.images import read_image
from edge_smmr.tasks import is_person
from edge_smmr.teaching.tiles import Detector

PASSES = 600  # of the teacher over one picture or tile, for a whole run
_FEWEST_FRAMES, _MOST_FRAMES = 20, 300
_GRIDS = (1, 2, 3)
_TRIAL_FRAMES = 6
_SURE = 0.9
_WORTH_TILING = 1.15  # times as many sure objects
_THRESHOLD_RANGE = (0.63, 0.95)


class Labeller:
    """Keeps each frame's detections beside it, so an interrupted run loses one frame at most."""

    def __init__(self, detector: Detector) -> None:
        self._detector = detector

    def detections(self, frame: Path, grid: int) -> Array:
        kept = frame.with_suffix(f".{grid}.npy")
        if not kept.exists():
            content = io.BytesIO()
            np.save(content, self._detector(read_image(frame), grid))
            write_atomic(kept, content.getvalue())
        return np.load(kept)

    def choose_grid(self, frames: list[Path]) -> int:
        """Finer tiles, for as long as they show clearly more."""
        trial = frames[:: max(1, len(frames) // _TRIAL_FRAMES)][:_TRIAL_FRAMES]
        best, most = 1, -1
        for grid in _GRIDS:
            steps = progress(trial, f"Trying {grid}x{grid} tiles", len(trial))
            sure = sum(int((self.detections(frame, grid)[:, 4] >= _SURE).sum()) for frame in steps)
            if sure <= _WORTH_TILING * most:
                break
            best, most = grid, sure
        return best


def frames_to_label(grid: int, sources: int) -> int:
    passes = 1 if grid == 1 else 1 + grid**2
    return max(_FEWEST_FRAMES, min(_MOST_FRAMES, PASSES // passes) // sources)


def choose_thresholds(detections: list[Array], classes: list[str]) -> Array:
    """For each class: a low quantile of the scores, of people and of the rest apart. Where the
    teacher is mostly sure, its doubts are mistakes; where the scene is hard, they are often real.
    """
    rows, groups = np.concatenate(detections), np.array(list(map(is_person, classes)))
    scores = [rows[groups[rows[:, 5].astype(int)] == group, 4] for group in groups]
    return np.clip([np.quantile(s, 0.4) if len(s) else 1 for s in scores], *_THRESHOLD_RANGE)


def doubt(detections: Array) -> float:
    """About how many of a frame's objects the teacher could not decide on."""
    return float(np.sum(4 * detections[:, 4] * (1 - detections[:, 4])))
