"""Reading images and video files, for the device and the desktop alike."""

from collections.abc import Container, Iterator
from pathlib import Path

import cv2
import numpy as np

from edge_smmr.arrays import Image, Size
from edge_smmr.errors import InputError
from edge_smmr.files import natural_key

IMAGE_SUFFIXES = {".jpg", ".jpeg", ".png", ".bmp", ".tif", ".tiff", ".webp", ".pgm", ".ppm"}
VIDEO_SUFFIXES = {".mp4", ".mov", ".m4v", ".avi", ".mkv", ".webm", ".ts", ".mpg", ".h264"}


def list_files(folder: Path, suffixes: Container[str]) -> list[Path]:
    """The folder's own files of these kinds, in natural order, without hidden ones."""
    found = (p for p in folder.iterdir() if p.suffix.lower() in suffixes and p.name[0] != ".")
    return sorted(found, key=lambda path: natural_key(path.name))


def read_image(path: Path) -> Image:
    """An upright 8-bit BGR picture, whatever the file's rotation tag, depth or channels."""
    try:
        encoded = np.fromfile(path, np.uint8)
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}. Check the path.") from error
    image = cv2.imdecode(encoded, cv2.IMREAD_COLOR) if encoded.size else None
    if image is None:
        raise InputError(f"{path} is damaged or not an image. Replace or remove it.")
    return image


class Video:
    """A video file, read in order."""

    def __init__(self, path: Path) -> None:
        self.path = path
        capture = self._open()
        self.size: Size = (
            int(capture.get(cv2.CAP_PROP_FRAME_WIDTH)),
            int(capture.get(cv2.CAP_PROP_FRAME_HEIGHT)),
        )
        self.fps = capture.get(cv2.CAP_PROP_FPS)
        self.declared_frames = max(0, int(capture.get(cv2.CAP_PROP_FRAME_COUNT)))
        capture.release()

    def _open(self) -> cv2.VideoCapture:
        if not self.path.is_file():
            raise InputError(f"There is no file {self.path}. Check the path.")
        capture = cv2.VideoCapture(str(self.path), cv2.CAP_FFMPEG)
        if not capture.isOpened():
            raise InputError(f"{self.path} is truncated or not a video. Copy or record it again.")
        capture.set(cv2.CAP_PROP_ORIENTATION_AUTO, 1)
        return capture

    def frames(self, wanted: Container[int] | None = None) -> Iterator[tuple[int, float, Image]]:
        """Yield (frame number, seconds, picture). Frames not `wanted` are never converted."""
        capture = self._open()
        try:
            index = 0
            while capture.grab():
                if wanted is None or index in wanted:
                    yield index, capture.get(cv2.CAP_PROP_POS_MSEC) / 1000, capture.retrieve()[1]
                index += 1
        finally:
            capture.release()
