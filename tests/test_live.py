"""Live sources and network outputs, against real servers on loopback."""

import csv
import json
import os
import re
import signal
import socket
import subprocess
import sys
import threading
import types
from contextlib import closing, contextmanager
from pathlib import Path

import numpy as np
import pytest
from helpers import COMMAND, CROWD, ROOT, cli, fetch, program
from jinja2.sandbox import SandboxedEnvironment
from paho.mqtt.client import Client
from paho.mqtt.enums import CallbackAPIVersion

from benchmarks.services import PASSWORD, Running, broker, free_port, rtsp_camera, wait_for
from edge_smmr.camera.devices import UsbCamera
from edge_smmr.camera.live import LiveFrames
from edge_smmr.camera.sources import Source

PEOPLE = ["camera", "--task", "crowd", "--model", CROWD]
ODD_NAME = '<b>"door" }} #+/é'


@pytest.fixture
def stream(plaza, tmp_path):
    service, url = rtsp_camera(
        program("mediamtx"), program("ffmpeg"), plaza / "video.mp4", tmp_path
    )
    Path("camera.toml").write_text("wait_for_source = true\n[mqtt]\ninterval = 0.2\n")
    with service:
        yield service, [*COMMAND, *PEOPLE, "--json", "--config", "camera.toml", "--source", url]


@contextmanager
def subscriber(port, prepare=lambda client: None):
    client, messages, ready = Client(CallbackAPIVersion.VERSION2), {}, threading.Event()
    client.on_connect = lambda *_: client.subscribe("#")
    client.on_subscribe = lambda *_: ready.set()
    client.on_message = lambda _, __, message: messages.update({message.topic: message.payload})
    prepare(client)
    client.connect("127.0.0.1", port)
    client.loop_start()
    assert ready.wait(60)
    yield client, messages
    client.disconnect()


def served_at(camera):
    return wait_for(lambda: re.search(r"http://[\d.:]+", "".join(camera.err)))[0]


def test_a_frozen_camera_is_offline_everywhere_and_comes_back(stream):
    service, command = stream
    notices = socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM)
    notices.bind("notify")
    notices.settimeout(60)
    flags = [
        "--metrics",
        "--port",
        0,
        "--csv",
        "log.csv",
        "--interval",
        1,
        "--line",
        f"{ODD_NAME}=0,200,640,200",
    ]
    with (
        notices,
        Running([*command, *flags], env=os.environ | {"NOTIFY_SOCKET": "notify"}) as camera,
    ):
        assert camera.next_result("ok")["count"] > 0
        assert notices.recv(99) == b"READY=1"
        assert notices.recv(99).startswith(b"WATCHDOG=1")
        url = served_at(camera)
        metrics = fetch(f"{url}/metrics")[1]
        subprocess.run([program("promtool"), "check", "metrics"], input=metrics, check=True)
        assert b"\nedge_smmr_objects{" in metrics
        assert (fetch(f"{url}/health")[0], fetch(f"{url}/state")[0]) == (200, 404)

        service.freeze()
        assert camera.next_result("offline")["count"] is None
        assert fetch(f"{url}/health")[0] == 503
        assert b"\nedge_smmr_objects{" not in fetch(f"{url}/metrics")[1]
        start = len(camera.out)
        camera.next_result("offline")
        camera.next_result("offline")
        assert all('"offline"' in line for line in camera.out[start:])
        service.kill()
        service.start()
        camera.next_result("ok")
        assert camera.stop() == 0
    assert "s3cr3t" not in "".join(camera.out + camera.err)
    assert len(camera.err) < 8
    rows = list(csv.DictReader(Path("log.csv").read_text().splitlines()))
    assert ("0.000", "") in [(row["observed"], row["mean"]) for row in rows]
    assert rows[-1]["mean"]  # SIGTERM wrote the open interval


def test_an_absent_camera_gets_its_likely_cause(stream):
    url = stream[1][-1]
    for source, cause in (
        (url.replace(PASSWORD, "wr0ng"), "the password"),
        (f"rtsp://me:wr0ng@127.0.0.1:{free_port()}/a", "refuses connections"),
    ):
        done = cli(
            *PEOPLE, "--source", source, expect=1, env=os.environ | {"OPENCV_LOG_LEVEL": "DEBUG"}
        )
        assert cause in done.stderr
        assert "wr0ng" not in done.stderr + done.stdout
    assert "no /dev/video97" in UsbCamera("97").likely_fault()


def test_an_http_stream(plaza, tmp_path):
    port = free_port()
    Path("camera.toml").write_text("wait_for_source = true")
    url = f"http://127.0.0.1:{port}/cam"
    sender = [program("ffmpeg"), "-re", "-stream_loop", -1, "-i", plaza / "video.mp4", "-q:v", 3]
    with (
        Running([*sender, "-f", "mpjpeg", "-listen", 1, url], stdin=subprocess.DEVNULL) as sending,
        Running(
            [*COMMAND, *PEOPLE, "--json", "--config", "camera.toml", "--source", "${URL}"],
            env=os.environ | {"URL": url},
        ) as camera,
    ):
        wait_for(lambda: sending.err)
        assert camera.next_result("ok")["smoothed"] > 0


def test_a_slow_reader_gets_the_newest_frame_and_drops_are_counted():
    class Device:
        name, number, permits = "fake", 0, threading.Semaphore(1)
        open = close = staticmethod(lambda: True)

        def grab(self):
            self.number += (arrived := self.permits.acquire(timeout=0.1))
            return arrived

        def picture(self):
            return np.full((2, 2, 3), self.number, np.uint8)

    device = Device()
    with closing(iter(LiveFrames(device, None, threading.Event(), wait=True))) as frames:
        assert next(frames).image.max() == 1
        device.permits.release(9)
        wait_for(lambda: device.number == 10)
        frame = next(f for f in frames if f.image is not None and f.image.max() == 10)
    assert frame.index == 9
    assert frame.dropped >= 7


def test_picamera_is_reopened_after_a_time_out(monkeypatch):
    calls = []

    class Picamera2:
        def __getattr__(self, name):
            return lambda *_, **options: calls.append((name, options))

        def capture_array(self, wait):
            calls.append(("capture", wait))
            if calls.count(("capture", wait)) == 2:
                raise TimeoutError
            return np.zeros((4, 4, 3), np.uint8)

    monkeypatch.setitem(sys.modules, "picamera2", types.SimpleNamespace(Picamera2=Picamera2))
    with closing(Source("picamera").frames()) as frames:
        next(frame for frame in frames if frame.index > 1)
    names = [name for name, _ in calls]
    assert calls[0][1]["main"]["format"] == "RGB888"
    assert names[5:7] == ["cancel_all_and_flush", "close"]
    assert names.count("start") == 2


def test_mqtt_with_home_assistant_through_a_broker_restart(stream, tmp_path):
    shapes = ["--zone", f"{ODD_NAME}=0,0,640,480", "--line", "gate=0,200,640,200", "--alert", 0.1]
    state, availability = "edge-smmr/lobby/state", "edge-smmr/lobby/availability"
    config = "homeassistant/device/edge_smmr_lobby/config"
    with (
        broker(program("mosquitto"), tmp_path) as server,
        Running(
            [*stream[1], *shapes, "--name", "lobby", "--mqtt", f"mqtt://127.0.0.1:{server.port}"]
        ) as camera,
    ):
        camera.next_result("ok")
        server.kill()
        camera.next_result("ok")
        server.start()
        with subscriber(server.port) as (client, messages):
            wait_for(lambda: b'"ok"' in messages.get(state, b"") and config in messages)
            assert messages[availability] == b"online"
            components = json.loads(messages.pop(config))["components"]
            client.publish("homeassistant/status", "online")
            wait_for(lambda: config in messages)
            camera.stop(signal.SIGKILL)
            wait_for(lambda: messages[availability] == b"offline")

    def render(values):
        templates = (
            SandboxedEnvironment().from_string(c["value_template"]) for c in components.values()
        )
        return [template.render(value_json=values) for template in templates]

    known = json.loads(messages[state])
    assert render(known)[:3] == [str(known["smoothed"]), "ok", str(known["zones"][ODD_NAME])]
    assert render(known)[-1] == "ON"
    unknown = {
        "status": "offline",
        "smoothed": None,
        "alert": None,
        "zones": {ODD_NAME: None},
        "lines": {"gate": None},
    }
    assert render(unknown) == ["None", "offline", "None", "None", "None", "None"]
    assert all(re.fullmatch(r"[\w-]+", c["unique_id"], re.ASCII) for c in components.values())


def test_mqtt_with_tls_and_a_password(plaza, tmp_path):
    certificate = "req -x509 -newkey rsa:2048 -nodes -keyout key.pem -out ca.pem -subj /CN=test"
    certificate += " -addext subjectAltName=IP:127.0.0.1"
    subprocess.run([program("openssl"), *certificate.split()], check=True, capture_output=True)
    subprocess.run([program("mosquitto_passwd"), "-c", "-b", "users", "cam", PASSWORD], check=True)

    def log_in(client):
        client.tls_set("ca.pem")
        client.username_pw_set("cam", PASSWORD)

    with (
        broker(
            program("mosquitto"), tmp_path, "certfile ca.pem\nkeyfile key.pem\npassword_file users"
        ) as server,
        subscriber(server.port, log_in) as (_, messages),
    ):
        url = f"mqtts://cam:${{SECRET}}@127.0.0.1:{server.port}"
        flags = [*PEOPLE, "--source", plaza / "video.mp4", "--name", "a/#", "--mqtt", url]
        untrusting = cli(*flags, env=os.environ | {"SECRET": PASSWORD})
        assert "certificate" in untrusting.stderr
        assert not messages
        Path("camera.toml").write_text('[mqtt]\nca_file = "ca.pem"')
        cli(*flags, "--config", "camera.toml", env=os.environ | {"SECRET": PASSWORD})
        wait_for(lambda: b"offline" in messages.values())
    (state,) = [topic for topic in messages if topic.endswith("/state")]
    assert state.count("/") == 2
    assert json.loads(messages[state])["count"] > 0


def test_the_preview_in_a_browser(stream, page):
    token = "a-long-enough-token"
    flags = ["--preview", "--port", 0, "--zone", f"{ODD_NAME}=0,0,640,480"]
    with Running([*stream[1], *flags], env=os.environ | {"EDGE_SMMR_TOKEN": token}) as camera:
        url = served_at(camera)
        assert [fetch(url + path)[0] for path in ("/", "/state", "/state?token=wrong")] == [401] * 3
        assert fetch(f"{url}/state", Authorization=f"Bearer {token}")[0] == 200
        with socket.create_connection(
            ("127.0.0.1", int(url.rpartition(":")[2]))
        ):  # a viewer that stalls
            page.goto(f"{url}/?token={token}")
            page.wait_for_selector("#status.good")
        assert float(page.inner_text("#count")) > 0
        assert ODD_NAME in page.inner_text("#details")
        middle = "c => c.getContext('2d').getImageData(c.width / 2, c.height / 2, 1, 1).data[3]"
        wait_for(lambda: page.eval_on_selector("#picture", middle) == 255)
        camera.stop()
        page.wait_for_selector("#status.bad")
        assert page.inner_text("#count") == "unknown"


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
