"""Finding vehicles by their motion, for a crop model that cannot find them itself."""

import cv2
import numpy as np

from edge_smmr.arrays import Image

_WIDTH = 320
_SMALLEST = 0.0015  # of the picture's area
_MOST_BLOBS = 50
_DARK, _FEATURELESS = 12, 3  # grey levels: the mean, and the deviation
_EVERYTHING_MOVED = 0.6


class MotionFinder:
    def __init__(self) -> None:
        self._background = cv2.createBackgroundSubtractorMOG2(history=500, varThreshold=25)
        # Only a slight darkening is a shadow, or dark vehicles would be taken for them.
        self._background.setShadowThreshold(0.7)
        self._frames = 0

    def __call__(self, image: Image) -> tuple[str, list[list[float]]]:
        """The status, and the moving blobs' boxes."""
        scale = _WIDTH / image.shape[1]
        small = cv2.resize(image, (_WIDTH, max(1, round(image.shape[0] * scale))))
        mean, deviation = cv2.meanStdDev(cv2.blur(small, (5, 5)))
        if mean.max() < _DARK:
            return "too_dark", []
        if deviation.max() < _FEATURELESS:
            return "obstructed", []
        self._frames += 1
        # Learn quickly at first, then slowly enough that a queue is not absorbed at once.
        moving = (
            self._background.apply(small, learningRate=max(0.002, 1 / (5 * self._frames))) == 255
        )
        if self._frames == 1:
            return "ok", []
        if moving.mean() > _EVERYTHING_MOVED:
            return "scene_changed", []
        mask = cv2.morphologyEx(moving.view(np.uint8), cv2.MORPH_OPEN, np.ones((3, 3)))
        mask = cv2.morphologyEx(mask, cv2.MORPH_CLOSE, np.ones((9, 9)))
        blobs = cv2.connectedComponentsWithStats(mask)[2][1:]
        blobs = blobs[blobs[:, 4] >= _SMALLEST * mask.size]
        return "ok", (blobs[np.argsort(-blobs[:, 4])[:_MOST_BLOBS], :4] / scale).tolist()
