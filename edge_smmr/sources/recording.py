"""Files as one recording, on one time line."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from itertools import groupby, pairwise
from pathlib import Path

from edge_smmr.arrays import Size
from edge_smmr.console import log
from edge_smmr.errors import InputError
from edge_smmr.images import read_image, size_of
from edge_smmr.sources.dates import time_in_exif, time_in_name
from edge_smmr.sources.frames import ArrayPicture, Frame, Pacer
from edge_smmr.sources.video import Video

STILLS_FPS = 10.0  # for stills with no times of their own
_JOIN = 1.5  # seconds; names and metadata give a start only to the second
# A recorder's lead-in may repeat this many seconds, or this share, of a file.
_LONGEST_LEAD_IN, _LEAD_IN_SHARE = 60.0, 0.8
_PIECE = re.compile(r"[-_. (]+(?:part)?[-_ ]?\d+\)?$", re.IGNORECASE)
_MOST_TOLD = 10


class Videos:
    """Dated files are put in order, and the gaps between them kept. Others follow one another."""

    def __init__(self, paths: Sequence[Path]) -> None:
        parts: list[tuple[float | None, Video]] = []
        self.unreadable: list[str] = []  # why; a recorder's newest file is often unfinished
        for path in paths:
            try:
                video = Video(path)
                parts.append((time_in_name(path) or video.created, video))
            except InputError as error:
                self.unreadable.append(str(error))
        if not parts:
            raise InputError(_told(self.unreadable))
        if all(start is not None for start, _ in parts):
            parts.sort(key=lambda part: part[0] or 0)
        self._starts, self.videos = [start for start, _ in parts], [video for _, video in parts]
        self.paths = [video.path for video in self.videos]
        self.start = self._starts[0]
        self.fps = self.videos[0].fps
        self.declared_frames = sum(video.declared_frames for video in self.videos)

    @property
    def size(self) -> Size:
        return self.videos[0].size

    def frames(self, fps: float | None = None, interval: float | None = None) -> Iterator[Frame]:
        """At most `fps` a second. `interval` replaces the times between frames, for a time-lapse.

        A truncated file does not keep the later ones from being read; it is raised at the end.
        """
        self._require_one_camera()
        is_due, problems = Pacer(fps), list(self.unreadable)
        index, offset, end = 0, 0.0, 0.0
        for number, video in enumerate(self.videos):
            offset = self._place(number, offset, end) if number else 0.0
            step, counted_until = interval or 1 / video.fps, end
            file = str(video.path) if len(self.videos) > 1 else None
            try:
                for frame in video.frames():
                    time = round(offset + (frame.index * interval if interval else frame.time), 6)
                    if time < counted_until - step / 2:
                        continue  # a recorder's lead-in repeats the end of the last file
                    if is_due(time):
                        yield replace(frame, index=index, time=time, file=file)
                    index, end = index + 1, time + step
            except InputError as error:
                problems.append(str(error))
            if end == counted_until and number:
                log.warning("%s adds nothing: an earlier file covers its time.", video.path)
        if problems:
            raise InputError(_told(problems))

    def _require_one_camera(self) -> None:
        parts = zip(self._starts, self.videos, strict=True)
        for (before, last), (start, video) in pairwise(parts):
            if (before is None) != (start is None):
                dated, undated = (last, video) if start is None else (video, last)
                raise InputError(
                    f"{dated.path} has a date and {undated.path} has none, so their order is not "
                    "known. Put the time in its name, as in 20270102_080000, or count it apart."
                )
            if before is None or start is None or (start == before and _are_pieces(last, video)):
                continue
            overlap = min(before + last.duration - start, video.duration)
            if start == before or overlap > max(
                _JOIN, min(_LONGEST_LEAD_IN, _LEAD_IN_SHARE * video.duration)
            ):
                raise InputError(
                    f"{last.path} and {video.path} cover the same time, by their dates. Give one "
                    "stream of one camera. If the dates are those of an export, put the true "
                    "times in the names, as in 20270102_080000."
                )

    def _place(self, number: int, previous: float, end: float) -> float:
        """Where a file starts, given where the one before it started and ended."""
        before, start = self._starts[number - 1 : number + 1]
        last, video = self.videos[number - 1 : number + 1]
        # Pieces of one file can all keep its date.
        if start is not None and self.start is not None and start != before:
            offset = start - self.start
            return end if abs(offset - end) < _JOIN else offset
        # A stream's segments carry its time stamps on, so a missing one leaves a gap.
        offset = previous + video.first_stamp - last.first_stamp
        return offset if offset > end + _JOIN else end


class Stills:
    """Pictures at the times in their names or Exif, or else at an even rate."""

    fps = STILLS_FPS

    def __init__(self, paths: Sequence[Path]) -> None:
        self.paths, self.declared_frames = list(paths), len(paths)
        self.start: float | None = None
        self._times: list[float] = []
        if clocks := _all_times(paths, time_in_name) or _all_times(paths, time_in_exif):
            self.start = start = min(clocks)
            if len(set(clocks)) > 1:
                self.paths = [paths[n] for n in sorted(range(len(paths)), key=clocks.__getitem__)]
                self._times = _spread_ties(sorted(clock - start for clock in clocks))

    @property
    def size(self) -> Size:
        return size_of(read_image(self.paths[0]))

    def frames(self, fps: float | None = None, interval: float | None = None) -> Iterator[Frame]:
        """`fps` is the rate that they were taken at; it and `interval` replace their own times."""
        rate = 1 / interval if interval else fps
        problems = []
        for index, path in enumerate(self.paths):
            time = self._times[index] if self._times and not rate else index / (rate or self.fps)
            try:
                picture = ArrayPicture(read_image(path))
            except InputError as error:
                problems.append(str(error))
            else:
                yield Frame(index, round(time, 6), picture, file=str(path))
        if problems:
            raise InputError(_told(problems))


def _told(problems: list[str]) -> str:
    more = len(problems) - _MOST_TOLD
    return "\n".join(problems[:_MOST_TOLD] + [f"So are {more} more files."] * (more > 0))


def _are_pieces(first: Video, second: Video) -> bool:
    """Of one file, rather than two streams or channels that began together."""
    if first.path.parent != second.path.parent or first.size != second.size:
        return False
    stems = [{v.path.stem, _PIECE.sub("", v.path.stem)} for v in (first, second)]
    is_numbered = first.path.stem != second.path.stem and bool(stems[0] & stems[1])
    return is_numbered or time_in_name(first.path) is None


def _all_times(paths: Sequence[Path], read: Callable[[Path], float | None]) -> list[float]:
    """Each file's time, or nothing if one has none."""
    times: list[float] = []
    for path in paths:
        if (time := read(path)) is None:
            if len(times) > len(paths) / 2:
                log.warning("%s has no date, so the other pictures' dates are not used.", path)
            return []
        times.append(time)
    return times


def _spread_ties(times: list[float]) -> list[float]:
    """Pictures that are dated to the same second share it evenly."""
    runs = [(time, len(list(run))) for time, run in groupby(times)]
    nexts = [time for time, _ in runs[1:]] + [float("inf")]
    return [
        time + min(1, after - time) * number / count
        for (time, count), after in zip(runs, nexts, strict=True)
        for number in range(count)
    ]
