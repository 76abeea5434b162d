"""A Raspberry Pi's ribbon camera, through Picamera2."""

import os
from collections.abc import Generator
from contextlib import closing, suppress
from typing import Any

from edge_smmr.arrays import Size
from edge_smmr.errors import InputError
from edge_smmr.sources.device import TIMEOUT, Demand, Packet, Unavailable

_WIDTH = 640  # more than any model's input; the camera's own hardware does the scaling
_ABSENT = "it is not found, or is in use. Check the ribbon cable with `rpicam-hello --list-cameras`"


class PiCamera:
    name, is_finite = "picamera", False

    def __init__(self) -> None:
        try:
            from picamera2 import Picamera2  # importing it starts threads, so only on request
        except ImportError as error:
            raise InputError(
                "Picamera2 is not installed here. Run `sudo apt install python3-picamera2`, and "
                "make the virtual environment with --system-site-packages."
            ) from error
        except ValueError as error:
            raise InputError(
                "Picamera2 was built for the system's NumPy, and this environment has another. "
                'Run `pip install "numpy<2" "opencv-python-headless<4.12"` in it.'
            ) from error
        self._picamera2 = Picamera2

    def packets(self, demand: Demand) -> Generator[Packet, None, None]:
        try:
            with closing(self._open()) as camera:
                _configure(camera, demand.size)
                camera.start()
                try:
                    while True:
                        # It hands over only the newest frame, so arrival is its time.
                        yield Packet.of_image(camera.capture_array(wait=TIMEOUT), None)
                except (RuntimeError, OSError):  # TimeoutError is an OSError
                    camera.cancel_all_and_flush()  # or closing would wait behind this capture
                    raise
        except (IndexError, RuntimeError, OSError) as error:
            raise Unavailable(_ABSENT) from error

    def _open(self) -> Any:
        """A failed Picamera2() leaves a pipe open. So look first, and close it if it is busy."""
        if not self._picamera2.global_camera_info():
            raise Unavailable(_ABSENT)
        camera = self._picamera2.__new__(self._picamera2)
        try:
            camera.__init__()
        except RuntimeError:
            with suppress(KeyError):
                os.close(vars(camera)["notifyme_w"])
            camera.is_open = False  # or collecting it would close that number again
            raise
        return camera


def _configure(camera: Any, trained: Size | None) -> None:
    """Left to itself, it picks a quick mode that sees half of the sensor's width or less."""

    def widest_then_cheapest(mode: dict[str, Any]) -> tuple[int, int]:
        _, _, width, height = mode["crop_limits"]
        return -width * height, mode["size"][0]

    mode = min(camera.sensor_modes, key=widest_then_cheapest)
    width, height = trained or mode["size"]
    # Its RGB888 is BGR in memory.
    main = {"format": "RGB888", "size": (_WIDTH, 2 * round(_WIDTH * height / width / 2))}
    sensor = {"output_size": mode["size"], "bit_depth": mode["bit_depth"]}
    camera.configure(camera.create_video_configuration(main=main, sensor=sensor))
