"""Several cameras in one process."""

import json
import signal
import subprocess
from pathlib import Path

import pytest
from helpers import (
    COMMAND,
    CROWD_2,
    ODD_NAME,
    VEHICLE_2,
    cli,
    fetch,
    json_lines,
    program,
    refused,
    served_at,
    subscriber,
)

from benchmarks.services import Relay, Running, broker, free_port, wait_for


def config(name, source, model=CROWD_2, more=""):
    Path(f"{name}.toml").write_text(f"model = '{model}'\nsource = '{source}'\n{more}")
    return "--config", f"{name}.toml"


def test_each_counts_as_it_does_alone_whatever_befalls_the_others(plaza, road):
    lines = "[lines]\na = [0, 260, 640, 260]"
    good = [
        config("door", plaza / "video.mp4"),
        config("road", road / "video.mp4", VEHICLE_2, lines),
    ]
    bad = [config("lost", plaza / "video.mp4", "absent.onnx")]
    bad.append(config("askew", plaza / "video.mp4", more="[zones]\nz = [700, 0, 900, 99]"))
    bad.append(config("typo", plaza / "video.mp4", more="fps = = 3"))
    bad.append(config("unheard", plaza / "video.mp4", more="mqtt.url = 'broker'"))
    done = cli("camera", "--json", *(x for pair in bad + good for x in pair), expect=2)
    assert "lost has stopped: There is no model file" in done.stderr
    assert "askew has stopped: Zone z is not on" in done.stderr
    assert "typo has stopped: typo.toml" in done.stderr
    assert "unheard has stopped: broker is not an address" in done.stderr
    together = list(map(json.loads, done.stdout.splitlines()))
    for name, flags in zip(("door", "road"), good, strict=True):
        alone = json_lines("camera", *flags, "--name", name)
        assert [line for line in together if line["camera"] == name] == alone


@pytest.mark.parametrize(
    ("first", "second", "flags", "message"),
    [
        ("name = 'x'", "name = 'x'", [], "the name x"),
        ("csv.path = 'a.csv'", "csv.path = './a.csv'", [], "a.csv, which would mix"),
        ("web.port = 1", "web.port = 2", ["--metrics"], "share one port"),
        ("", "", ["--csv", "a.csv"], "--csv is for one camera"),
    ],
)
def test_clashing_settings_are_refused(first, second, flags, message):
    files = (*config("a", "a.mp4", more=first), *config("b", "b.mp4", more=second))
    assert message in refused("camera", *files, *flags)


def test_one_port_one_broker_connection_and_an_overview(stream, tmp_path, page):
    files = (
        *config("a", stream[1], more=f"name = '{ODD_NAME}'\nweb = {{ preview = true, port = 0 }}"),
        *config("private", stream[1], more="web.port = 0"),
        *config("unplugged", f"rtsp://127.0.0.1:{free_port()}/a", more="web.port = 0"),
    )
    with (
        broker(program("mosquitto"), tmp_path) as server,
        Relay(server.port) as relay,
        subscriber(server.port) as (_, messages),
        Running(
            [
                *COMMAND,
                "camera",
                *files,
                "--json",
                "--metrics",
                "--mqtt",
                f"mqtt://127.0.0.1:{relay.port}",
            ]
        ) as cameras,
    ):
        url = served_at(cameras)
        page.goto(url)
        page.wait_for_selector("#summary:text('2 of 3 counting')")
        assert "unknown" in page.inner_text(".card:nth-child(3)")
        page.click(".card:nth-child(1)")
        page.wait_for_selector("#status.good")
        assert page.inner_text("#name") == ODD_NAME
        assert "picture" in json.loads(fetch(page.url.replace("/?", "/state?"))[1])
        assert "picture" not in json.loads(fetch(f"{url}/state?camera=private")[1])

        assert [fetch(f"{url}/health{query}")[0] for query in ("", "?camera=private")] == [503, 200]
        metrics = fetch(f"{url}/metrics")[1]
        subprocess.run([program("promtool"), "check", "metrics"], input=metrics, check=True)
        assert metrics.count(b"\nedge_smmr_objects{") == 2

        assert any(line.startswith("unplugged: No picture") for line in cameras.err)
        wait_for(lambda: sum(topic.endswith("/state") for topic in list(messages)) == 3)
        assert len(relay.connections) == 1
        device = json.loads(messages["homeassistant/device/edge_smmr_private/config"])
        topics = [entry["topic"] for entry in device["availability"]]
        assert ([messages[t] for t in topics], device["availability_mode"]) == (
            [b"online"] * 2,
            "all",
        )
        cameras.stop(signal.SIGKILL)
        relay.connections[0][1].shutdown(2)
        wait_for(lambda: b"offline" in map(messages.get, topics))
