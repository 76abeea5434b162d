"""Drawing a result on its picture: the heat map or the boxes, the shapes and the counts."""

import unicodedata

import cv2
import numpy as np

from edge_smmr.arrays import Array, Image
from edge_smmr.camera.outputs.readout import describe
from edge_smmr.camera.result import Result
from edge_smmr.images import size_of

_CLASS_COLOURS = (
    (80, 220, 60),
    (255, 170, 50),
    (60, 160, 255),
    (220, 90, 230),
    (70, 230, 230),
    (110, 110, 255),
)
_ZONE, _LINE, _WHITE = (255, 210, 80), (60, 220, 255), (255, 255, 255)
_MOST_NAMED = 12  # of the largest boxes; more names would hide a busy road
_FULL_HEAT = 90  # people, were the whole frame this dense


def heat_map(image: Image, density: Array) -> Image:
    full = max(_FULL_HEAT / density.size, density.max())  # a crowd must not be all one red
    heat = cv2.resize(density / full, size_of(image), interpolation=cv2.INTER_CUBIC).clip(0, 1)
    colours = cv2.applyColorMap((60 + 195 * heat).astype(np.uint8), cv2.COLORMAP_TURBO)
    opacity = np.minimum(1.5 * heat, 0.45, dtype=np.float32)
    return cv2.blendLinear(colours, image, opacity, 1 - opacity)


def caption(image: Image, text: str, place: Array | list[float], colour: tuple[int, ...]) -> None:
    """Dark text on a coloured tag whose bottom left is at `place`, kept inside the picture."""
    text = unicodedata.normalize("NFKD", text).encode("ascii", "ignore").decode()
    scale = max(0.35, image.shape[1] / 1400)
    (width, height), below = cv2.getTextSize(text, cv2.FONT_HERSHEY_SIMPLEX, scale, 1)
    x = int(max(0, min(place[0], image.shape[1] - width - 6)))
    y = int(max(height + below + 4, min(place[1], image.shape[0])))
    cv2.rectangle(image, (x, y - height - below - 4), (x + width + 6, y), colour, -1)
    cv2.putText(
        image,
        text,
        (x + 3, y - below - 1),
        cv2.FONT_HERSHEY_SIMPLEX,
        scale,
        (20, 20, 20),
        1,
        cv2.LINE_AA,
    )


def draw_box(image: Image, box: Array | list[float], text: str, colour: tuple[int, ...]) -> None:
    x, y, width, height = map(round, box)
    cv2.rectangle(image, (x, y), (x + width, y + height), colour, max(1, image.shape[1] // 400))
    if text:
        caption(image, text, [x, y], colour)


def annotate(image: Image, result: Result) -> Image:
    image = image.copy() if result.density is None else heat_map(image, result.density)
    by_size = sorted(result.tracks or (), key=lambda track: track.size)
    for rank, track in enumerate(by_size, -len(by_size)):
        colour = _CLASS_COLOURS[result.layout.classes.index(track.label) % len(_CLASS_COLOURS)]
        speed = "" if track.speed is None else f", {track.speed:.0f} km/h"
        if box := track.sighting.box:
            text = f"{track.label} {track.number}{speed}" if rank >= -_MOST_NAMED else ""
            draw_box(image, list(box), text, colour)
        else:
            caption(image, f"{track.number}{speed}", [track.x, track.y], colour)
    for shapes, colour in ((result.shapes.zones, _ZONE), (result.shapes.lines, _LINE)):
        for name, points in shapes.items():
            cv2.polylines(image, [points.round().astype(np.int32)], True, colour, 2, cv2.LINE_AA)
            caption(image, name, points[0], colour)
    caption(image, describe(result), [0, 0], _WHITE)
    return image
