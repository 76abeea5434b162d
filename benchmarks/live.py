"""Live cameras: what they cost, and whether the way that frames travel changes the counts."""

import json
import re
import subprocess
import sys
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path

from benchmarks.common import COMMAND, Bench, cli, megabytes, program, table
from benchmarks.services import Relay, Running, encode, hls_camera, rtsp_camera, wait_for

SECONDS, CAMERAS = 16, 16
_LINES = {"a": [400, 576, 400, 0], "b": [0, 280, 768, 280]}  # on pets, at its own size
# The peer gets the same cheap reading and scaling as we do, and no tracker or output.
_PEER = """import av, cv2, numpy as np, sys
from pathlib import Path
from edge_smmr.runtime.session import open_session
from edge_smmr.sources.decoding import Decoder
url, keys_only, every, *peer = sys.argv[1:]
cv2.setNumThreads(1)
session = peer and open_session(Path(peer[0]))
stream = av.open(url, options={"rtsp_transport": "tcp", "analyzeduration": "100000"})
decoder, number = Decoder(stream.streams.video[0], is_live=True), 0
for packet in stream.demux(video=0):
    if keys_only == "no":
        frames = decoder.decode(packet)
    else:
        frames = decoder.decode(packet) + decoder.decode(None) if packet.is_keyframe else []
    for frame in frames:
        number += 1
        if session and number % float(every) < 1:
            blob = cv2.dnn.blobFromImage(frame.picture.scaled((352, 352)), 1 / 255)
            session.run(None, {session.get_inputs()[0].name: blob})
        if number == 1:
            print(flush=True)"""
_DECODE = """import av, sys
stream = av.open(sys.argv[1], options={"rtsp_transport": "tcp", "analyzeduration": "100000"})
stream.streams.video[0].thread_count = 1
for number, _ in enumerate(stream.decode(video=0)):
    if not number:
        print(flush=True)"""


def run(bench: Bench) -> None:
    table("A live 1080p25 camera", ["Job", "% of a core", "Against decoding"], cost(bench))
    header = ["Cameras", "MB", "% of a core", "Frames a second, each", "Dropped"]
    table("Many cameras in one process", header, [many(bench)])
    table(
        "Crossings, by transport",
        ["Transport", "Crossings", "Differing from the file's"],
        transports(bench),
    )


def _cpu_seconds(pid: int) -> float:
    threads = Path(f"/proc/{pid}/task").glob("*/schedstat")
    return sum(int(path.read_text().split()[0]) for path in threads) / 1e9


def _clip(bench: Bench, name: str, size: str, fps: int, *options: object) -> Path:
    """pets, with fresh sensor noise where it is enlarged, and a key frame every 2 s."""
    path = bench.out / f"{name}.mp4"
    noise = ",noise=alls=5:allf=t" if size == "1920:1080" else ""
    filters = ["-vf", f"setpts=N/{fps}/TB,scale={size}{noise}", "-r", fps, "-g", 2 * fps]
    return (
        path
        if path.exists()
        else encode(program("ffmpeg"), bench.video("pets"), path, *filters, *options)
    )


def _settings(bench: Bench, name: str, source: object, lines: bool = True) -> list[object]:
    path = bench.out / f"{name}.toml"
    text = f"source = '{source}'\nstretch = true\nwait_for_source = true\nframe_size = [768, 576]\n"
    path.write_text(text + "".join(f"lines.{n} = {e}\n" for n, e in _LINES.items() if lines))
    return ["--config", path]


def _counting(bench: Bench) -> list[object]:
    return [*COMMAND, "camera", "--model", bench.model("pets"), "--json"]


def cost(bench: Bench) -> Iterator[list[object]]:
    """Each job has its turn on one stream, with decoding alone running beside it."""
    clip = _clip(bench, "1080p", "1920:1080", 25, "-b:v", "4M", "-frames:v", 250)
    server, url = rtsp_camera(program("mediamtx"), program("ffmpeg"), clip, bench.out)
    escaped = re.sub("@(?=.*@)", "%40", url)
    peer, weights = [sys.executable, "-c", _PEER, escaped], bench.peer("FastestDet.onnx")
    plain = [*_counting(bench), *_settings(bench, "plain", url, lines=False)]
    lined = [*_counting(bench), *_settings(bench, "lined", url)]
    jobs = {
        "Ours, no line: key frames": plain,
        "FastestDet on key frames": [*peer, "yes", 1, weights],
        "Ours, --fps 5": [*plain, "--fps", 5],
        "FastestDet at 5 a second": [*peer, "no", 5, weights],
        "Ours, two lines: 10 a second": lined,
        "FastestDet at 10 a second": [*peer, "no", 2.5, weights],
        "Ours, two lines, --fps 25": [*lined, "--fps", 25],
        "FastestDet on every frame": [*peer, "no", 1, weights],
    }
    with server:
        time.sleep(2)
        with Running([sys.executable, "-c", _DECODE, escaped]) as decoding:
            for name, command in jobs.items():
                with Running(command) as job:
                    wait_for(lambda job=job: job.out and decoding.out)
                    time.sleep(2)
                    pids = job.process.pid, decoding.process.pid
                    before = list(map(_cpu_seconds, pids))
                    time.sleep(SECONDS)
                    used, base = (_cpu_seconds(p) - b for p, b in zip(pids, before, strict=True))
                    if '"offline"' in job.out[-1] or '"scene_changed"' in job.out[-1]:
                        raise RuntimeError(f"{name} was not counting")
                yield [name, 100 * used / SECONDS, f"{used / base:.2f}×"]


def many(bench: Bench) -> list[object]:
    clip = _clip(bench, "480p", "640:480", 10, "-frames:v", 380)
    server, url = rtsp_camera(program("mediamtx"), program("ffmpeg"), clip, bench.out)
    files = [part for n in range(CAMERAS) for part in _settings(bench, f"camera-{n}", url)]
    with server, Running([*_counting(bench), *files, "--metrics", "--port", 0]) as service:
        wait_for(lambda: len({r["camera"] for r in service.results() if r["count"]}) == CAMERAS)
        pid, first = service.process.pid, len(service.out)
        before = _cpu_seconds(pid)
        time.sleep(2 * SECONDS)
        used, results = _cpu_seconds(pid) - before, service.results()[first:]
        rate = sum(result["status"] == "ok" for result in results) / CAMERAS / (2 * SECONDS)
        dropped = sum({result["camera"]: result["dropped"] for result in results}.values())
        return [CAMERAS, megabytes(pid, "VmHWM"), 50 * used / SECONDS, rate, dropped]


def transports(bench: Bench) -> Iterator[list[object]]:
    """Any whole turn of a loop holds the same crossings, once tracking has settled."""
    ffmpeg, folder, frames = program("ffmpeg"), bench.out / "transports", 380
    clip = _clip(bench, "480p", "640:480", 10, "-frames:v", frames)
    (folder / "parts").mkdir(parents=True, exist_ok=True)
    looped = [ffmpeg, "-v", "error", "-y", "-stream_loop", "1", "-i", clip, "-c", "copy"]
    subprocess.run([*looped, folder / "twice.mp4"], check=True)
    pieces = ["-f", "segment", "-segment_time", "6", "-reset_timestamps", "1"]
    subprocess.run([*looped, *pieces, folder / "parts/%d.mp4"], check=True)

    def crossings(results: list[dict]) -> Counter[tuple[str, str]]:
        turn = [result for result in results if result["status"] != "offline"][frames // 2 :][
            :frames
        ]
        events = (event for result in turn for event in result["events"])
        return Counter((e["line"], e["direction"]) for e in events if e["type"] == "crossing")

    found = {}
    for name, source in (("One file", "twice.mp4"), ("Files of 6 s", "parts")):
        output = cli(*_counting(bench)[3:], *_settings(bench, "file", folder / source)).output
        found[name] = crossings(list(map(json.loads, output.splitlines())))
    rtsp, url = rtsp_camera(program("mediamtx"), ffmpeg, clip, folder)
    for old in folder.glob("live*"):
        old.unlink()
    hls, playlist = hls_camera(ffmpeg, clip, folder, 6)
    with rtsp, hls, Relay(rtsp.port) as relay, ExitStack() as stack:
        relay.stutter(1, every=3)
        sources = {
            "RTSP": url,
            "RTSP, held up 1 s in every 3": url.replace(f":{rtsp.port}", f":{relay.port}"),
            "HLS, in segments of 6 s": playlist,
        }
        cameras = {
            name: stack.enter_context(
                Running([*_counting(bench), *_settings(bench, f"by-{n}", source)])
            )
            for n, (name, source) in enumerate(sources.items())
        }
        for name, camera in cameras.items():
            wait_for(lambda camera=camera: len(camera.out) > 1.5 * frames + 30, 180)
            found[name] = crossings(camera.results())
    for name, counts in found.items():
        off = (counts - found["One file"]) + (found["One file"] - counts)
        yield [name, counts.total(), off.total()]
