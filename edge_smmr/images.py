"""Reading and resizing still pictures, for the device and the desktop alike."""

from collections.abc import Container, Sequence
from pathlib import Path

import cv2
import numpy as np

from edge_smmr.arrays import Array, Image, Size
from edge_smmr.errors import InputError
from edge_smmr.files import natural_key

IMAGE_SUFFIXES = {".jpg", ".jpeg", ".png", ".bmp", ".tif", ".tiff", ".webp", ".pgm", ".ppm"}
TAUGHT_SIDE = 1280  # the longest side that a teacher's tiles can use
_THUMBNAIL = (160, 120)


def list_files(folder: Path, suffixes: Container[str] | None = None) -> list[Path]:
    """The folder's own files of these kinds, in natural order, without hidden ones."""
    found = (
        path
        for path in folder.iterdir()
        if (suffixes is None or path.suffix.lower() in suffixes) and not is_hidden(path.name)
    )
    return sorted(found, key=lambda path: natural_key(path.name))


def images_under(folder: Path) -> list[Path]:
    """Every image below `folder`, in natural order, without hidden files and folders."""
    found = [
        path
        for path in folder.rglob("*")
        if path.suffix.lower() in IMAGE_SUFFIXES
        and not any(is_hidden(part) for part in path.relative_to(folder).parts)
    ]
    return sorted(found, key=natural_key)


def is_hidden(name: str) -> bool:
    return name.startswith((".", "~$")) or name in {"__MACOSX", "@eaDir"}


def read_image(path: Path) -> Image:
    """An upright 8-bit BGR picture, whatever the file's rotation tag, depth or channels."""
    try:
        encoded = np.fromfile(path, np.uint8)
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}. Check the path.") from error
    try:
        image = cv2.imdecode(encoded, cv2.IMREAD_COLOR) if encoded.size else None
    except cv2.error as error:
        raise InputError(f"{path} has too many pixels to open. Shrink or remove it.") from error
    if image is None:
        raise InputError(f"{path} is damaged or not an image. Replace or remove it.")
    return image


def encode_jpeg(image: Image, quality: int = 85) -> bytes:
    return cv2.imencode(".jpg", image, [cv2.IMWRITE_JPEG_QUALITY, quality])[1].tobytes()


def size_of(image: Image) -> Size:
    return image.shape[1], image.shape[0]


def same_shape(size: Size, other: Sequence[int]) -> bool:
    """Whether two aspect ratios are within 2%."""
    return abs(size[0] * other[1] / (size[1] * other[0]) - 1) <= 0.02


def resize(image: Image, size: Sequence[int]) -> Image:
    """Bilinear, with the same pixels on x86 and ARM.

    On ARM, OpenCV hands some exact ratios to a library that rounds differently, which moves a count
    by a few hundredths. A scale that is a hair off keeps to OpenCV's own code. Halving is the same
    everywhere, and has a quick path of its own.
    """
    across, down = size[0] / image.shape[1], size[1] / image.shape[0]
    if across == down and across in (0.5, 1):
        return cv2.resize(image, size)
    return cv2.resize(image, None, fx=across + 1e-9, fy=down + 1e-9)


def shrink_to_fit(image: Image, longest_side: int) -> Image:
    scale = longest_side / max(image.shape[:2])
    if scale >= 1:
        return image
    return cv2.resize(image, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)


def thumbnail(image: Image) -> Array:
    """Small, grey and at one brightness, as floats."""
    grey = cv2.cvtColor(image, cv2.COLOR_BGR2GRAY)
    small = cv2.resize(grey, _THUMBNAIL, interpolation=cv2.INTER_AREA).astype(np.float32)
    return small / (small.mean() + 20)


def has_picture(thumb: Array) -> bool:
    """False for a black or blank frame, which would teach that nothing is normal."""
    return bool(thumb.std() > 0.04)
