"""Live sources, against real servers on loopback."""

import json
import os
import socket
import subprocess
from contextlib import ExitStack
from itertools import pairwise
from pathlib import Path

import cv2
import numpy as np
import pytest
from helpers import (
    COMMAND,
    ODD_NAME,
    PEOPLE,
    cli,
    counting,
    fetch,
    ffmpeg,
    frames_of,
    json_lines,
    log_rows,
    program,
    served_at,
)

from benchmarks.services import (
    PASSWORD,
    Relay,
    Running,
    encode,
    file_server,
    free_port,
    hls_camera,
    rtsp_camera,
    wait_for,
)
from edge_smmr.files import write_atomic
from edge_smmr.sources.timeline import Timeline

LINE = ("--line", "a=320,480,320,0")


def test_a_frozen_camera_is_offline_everywhere_and_comes_back(stream):
    service, command = stream[0], counting(stream[1])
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
    assert len(camera.err) < 9
    rows = log_rows()
    assert ("0.000", "") in [(row["observed"], row["mean"]) for row in rows]
    assert rows[-1]["mean"]  # SIGTERM wrote the open interval


def test_an_absent_camera_gets_its_likely_cause(stream):
    url = stream[1]
    for source, cause in (
        (url.replace(PASSWORD, "wr0ng"), "the password"),
        (f"{url}-other", "the path"),
        (f"rtsp://me:wr0ng@127.0.0.1:{free_port()}/a", "refuses connections"),
    ):
        done = cli(*PEOPLE, "--source", source, expect=1)
        assert cause in done.stderr
        assert "wr0ng" not in done.stderr + done.stdout
    assert "no /dev/video97" in cli(*PEOPLE, "--source", 97, expect=1).stderr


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


def steps(results):
    return [round(b["time"] - a["time"], 2) for a, b in pairwise(results)]


def test_bursts_and_segments_give_every_frame_once_at_its_own_time(stream, clip, tmp_path):
    service, url = stream
    hls, playlist = hls_camera(program("ffmpeg"), clip, tmp_path, 4)
    Path("camera.toml").write_text("wait_for_source = true")
    counts = [line["count"] for line in json_lines(*PEOPLE, "--source", clip)]
    with hls, Relay(service.port) as relay, ExitStack() as stack:
        relay.stutter(1, every=2)
        cameras = [
            stack.enter_context(Running(counting(source, *LINE, "--config", "camera.toml")))
            for source in (url.replace(f":{service.port}", f":{relay.port}"), playlist)
        ]
        for camera in cameras:
            wait_for(
                lambda camera=camera: (
                    "".join(camera.out).count('"count":null') + 100 < len(camera.out)
                )
            )
            results = camera.results()
            results = results[[r["status"] for r in results].index("ok") :]
            first = counts.index(results[0]["count"])
            assert [r["count"] for r in results] == (counts * 9)[first : first + len(results)]
            assert set(steps(results[1:])) == {0.1}
            assert {(r["dropped"], r["lines"]["a"]["status"]) for r in results} == {(0, "ok")}


def test_only_key_frames_are_counted_unless_more_is_needed(stream, plaza, tmp_path):
    rare = encode(program("ffmpeg"), plaza / "video.mp4", tmp_path / "rare.mp4", "-g", 60)
    other, rare_url = rtsp_camera(program("mediamtx"), program("ffmpeg"), rare, tmp_path)
    with other, ExitStack() as stack:
        runs = [(1.0, stream[1]), (0.2, stream[1], "--fps", 5), (0.1, stream[1], "--follow")]
        cameras = [(step, stack.enter_context(Running(counting(*run)))) for step, *run in runs]
        cameras[0][1].next_result("ok")
        # It joins between two key frames 6 s apart, and must then not wait for the next.
        cameras.append((0.2, stack.enter_context(Running(counting(rare_url)))))
        for step, camera in cameras:
            wait_for(lambda camera=camera, step=step: len(camera.out) > 4.5 / step)
            assert {r["status"] for r in camera.results()} == {"ok"}
            assert set(steps(camera.results()[1:])) == {step}


def test_a_snapshot_is_polled_and_a_file_at_an_address_is_read_once(clip, tmp_path):
    server, url = file_server(tmp_path)
    first, *_, last = (cv2.imencode(".jpg", x)[1].tobytes() for x in frames_of("crowd", 100))
    Path("now.jpg").write_bytes(first)
    encode(program("ffmpeg"), clip, Path("a.mp4"), "-movflags", "faststart", "-bf", 2)
    with server, Running(counting(f"{url}/now.jpg", "--fps", 4)) as camera:
        before = camera.next_result("ok")["count"]
        wait_for(lambda: len(camera.out) > 3)
        write_atomic(Path("now.jpg"), last)
        wait_for(lambda: (camera.results()[-1]["count"] or before) != before)
        assert np.median(steps(camera.results())) >= 0.24
        counts = [
            [r["count"] for r in json_lines(*PEOPLE, "--source", a)]
            for a in ("a.mp4", f"{url}/a.mp4")
        ]
    assert counts[0] == counts[1]


@pytest.mark.parametrize("name", ["a.ts", "a.h264"])
def test_a_file_that_states_no_length_is_read_once_too(clip, tmp_path, name):
    ffmpeg("-i", clip, "-c", "copy", name)
    server, url = file_server(tmp_path)
    with server:
        done = cli(*PEOPLE, "--source", f"{url}/{name}", "--json")
    lines = list(map(json.loads, done.stdout.splitlines()))
    assert not done.stderr
    assert [line["time"] for line in lines] == pytest.approx([n / 10 for n in range(60)])


def test_half_a_file_or_snapshot_at_an_address_is_noticed(clip, tmp_path):
    ffmpeg("-i", clip, "-c", "copy", "-movflags", "faststart", "a.mp4")
    cv2.imwrite("a.jpg", frames_of("crowd", 1)[0])
    for name in ("a.mp4", "a.jpg"):
        os.truncate(name, Path(name).stat().st_size * 3 // 4)
    server, url = file_server(tmp_path)
    with server, Running(counting(f"{url}/a.jpg")) as camera:
        assert "truncated" in cli(*PEOPLE, "--source", f"{url}/a.mp4", expect=1).stderr
        assert wait_for(camera.results)[0]["status"] == "damaged"


def test_a_slow_snapshot_is_waited_for_but_outages_are_no_pace():
    def patience(*packets):
        timeline = Timeline(0)
        for stamp, arrival in packets:
            timeline.place(stamp, arrival)
        return timeline.patience

    assert patience((None, 0), (None, 5), (None, 10)) > 5
    assert patience((None, 0), (None, 0.1), (None, 15)) < 5
    # RTSP's first packet on each connection has no stamp.
    assert patience((None, 9), (0, 9.1), (None, 20), (0, 20.1)) < 5
