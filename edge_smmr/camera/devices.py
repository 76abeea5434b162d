"""The kinds of live camera, behind one small interface."""

import os
import socket
import sys
import time
from pathlib import Path
from typing import Any, Protocol
from urllib.parse import urlsplit

import cv2

from edge_smmr.arrays import Image
from edge_smmr.camera.secrets import escape_password, expand, redact
from edge_smmr.errors import InputError

TIMEOUT = 3.0  # seconds without a frame, after which a camera is offline
_OPEN_TIMEOUT = 4.0
_PORTS = {"rtsp": 554, "rtsps": 322, "http": 80, "https": 443, "rtmp": 1935}


class Device(Protocol):
    name: str  # safe to show

    def open(self) -> bool: ...

    def grab(self) -> bool:
        """Wait for the next frame. After False, only `close` and `open` recover."""

    def picture(self) -> Image | None:
        """The grabbed frame. Converting it is work that skipped frames are spared."""

    def close(self) -> None: ...

    def likely_fault(self) -> str:
        """Why it gives no frames, and what to do."""


class _OpenCVDevice:
    def __init__(self, name: str, *arguments: Any) -> None:
        self.name = name
        self._arguments = arguments
        self._capture = cv2.VideoCapture()

    def open(self) -> bool:
        self._capture = cv2.VideoCapture(*self._arguments)
        return self._capture.isOpened()

    def grab(self) -> bool:
        # After a time-out, a frozen stream hands over old frames as successes.
        start = time.monotonic()
        return self._capture.grab() and time.monotonic() - start < 0.95 * TIMEOUT

    def picture(self) -> Image | None:
        return self._capture.retrieve()[1]

    def close(self) -> None:
        self._capture.release()


class Stream(_OpenCVDevice):
    def __init__(self, source: str) -> None:
        url = escape_password(expand(source))
        try:
            parts = urlsplit(url)
            self._address = (parts.hostname or "", parts.port or _PORTS[parts.scheme])
        except (KeyError, ValueError):
            self._address = ("", 0)
        if not self._address[0]:
            raise InputError(
                f"{redact(source)} is not a stream's address. Write it as "
                f"rtsp://user:password@host:port/path; the schemes are {', '.join(_PORTS)}."
            )
        # Without a transport in these options FFmpeg would use UDP, which smears lost packets.
        os.environ.setdefault(
            "OPENCV_FFMPEG_CAPTURE_OPTIONS", "rtsp_transport;tcp|analyzeduration;100000"
        )
        options = {
            cv2.CAP_PROP_OPEN_TIMEOUT_MSEC: int(_OPEN_TIMEOUT * 1000),
            cv2.CAP_PROP_READ_TIMEOUT_MSEC: int(TIMEOUT * 1000),
            cv2.CAP_PROP_N_THREADS: 2,  # each further decoding thread delays the picture by a frame
        }
        super().__init__(
            redact(source), url, cv2.CAP_FFMPEG, [n for pair in options.items() for n in pair]
        )

    def likely_fault(self) -> str:
        host, port = self._address
        try:
            socket.create_connection(self._address, timeout=2).close()
        except (socket.gaierror, UnicodeError):
            return f"the name {host} is not known. Check its spelling, or use the IP address"
        except ConnectionRefusedError:
            return (
                f"{host} refuses connections on port {port}. Check the port, "
                "and that streaming is on"
            )
        except OSError:
            return f"{host} does not answer. Check that it is on, and on this network"
        return "it answers, but sends no video. Check the path, the user name and the password"


class UsbCamera(_OpenCVDevice):
    def __init__(self, source: str) -> None:
        self._node = Path(f"/dev/video{source}" if source.isdecimal() else source)
        backend = cv2.CAP_V4L2 if sys.platform == "linux" else cv2.CAP_ANY
        super().__init__(f"camera {source}", int(source) if source.isdecimal() else source, backend)

    def likely_fault(self) -> str:
        if sys.platform != "linux":
            return "it is unplugged, in use, or not allowed for this terminal. Check all three"
        if not self._node.exists():
            return f"there is no {self._node}. Plug a camera in, or give --source a video or a URL"
        if not os.access(self._node, os.R_OK | os.W_OK):
            return f"you may not use {self._node}. Add your user to the video group"
        return (
            "another program may have it. For a Raspberry Pi ribbon camera, use --source picamera"
        )


class PiCamera:
    name = "picamera"

    def __init__(self) -> None:
        try:
            from picamera2 import Picamera2  # importing it starts threads, so only on request
        except ImportError as error:
            raise InputError(
                "Picamera2 is not installed here. Run `sudo apt install python3-picamera2`, and "
                "make the virtual environment with --system-site-packages."
            ) from error
        self._new_camera = Picamera2
        self._camera: Any = None
        self._picture: Image | None = None

    def open(self) -> bool:
        try:
            self._camera = self._new_camera()
            # Its RGB888 is BGR in memory.
            stream = {"format": "RGB888", "size": (640, 480)}
            self._camera.configure(self._camera.create_video_configuration(main=stream))
            self._camera.start()
        except (IndexError, RuntimeError, OSError):
            return False
        return True

    def grab(self) -> bool:
        try:
            self._picture = self._camera.capture_array(wait=TIMEOUT)
        except (RuntimeError, OSError):  # TimeoutError is an OSError
            self._camera.cancel_all_and_flush()  # or closing would wait behind this capture
            return False
        return True

    def picture(self) -> Image | None:
        return self._picture

    def close(self) -> None:
        camera, self._camera = self._camera, None
        if camera:
            camera.close()

    def likely_fault(self) -> str:
        return (
            "it is not found, or is in use. "
            "Check the ribbon cable with `rpicam-hello --list-cameras`"
        )


def find_device(source: str) -> Device | None:
    """The live camera that `source` names, or None for a path."""
    resolved = expand(source)
    if "://" in resolved:
        return Stream(source)
    if resolved.isdecimal() or resolved.startswith(("/dev/video", "/dev/v4l/")):
        return UsbCamera(resolved)
    return PiCamera() if resolved == "picamera" else None
