"""Reading images and video files, for the device and the desktop alike."""

from collections.abc import Callable, Container, Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import cv2
import numpy as np

from edge_smmr.arrays import Image, Size
from edge_smmr.errors import InputError
from edge_smmr.files import atomic_path, natural_key

IMAGE_SUFFIXES = {".jpg", ".jpeg", ".png", ".bmp", ".tif", ".tiff", ".webp", ".pgm", ".ppm"}
_MP4_SUFFIXES = {".mp4", ".mov", ".m4v"}
VIDEO_SUFFIXES = {*_MP4_SUFFIXES, ".avi", ".mkv", ".webm", ".ts", ".mpg", ".wmv", ".h264"}
_LONGEST_LEAD_IN = 300  # frames; cameras put key frames closer than this


def list_files(folder: Path, suffixes: Container[str]) -> list[Path]:
    """The folder's own files of these kinds, in natural order, without hidden ones."""
    found = (p for p in folder.iterdir() if p.suffix.lower() in suffixes and not is_hidden(p.name))
    return sorted(found, key=lambda path: natural_key(path.name))


def images_under(folder: Path) -> list[Path]:
    """Every image below `folder`, in natural order, without hidden files and folders."""
    found = [
        path
        for path in folder.rglob("*")
        if path.suffix.lower() in IMAGE_SUFFIXES
        and not any(is_hidden(part) for part in path.relative_to(folder).parts)
    ]
    return sorted(found, key=natural_key)


def is_hidden(name: str) -> bool:
    return name.startswith((".", "~$")) or name in {"__MACOSX", "@eaDir"}


def read_image(path: Path) -> Image:
    """An upright 8-bit BGR picture, whatever the file's rotation tag, depth or channels."""
    try:
        encoded = np.fromfile(path, np.uint8)
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}. Check the path.") from error
    try:
        image = cv2.imdecode(encoded, cv2.IMREAD_COLOR) if encoded.size else None
    except cv2.error as error:
        raise InputError(f"{path} has too many pixels to open. Shrink or remove it.") from error
    if image is None:
        raise InputError(f"{path} is damaged or not an image. Replace or remove it.")
    return image


def encode_jpeg(image: Image, quality: int = 85) -> bytes:
    return cv2.imencode(".jpg", image, [cv2.IMWRITE_JPEG_QUALITY, quality])[1].tobytes()


def size_of(image: Image) -> Size:
    return image.shape[1], image.shape[0]


def same_shape(size: Size, other: Sequence[int]) -> bool:
    """Whether two aspect ratios are within 2%."""
    return abs(size[0] * other[1] / (size[1] * other[0]) - 1) <= 0.02


def resize(image: Image, size: Sequence[int]) -> Image:
    """Bilinear, with the same pixels on x86 and ARM.

    On ARM, OpenCV hands some exact ratios to a library that rounds differently, which moves a count
    by a few hundredths. A scale that is a hair off keeps to OpenCV's own code. Halving is the same
    everywhere, and has a quick path of its own.
    """
    across, down = size[0] / image.shape[1], size[1] / image.shape[0]
    if across == down and across in (0.5, 1):
        return cv2.resize(image, size)
    return cv2.resize(image, None, fx=across + 1e-9, fy=down + 1e-9)


def shrink_to_fit(image: Image, longest_side: int) -> Image:
    scale = longest_side / max(image.shape[:2])
    if scale >= 1:
        return image
    return cv2.resize(image, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)


@contextmanager
def write_video(path: Path, fps: float, size: Size) -> Iterator[cv2.VideoWriter]:
    """An MPEG-4 writer whose file appears, whole, when the block ends."""
    with atomic_path(path) as scratch:
        writer = cv2.VideoWriter(str(scratch), cv2.VideoWriter.fourcc(*"mp4v"), fps, size)
        if not writer.isOpened():
            raise InputError(f"Cannot write a video to {path}. Use a name that ends in .mp4.")
        try:
            yield writer
        finally:
            writer.release()


class Video:
    """A video file, read in order."""

    def __init__(self, path: Path) -> None:
        self.path = path
        capture = self._open()
        self.size: Size = (
            int(capture.get(cv2.CAP_PROP_FRAME_WIDTH)),
            int(capture.get(cv2.CAP_PROP_FRAME_HEIGHT)),
        )
        fps = capture.get(cv2.CAP_PROP_FPS)
        self.fps = fps if 0 < fps <= 1000 else 25.0
        self.frames_read = 0
        self.declared_frames = max(0, int(capture.get(cv2.CAP_PROP_FRAME_COUNT)))
        capture.release()

    def _open(self) -> cv2.VideoCapture:
        if not self.path.is_file():
            raise InputError(f"There is no file {self.path}. Check the path.")
        capture = cv2.VideoCapture(str(self.path.absolute()), cv2.CAP_FFMPEG)
        if not capture.isOpened():
            raise InputError(f"{self.path} is truncated or not a video. Copy or record it again.")
        capture.set(cv2.CAP_PROP_ORIENTATION_AUTO, 1)
        return capture

    def frames(
        self, wanted: Callable[[int, float], bool] | None = None
    ) -> Iterator[tuple[int, float, Image]]:
        """Yield (frame number, seconds, picture). Only frames `wanted` are converted.

        A truncated file yields what it has, then raises.
        """
        capture = self._open()
        index, seconds = 0, 0.0
        try:
            while capture.grab():
                stamp = capture.get(cv2.CAP_PROP_POS_MSEC) / 1000
                # Raw H.264 has no time stamps.
                seconds = stamp if stamp > seconds or not index else seconds + 1 / self.fps
                if wanted is None or wanted(index, seconds):
                    yield index, seconds, capture.retrieve()[1]
                index += 1
        finally:
            capture.release()
        self.frames_read = index
        if self._ended_early(seconds):
            raise InputError(
                f"{self.path} is truncated or damaged: it ends after {index} of "
                f"{self.declared_frames} frames. Copy or record it again."
            )

    def seek_frames(self, indices: Iterable[int]) -> Iterator[tuple[int, Image]]:
        """Frames near these numbers, by seeking: quick on a long video, but not exact."""
        capture = self._open()
        try:
            for index in indices:
                capture.set(cv2.CAP_PROP_POS_FRAMES, index)
                if capture.grab():
                    yield index, capture.retrieve()[1]
        finally:
            capture.release()

    def count_frames(self) -> int:
        """The true number of frames, by decoding them all."""
        for _ in self.frames(lambda *_: False):
            pass
        return self.frames_read

    def _ended_early(self, seconds: float) -> bool:
        missing = self.declared_frames - self.frames_read
        if missing <= 0:
            return not self.frames_read
        if self.path.suffix.lower() in _MP4_SUFFIXES:
            # A whole file that was trimmed without re-encoding declares its hidden lead-in too.
            return not _mp4_is_whole(self.path) or missing > _LONGEST_LEAD_IN
        # Elsewhere the count is an estimate from the duration, so compare durations.
        return seconds + 1 + 1 / self.fps < self.declared_frames / self.fps


def _mp4_is_whole(path: Path) -> bool:
    """Whether the file is as long as its top-level boxes say."""
    position, length = 0, path.stat().st_size
    with path.open("rb") as file:
        while position + 8 <= length:
            file.seek(position)
            header = file.read(16)
            size = int.from_bytes(header[:4])
            size = int.from_bytes(header[8:]) if size == 1 else size
            if size < 8:  # "to the end of the file"
                return True
            position += size
    return position <= length
