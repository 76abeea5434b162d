"""Keeping a bounded set of frames to refresh the model on: the most novel, and a fair sample."""

import math
import random
from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Iterator
from datetime import datetime
from functools import lru_cache
from pathlib import Path

from edge_smmr.camera.outputs.background import BackgroundWriter
from edge_smmr.camera.outputs.log_file import lock_beside
from edge_smmr.camera.result import Result
from edge_smmr.errors import RunError
from edge_smmr.files import write_atomic
from edge_smmr.images import TAUGHT_SIDE, encode_jpeg, has_picture, shrink_to_fit, thumbnail
from edge_smmr.sources.collected import MARKER, Collected, list_collected, make_collection
from edge_smmr.sources.frames import Picture

MOST_NOVEL, MOST_USUAL = 100, 200
_SPACING = 2.0  # seconds between the frames that are considered
_BACKLOG = 8
_WEEK = 7 * 86400
_EPISODE = 600  # seconds, within which frames are novel for the same reason
_NOTHING_TO_LEARN = ("damaged", "frozen", "obstructed")


class Collector:
    def __init__(self, folder: Path, is_live: bool) -> None:
        make_collection(folder)
        self._folder, self._lock = folder, lock_beside(folder / MARKER, "lock")
        self._kept = set(list_collected(folder))
        self._writer = BackgroundWriter(str(folder), self._consider, _BACKLOG) if is_live else None
        self._last = -math.inf
        self._failure: str | None = None

    def write(self, result: Result, picture: Picture | None) -> None:
        if not picture or result.clock is None or result.status in _NOTHING_TO_LEARN:
            return
        is_other_shape = result.novelty is None and result.count is None
        if is_other_shape or result.time - self._last < _SPACING:
            return
        self._last = result.time
        time = datetime.fromtimestamp(int(result.clock))
        offer = Collected(time, round(result.novelty or 0, 1)), picture
        if self._writer:
            self._writer.put(offer)
            return
        try:
            self._consider([offer])  # a recording can wait for the disk
        except OSError as error:
            self._failure = error.strerror

    def close(self) -> None:
        if self._writer:
            self._writer.close()
        self._lock.release()
        if self._failure:
            raise RunError(
                f"{self._folder} lacks frames: {self._failure}. Make room, or choose another disk."
            )

    def _consider(self, offers: list[tuple[Collected, Picture]]) -> None:
        for frame, picture in offers:
            kept = worth_keeping(self._kept | {frame})
            if frame in self._kept or frame not in kept:
                continue
            image = shrink_to_fit(picture.full(), TAUGHT_SIDE)
            if has_picture(thumbnail(image)):
                for old in self._kept - kept:
                    (self._folder / old.name).unlink(missing_ok=True)
                self._kept &= kept
                write_atomic(self._folder / frame.name, encode_jpeg(image, 92))
                self._kept = kept


def worth_keeping(frames: set[Collected]) -> set[Collected]:
    """It depends on their names alone, so a restart loses nothing. Newer frames slowly win."""
    # Each hour of the day takes its turn, and within one, a weighted lottery decides.
    by_lot = _ranked(sorted(frames, key=_lot), lambda frame: frame.time.hour)
    usual = sorted((rank, _lot(frame), frame) for rank, frame in by_lot)[:MOST_USUAL]
    # One long shower must not fill every place.
    by_novelty = _ranked(
        sorted(frames, key=lambda frame: (-frame.novelty, frame.time)),
        lambda frame: _seconds(frame) // _EPISODE,
    )
    novel = sorted(
        (math.log((1 + rank) ** 0.5 / (f.novelty + 0.05)) - _seconds(f) // _WEEK / 4, f)
        for rank, f in by_novelty
    )[:MOST_NOVEL]
    return {entry[-1] for entry in usual} | {entry[-1] for entry in novel}


def _ranked(
    frames: Iterable[Collected], group: Callable[[Collected], Hashable]
) -> Iterator[tuple[int, Collected]]:
    """Each with how many of its group came before it."""
    seen = Counter[Hashable]()
    for frame in frames:
        yield seen[key := group(frame)], frame
        seen[key] += 1


def _seconds(frame: Collected) -> float:
    return (frame.time - datetime.min).total_seconds()


@lru_cache(8192)
def _lot(frame: Collected) -> float:
    """The lowest wins: reservoir sampling (Efraimidis and Spirakis), with a weight that grows
    e-fold each week."""
    return math.log(random.Random(_seconds(frame)).expovariate(1)) - _seconds(frame) / _WEEK
