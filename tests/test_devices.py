"""Cameras that CI cannot plug in, as stand-ins; a counter that falls behind; and systemd."""

import os
import queue
import socket
import subprocess
import sys
import threading
import types
from contextlib import closing
from pathlib import Path

import cv2
import numpy as np
import pytest
from helpers import CROWD_2, ROOT, counting, frames_of, program

from benchmarks.services import Running, free_port, wait_for
from edge_smmr.camera import Counter
from edge_smmr.sources import live, timeline
from edge_smmr.sources.device import Demand, Packet, Unavailable
from edge_smmr.sources.source import Source


class Scripted:
    """Sends the packets that it is handed."""

    name, is_finite = "scripted", False

    def __init__(self):
        self.queue = queue.Queue()

    def packets(self, demand):
        while packet := self.queue.get():
            yield packet
            self.queue.task_done()

    def send(self, images, first):
        for number, image in enumerate(images, first):
            packet = Packet.of_image(image, number / 10)
            packet.is_key = number % 10 == 0
            self.queue.put(packet)


def test_frames_are_dropped_only_when_the_counter_is_behind_and_lines_say_so(monkeypatch):
    device, images = Scripted(), frames_of("crowd", 70)
    monkeypatch.setattr(live, "_MOST_BYTES", 25 * images[0].nbytes)
    counter = Counter(CROWD_2, lines={"a": [320, 480, 320, 0]})
    with closing(iter(live.LiveFrames(device, Demand(), threading.Event()))) as frames:
        results = []
        for first, last in ((0, 0), (1, 19), (20, 48), (49, 69)):  # the third burst is too much
            device.send(images[first : last + 1], first)
            if first:
                device.queue.join()
            while not results or results[-1].frame < last:
                results.append(counter.count(next(frames)))
        device.queue.put(None)
    assert [result.frame for result in results] == [*range(20), *range(40, 70)]
    assert (results[19].dropped, results[-1].dropped) == (0, 20)
    reasons = [results[n].lines["a"].reason for n in (19, 20, -1)]
    assert reasons == [None, "dropped_frames", None]


def test_time_goes_on_through_jumps_and_drift_never_adds_up():
    line = timeline.Timeline(0)
    stamps = [50, 50.1, 50.2, 9000, 9000.1, 3, 3.1, None]
    times = [line.place(stamp, n / 10) for n, stamp in enumerate(stamps)]
    assert times == pytest.approx([n / 10 for n in range(8)])
    for second in range(1, 86400):  # a day, on a camera that loses 9 s in it
        time = line.place(second * 0.9999, second)
    assert line.origin + time == pytest.approx(second, abs=0.01)


@pytest.mark.parametrize(
    ("trained", "expected"),
    [
        ((1280, 720), (1280, 720)),
        ((800, 450), (640, 360)),
        ((768, 576), (800, 600)),
        (None, (1280, 720)),
    ],
)
def test_a_usb_camera_opens_in_the_models_shape_or_else_its_sensors(monkeypatch, trained, expected):
    class Capture:
        """As V4L2 does, it takes the mode that is nearest to what is asked for."""

        modes = ((640, 360), (640, 480), (800, 600), (1280, 720), (1920, 1080))

        def __init__(self, *_):
            self.asked = {cv2.CAP_PROP_FRAME_WIDTH: 640, cv2.CAP_PROP_FRAME_HEIGHT: 480}
            self.set, self.release = self.asked.__setitem__, lambda: None
            self.isOpened = self.grab = lambda: True

        def get(self, key):
            width, height, *_ = self.asked.values()
            mode = min(self.modes, key=lambda m: abs(m[0] - width) + abs(m[1] - height))
            return dict(zip(self.asked, mode, strict=False)).get(key, 0)

        def retrieve(self):
            sides = (cv2.CAP_PROP_FRAME_HEIGHT, cv2.CAP_PROP_FRAME_WIDTH)
            return True, np.zeros((*map(self.get, sides), 3), np.uint8)

    monkeypatch.setattr(cv2, "VideoCapture", Capture)
    (shot,) = next(Source("0").device.packets(Demand(size=trained))).decode(False)
    assert shot.picture.size == expected


@pytest.fixture
def picamera2(monkeypatch):
    class Picamera2:
        """A Camera Module 2. Like the real class, it opens a pipe before the camera."""

        state, calls = "present", []
        sensor_modes = (
            {"size": (640, 480), "bit_depth": 10, "crop_limits": (1000, 752, 1280, 960)},
            {"size": (3280, 2464), "bit_depth": 10, "crop_limits": (0, 0, 3280, 2464)},
            {"size": (1640, 1232), "bit_depth": 10, "crop_limits": (0, 0, 3280, 2464)},
        )

        @classmethod
        def global_camera_info(cls):
            return [] if cls.state == "absent" else [{"Num": 0}]

        def __init__(self):
            reading, self.notifyme_w = os.pipe()
            os.close(reading)
            if self.state != "present":
                raise IndexError if self.state == "absent" else RuntimeError

        def __getattr__(self, name):
            return lambda *_, **options: self.calls.append((name, options))

        def capture_array(self, wait):
            raise TimeoutError

    monkeypatch.setitem(sys.modules, "picamera2", types.SimpleNamespace(Picamera2=Picamera2))
    return Picamera2


def test_a_ribbon_camera_sees_its_whole_sensor_and_is_closed_after_a_time_out(picamera2):
    with pytest.raises(Unavailable):
        next(Source("picamera").device.packets(Demand(size=(1920, 1080))))
    assert picamera2.calls[0][1] == {
        "main": {"format": "RGB888", "size": (640, 360)},
        "sensor": {"output_size": (1640, 1232), "bit_depth": 10},
    }
    assert [name for name, _ in picamera2.calls[-2:]] == ["cancel_all_and_flush", "close"]


@pytest.mark.parametrize("state", ["absent", "busy"])
def test_waiting_for_a_ribbon_camera_leaks_no_descriptor(picamera2, state):
    picamera2.state, before = state, len(list(Path("/dev/fd").iterdir()))
    for _ in range(20):
        with pytest.raises(Unavailable):
            next(Source("picamera").device.packets(Demand()))
    assert len(list(Path("/dev/fd").iterdir())) <= before


@pytest.mark.parametrize("waits", [False, True])
def test_an_absent_camera_is_ready_only_if_it_is_waited_for(waits):
    Path("camera.toml").write_text(f"wait_for_source = {str(waits).lower()}")
    command = counting(f"rtsp://127.0.0.1:{free_port()}/a", "--config", "camera.toml")
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as notices:
        notices.bind("notify")
        with Running(command, env=os.environ | {"NOTIFY_SOCKET": "notify"}) as camera:
            wait_for(lambda: camera.out or camera.process.poll())
            assert notices.recv(99) == (b"READY=1" if waits else b"STOPPING=1")


def test_systemd_accepts_the_refresh_timer():
    for unit in (ROOT / "camera").glob("edge-smmr-refresh@.*"):
        Path(unit.name.replace("@", "@a")).write_bytes(unit.read_bytes())
    units = [f"./edge-smmr-refresh@a.{kind}" for kind in ("service", "timer")]
    done = subprocess.run([program("systemd-analyze"), "verify", *units], capture_output=True)
    assert (done.returncode, done.stderr) == (0, b"")


def test_systemd_accepts_the_unit_and_finds_it_hardened():
    unit = (ROOT / "camera/edge-smmr@.service").read_text()
    Path("edge-smmr@a.service").write_text(
        unit.replace("/opt/edge-smmr/bin/edge-smmr", "/bin/true")
    )
    for check in (["verify"], ["security", "--offline=true", "--threshold=30"]):
        done = subprocess.run(
            [program("systemd-analyze"), *check, "./edge-smmr@a.service"], capture_output=True
        )
        assert (done.returncode, done.stderr) == (0, b"")
