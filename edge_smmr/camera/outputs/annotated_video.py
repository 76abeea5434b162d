"""An annotated video, which appears when the run ends."""

import math
from collections.abc import Callable
from contextlib import ExitStack, suppress
from pathlib import Path

from edge_smmr.arrays import Image
from edge_smmr.camera.drawing import annotate
from edge_smmr.camera.result import Result
from edge_smmr.console import log
from edge_smmr.errors import RunError
from edge_smmr.sources.frames import Picture
from edge_smmr.sources.video_writer import check_video_name, write_video

_LONGEST_STEP, _FOR_A_GAP = 2.5, 0.5  # seconds; it plays at true speed, with longer gaps cut short


class AnnotatedVideo:
    """If the disk fails, the video is given up and any earlier file of its name stays."""

    def __init__(self, path: Path, fps: float) -> None:
        check_video_name(path)
        self._path, self._fps = path, fps
        self.longest_side = math.inf  # in pixels; it is read at the first frame
        self._file = ExitStack()
        self._write: Callable[[Image, float], None] | None = None
        self._played = self._last_time = 0.0
        self._failure: str | None = None

    def write(self, result: Result, picture: Picture | None) -> None:
        if picture is None or self._failure:
            return
        step, self._last_time = result.time - self._last_time, result.time
        try:
            if self._write is None:
                scale = min(1, self.longest_side / max(picture.size))
                size = round(scale * picture.size[0]), round(scale * picture.size[1])
                self._write = self._file.enter_context(write_video(self._path, size, self._fps))
            else:
                self._played += step if step <= _LONGEST_STEP else _FOR_A_GAP
            self._write(annotate(picture.full(), result), self._played)
        except OSError as error:
            self._failure = error.strerror
            log.warning(
                "Cannot write %s: %s. Still counting, without it.", self._path, self._failure
            )
            with suppress(OSError):
                self._file.__exit__(type(error), error, None)  # which removes the unfinished file

    def close(self) -> None:
        try:
            self._file.close()
        except OSError as error:
            self._failure = error.strerror
        if self._failure:
            raise RunError(
                f"{self._path} was not written: {self._failure}. Make room, or choose another disk."
            )
