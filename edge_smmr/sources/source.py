"""From what a user names to frames, for every kind of source."""

import hashlib
import re
from pathlib import Path

from edge_smmr.console import log
from edge_smmr.errors import InputError
from edge_smmr.files import natural_key
from edge_smmr.images import IMAGE_SUFFIXES, images_under, is_hidden
from edge_smmr.sources.device import Device
from edge_smmr.sources.picamera import PiCamera
from edge_smmr.sources.recording import Stills, Videos
from edge_smmr.sources.stream import Stream
from edge_smmr.sources.urls import expand, redact
from edge_smmr.sources.usb import UsbCamera
from edge_smmr.sources.video import list_videos

Recording = Videos | Stills
_THUMBNAILS = 3  # pictures that a recorder may leave beside each video
_URL = re.compile(r"\s*(?:[A-Za-z][\w+.-]+://|(?:rtsps?|https?|rtmp):)", re.IGNORECASE)


class Source:
    """A live `device`, or else a `recording`: videos, stills, or folders of either."""

    def __init__(self, *names: str | Path) -> None:
        """A Path is always a file or a folder, whatever it is called."""
        self.name = redact(str(names[0])) + (f" and {len(names) - 1} more" if names[1:] else "")
        devices = [_find_device(name) for name in names if isinstance(name, str)]
        if any(devices) and len(names) > 1:
            raise InputError(
                "Several sources are the files of one recording, and cannot include a camera. "
                "For several cameras, give each a settings file and repeat --config."
            )
        self.device = devices[0] if devices else None
        paths = [] if self.device else [Path(expand(n)) if isinstance(n, str) else n for n in names]
        self.recording = _open_recording(paths) if paths else None

    @property
    def is_live(self) -> bool:
        return self.device is not None

    def identity(self, salt: str = "") -> str:
        """The same footage gives the same answer, wherever it is moved to."""
        digest, paths = (
            hashlib.sha256(salt.encode()),
            self.recording.paths if self.recording else [],
        )
        stills = len(paths) if isinstance(self.recording, Stills) else 0
        for path in sorted(paths, key=natural_key)[:: max(1, len(paths) // 20)]:
            with path.open("rb") as file:
                digest.update(file.read(2**20) + f"{path.stat().st_size} {stills}".encode())
        return digest.hexdigest()[:16]


def _find_device(source: str) -> Device | None:
    resolved = expand(source)
    if _URL.match(resolved):
        return Stream(source)
    if resolved.isdecimal() or resolved.startswith(("/dev/video", "/dev/v4l/")):
        return UsbCamera(resolved)
    return PiCamera() if resolved == "picamera" else None


def _open_recording(paths: list[Path]) -> Recording:
    files = list({file.resolve(): file for path in paths for file in _files_of(path)}.values())
    stills = [file for file in files if file.suffix.lower() in IMAGE_SUFFIXES]
    if 0 < len(stills) < len(files):
        raise InputError("A recording is videos or pictures, not both. Give one kind.")
    return Stills(files) if stills else Videos(files)


def _files_of(path: Path) -> list[Path]:
    if not path.exists():
        raise InputError(f"There is no file or folder {redact(str(path))}. Check the path.")
    if not path.is_dir():
        return [path]
    below = [p for p in path.rglob("*/") if not any(map(is_hidden, p.relative_to(path).parts))]
    videos = sorted((v for folder in [path, *below] for v in list_videos(folder)), key=natural_key)
    images = images_under(path)
    if not images and not videos:
        raise InputError(f"There are no videos or images in {path}. Check the folder.")
    is_stills = len(images) > _THUMBNAILS * len(videos)
    if images and videos:
        log.info(
            "%s has videos and images. Using the %s.", path, "images" if is_stills else "videos"
        )
    return images if is_stills else videos
