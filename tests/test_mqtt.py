"""MQTT and Home Assistant, against mosquitto."""

import json
import os
import re
import signal
import socket
import subprocess
from pathlib import Path

from helpers import ODD_NAME, PEOPLE, cli, counting, program, subscriber
from jinja2.sandbox import SandboxedEnvironment

from benchmarks.services import PASSWORD, Relay, Running, broker, wait_for

STATE, AVAILABILITY = "edge-smmr/lobby/state", "edge-smmr/lobby/availability"
CONFIG = "homeassistant/device/edge_smmr_lobby/config"


def lobby(port):
    return "--name", "lobby", "--mqtt", f"mqtt://127.0.0.1:{port}"


def test_mqtt_with_home_assistant_through_a_broker_restart(stream, tmp_path):
    shapes = ["--zone", f"{ODD_NAME}=0,0,640,480", "--line", "gate=0,200,640,200", "--alert", 0.1]
    with (
        broker(program("mosquitto"), tmp_path) as server,
        Running([*counting(stream[1]), *shapes, *lobby(server.port)]) as camera,
    ):
        camera.next_result("ok")
        server.kill()
        camera.next_result("ok")
        server.start()
        with subscriber(server.port) as (client, messages):
            wait_for(lambda: b'"ok"' in messages.get(STATE, b"") and CONFIG in messages)
            assert messages[AVAILABILITY] == b"online"
            components = json.loads(messages.pop(CONFIG))["components"]
            client.publish("homeassistant/status", "online")
            wait_for(lambda: CONFIG in messages)
            camera.stop(signal.SIGKILL)
            wait_for(lambda: messages[AVAILABILITY] == b"offline")

    def render(values):
        templates = (
            SandboxedEnvironment().from_string(c["value_template"]) for c in components.values()
        )
        return [template.render(value_json=values) for template in templates]

    known = json.loads(messages[STATE])
    assert render(known)[:3] == [str(known["smoothed"]), "ok", str(known["zones"][ODD_NAME])]
    assert render(known)[-1] == "ON"
    unknown = {
        "status": "offline",
        "smoothed": None,
        "alert": None,
        "zones": {ODD_NAME: None},
        "lines": {"gate": None},
        "waiting": {ODD_NAME: None},
        "visits": {ODD_NAME: {"count": 7, "last": 2.5}},
    }
    assert render(unknown) == [
        "None",
        "offline",
        "None",
        "None",
        "7",
        "2.5",
        "None",
        "None",
        "None",
    ]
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
        assert re.search("self.signed certificate.*mqtt.ca_file", untrusting.stderr)
        plain = cli(*flags[:-1], f"mqtt://127.0.0.1:{server.port}")
        assert "write mqtts://" in plain.stderr
        assert not messages
        Path("camera.toml").write_text('[mqtt]\nca_file = "ca.pem"')
        misnamed = cli(*flags[:-1], f"mqtts://localhost:{server.port}", "--config", "camera.toml")
        assert "name that it was made for" in misnamed.stderr
        cli(*flags, "--config", "camera.toml", env=os.environ | {"SECRET": PASSWORD})
        wait_for(lambda: b"offline" in messages.values())
    (state,) = [topic for topic in messages if topic.endswith("/state")]
    assert state.count("/") == 2
    assert json.loads(messages[state])["count"] > 0


def test_it_is_available_again_after_a_network_blip(stream, tmp_path):
    with (
        broker(program("mosquitto"), tmp_path) as server,
        Relay(server.port) as relay,
        subscriber(server.port) as (client, messages),
        Running(counting(stream[1], *lobby(relay.port))),
    ):
        wait_for(lambda: messages.pop(STATE, None))
        ours, brokers = relay.connections[0]
        ours.shutdown(socket.SHUT_RDWR)  # the broker does not notice
        wait_for(lambda: len(relay.connections) == 2 and messages.pop(STATE, None))
        brokers.close()
        assert messages[AVAILABILITY] == b"online"
        # As the will of a process that crashed before this one started.
        messages.pop(AVAILABILITY)
        client.publish(AVAILABILITY, "offline", retain=True)
        wait_for(lambda: messages.get(AVAILABILITY) == b"online")


def test_a_name_in_use_is_refused_and_its_holder_left_alone(stream, clip, tmp_path):
    with (
        broker(program("mosquitto"), tmp_path) as server,
        subscriber(server.port) as (client, messages),
        Running(counting(stream[1], *lobby(server.port))) as first,
    ):
        wait_for(lambda: STATE in messages)
        heard = []
        client.on_message = lambda _, __, message: heard.append(message.payload)
        done = cli(
            *PEOPLE, "--source", clip, "--zone", "other=0,0,99,99", *lobby(server.port), expect=2
        )
        assert "publishing as lobby" in done.stderr
        first.next_result("ok")
        assert heard
        assert not [payload for payload in heard if b"other" in payload or payload == b"offline"]


def test_a_removed_zone_is_removed_from_home_assistant(clip, tmp_path):
    with broker(program("mosquitto"), tmp_path) as server, subscriber(server.port) as (client, _):
        sent = []
        client.message_callback_add(
            CONFIG, lambda *given: sent.append(json.loads(given[2].payload))
        )
        for zone in ("old", "new"):
            cli(*PEOPLE, "--source", clip, "--zone", f"{zone}=0,0,99,99", *lobby(server.port))
        wait_for(lambda: len(sent) == 3)
    assert sent[1]["components"]["zone_old"] == {"platform": "sensor"}
    assert set(sent[2]["components"]) == {"count", "status", "zone_new"}
