"""A folder's frames: their lasting names, their pictures, and which of them are offered."""

import math
from collections.abc import Mapping
from pathlib import Path

from edge_smmr.arrays import Size
from edge_smmr.console import progress
from edge_smmr.data.dataset import Sample
from edge_smmr.errors import InputError
from edge_smmr.files import printable
from edge_smmr.images import encode_jpeg, images_under, read_image, size_of
from edge_smmr.sources.video import Video, list_videos

_FEWEST_OTHERS = 50  # beside the teacher's
_QUALITY = 92


class Frames:
    def __init__(self, folder: Path, labelled: list[Sample]) -> None:
        self._folder, videos = folder, list_videos(folder)
        is_video = labelled[0].frame is not None if labelled else len(videos) == 1
        self._video = Video(videos[0]) if is_video else None
        self._encoded: dict[int, bytes] = {}
        self.by_name: dict[str, Sample] = {}
        if video := self._video:
            self._list([Sample(video.path, n) for n in range(video.count_frames())])
        self.refresh()
        if not self.by_name:
            raise InputError(
                f"{folder} should hold images or one video. Put the footage there first."
            )
        self.size = self.size_of(next(iter(self.by_name.values())))

    def refresh(self) -> None:
        if not self._video:
            self._list(list(map(Sample, images_under(self._folder))))

    def name_of(self, frame: Sample) -> str:
        if frame.frame is not None:
            return f"frame {frame.frame}"
        return printable(frame.path.relative_to(self._folder).as_posix())

    @property
    def identity(self) -> str:
        """Another folder, or another video in it, has frames of the same names."""
        video = self._video and (self._video.path.name, self._video.path.stat().st_size)
        return ascii((self._folder.resolve(), video))

    def size_of(self, frame: Sample) -> Size:
        return self._video.size if self._video else size_of(read_image(frame.path))

    def offer(self, labels: Mapping[str, Sample], most: int) -> list[str]:
        """The teacher's frames, most doubtful first; then others, evenly spaced. Checking a frame
        changes neither the choice nor its order."""
        doubts = {name: sample.doubt for name, sample in labels.items() if sample.doubt}
        doubtful = sorted(doubts, key=lambda name: -doubts[name])[:most]
        others = [name for name in self.by_name if name not in doubts]
        share = max(min(most, _FEWEST_OTHERS), most - len(doubtful))
        chosen = set(_evenly(others, share))
        chosen |= set(_evenly([n for n in others if n in labels and n not in chosen], share))
        chosen |= {name for name, sample in labels.items() if sample.origin == "checked"}
        offered = list(dict.fromkeys([*doubtful, *filter(chosen.__contains__, self.by_name)]))
        self._decode(offered)
        return offered

    def jpeg(self, name: str) -> bytes:
        frame = self.by_name[name]
        if frame.frame is None:
            return encode_jpeg(read_image(frame.path), _QUALITY)
        self._decode([name])
        return self._encoded[frame.frame]

    def _list(self, frames: list[Sample]) -> None:
        self.by_name = {self.name_of(frame): frame for frame in frames}

    def _decode(self, names: list[str]) -> None:
        """Seeking is not exact, and a label on the wrong frame would go unnoticed."""
        numbers = {self.by_name[name].frame for name in names} - self._encoded.keys()
        if self._video and numbers:
            wanted = self._video.images(numbers.__contains__)
            for index, image in progress(wanted, "Reading", len(numbers)):
                self._encoded[index] = encode_jpeg(image, _QUALITY)


def _evenly(names: list[str], most: int) -> list[str]:
    return names[:: math.ceil(len(names) / most) or 1]
