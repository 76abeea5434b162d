"""The one dataset type that every label reader gives and every recipe takes."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass, field, replace
from itertools import compress, groupby
from pathlib import Path

import numpy as np

from edge_smmr.arrays import Array, Image
from edge_smmr.errors import InputError
from edge_smmr.images import read_image
from edge_smmr.sources.video import Video

FRAME_KINDS = ("counts", "points", "boxes")  # each says all that the one before it does


@dataclass(frozen=True)
class Strays:
    """A picture's labels that cannot be right, and the first of them in words."""

    count: int
    problem: str
    remedy: str


@dataclass
class Sample:
    """One labelled picture. Coordinates are its own pixels, clipped to it."""

    path: Path  # an image, or the video that holds `frame`
    frame: int | None = None
    count: float | None = None  # set for counts, points and boxes alike; 0 is an empty frame
    points: Array | None = None  # [n, 2] x, y; the centres, where there are boxes
    boxes: Array | None = None  # [n, 4] x, y, width, height
    object_labels: list[str] = field(default_factory=list)  # of the boxes, or of named points
    tracks: list[str] = field(default_factory=list)  # which object each is, where that is labelled
    strays: Strays | None = None
    ignored: Array | None = None  # [m, 4] boxes whose content is neither object nor background
    label: str | None = None  # a crop's class
    value: float | None = None  # a crop's angle in degrees, or age in years
    group: str | None = None  # samples that share one stay on one side of any split
    origin: str = "given"  # "model": a teacher's label; "checked": one that a person confirmed
    doubt: float = 0.0  # how unsure the teacher was; `label` shows the highest first
    teacher_count: float | None = None  # before any correction

    @property
    def name(self) -> str:
        return str(self.path) if self.frame is None else f"{self.path} frame {self.frame}"

    def keeping(self, keep: Array) -> "Sample":
        """The frame with only some of its points or boxes; `keep` is bool [n]."""
        points, boxes = (
            None if shapes is None else shapes[keep] for shapes in (self.points, self.boxes)
        )
        labels, tracks = (
            list(compress(names, keep)) for names in (self.object_labels, self.tracks)
        )
        return replace(
            self,
            count=int(keep.sum()),
            points=points,
            boxes=boxes,
            object_labels=labels,
            tracks=tracks,
        )

    def ignoring(self, classes: Collection[str]) -> "Sample":
        """Objects of these classes are not background, so they become ignored regions."""
        if self.boxes is None or not (gone := np.isin(self.object_labels, list(classes))).any():
            return self
        earlier = [] if self.ignored is None else [self.ignored]
        return replace(self.keeping(~gone), ignored=np.vstack([*earlier, self.boxes[gone]]))


@dataclass
class Dataset:
    """Labelled pictures in order of time, folder after folder. Unlabelled ones are only counted."""

    kind: str  # "points", "boxes", "counts", "classes", "angles" or "ages"
    samples: list[Sample]
    unlabelled: int = 0

    def images(self) -> Iterator[tuple[Sample, Image]]:
        """Each sample with its picture, in order, holding one picture at a time."""
        for path, run in groupby(self.samples, key=lambda sample: sample.path):
            samples = list(run)
            if samples[0].frame is None:
                yield from ((sample, read_image(path)) for sample in samples)
            else:
                yield from _video_frames(path, samples)

    def summary(self) -> str:
        empty = sum(sample.count == 0 for sample in self.samples)
        text = f"{len(self.samples)} labelled ({empty} empty), {self.unlabelled} unlabelled"
        objects = sum(sample.count or 0 for sample in self.samples)
        return f"{text}; {objects:.0f} objects" if self.kind in FRAME_KINDS else text


def _video_frames(path: Path, samples: list[Sample]) -> Iterator[tuple[Sample, Image]]:
    left = {sample.frame or 0: sample for sample in samples}
    for index, image in Video(path).images(left.__contains__):
        yield left.pop(index), image
    if left:
        raise InputError(
            f"{path} ends before its labelled frame {min(left)}. "
            "Check that the labels belong to this video."
        )
