"""CVAT's own XML, for images and for video."""

import re
from collections import Counter
from pathlib import Path
from xml.etree.ElementTree import Element, parse

from edge_smmr.console import log
from edge_smmr.data.annotations import (
    Annotated,
    Mark,
    annotated,
    bounding_box,
    class_name,
    is_set,
    log_unread,
    reading,
    rectangle,
    to_dataset,
)
from edge_smmr.data.dataset import Dataset
from edge_smmr.data.pictures import ImageIndex, check_stated_size, label_files
from edge_smmr.data.splits import Splits, choose_split
from edge_smmr.data.table import check_size, starts_with
from edge_smmr.errors import InputError
from edge_smmr.sources.video import Video, list_videos


def read_cvat(folder: Path, splits: Splits) -> Dataset | None:
    files = [
        path for path in label_files(folder, ".xml") if starts_with(path, r"<annotations[\s>]")
    ]
    if not files:
        return None
    name = choose_split((file.name for file in files), splits) if files[1:] else files[0].name
    if name is None:
        raise InputError(
            f"{folder} has several CVAT files ({files[0].name}, {files[1].name}). Keep one."
        )
    path, unread = next(file for file in files if file.name == name), Counter[str]()
    index, videos = ImageIndex(folder), list_videos(folder)
    check_size(path)
    with reading(path, "CVAT XML"):
        root = parse(path).getroot()
        images, tracks = (
            _of_one_subset(root.findall(tag), splits, path) for tag in ("image", "track")
        )
        if index.paths and images:
            pictures = [_picture(image, index, path, unread) for image in images]
            total = None
        else:
            frames = _frames(root, index, videos, path)
            shapes = [
                (int(image.attrib["id"]), shape, shape) for image in images for shape in image
            ]
            shapes += [
                (int(shape.attrib["frame"]), shape, track) for track in tracks for shape in track
            ]
            for frame, shape, owner in shapes:
                if not 0 <= frame < len(frames):
                    raise InputError(
                        f"{path} labels frame {frame}, but {folder} has {len(frames)} frames. "
                        "Export the labels with their images, or put the video beside them."
                    )
                frames[frame].marks += _marks(shape, owner, f"{path}, frame {frame}", unread)
            pictures, total = _in_job(root, frames), len(frames)
    log_unread(path, unread)
    return to_dataset(pictures, total or index)


def _of_one_subset(items: list[Element], splits: Splits, path: Path) -> list[Element]:
    subsets = {item.get("subset", "") for item in items}
    if len(subsets) < 2 or (chosen := choose_split(subsets, splits)) is None:
        return items
    log.info("%s: using its %s subset", path, chosen)
    return [item for item in items if item.get("subset") == chosen]


def _picture(image: Element, index: ImageIndex, path: Path, unread: Counter[str]) -> Annotated:
    name = image.attrib["name"]
    found = index.find(name, str(path), image.get("subset", ""))
    picture = annotated(found, (image.get("width"), image.get("height")), path)
    picture.marks = [m for shape in image for m in _marks(shape, shape, f"{path}, {name}", unread)]
    return picture


def _frames(root: Element, index: ImageIndex, videos: list[Path], path: Path) -> list[Annotated]:
    stated = [root.findtext(f"meta//original_size/{side}") for side in ("width", "height")]
    if index.paths or len(videos) != 1:
        return [annotated(image, stated, path) for image in index.paths]
    video = Video(videos[0])
    check_stated_size(video.path, video.size, stated, path)
    return [Annotated(video.path, frame=n, size=video.size) for n in range(video.count_frames())]


def _in_job(root: Element, frames: list[Annotated]) -> list[Annotated]:
    """A job can cover part of a video, and every so many frames. Only those are labelled."""
    first, last = (root.findtext(f"meta/*/{end}_frame") for end in ("start", "stop"))
    step = re.sub(r"\D", "", root.findtext("meta/*/frame_filter") or "")
    return frames[int(first or 0) : int(last or len(frames)) + 1 : int(step or 1)]


def _marks(shape: Element, owner: Element, place: str, unread: Counter[str]) -> list[Mark]:
    def numbers(*names: str) -> list[float]:
        return [float(shape.attrib[name]) for name in names]

    if is_set(shape.get("outside")):
        return []
    turn = float(shape.get("rotation", 0))
    shown = (
        part for part in shape.iter() if not is_set(part.get("outside"))
    )  # a skeleton has parts
    pairs = (pair for part in shown for pair in part.get("points", "").split(";") if pair)
    points = [list(map(float, pair.split(","))) for pair in pairs]
    if shape.tag == "box":
        found = [bounding_box(rectangle(*numbers("xtl", "ytl", "xbr", "ybr")), turn)]
    elif shape.tag == "ellipse":
        x, y, across, down = numbers("cx", "cy", "rx", "ry")
        found = [bounding_box(rectangle(x - across, y - down, x + across, y + down), turn)]
    elif shape.tag == "mask":
        found = [numbers("left", "top", "width", "height")]
    elif shape.tag == "cuboid":
        corners = (
            f"{axis}{at}{face}" for at in ("tl", "bl", "tr", "br") for face in "12" for axis in "xy"
        )
        found = [bounding_box(numbers(*corners))]
    elif shape.tag in ("polygon", "points", "skeleton"):
        found = [bounding_box(points)] if points and shape.tag != "points" else points
    else:
        unread[shape.tag] += 1
        return []
    track = owner.get("id", "") if owner.tag == "track" else ""
    return [Mark(class_name(owner.get("label")), at, place, track=track) for at in found]
