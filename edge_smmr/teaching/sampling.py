"""Taking candidate frames from a source, and choosing a varied set of them."""

import json
import math
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import closing
from itertools import accumulate, islice
from pathlib import Path

import cv2
import numpy as np

from edge_smmr.arrays import Array, Image
from edge_smmr.console import log, progress
from edge_smmr.errors import InputError, RunError
from edge_smmr.files import write_atomic
from edge_smmr.images import (
    IMAGE_SUFFIXES,
    TAUGHT_SIDE,
    encode_jpeg,
    list_files,
    read_image,
    shrink_to_fit,
    size_of,
)
from edge_smmr.sources.device import Demand, Device
from edge_smmr.sources.live import LiveFrames
from edge_smmr.sources.recording import Stills
from edge_smmr.sources.source import Recording, Source
from edge_smmr.training.looks import unit_edges

Numbered = tuple[int, Image]
CANDIDATES = 500
# Past this many pixels, decoding a whole video would take over half a minute, so we seek instead.
_MOST_DECODED_PIXELS = 6000 * 1920 * 1080
_SIZE = "size"
_SOUGHT = 200
_LEAST_STILLNESS = 0.3
# A slope of a thumbnail's brightness, and the share of it that is steeper: streets have over 0.4.
_EDGE, _BARE = 0.02, 0.1
_SAME_VIEW = 0.14  # other scenes correlate up to 0.06, and a night with its day about 0.3


def gather(
    source: Source, folder: Path, duration: float | None, each: Callable[[Path], None]
) -> list[Path]:
    """Save evenly spread frames in `folder`, named by number, and tell of `each`. It resumes
    where it stopped."""
    folder.mkdir(parents=True, exist_ok=True)
    done = folder / "done"
    if not done.exists():
        have = len(list_files(folder, IMAGE_SUFFIXES))
        if source.recording:
            frames, total = _recorded(source.recording, duration)
        else:
            assert source.device
            frames, total = _live(source.device, duration or 0, have)
        for index, image in progress(frames, f"Sampling {source.name}", total):
            if not (folder / _SIZE).exists():
                write_atomic(folder / _SIZE, json.dumps(size_of(image)))
            write_atomic(
                folder / f"{index:06}.jpg", encode_jpeg(shrink_to_fit(image, TAUGHT_SIDE), 95)
            )
            each(folder / f"{index:06}.jpg")
        done.touch()
    return list_files(folder, IMAGE_SUFFIXES)


def source_size(folder: Path) -> list[int] | None:
    """Of the gathered frames, before they were shrunk."""
    return json.loads((folder / _SIZE).read_bytes()) if (folder / _SIZE).exists() else None


def _recorded(recording: Recording, duration: float | None) -> tuple[Iterator[Numbered], int]:
    if isinstance(recording, Stills):
        chosen = _spread(len(recording.paths), CANDIDATES)
        return ((index, read_image(recording.paths[index])) for index in chosen), len(chosen)
    for problem in recording.unreadable:
        log.warning("Leaving a file out: %s", problem)
    videos = recording.videos
    counts = [
        v.declared_frames if 0 < v.declared_frames < 10**8 else v.count_frames() for v in videos
    ]
    total = min(sum(counts), math.ceil(duration * recording.fps)) if duration else sum(counts)
    is_long = total * math.prod(videos[0].size) > _MOST_DECODED_PIXELS
    seeks = is_long and all(video.duration for video in videos)
    chosen = _spread(total, _SOUGHT if seeks else CANDIDATES)

    def frames() -> Iterator[Numbered]:
        for video, count, end in zip(videos, counts, accumulate(counts), strict=True):
            first = end - count
            wanted = [index - first for index in chosen if first <= index < end]
            if seeks:
                found = video.key_frames(index / count * video.duration for index in wanted)
                yield from zip((first + index for index in wanted), found, strict=False)
            elif wanted:
                for frame in islice(video.frames(), wanted[-1] + 1):
                    if frame.index in wanted and frame.picture and not frame.is_damaged:
                        yield first + frame.index, frame.picture.full()

    return frames(), len(chosen)


def _spread(total: int, most: int) -> list[int]:
    return np.linspace(0, total - 1, min(total, most)).round().astype(int).tolist()


def _live(source: Device, duration: float, have: int) -> tuple[Iterator[Numbered], int]:
    total = min(CANDIDATES, math.ceil(duration * 5))
    left = duration * (total - have) / total

    def frames() -> Iterator[Numbered]:
        log.info(
            "Watching %s for %.1f minutes. Ctrl-C stops; the same command goes on.",
            source.name,
            left / 60,
        )
        end, index = time.monotonic() + left, have
        demand = Demand(total / duration, key_frames_within=duration / total)
        with closing(iter(LiveFrames(source, demand, threading.Event()))) as stream:
            for frame in stream:
                if frame.picture and not frame.is_damaged:
                    yield index, frame.picture.full()
                    index += 1
                if index >= total or time.monotonic() > end:
                    break
        if index < total / 4:
            raise RunError(
                f"{source.name} was offline for most of the time. Run the command again to go on."
            )

    return frames(), total - have


def is_same_view(thumbs: Array, others: Array) -> bool:
    """In whatever light: some of the two's frames have their edges in the same places."""
    likeness = (unit_edges(thumbs) @ unit_edges(others).T).max()
    return bool(likeness > _SAME_VIEW) or (_is_bare(thumbs) and _is_bare(others))


def _is_bare(thumbs: Array) -> bool:
    """A plain floor shows only noise and passers-by, which say nothing of where the camera is."""
    slopes = (np.hypot(*np.gradient(cv2.GaussianBlur(thumb, (0, 0), 1))) for thumb in thumbs)
    return bool(np.quantile([np.mean(slope > _EDGE) for slope in slopes], 0.25) < _BARE)


def require_fixed_camera(thumbs: Array, name: str) -> None:
    """A fixed camera's edges stay where they are, over a fifth of the footage at a time."""
    edges = unit_edges(thumbs)
    lag = max(1, len(thumbs) // 5)
    stillness = np.median((edges[lag:] * edges[:-lag]).sum(axis=1))
    if stillness < _LEAST_STILLNESS and not _is_bare(thumbs):
        raise InputError(
            f"The camera in {name} moves, or the scene changes. A model learns one fixed view: "
            "mount the camera, turn panning and stabilisation off, and record again."
        )


def choose_varied(thumbs: Array, count: int) -> list[int]:
    """One frame from each of `count` stretches of time: the one least like those chosen so far."""
    flat = thumbs[:, ::2, ::2].reshape(len(thumbs), -1)
    distances = np.full(len(flat), np.inf)
    chosen = []
    for stretch in np.array_split(np.arange(len(flat)), min(count, len(flat))):
        chosen.append(int(stretch[distances[stretch].argmax()]))
        distances = np.minimum(distances, ((flat - flat[chosen[-1]]) ** 2).sum(axis=1))
    return chosen
