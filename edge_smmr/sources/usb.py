"""A USB camera, through OpenCV, which knows every desktop's camera interface."""

import os
import sys
from collections.abc import Generator
from pathlib import Path

import cv2

from edge_smmr.arrays import Size
from edge_smmr.images import same_shape
from edge_smmr.sources.device import Demand, Packet, Unavailable

_WIDTHS = (640, 1280, 1920)  # of the modes that nearly every camera has
_BEYOND_ANY = (10_000, 10_000)
_MOST_RAW_PIXELS = 640 * 480  # past this, USB 2 carries few frames a second unless they are JPEG


class UsbCamera:
    is_finite = False

    def __init__(self, source: str) -> None:
        self.name = f"camera {source}"
        self._node = Path(f"/dev/video{source}" if source.isdecimal() else source)
        self._which: int | str = int(source) if source.isdecimal() else source
        if sys.platform == "darwin":  # it asks for permission only from the main thread
            self._open().release()

    def packets(self, demand: Demand) -> Generator[Packet, None, None]:
        capture = self._open()
        try:
            if capture.isOpened():
                _choose_mode(capture, demand.size)
            while capture.grab() and (image := capture.retrieve()[1]) is not None:
                yield Packet.of_image(image, capture.get(cv2.CAP_PROP_POS_MSEC) / 1000 or None)
        finally:
            capture.release()
        raise Unavailable(self._likely_fault())

    def _open(self) -> cv2.VideoCapture:
        backend = cv2.CAP_V4L2 if sys.platform == "linux" else cv2.CAP_ANY
        return cv2.VideoCapture(self._which, backend)

    def _likely_fault(self) -> str:
        if sys.platform != "linux":
            return "it is unplugged, in use, or not allowed for this terminal. Check all three"
        if not self._node.exists():
            return f"there is no {self._node}. Plug a camera in, or give --source a video or a URL"
        if not os.access(self._node, os.R_OK | os.W_OK):
            return f"you may not use {self._node}. Add your user to the video group"
        return (
            "another program may have it. For a Raspberry Pi ribbon camera, use --source picamera"
        )


def _choose_mode(capture: cv2.VideoCapture, trained: Size | None) -> None:
    """The training footage's size, or else its shape. With no model, the shape of the largest
    mode: a mode of any other shape sees only part of the sensor."""

    def ask(size: Size) -> Size:
        """A driver answers with its nearest mode."""
        if size[0] * size[1] > _MOST_RAW_PIXELS:
            capture.set(cv2.CAP_PROP_FOURCC, cv2.VideoWriter.fourcc(*"MJPG"))
        sides = (cv2.CAP_PROP_FRAME_WIDTH, cv2.CAP_PROP_FRAME_HEIGHT)
        for side, length in zip(sides, size, strict=True):
            capture.set(side, length)
        return max(1, int(capture.get(sides[0]))), max(1, int(capture.get(sides[1])))

    shape = trained or ask(_BEYOND_ANY)
    widths = [shape[0], *_WIDTHS] if trained else [*_WIDTHS[1:], shape[0]]
    for width in widths:
        if same_shape(ask((width, round(width * shape[1] / shape[0]))), shape):
            return
