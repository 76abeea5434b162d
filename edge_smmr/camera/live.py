"""A live camera, read in a thread so that the newest frame is always the next one."""

import threading
import time
from collections.abc import Iterator

from edge_smmr.camera.devices import TIMEOUT, Device
from edge_smmr.camera.frames import Frame, Pacer
from edge_smmr.console import Occasional
from edge_smmr.errors import RunError

_FIRST_PAUSE, _LONGEST_PAUSE = 0.25, 3.0
_OFFLINE_EVERY = 1.0  # seconds between the frames that say so
_POLL = 0.2


class LiveFrames:
    """Yields frames until `stop` is set, and image-less ones while the camera is offline.

    A camera that gives nothing at first is an error, unless `wait` is set.
    """

    def __init__(
        self, device: Device, fps: float | None, stop: threading.Event, wait: bool
    ) -> None:
        self._device, self._stop, self._wait = device, stop, wait
        self._pacer = Pacer(fps)
        self._changed = threading.Condition()
        self._closing = threading.Event()
        self._newest: Frame | None = None
        self._error: Exception | None = None
        self._start = self._last_grab = time.monotonic()
        self._grabbed = self._dropped = 0
        self._complaints = Occasional()

    def __iter__(self) -> Iterator[Frame]:
        reader = threading.Thread(target=self._read_for_ever, name="camera", daemon=True)
        reader.start()
        try:
            last_offline = float("-inf")
            while not self._stop.is_set():
                with self._changed:
                    self._changed.wait_for(lambda: self._newest or self._error, _POLL)
                    frame, self._newest = self._newest, None
                if self._error:
                    raise self._error
                now = time.monotonic()
                if frame and now - self._start - frame.time < TIMEOUT:
                    yield frame
                elif self._is_offline(now) and now - last_offline >= _OFFLINE_EVERY:
                    last_offline = now
                    yield Frame(self._grabbed, now - self._start, None, dropped=self._dropped)
        finally:
            self._closing.set()
            # Leaving while it is inside OpenCV can abort the process.
            reader.join(TIMEOUT + 2)

    def _is_offline(self, now: float) -> bool:
        return now - self._last_grab > TIMEOUT and (self._wait or self._grabbed > 0)

    def _read_for_ever(self) -> None:
        pause = _FIRST_PAUSE
        try:
            while not self._closing.is_set():
                before = self._grabbed
                try:
                    if self._device.open():
                        self._read_until_failure()
                finally:
                    self._device.close()
                if not self._grabbed and not self._closing.is_set():
                    self._explain_absence()
                pause = (
                    _FIRST_PAUSE if self._grabbed > before + 10 else min(2 * pause, _LONGEST_PAUSE)
                )
                self._closing.wait(pause)
        except Exception as error:  # the caller raises it
            with self._changed:
                self._error = error
                self._changed.notify()

    def _explain_absence(self) -> None:
        if self._wait and not self._complaints.is_due():
            return
        message = f"No picture from {self._device.name}: {self._device.likely_fault()}."
        if not self._wait:
            raise RunError(message)
        self._complaints.warn("%s Still trying.", message)

    def _read_until_failure(self) -> None:
        while not self._closing.is_set() and self._device.grab():
            now = time.monotonic()
            if self._pacer(now):
                image = self._device.picture()
                if image is None:
                    return
                with self._changed:
                    self._dropped += self._newest is not None
                    self._newest = Frame(
                        self._grabbed, now - self._start, image, None, self._dropped
                    )
                    self._changed.notify()
            self._last_grab = now
            self._grabbed += 1
