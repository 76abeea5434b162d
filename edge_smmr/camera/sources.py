"""One frame iterator for every kind of source."""

import threading
from collections.abc import Generator, Iterator
from pathlib import Path

from edge_smmr.camera.devices import find_device
from edge_smmr.camera.frames import Frame, Pacer
from edge_smmr.camera.live import LiveFrames
from edge_smmr.camera.secrets import expand, redact
from edge_smmr.errors import InputError
from edge_smmr.media import IMAGE_SUFFIXES, Video, images_under, read_image

FOLDER_FPS = 10.0  # images have no times of their own


class Source:
    """A camera index, `picamera`, a stream URL, a video file, an image or a folder of images."""

    def __init__(self, source: str | Path) -> None:
        """A Path is always a file or a folder, whatever it is called."""
        self.name = redact(str(source))
        self.device = find_device(source) if isinstance(source, str) else None
        self.video: Video | None = None
        self.images: list[Path] = []
        if self.device:
            return
        path = Path(expand(source)) if isinstance(source, str) else source
        if not path.exists():
            raise InputError(f"There is no file or folder {self.name}. Check the path.")
        if path.is_dir():
            self.images = images_under(path)
            if not self.images:
                raise InputError(
                    f"There are no images in {path}. For a video, give the file itself."
                )
        elif path.suffix.lower() in IMAGE_SUFFIXES:
            self.images = [path]
        else:
            self.video = Video(path)

    @property
    def is_live(self) -> bool:
        return self.device is not None

    def frames(
        self, fps: float | None = None, stop: threading.Event | None = None, wait: bool = False
    ) -> Generator[Frame, None, None]:
        """At most `fps` a second. For images, `fps` is instead the rate that they were taken at."""
        stop = stop or threading.Event()
        if self.device:
            yield from LiveFrames(self.device, fps, stop, wait)
            return
        for frame in self._recorded(fps):
            yield frame
            if stop.is_set():
                return

    def _recorded(self, fps: float | None) -> Iterator[Frame]:
        if self.video:
            is_due = Pacer(fps)
            yield from (
                Frame(*frame) for frame in self.video.frames(lambda _, seconds: is_due(seconds))
            )
        for index, path in enumerate(self.images):
            yield Frame(index, index / (fps or FOLDER_FPS), read_image(path), str(path))
