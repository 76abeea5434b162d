"""One video file."""

import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from datetime import UTC, datetime
from functools import cached_property
from pathlib import Path

import av
from av.container import InputContainer

from edge_smmr.arrays import Image, Size
from edge_smmr.errors import InputError
from edge_smmr.images import IMAGE_SUFFIXES, list_files
from edge_smmr.sources.decoding import Decoded, Decoder
from edge_smmr.sources.frames import Frame

# A file with one of these is meant as a video, so it is an error if it cannot be read.
_USUAL_SUFFIXES = {".mp4", ".mov", ".m4v", ".avi", ".mkv", ".webm", ".ts", ".mts", ".mpg", ".wmv"}
# Labels come by the thousand, and a playlist repeats the files beside it.
_NOT_PROBED = {*IMAGE_SUFFIXES, ".txt", ".csv", ".tsv", ".json", ".xml", ".m3u8", ".ffconcat"}
_TEXT_ART = {"tty", "bin", "xbin", "adf", "idf"}  # FFmpeg would draw these
# Containers that store their length. FFmpeg estimates the others' from what is there.
_STORE_THEIR_LENGTH = {"mov", "matroska", "avi", "asf", "flv"}
_SLACK = 0.25  # seconds that a whole file may fall short of its stored length
_THREADS = min(4, os.cpu_count() or 1)  # each holds frames of its own


def _open(path: Path) -> InputContainer:
    if not path.is_file():
        raise InputError(f"There is no file {path}. Check the path.")
    path.open("rb").close()  # a refusal by the system is then reported as that
    with suppress(av.FFmpegError):
        # An absolute path is never taken for a URL.
        container = av.open(str(path.absolute()))
        if _picture_stream(container) and container.format.name not in _TEXT_ART:
            return container
        container.close()
    raise InputError(f"{path} is truncated or not a video. Copy or record it again.")


def _picture_stream(container: InputContainer) -> av.VideoStream | None:
    cover = av.stream.Disposition.attached_pic
    streams = container.streams.video
    return next((s for s in streams if s.codec_context and not s.disposition & cover), None)


def list_videos(folder: Path) -> list[Path]:
    """The folder's own videos, whatever their suffix, in natural order."""

    def is_video(path: Path) -> bool:
        if path.suffix.lower() in _NOT_PROBED or not path.is_file():
            return False
        with suppress(InputError, OSError), _open(path) as container:
            return container.format.name != "image2"
        return path.suffix.lower() in _USUAL_SUFFIXES

    files = list_files(folder)
    videos = set(filter(is_video, files))
    # A broken file among others of its kind is an error too.
    suffixes = {path.suffix.lower() for path in videos} - {""}
    return [p for p in files if p in videos or (p.suffix.lower() in suffixes and p.is_file())]


class Video:
    def __init__(self, path: Path) -> None:
        self.path = path
        with _open(path) as container:
            stream = _picture_stream(container)
            assert stream and stream.time_base
            self._stream, self._time_base = stream.index, stream.time_base
            self._format = container.format.name.partition(",")[0]
            # Raw H.264 has no time stamps, and claims an average of 25 whatever it holds.
            rate = stream.guessed_rate or stream.average_rate or 0
            self.fps = float(rate) if 0 < rate <= 1000 else 25.0
            self.first_stamp = float((stream.start_time or 0) * stream.time_base)
            self.duration = (container.duration or 0) / av.time_base  # 0 where it is not known
            counted = 0 if self._format == "avi" else stream.frames  # its ticks may be empty
            self.declared_frames = counted or round(self.duration * self.fps)
            self._created = container.metadata.get("creation_time", "")

    @cached_property
    def size(self) -> Size:
        return next(self._decode()).picture.size

    @property
    def created(self) -> float | None:
        """Seconds since 1970, by its metadata."""
        with suppress(ValueError):
            moment = datetime.fromisoformat(self._created)
            if moment.year > 2000:  # an unset clock says 1904, 1970 or 2000
                return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
        return None

    def frames(self) -> Iterator[Frame]:
        """A truncated file yields what it has, then raises."""
        first, origin, time = None, 0.0, 0.0
        tick, ticks = self._time_base.numerator, self._time_base.denominator
        for index, (picture, stamp, is_damaged) in enumerate(self._decode()):
            expected = time + 1 / self.fps if index else 0.0
            if stamp is None:
                time = index / self.fps
            elif first is None or origin + (stamp - first) * tick / ticks <= time:
                first, origin, time = stamp, expected, expected  # the stamps start, or start again
            else:
                time = origin + (stamp - first) * tick / ticks
            yield Frame(index, time, picture, is_damaged=is_damaged)

    def images(self, wanted: Callable[[int], bool] | None = None) -> Iterator[tuple[int, Image]]:
        """Frame numbers and pictures. Only frames that are `wanted` are converted."""
        for index, decoded in enumerate(self._decode()):
            if wanted is None or wanted(index):
                yield index, decoded.picture.full()

    def key_frames(self, times: Iterable[float]) -> Iterator[Image]:
        """The key frame before each time, by seeking, which is quick on a long video."""
        with _open(self.path) as container:
            stream = container.streams[self._stream]
            assert isinstance(stream, av.VideoStream)
            decoder, previous = Decoder(stream, is_live=False), None
            for time in times:
                container.seek(int((self.first_stamp + time) / self._time_base), stream=stream)
                packet = next((p for p in container.demux(stream) if p.is_keyframe), None)
                if packet is not None and packet.pts != previous:
                    previous, decoded = packet.pts, decoder.decode(packet) + decoder.decode(None)
                    yield from (d.picture.full() for d in decoded[:1] if not d.is_damaged)

    def count_frames(self) -> int:
        """The true number of frames, by decoding them all."""
        return sum(1 for _ in self._decode())

    def _decode(self) -> Iterator[Decoded]:
        count, end = 0, 0.0
        with _open(self.path) as container:
            stream = container.streams[self._stream]
            assert isinstance(stream, av.VideoStream)
            decoder = Decoder(stream, is_live=False, threads=_THREADS)
            for packet in _packets(container):
                if packet is not None:
                    # Sound counts toward a file's length, and may outlast the picture.
                    ticks = (packet.pts or packet.dts or 0) + (packet.duration or 0)
                    base = packet.time_base
                    end = max(end, ticks * base.numerator / base.denominator)
                if packet is None or packet.stream_index == self._stream:
                    for decoded in decoder.decode(packet):
                        count += 1
                        yield decoded
            last, ticks_in_header = stream.index_entries[-1:], stream.frames
            is_cut = bool(last) and last[0].pos + last[0].size > self.path.stat().st_size
        # A cut AVI has lost its index, and only its header tells its length.
        length = ticks_in_header * self._time_base if self._format == "avi" else self.duration
        is_short = self._format in _STORE_THEIR_LENGTH and end + _SLACK + 1 / self.fps < length
        if is_cut or is_short or not count:
            raise InputError(
                f"{self.path} is truncated or damaged: it ends after {count} of about "
                f"{self.declared_frames} frames. Copy or record it again."
            )


def _packets(container: InputContainer) -> Iterator["av.Packet[av.stream.Stream] | None"]:
    """Those that can be read, then None."""
    with suppress(av.InvalidDataError):
        yield from (packet for packet in container.demux() if packet.size)
    yield None
