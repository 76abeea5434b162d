"""Which picture a table's frame number means: the one at that position, or the one so named."""

import re
from collections import Counter
from collections.abc import Collection
from pathlib import Path

from edge_smmr.errors import InputError

_DOMINANT = 0.7  # the share of pictures whose names must be alike, for the rest to be strays


def pictures_by_frame(paths: list[Path], frames: Collection[int], table: Path) -> dict[int, Path]:
    """`paths` are in natural order. Where the two readings differ and both are likely, refuse."""
    by_position = dict(enumerate(paths))
    patterns = [re.sub(r"\d+", "#", path.stem.casefold()) for path in paths]
    usual, alike = Counter(patterns).most_common(1)[0] if paths else ("", 0)
    if "#" not in usual or alike < _DOMINANT * len(paths):
        return by_position
    series = [path for path, pattern in zip(paths, patterns, strict=True) if pattern == usual]
    by_name = {int(re.findall(r"\d+", path.stem)[-1]): path for path in series}
    if len(by_name) < len(series):
        by_name = {}

    def refuse(frame: int, other: Path) -> InputError:
        return InputError(
            f"{table}: frame {frame} could be {by_position[frame].name}, counting the pictures "
            f"from 0, or {other.name}. Name the pictures in a `file` column, in place of `frame`."
        )

    if by_name and all(frame in by_name for frame in frames):
        first = min(frames, default=0)
        if 0 in by_name or max(frames, default=0) >= len(paths):
            return by_name
        raise refuse(first, by_name[first])
    # A run from 0 with a few holes is of frame numbers, so a hole is a picture that is missing.
    if 0 in by_name and len(by_name) > max(by_name) / 2 and max(by_name) >= len(by_name):
        missing = min(frame for frame in frames if frame not in by_name)
        raise InputError(
            f"{table}: the pictures are named by frame, and there is none for frame {missing}. "
            "Restore it, remove its rows, or name the pictures in a `file` column."
        )
    for frame in sorted(frames):
        if frame < len(series) and series[frame] != paths[frame]:
            raise refuse(frame, series[frame])
    return by_position
