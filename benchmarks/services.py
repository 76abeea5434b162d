"""Real servers on loopback, for tests and benchmarks: cameras, a broker and a bad network."""

import json
import signal
import socket
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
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


def encode(ffmpeg: str, video: Path, clip: Path, *options: object) -> Path:
    """As a camera does: H.264, with a key frame every 10 unless `options` say otherwise."""
    coding = ["-c:v", "libx264", "-preset", "veryfast", "-bf", 0, "-sc_threshold", 0, "-g", 10]
    command = [ffmpeg, "-v", "error", "-y", "-i", video, *coding, *options, clip]
    subprocess.run(list(map(str, command)), check=True)
    return clip


def _looping(ffmpeg: str, clip: Path) -> list[object]:
    return [ffmpeg, "-re", "-stream_loop", "-1", "-i", clip.absolute(), "-c", "copy"]


def rtsp_camera(mediamtx: str, ffmpeg: str, clip: Path, folder: Path) -> tuple[Service, str]:
    """A password-protected stream of the clip, on a loop, and its URL."""
    port = free_port()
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
    (folder / f"{port}.yml").write_text(json.dumps(settings))
    sender = [*_looping(ffmpeg, clip), "-f", "rtsp"]
    sender += ["-rtsp_transport", "tcp", f"rtsp://sender:sender@127.0.0.1:{port}/cam"]
    service = Service(port, [[mediamtx, f"{port}.yml"], sender], folder)
    return service, f"rtsp://viewer:{PASSWORD}@127.0.0.1:{port}/cam"


def file_server(folder: Path, *others: Sequence[object]) -> tuple[Service, str]:
    port = free_port()
    server = [sys.executable, "-m", "http.server", port, "--bind", "127.0.0.1"]
    return Service(port, [server, *others], folder), f"http://127.0.0.1:{port}"


def hls_camera(ffmpeg: str, clip: Path, folder: Path, seconds: int) -> tuple[Service, str]:
    """The clip on a loop, in segments of these many seconds. The first takes that long to come."""
    sender = [*_looping(ffmpeg, clip), "-hls_time", seconds, "-hls_flags", "delete_segments"]
    service, url = file_server(folder, [*sender, "live.m3u8"])
    return service, f"{url}/live.m3u8"


class Relay:
    """A network in front of a port, which can hold data up, or lose one side of its connections."""

    def __init__(self, target: int) -> None:
        self._target, self._listener = target, socket.create_server(("127.0.0.1", 0))
        self.port = self._listener.getsockname()[1]
        self.connections: list[tuple[socket.socket, socket.socket]] = []  # client, server
        self._flowing, self._closed = threading.Event(), threading.Event()
        self._flowing.set()
        threading.Thread(target=self._accept, daemon=True).start()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._closed.set()
        self._flowing.set()
        for end in (self._listener, *(end for pair in self.connections for end in pair)):
            with suppress(OSError):
                end.shutdown(socket.SHUT_RDWR)
            end.close()

    def stutter(self, held: float, every: float) -> None:
        def repeat() -> None:
            while not self._closed.wait(every - held):
                self._flowing.clear()
                self._closed.wait(held)
                self._flowing.set()

        threading.Thread(target=repeat, daemon=True).start()

    def _accept(self) -> None:
        with suppress(OSError):
            while True:
                client = self._listener.accept()[0]
                pair = client, socket.create_connection(("127.0.0.1", self._target))
                self.connections.append(pair)
                for ends in (pair, pair[::-1]):
                    threading.Thread(target=self._pump, args=ends, daemon=True).start()

    def _pump(self, source: socket.socket, target: socket.socket) -> None:
        """One side's end is not passed on, as when a network drops out."""
        with suppress(OSError):
            while data := source.recv(2**16):
                self._flowing.wait()
                target.sendall(data)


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

    def results(self, camera: str | None = None) -> list[dict[str, Any]]:
        return [r for r in map(json.loads, self.out[:]) if camera in (None, r["camera"])]

    def stop(self, how: signal.Signals = signal.SIGTERM) -> int:
        self.process.send_signal(how)
        code = self.process.wait(60)
        for reader in self._readers:
            reader.join()
        return code
