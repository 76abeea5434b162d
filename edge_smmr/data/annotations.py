"""Objects as labelling tools mark them, and the samples that they make."""

import math
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from edge_smmr.arrays import Size
from edge_smmr.console import log
from edge_smmr.data.dataset import Dataset, Sample
from edge_smmr.data.pictures import ImageIndex, check_stated_size, place_shapes
from edge_smmr.errors import InputError
from edge_smmr.files import natural_key
from edge_smmr.images import read_image, size_of


class Mark(NamedTuple):
    label: str
    at: Sequence[float]  # a point's x, y, or a box's x, y, width, height
    place: str  # where it was written
    is_ignored: bool = False
    track: str = ""


@dataclass
class Annotated:
    """One labelled picture. With no marks, it is empty."""

    path: Path
    marks: list[Mark] = field(default_factory=list)
    frame: int | None = None
    size: Size | None = None  # where it is known already


def annotated(path: Path, stated: Sequence[Any], source: object) -> Annotated:
    """A picture with no marks yet, whose size is checked against the one that `source` states."""
    size = size_of(read_image(path))
    check_stated_size(path, size, stated, source)
    return Annotated(path, size=size)


def bounding_box(points: Any, degrees: float = 0, pivot: Any = None) -> list[float]:
    """Around points [n, 2], after turning them clockwise about `pivot`, or else their middle."""
    points = np.array(points, float).reshape(-1, 2)
    if degrees:
        pivot = (points.min(axis=0) + points.max(axis=0)) / 2 if pivot is None else pivot
        sine, cosine = math.sin(math.radians(degrees)), math.cos(math.radians(degrees))
        points = (points - pivot) @ np.array([[cosine, sine], [-sine, cosine]]) + pivot
    return [*points.min(axis=0).tolist(), *np.ptp(points, axis=0).tolist()]


def rectangle(left: float, top: float, right: float, bottom: float) -> list[tuple[float, float]]:
    return [(left, top), (right, top), (right, bottom), (left, bottom)]


def class_name(name: object) -> str:
    if name is None or not str(name).strip():
        raise ValueError("a class has no name")
    return str(name).strip()


def is_set(flag: object) -> bool:
    """Tools write a flag as a number, a word or either in quotes."""
    return str(flag).strip().casefold() not in ("none", "", "0", "0.0", "false", "no")


@contextmanager
def reading(path: Path, kind: str) -> Iterator[None]:
    """Whatever is missing or malformed in the file becomes one message."""
    try:
        yield
    except InputError:
        raise
    except (
        LookupError,
        TypeError,
        ValueError,
        AttributeError,
        SyntaxError,
        OverflowError,
    ) as error:
        raise InputError(
            f"{path} is not complete {kind} ({type(error).__name__}: {error}). Export it again."
        ) from error


def log_unread(source: object, kinds: Counter[str]) -> None:
    if kinds:
        counted = ", ".join(f"{count} {kind}" for kind, count in kinds.items())
        log.warning("%s: leaving out marks that are no object's place (%s)", source, counted)


def to_dataset(pictures: Iterable[Annotated], index: ImageIndex | int) -> Dataset:
    """Of boxes, unless all the marks are points. `index` may be a video's number of frames."""
    pictures = sorted(pictures, key=lambda picture: (natural_key(picture.path), picture.frame or 0))
    lengths = Counter(len(mark.at) for picture in pictures for mark in picture.marks)
    length = 2 if lengths.keys() == {2} else 4
    if length == 4 and lengths[2]:
        log_unread(pictures[0].path.parent, Counter({"points beside boxes": lengths[2]}))
    samples: list[Sample] = []
    for picture in pictures:
        marks = [mark for mark in picture.marks if len(mark.at) == length]
        if not marks and picture.marks:
            continue  # it is not empty, but has no boxes
        if samples and (samples[-1].path, samples[-1].frame) == (picture.path, picture.frame):
            raise InputError(f"{picture.path} is labelled twice. Keep one set of its labels.")
        samples.append(_sample(picture, marks, boxes=length == 4))
    unlabelled = index - len(samples) if isinstance(index, int) else index.count_unlabelled(samples)
    return Dataset("boxes" if length == 4 else "points", samples, unlabelled)


def _sample(picture: Annotated, marks: list[Mark], boxes: bool) -> Sample:
    for mark in marks:
        if not math.isfinite(sum(mark.at)):
            raise InputError(f"{mark.place}: {list(mark.at)} are not all numbers. Correct them.")
    sample, counted = Sample(picture.path, picture.frame), [m for m in marks if not m.is_ignored]
    size = picture.size or size_of(read_image(picture.path))
    shapes, labels = [mark.at for mark in counted], [mark.label for mark in counted]
    sample.tracks = [mark.track for mark in counted] * any(mark.track for mark in counted)
    place_shapes(sample, shapes, size, boxes, labels, lambda n: counted[n].place)
    if boxes and (ignored := [mark.at for mark in marks if mark.is_ignored]):
        sample.ignored = np.array(ignored, np.float32)
    return sample
