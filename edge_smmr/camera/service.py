"""Any number of cameras in one process, each on a thread, and what they share."""

import os
import threading
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from typing import Self

import cv2

from edge_smmr.camera.doors import Building
from edge_smmr.camera.loop import Camera
from edge_smmr.camera.outputs.stdout import StandardOutput
from edge_smmr.camera.outputs.watchdog import Watchdog
from edge_smmr.camera.result import UNNAMED
from edge_smmr.camera.settings import CameraSettings
from edge_smmr.console import log, speaker
from edge_smmr.counting.shapes import Shapes
from edge_smmr.errors import InputError, RunError


class Service:
    """A lone camera's failure is raised. One of several is logged, and the rest go on."""

    def __init__(
        self,
        settings: Sequence[CameraSettings],
        flagged: Shapes,
        stop: threading.Event,
        equip: Callable[[Camera], None],
        is_quiet: bool = False,
    ) -> None:
        """`equip` adds to each opened camera the outputs that the layers above have. If it
        `is_quiet`, results are not printed."""
        cv2.setNumThreads(1)  # on pictures this small, more only spin
        self._is_alone = len(settings) == 1
        self.cameras = [Camera(each, self._is_alone, stop) for each in settings]
        self._failures: list[Exception] = []
        with ExitStack() as stack:
            stdout = stack.enter_context(closing(StandardOutput(stop)))
            self._shared = stack.enter_context(ExitStack())  # closed after the cameras
            building, now = Building(), time.time()
            for camera in self.cameras:
                stack.callback(camera.close)
            self._for_each(
                lambda camera: camera.open(flagged, None if is_quiet else stdout, building, now)
            )
            self._share_doors(building)
            self._for_each(equip)
            if any(camera.settings.mqtt.url for camera in self._opened):
                self._connect_brokers()
            building.keep_in_step(c.counter.layout.name for c in self._opened if c.source.recording)
            self._closing = stack.pop_all()

    @property
    def _opened(self) -> list[Camera]:
        return [camera for camera in self.cameras if not camera.latest.failure]

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._closing.close()

    def run(self) -> None:
        """Count until every source has ended, or `stop` is set."""
        if self._opened and (address := os.environ.get("NOTIFY_SOCKET")):
            watchdog = self._shared.enter_context(closing(Watchdog(address)))
            for camera in self._opened:
                camera.outputs.append(watchdog)
            if not self._is_alone or self.cameras[0].settings.wait_for_source:
                watchdog.ready()
        if self._is_alone:
            self.cameras[0].run()
            return
        with ThreadPoolExecutor(len(self.cameras), "camera") as threads:
            list(threads.map(self._run_one, self._opened))
        if self._failures:
            names = ", ".join(
                camera.latest.name for camera in self.cameras if camera.latest.failure
            )
            is_input = all(isinstance(error, InputError) for error in self._failures)
            raise (InputError if is_input else RunError)(
                f"Not every camera ran: see {names} above."
            )

    def _for_each(self, step: Callable[[Camera], None]) -> None:
        for camera in self._opened:
            try:
                step(camera)
            except (InputError, RunError, OSError) as error:
                self._fail(camera, error)

    def _share_doors(self, building: Building) -> None:
        doors = {
            camera.settings.name or UNNAMED: layout.doors
            if (layout := camera.latest.layout)
            else None
            for camera in self.cameras
        }
        self._for_each(lambda c: building.add(c.counter.layout.name, c.settings.occupancy, doors))

    def _run_one(self, camera: Camera) -> None:
        speaker.set(camera.latest.name)
        try:
            camera.run()
        except Exception as error:  # whatever it is, it must not end the others
            speaker.set("")
            self._fail(camera, error)

    def _fail(self, camera: Camera, error: Exception) -> None:
        if self._is_alone:
            raise error
        self._failures.append(error)
        camera.latest.failure = str(error) or type(error).__name__
        is_expected = isinstance(error, InputError | RunError | OSError)
        log.error("%s has stopped: %s", camera.latest.name, error, exc_info=not is_expected)
        camera.close()

    def _connect_brokers(self) -> None:
        """One connection for each broker and login."""
        from edge_smmr.camera.outputs.broker import Broker
        from edge_smmr.camera.outputs.mqtt import Mqtt, Presence, topic_of

        groups: dict[object, list[Camera]] = {}
        for camera in self._opened:
            if (mqtt := camera.settings.mqtt).url:
                key = (
                    mqtt.url,
                    mqtt.username,
                    mqtt.password,
                    mqtt.ca_file and mqtt.ca_file.resolve(),
                )
                groups.setdefault(key, []).append(camera)
        for cameras in groups.values():
            first = min(cameras, key=lambda camera: camera.latest.name)
            # A connection has one will. Several cameras share it, on a topic of its own.
            level = "connection" if cameras[1:] else "availability"
            will = f"{topic_of(first.settings.mqtt, first.latest.name)}/{level}"
            try:
                broker = self._shared.enter_context(closing(Broker(first.settings.mqtt, will)))
            except InputError as error:
                for camera in cameras:
                    self._fail(camera, error)
                continue
            if cameras[1:]:
                self._shared.callback(Presence(broker, will, is_online=True).close)
            for camera in cameras:
                assert camera.latest.layout
                camera.add(
                    Mqtt(broker, camera.settings.mqtt, camera.latest.name, camera.latest.layout)
                )
            broker.connect()
