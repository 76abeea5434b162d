"""`camera` as a service: memory over a long run, and faults in the stream and the broker."""

import json
import random
import subprocess
import time
import urllib.request

from benchmarks.common import COMMAND, Bench, megabytes, program, table
from benchmarks.services import Running, broker, encode, free_port, rtsp_camera, wait_for

FRAMES, ROUNDS = 500_000, 50
_GRACE = 1.0  # seconds in which frames from before a fault may still be coming through


def run(bench: Bench) -> None:
    table(
        "Memory",
        ["Frames", "Resident after 10,000, MB", "At the end, MB", "Peak, MB"],
        [memory(bench)],
    )
    header = [
        "Rounds",
        "Hangs",
        "Crashes",
        "Stale counts",
        "Slowest notice, s",
        "Slowest return, s",
        "Log lines",
    ]
    table("Faults", header, [faults(bench)])


def _camera(bench: Bench, source: object) -> list[object]:
    return [
        *COMMAND,
        "camera",
        "--task",
        "crowd",
        "--model",
        bench.model("pets"),
        "--source",
        source,
        "--json",
    ]


def memory(bench: Bench) -> list[object]:
    """Every output but the video and the preview, which would play it in real time. The video is a
    few frames over and over, encoded to be quick to decode. It is a transport stream, as a
    camera's is: an MP4 this long would hold 50 MB of index in memory."""
    clip, long, port = bench.out / "loop.ts", bench.out / "long.ts", free_port()
    ffmpeg = [program("ffmpeg"), "-v", "error", "-y"]
    coding = ["-frames:v", "200", "-vf", "scale=640:480", "-preset", "ultrafast", "-crf", "28"]
    subprocess.run([*ffmpeg, "-i", bench.video("pets"), *coding, clip], check=True)
    repeat = ["-stream_loop", str(FRAMES // 190), "-i", clip, "-c", "copy", long]
    subprocess.run([*ffmpeg, *repeat], check=True)
    for name in ("long.csv", "long.db"):
        (bench.out / name).unlink(missing_ok=True)
    with broker(program("mosquitto"), bench.out) as server:
        command = _camera(bench, long)
        command += [
            "--zone",
            "a=0,0,320,480",
            "--line",
            "b=400,480,400,0",
            "--alert",
            99,
            "--csv",
            bench.out / "long.csv",
        ]
        command += [
            "--mqtt",
            f"mqtt://127.0.0.1:{server.port}",
            "--history",
            bench.out / "long.db",
            "--metrics",
            "--port",
            port,
        ]
        with subprocess.Popen(
            list(map(str, command)), stdout=subprocess.PIPE, stderr=subprocess.DEVNULL
        ) as process:
            for frame, _ in enumerate(process.stdout, 1):
                if frame % 1000 == 0:
                    urllib.request.urlopen(f"http://127.0.0.1:{port}/metrics", timeout=10).read()
                if frame == 10_000:
                    early = megabytes(process.pid, "VmRSS")
                if frame == FRAMES:
                    row = [
                        frame,
                        *map(
                            str,
                            (
                                early,
                                megabytes(process.pid, "VmRSS"),
                                megabytes(process.pid, "VmHWM"),
                            ),
                        ),
                    ]
                    process.terminate()
    long.unlink()
    return row


def faults(bench: Bench) -> list[object]:
    """Each round freezes or kills the stream, and the broker, then brings both back."""
    rng, folder = random.Random(0), bench.out
    clip = encode(program("ffmpeg"), bench.video("pets"), folder / "faults.mp4", "-t", 20)
    stream, url = rtsp_camera(program("mediamtx"), program("ffmpeg"), clip, folder)
    (folder / "faults.toml").write_text(
        "wait_for_source = true\nfollow = true\n[mqtt]\ninterval = 0.5"
    )
    hangs, stale, notices, returns = 0, 0, [], []
    with stream, broker(program("mosquitto"), folder) as server:
        command = _camera(bench, url)
        with Running(
            [
                *command,
                "--config",
                folder / "faults.toml",
                "--mqtt",
                f"mqtt://127.0.0.1:{server.port}",
            ]
        ) as camera:
            camera.next_result("ok")
            for _ in range(ROUNDS):
                try:
                    for service in (stream, server):
                        rng.choice([service.freeze, service.kill])()
                    broken = time.monotonic()
                    time.sleep(_GRACE)
                    first = len(camera.out)
                    wait_for(lambda: '"offline"' in camera.out[-1])
                    notices.append(time.monotonic() - broken)
                    time.sleep(rng.uniform(0, 3))
                    stale += sum(
                        json.loads(line)["status"] != "offline" for line in camera.out[first:]
                    )
                    for service in (server, stream):
                        service.kill()
                        service.start()
                    back = time.monotonic()
                    camera.next_result("ok")
                    returns.append(time.monotonic() - back)
                except TimeoutError:
                    hangs += 1
            crashes = int(camera.process.poll() is not None or camera.stop() != 0)
    return [ROUNDS, hangs, crashes, stale, max(notices), max(returns), len(camera.err)]
