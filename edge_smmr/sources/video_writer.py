"""Writing H.264 that a browser plays."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from fractions import Fraction
from pathlib import Path

import av
import cv2

from edge_smmr.arrays import Image, Size
from edge_smmr.errors import InputError
from edge_smmr.files import atomic_path, check_writable

_CONTAINERS = {".mp4": "mp4", ".m4v": "mp4", ".mov": "mov", ".mkv": "matroska", ".avi": "avi"}
_TICK = Fraction(1, 1000)


def check_video_name(path: Path) -> None:
    check_writable(path)
    if path.suffix.lower() not in _CONTAINERS:
        raise InputError(f"Cannot write a video to {path}. Use a name that ends in .mp4.")


@contextmanager
def write_video(
    path: Path, size: Size, fps: float, crf: int = 23
) -> Iterator[Callable[[Image, float], None]]:
    """Gives a function that takes a picture and its time in seconds; `fps` is only their usual
    rate. The file appears, whole, when the block ends. A full disk raises OSError."""
    check_video_name(path)
    even = (size[0] + size[0] % 2, size[1] + size[1] % 2)  # as 4:2:0 needs
    kind, options = _CONTAINERS[path.suffix.lower()], {"movflags": "faststart"}
    with (
        atomic_path(path) as scratch,
        av.open(str(scratch.absolute()), "w", kind, container_options=options) as container,
    ):
        settings = {"preset": "superfast", "crf": str(crf), "bf": "0"}
        stream = container.add_stream("libx264", Fraction(fps).limit_denominator(1001), settings)
        assert isinstance(stream, av.VideoStream)
        codec = stream.codec_context
        codec.width, codec.height = even
        codec.pix_fmt, codec.time_base = "yuv420p", _TICK
        codec.thread_count = 1  # the same bytes on every machine
        last = -1

        def write(image: Image, seconds: float) -> None:
            nonlocal last
            planes: Image = cv2.cvtColor(cv2.resize(image, even), cv2.COLOR_BGR2YUV_I420)
            frame = av.VideoFrame.from_ndarray(planes, "yuv420p")
            frame.pts = last = max(last + 1, round(seconds / _TICK))
            frame.time_base = _TICK
            container.mux(stream.encode(frame))

        yield write
        container.mux(stream.encode(None))
