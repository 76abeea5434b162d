"""From packets to pictures, for recordings and streams alike."""

from collections import deque
from typing import Any, NamedTuple

import av
import cv2
import numpy as np
from av.video.reformatter import ColorRange, VideoReformatter

from edge_smmr.arrays import Array, Image, Size
from edge_smmr.images import resize
from edge_smmr.sources.frames import is_large

_PLANAR = {f"yuv{full}{chroma}p" for full in ("", "j") for chroma in (420, 422, 444)}
# Red's and blue's shares of luminance, by FFmpeg's number for a colour space: BT.709 and BT.2020.
_LUMINANCE, _BT601 = {1: (0.2126, 0.0722), 9: (0.2627, 0.0593)}, (0.299, 0.114)
_MOST_REORDERED = 32  # frames; H.264 allows 16


def _yuv_to_bgr(colour_space: int, is_full_range: bool) -> Array:
    """[3, 4]: the affine map, for cv2.transform."""
    red, blue = _LUMINANCE.get(colour_space, _BT601)
    to_blue, to_red, green = 2 * (1 - blue), 2 * (1 - red), 1 - red - blue
    linear = np.array(
        [[1, to_blue, 0], [1, -to_blue * blue / green, -to_red * red / green], [1, 0, to_red]]
    )
    linear *= 1 if is_full_range else 255 / np.array([219, 224, 224])
    return np.column_stack([linear, -linear @ (0 if is_full_range else 16, 128, 128)])


_MATRICES = {
    (space, is_full): _yuv_to_bgr(space, is_full).astype(np.float32)
    for space in (0, *_LUMINANCE)
    for is_full in (False, True)
}


class DecodedPicture:
    """Upright, whatever the video's rotation tag."""

    def __init__(self, frame: av.VideoFrame, converter: VideoReformatter, turns: int) -> None:
        self._frame, self._converter, self._turns = frame, converter, turns
        self._image: Image | None = None
        self.size = self._turned((frame.width, frame.height))

    def full(self) -> Image:
        if self._image is None:
            self._image = self._convert(self._converter)
        return self._image

    def scaled(self, size: Size) -> Image:
        return resize(self.full(), size)

    def _convert(self, converter: VideoReformatter) -> Image:
        converted = converter.reformat(self._frame, format="bgr24", threads=1)
        return self._upright(converted.to_ndarray())

    def _turned(self, size: Size) -> Size:
        return size[::-1] if self._turns % 2 else size

    def _upright(self, image: Image) -> Image:
        return np.ascontiguousarray(np.rot90(image, self._turns)) if self._turns else image


class LivePicture(DecodedPicture):
    """A large frame's planes are shrunk, and only the result converted. That halves the cost, but
    moves pixels by a level or so; recordings and small frames keep the very pixels of an app."""

    def full(self) -> Image:
        # A viewer's thread asks for this too, and a converter is not safe to share.
        if self._image is None:
            self._image = self._convert(VideoReformatter())
        return self._image

    def scaled(self, size: Size) -> Image:
        frame = self._frame
        if not is_large(self.size) or frame.format.name not in _PLANAR:
            return resize(self._convert(self._converter), size)
        (luma, *chroma), size = map(_pixels, frame.planes), self._turned(size)
        # Converting a whole frame takes the nearest colour sample too.
        colours = (cv2.resize(x, size, interpolation=cv2.INTER_NEAREST_EXACT) for x in chroma)
        planes = [resize(luma, size), *colours]
        space = frame.colorspace if frame.colorspace in _LUMINANCE else 0
        matrix = _MATRICES[space, frame.color_range == ColorRange.JPEG]
        return self._upright(cv2.transform(cv2.merge(planes), matrix))


def _pixels(plane: Any) -> Array:
    return np.ndarray((plane.height, plane.width), np.uint8, plane, 0, (plane.line_size, 1))


class Decoded(NamedTuple):
    picture: DecodedPicture
    stamp: int | None  # its presentation time, in the stream's time base
    is_damaged: bool


class Decoder:
    """Also follows damage: FFmpeg marks one frame, but it lasts until the next key frame."""

    def __init__(self, stream: av.VideoStream, is_live: bool, threads: int = 1) -> None:
        self._codec = stream.codec_context
        self._codec.thread_type, self._codec.thread_count = "AUTO", threads
        self._is_jpeg = self._codec.name == "mjpeg"
        self._picture = LivePicture if is_live else DecodedPicture
        self._converter = VideoReformatter()
        self._turns: int | None = None
        self._suspects: deque[int | None] = deque(maxlen=_MOST_REORDERED)  # their stamps
        self._is_damaged = False

    def decode(self, packet: "av.Packet[Any] | None") -> list[Decoded]:
        """None gives the frames that are still held, and starts afresh."""
        if packet is not None and (packet.is_corrupt or (self._is_jpeg and _is_cut(packet))):
            self._suspects.append(packet.pts)
        try:
            frames = self._codec.decode(packet)
        except av.FFmpegError:
            frames, self._is_damaged = [], True
        if packet is None:
            self._codec.flush_buffers()
        return [self._judge(frame) for frame in frames]

    def _judge(self, frame: av.VideoFrame) -> Decoded:
        is_suspect = frame.pts in self._suspects
        if is_suspect:
            self._suspects.remove(frame.pts)
        is_inherited = self._is_damaged and not frame.key_frame
        self._is_damaged = is_suspect or frame.is_corrupt or is_inherited
        if self._turns is None:
            self._turns = round(frame.rotation / 90) % 4
        picture = self._picture(frame, self._converter, self._turns)
        return Decoded(picture, frame.pts, self._is_damaged)


def _is_cut(jpeg: "av.Packet[Any]") -> bool:
    """Its last scan has no end marker. FFmpeg would fill the rest in without a word."""
    content = bytes(jpeg)
    return content.rfind(b"\xff\xd9") < content.rfind(b"\xff\xda")
