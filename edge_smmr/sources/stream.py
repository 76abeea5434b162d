"""A camera at an address: RTSP, RTMP, HLS, Motion JPEG, or a snapshot that is polled."""

import socket
import time
import warnings
import zlib
from collections import deque
from collections.abc import Generator, Iterator
from functools import partial
from typing import Any

import av
from av.container import InputContainer

from edge_smmr.sources.decoding import Decoder
from edge_smmr.sources.device import TIMEOUT, Demand, Packet, Shot, Unavailable
from edge_smmr.sources.urls import parse_address

_PORTS = {"rtsp": 554, "rtsps": 322, "http": 80, "https": 443, "rtmp": 1935}
_OPEN_TIMEOUT = 20.0  # a backstop; the socket's own time-out is what notices a dead camera
_SOCKET_TIMEOUT = str(round(TIMEOUT * 1e6))
_OPTIONS = {
    # The decoder learns the rest from the first key frame, however late that is.
    "analyzeduration": "100000",
    "fpsprobesize": "0",
    "pattern_type": "none",  # an escape in a snapshot's address is not a frame number
    "live_start_index": "-1",  # HLS: begin with the newest segment
    "m3u8_hold_counters": "8",  # and give up on a playlist that has stopped growing
}
# Over UDP, lost packets would smear the picture.
_RTSP = {"rtsp_transport": "tcp", "allowed_media_types": "video", "timeout": _SOCKET_TIMEOUT}
_HTTP_TIMEOUT = 10.0  # a snapshot can take seconds to make
_PICTURES = ("jpeg", "image2", "_pipe")
# These have no time stamps, and FFmpeg makes some up at 25 a second.
_UNTIMED = (*_PICTURES, "h264", "hevc")
_ENDLESS = 2**31 - 1  # a length that some servers state for a live stream
_SLACK = 0.5  # seconds that a whole file may fall short of its stored length
_SNAPSHOTS_A_SECOND, _WHEN_FOLLOWED = 1.0, 10.0
_REMEMBERED = 2000  # HLS packets: over a minute of them


# One set of options serves every kind of stream, since the kind is known only once it is open.
warnings.filterwarnings("ignore", module=__name__, category=av.error.UnusedOptionWarning)


class Stream:
    def __init__(self, source: str) -> None:
        self._address = parse_address(source, _PORTS, "rtsp://user:password@host:port/path")
        self.name, self.is_finite = self._address.name, False
        self._options = _OPTIONS | (_RTSP if self._address.scheme.startswith("rtsp") else {})
        self._timeout = _HTTP_TIMEOUT if self._address.scheme.startswith("http") else TIMEOUT
        self._options["rw_timeout"] = str(round(self._timeout * 1e6))
        self._delivered: deque[int] = deque(maxlen=_REMEMBERED)

    def packets(self, demand: Demand) -> Generator[Packet, None, None]:
        is_sparse = demand.key_frames_within > 1
        period = 1 / (_SNAPSHOTS_A_SECOND if is_sparse else demand.fps or _WHEN_FOLLOWED)
        try:
            while True:
                asked, count = time.monotonic(), 0
                with self._open() as container:
                    for packet in self._read(container):
                        count += 1
                        yield packet
                    if count != 1 or not container.format.name.endswith(_UNTIMED):
                        return
                # One picture, and then the end: a snapshot.
                time.sleep(max(0, asked + period - time.monotonic()))
        except av.FFmpegError as error:
            raise Unavailable(self._explain(error)) from None  # its text holds the password

    def _open(self) -> InputContainer:
        return av.open(
            self._address.url,
            container_options=self._options,
            timeout=(_OPEN_TIMEOUT, None),
        )

    def _read(self, container: InputContainer) -> Iterator[Packet]:
        stream = container.streams.best("video")
        if not isinstance(stream, av.VideoStream) or not stream.codec_context:
            raise Unavailable("it sends no video that can be decoded. Set it to H.264 or H.265")
        kind = container.format.name
        is_timed, tick = not kind.endswith(_UNTIMED), float(stream.time_base or 0)
        has_length = kind != "hls" and not kind.endswith(_PICTURES) and (container.size or 0) > 0
        has_length &= self._address.scheme.startswith("http") and container.size != _ENDLESS
        self.is_finite = has_length or (is_timed and bool(container.duration))
        decode = partial(_decode, Decoder(stream, is_live=True), tick * is_timed)
        # On reconnecting, a playlist offers segments again that have been counted.
        repeats, seconds, stamp = set(self._delivered), None, None
        beat = 1 / float(stream.guessed_rate or 25)
        for number, packet in enumerate(self._demux(container, stream)):
            stamp = packet.pts if packet.dts is None else packet.dts
            if kind == "hls":
                if (fingerprint := zlib.crc32(packet, (stamp or 0) % 2**32)) in repeats:
                    continue
                repeats.clear()
                self._delivered.append(fingerprint)
            seconds = stamp * tick if is_timed and stamp is not None else None
            if seconds is None and self.is_finite:
                seconds = number * beat
            yield Packet(seconds, packet.is_keyframe, packet.size, partial(decode, packet, stamp))
        if self.is_finite:  # the frames that the decoder still holds
            yield Packet(seconds, True, 0, partial(decode, None, stamp))
            _require_whole(container, stream, seconds)

    def _demux(
        self, container: InputContainer, stream: av.VideoStream
    ) -> Iterator["av.Packet[Any]"]:
        try:
            asked, is_steady = 0.0, container.format.name != "hls" and not self.is_finite
            for packet in container.demux(stream):
                # When the socket times out, FFmpeg gives the frame that it held, now old.
                if is_steady and asked and time.monotonic() - asked > 0.98 * self._timeout:
                    return
                if packet.size:
                    yield packet
                asked = time.monotonic()
        except av.FFmpegError:
            # A camera that has let us in is worth another try; some are silent until a key frame.
            # A file that states its length is judged by that.
            if self.is_finite and not container.duration:
                raise Unavailable(
                    "the download stopped early. Download it, and count the file"
                ) from None

    def _explain(self, error: av.FFmpegError) -> str:
        host, port = self._address.host, self._address.port
        if isinstance(error, av.HTTPUnauthorizedError | av.HTTPForbiddenError):
            return "it refuses the login. Check the user name and the password"
        if isinstance(error, av.HTTPNotFoundError):
            return "it has nothing at that path. Check the path, and that streaming is on"
        try:
            socket.create_connection((host, port), timeout=2).close()
        except (socket.gaierror, UnicodeError):
            return f"the name {host} is not known. Check its spelling, or use the IP address"
        except ConnectionRefusedError:
            return (
                f"{host} refuses connections on port {port}. Check the port, "
                "and that streaming is on"
            )
        except OSError:
            return f"{host} does not answer. Check that it is on, and on this network"
        return f"it answers, but sends no video ({error.strerror}). Check the scheme and the path"


def _require_whole(container: InputContainer, stream: av.VideoStream, last: float | None) -> None:
    tick, alone = float(stream.time_base or 0), len(container.streams) == 1
    length = (stream.duration or 0) * tick or alone * (container.duration or 0) / av.time_base
    reached = 0.0 if last is None else last - (stream.start_time or 0) * tick
    if reached + _SLACK + 3 / float(stream.average_rate or 1) < length:
        raise Unavailable(
            f"it ends after {reached:.0f} of {length:.0f} s. It is truncated, or its server "
            "cannot seek in it. Download it, and count the file"
        )


def _decode(
    decoder: Decoder, tick: float, packet: "av.Packet[Any] | None", stamp: int | None, alone: bool
) -> list[Shot]:
    frames = decoder.decode(packet) + (decoder.decode(None) if alone else [])
    return [
        Shot(picture, 0 if own is None or stamp is None else (own - stamp) * tick, is_damaged)
        for picture, own, is_damaged in frames
    ]
