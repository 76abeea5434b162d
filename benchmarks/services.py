"""Real servers on loopback, for the tests and the fault benchmark: a camera and a broker."""

import json
import signal
import socket
import subprocess
import threading
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, Self

PASSWORD = "s3cr3t@pass"


def wait_for(condition: Callable[[], Any], seconds: float = 60) -> Any:
    end = time.monotonic() + seconds
    while not (found := condition()):
        if time.monotonic() > end:
            raise TimeoutError(f"still waiting after {seconds} s")
        time.sleep(0.02)
    return found


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def is_listening(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


class Service:
    """Programs that start, freeze and die together. The first one listens on `port`."""

    def __init__(self, port: int, commands: Sequence[Sequence[object]], folder: Path) -> None:
        self.port, self._commands, self._folder = port, commands, folder
        self._processes: list[subprocess.Popen[bytes]] = []

    def __enter__(self) -> Self:
        self.start()
        return self

    def __exit__(self, *_: object) -> None:
        self.kill()

    def start(self) -> None:
        quiet: Any = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.DEVNULL)
        for command in self._commands:
            self._processes.append(
                subprocess.Popen(list(map(str, command)), cwd=self._folder, **quiet)
            )
            wait_for(lambda: is_listening(self.port))

    def freeze(self) -> None:
        self._processes[0].send_signal(signal.SIGSTOP)

    def kill(self) -> None:
        while self._processes:
            process = self._processes.pop()
            process.kill()
            process.wait()


def rtsp_camera(mediamtx: str, ffmpeg: str, video: Path, folder: Path) -> tuple[Service, str]:
    """A password-protected stream of the video, on a loop, and its URL."""
    port, clip = free_port(), folder / "clip.mp4"
    encoding = ["-t", "20", "-c:v", "libx264", "-preset", "ultrafast", "-g", "10"]
    subprocess.run([ffmpeg, "-v", "error", "-y", "-i", video, *encoding, clip], check=True)
    settings = {
        "rtspAddress": f"127.0.0.1:{port}",
        "rtspTransports": ["tcp"],
        **dict.fromkeys(("rtmp", "hls", "webrtc", "srt"), False),
        "authInternalUsers": [
            {"user": "sender", "pass": "sender", "permissions": [{"action": "publish"}]},
            {"user": "viewer", "pass": PASSWORD, "permissions": [{"action": "read"}]},
        ],
        "paths": {"all_others": None},
    }
    (folder / "mediamtx.yml").write_text(json.dumps(settings))
    sender = [ffmpeg, "-re", "-stream_loop", "-1", "-i", clip, "-c", "copy", "-f", "rtsp"]
    sender += ["-rtsp_transport", "tcp", f"rtsp://sender:sender@127.0.0.1:{port}/cam"]
    service = Service(port, [[mediamtx, "mediamtx.yml"], sender], folder)
    return service, f"rtsp://viewer:{PASSWORD}@127.0.0.1:{port}/cam"


def broker(mosquitto: str, folder: Path, settings: str = "allow_anonymous true") -> Service:
    port = free_port()
    (folder / "mosquitto.conf").write_text(f"user root\nlistener {port} 127.0.0.1\n{settings}\n")
    return Service(port, [[mosquitto, "-c", "mosquitto.conf"]], folder)


class Running:
    """A command in the background, with the lines that it has printed."""

    def __init__(self, command: Sequence[object], **options: Any) -> None:
        pipes: Any = dict.fromkeys(("stdout", "stderr"), subprocess.PIPE)
        self.process = subprocess.Popen(list(map(str, command)), text=True, **pipes, **options)
        self.out: list[str] = []
        self.err: list[str] = []
        self._readers = [
            threading.Thread(
                target=lambda pipe=pipe, lines=lines: [lines.append(x) for x in pipe], daemon=True
            )
            for pipe, lines in ((self.process.stdout, self.out), (self.process.stderr, self.err))
        ]
        for reader in self._readers:
            reader.start()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.stop(signal.SIGKILL)

    def next_result(self, status: str) -> dict[str, Any]:
        """The first JSON line with this status from now on."""
        start = len(self.out)
        return wait_for(
            lambda: next(
                (r for r in map(json.loads, self.out[start:]) if r["status"] == status), None
            )
        )

    def stop(self, how: signal.Signals = signal.SIGTERM) -> int:
        self.process.send_signal(how)
        code = self.process.wait(60)
        for reader in self._readers:
            reader.join()
        return code
